"""Plugs' readings, put in step with the mains.

A plug reports a switch some seconds after a fast node shows it, or before a slow one does. In between, the rest of the
house would seem to make a short run or a dip. So a plug's step is moved to where the mains shows it, and frames wait
while the mains has a step that a plug may yet claim. The rest of the house is the mains less all the plugs.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

STEP_W = 40.0  # a smaller one is left where it is
LAG_S = 15.0  # most plugs report a change within 10 s
LEAD_FRAMES, LEAD_S = 3, 30.0  # how far the mains may trail a plug, by whichever is less
INRUSH_S = 1.5  # after this a step's size can be judged
LEAST_SHARE, MOST_SHARE = 0.25, 1.5  # of a plug's step: frames may cut the mains' in parts, and meters disagree
MATCHED = 0.15  # this share of a step may stay unmatched
DISAGREEMENT, DISAGREEMENT_W = 0.1, 30.0  # a plug and a clamp may differ by this share, plus these watts
WATCH_S = 86_400.0  # after this, a plug has shown how much it draws
FLOOR_HOURS = 24  # over which the lowest power of the rest of the house is taken
FEWEST_HOURS = 6  # fewer give no floor


@dataclass(slots=True)
class _PlugFrame:
    number: int
    time_s: float
    house_w: float
    doubt_w: float
    readings_w: Sequence[float]
    reports: Sequence[float]
    plugs_w: list[float]
    move_w: float  # of the rest of the house, since the frame before

    @property
    def rest_w(self) -> float:
        return self.house_w - sum(self.plugs_w)


@dataclass(slots=True)
class _Step:
    plug: int
    frame: _PlugFrame
    size_w: float
    before_w: float
    moved: float = 0.0  # the share of it that has gone to other frames

    @property
    def unmatched_w(self) -> float:
        """What the mains has not shown of it, or 0 if that is little."""
        share = min(-self.frame.move_w / self.size_w, 1.0 - self.moved)
        return share * self.size_w if share > MATCHED else 0.0


class _Floor:
    """The rest of the house at the moment of the last day when some measure was lowest; 0 until that is known.

    Each hour's lowest is kept, and the `passed_over` lowest hours are ignored.
    """

    def __init__(self, passed_over: int) -> None:
        self.rest_w = 0.0
        self._hour = math.nan
        self._passed_over = passed_over
        self._lows: deque[tuple[float, float]] = deque(maxlen=FLOOR_HOURS)

    def note(self, time_s: float, measure_w: float, rest_w: float) -> None:
        if (hour := time_s // 3600) == self._hour:
            if measure_w >= self._lows[-1][0]:
                return
            self._lows.pop()
        self._hour = hour
        self._lows.append((measure_w, rest_w))
        self.rest_w = max(sorted(self._lows)[self._passed_over][1], 0.0) if len(self._lows) > FEWEST_HOURS else 0.0


class LatePlugs:
    """Each frame that is pushed comes out in `ready`, in order, as the watts of each plug."""

    def __init__(self, count: int) -> None:
        self.ready: list[list[float]] = []
        self.peaks_w = [0.0] * count
        self.watched_s = 0.0
        self._waiting: deque[_PlugFrame] = deque()
        self._steps: list[_Step] = []
        self._number = 0
        self._house_w = math.nan
        self._plugs_w = [0.0] * count
        self._disproved = [math.nan] * count  # the report that the mains has shown to hold no longer
        self._given_reports: Sequence[float] = [math.nan] * count
        self._lowest = _Floor(passed_over=0)  # by the rest itself
        self._always_on = _Floor(passed_over=1)  # by the whole house, whose lowest hour may have held a tripped breaker

    def push(
        self,
        time_s: float,
        span_s: float,
        house_w: float,
        doubt_w: float,
        readings_w: Sequence[float],
        reports: Sequence[float],
    ) -> None:
        """A reading is NaN if there is none. Each of `reports` is any number that changes when its plug reports."""
        plugs_w = [
            watts if watts > 0 and report != disproved else 0.0
            for watts, report, disproved in zip(readings_w, reports, self._disproved, strict=True)
        ]
        self._number = self._number + 1
        self.watched_s = self.watched_s + span_s
        frame = _PlugFrame(self._number, time_s, house_w, doubt_w, readings_w, reports, plugs_w.copy(), 0.0)
        if not math.isnan(self._house_w):
            frame.move_w = frame.rest_w - (self._house_w - sum(self._plugs_w))
        if plugs_w != self._plugs_w:
            self._note_steps(frame)
        self._house_w = house_w
        self._plugs_w = plugs_w
        self._waiting.append(frame)
        if self._steps:
            self._steps = [step for step in self._steps if not self._try_to_match(step, frame)]
        while self._waiting and not self._must_wait(self._waiting[0], frame):
            self._disprove(self._waiting[0], frame)
            self._give(self._waiting.popleft())

    def flush(self) -> None:
        """Stop waiting. The next frame is not compared with the last."""
        while self._waiting:
            self._give(self._waiting.popleft())
        self._steps = []
        self._house_w = math.nan

    def _note_steps(self, frame: _PlugFrame) -> None:
        for plug, (before_w, watts) in enumerate(zip(self._plugs_w, frame.plugs_w, strict=True)):
            self.peaks_w[plug] = max(self.peaks_w[plug], watts)
            if watts:
                self._disproved[plug] = math.nan
            if abs(watts - before_w) >= STEP_W:
                self._steps.append(_Step(plug, frame, watts - before_w, before_w))

    def _try_to_match(self, step: _Step, now: _PlugFrame) -> bool:
        """Move the step to the steps of the mains that fit it best. True once there is no more to wait for.

        When its time is up, a much larger step of the mains will do, since that may be an inrush.
        """
        is_due = now.number - step.frame.number >= LEAD_FRAMES or now.time_s - step.frame.time_s >= LEAD_S
        while unmatched_w := step.unmatched_w:
            most = math.inf if is_due else MOST_SHARE
            fits = [frame for frame in self._waiting if LEAST_SHARE <= frame.move_w / unmatched_w <= most]
            fits = [frame for frame in fits if self._can_move(step, frame)]
            if not fits:
                return is_due
            best = min(fits, key=lambda frame: abs(frame.move_w - unmatched_w))
            is_part = (unmatched_w - best.move_w) / step.size_w > MATCHED
            self._move(step, best, best.move_w if is_part else unmatched_w)
        return True

    def _can_move(self, step: _Step, to: _PlugFrame) -> bool:
        """Not past a step of the same plug the other way, which would double a run or make a pause negative."""
        first, end = sorted((to.number, step.frame.number))
        between = (frame for frame in self._waiting if first <= frame.number < end)
        made = [(frame.plugs_w[step.plug] - step.before_w) / step.size_w for frame in between]  # of the step
        if to.number < step.frame.number:
            return max(made) <= step.moved + LEAST_SHARE
        return min(made) >= 1 - step.moved - LEAST_SHARE

    def _move(self, step: _Step, to: _PlugFrame, watts: float) -> None:
        for frame in self._waiting:
            frame.plugs_w[step.plug] += watts * ((frame.number >= to.number) - (frame.number >= step.frame.number))
        step.frame.move_w += watts
        to.move_w -= watts
        step.moved += watts / step.size_w

    def _must_wait(self, first: _PlugFrame, now: _PlugFrame) -> bool:
        """Whether the oldest waiting frame may yet be changed by a plug's report."""
        if self._steps and self._steps[0].frame.time_s - first.time_s < LAG_S + LEAD_S:  # a step may be moved to it
            return True
        age_s = now.time_s - first.time_s
        if age_s >= LAG_S:
            return False
        if abs(first.move_w) < max(STEP_W, first.doubt_w):  # the mains shows no step
            return self._suspect(first) is not None
        if first.move_w < 0:  # a fall, which a plug that is on may yet report
            return -first.move_w <= MOST_SHARE * sum(now.plugs_w) or self._suspect(first) is not None
        # A rise is waited for, unless it is more than any plug has been seen to add.
        if self.watched_s < WATCH_S or age_s < INRUSH_S:
            return True
        lasting_w = now.rest_w - (first.rest_w - first.move_w)
        most_w = max(peak_w - watts for peak_w, watts in zip(self.peaks_w, now.plugs_w, strict=True))
        return min(first.move_w, lasting_w) <= MOST_SHARE * most_w

    def _suspect(self, frame: _PlugFrame) -> int | None:
        """The plug whose reading leaves less for the rest of the house than it can be drawing."""
        left_w = frame.rest_w + frame.doubt_w
        if (lack_w := self._lowest.rest_w - left_w) < STEP_W / 2:
            return None
        # A new report counts for more than the floor, which may have been too high.
        fits = [
            (abs(watts - lack_w), plug)
            for plug, watts in enumerate(frame.plugs_w)
            if watts >= STEP_W
            and (
                left_w < -watts / 2
                or (watts / 2 < lack_w < MOST_SHARE * watts and frame.reports[plug] == self._given_reports[plug])
            )
        ]
        return min(fits)[1] if fits else None

    def _disprove(self, first: _PlugFrame, now: _PlugFrame) -> None:
        """A plug that lost its power cannot say so. It counts nothing from the mains' step until it reports again."""
        plug = self._suspect(first)
        if plug is not None and self._suspect(now) == plug and first.reports[plug] == now.reports[plug]:
            self._disproved[plug] = now.reports[plug]
            self._plugs_w[plug] = 0.0
            for frame in self._waiting:
                frame.plugs_w[plug] = 0.0

    def _give(self, frame: _PlugFrame) -> None:
        self._given_reports = frame.reports
        rest_w = frame.rest_w
        plugs_w = frame.plugs_w
        self._lowest.note(frame.time_s, rest_w, rest_w)
        self._always_on.note(frame.time_s, frame.house_w, rest_w)
        # The parts add up to the mains, so a plug that reads a little higher must not take from the always-on.
        excess_w = self._always_on.rest_w - rest_w - frame.doubt_w
        if excess_w > 0 and (most_w := max(plugs_w)) >= STEP_W:
            plugs_w[plugs_w.index(most_w)] -= min(excess_w, DISAGREEMENT * most_w + DISAGREEMENT_W)
        # What is no load stays as it came: no reading, or a reversed clamp's.
        pairs = zip(plugs_w, frame.readings_w, strict=True)
        self.ready.append([max(watts, 0.0) if watts > 0 or given_w > 0 else given_w for watts, given_w in pairs])
