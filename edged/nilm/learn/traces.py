"""What one appliance drew, cut at its edges into stays as the frames pass. The frames themselves are not kept."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.observations import Observation
from edged.nilm.learn.signals import cell_s, observe, onset_s, period_s, pooled, response_bins, true_spans
from edged.nilm.learn.stays import Level, Stay

MOST_STAYS = 8000  # the latest; a fridge makes so many in three months
SKEW_CELLS = 3  # how far a plug's clock may be from the mains'
BRIEF_FRAMES = 4  # so few may be mostly parts of switches
NO_INRUSH_S, NO_INRUSH_W = 15.0, 300.0  # in frames this long, so large a fall is a switch
STEP_CELLS = 4  # the plug's step is measured over this many on each side
REST_CELLS = 8  # off for this long is a rest, however quietly it began
SAMPLE = 2000  # frames are plenty for a level


class Trace:
    """Its stays are not yet in modes, and their watts include the standby."""

    def __init__(self) -> None:
        self.stays: deque[Stay] = deque(maxlen=MOST_STAYS)
        self.flutters: deque[tuple[float, float, float]] = deque(maxlen=8 * MOST_STAYS)  # from, until, watts
        self.drifts: deque[tuple[float, float, float, float]] = deque(maxlen=8 * MOST_STAYS)
        self.resting_w = SMALLEST_W  # less than this above standby is off

    def add(self, stretch: Frames, power_w: Floats, others_w: Floats, mains: Sequence[Observation]) -> None:
        """`others_w` is what the other plugs drew, and `mains` has the edges of the house."""
        observations = observe(stretch, power_w)
        self.flutters += flutters(observations)
        self.drifts += drifts(observations)
        time_s, period = stretch.time_s, period_s(stretch)
        cell, bins = round(cell_s(period) / period), response_bins(period)
        cuts = self._cuts(stretch, power_w, [edge for edge in observations if edge.is_edge], cell)
        is_continued = bool(self.stays) and not stretch.after_gap[0] and time_s[0] - self.stays[-1].end_s < 2 * period
        before_w = power_w[:0]
        for first, end in pairwise([*sorted(cuts), len(power_w)]):
            own_w = power_w[first:end]
            end_s = time_s[end] if end < len(time_s) else time_s[-1] + period
            level = Level(end_s - time_s[first], *_level_and_wander_w(own_w, cell))
            edge = cuts[first]
            if edge and len(own_w) <= BRIEF_FRAMES:
                level = Level(level.lasts_s, edge.level_w)
            is_gradual = edge.is_gradual if edge else bool(first)
            stay = Stay(0, time_s[first], end_s, period, [level], bool(first) or is_continued, is_gradual=is_gradual)
            if first:
                around = STEP_CELLS * cell
                stay.plug_step_w = _median(own_w[:around]) - _median(before_w[-around:])
                if edge and min(len(own_w), len(before_w)) <= BRIEF_FRAMES:
                    stay.plug_step_w = edge.step_w
                others_step_w = others_w[min(first + around, len(time_s)) - 1] - others_w[max(first - around, 0)]
                if abs(others_step_w) < abs(stay.plug_step_w) / 4:  # or the mains' step is not this plug's alone
                    stay.nearby = _nearby(mains, stay)
                if stay.plug_step_w > 0:
                    stay.response_w = pooled(power_w[first:], bins)
            self.stays.append(stay)
            before_w = own_w

    def _cuts(
        self, stretch: Frames, power_w: Floats, edges: Sequence[Observation], cell: int
    ) -> dict[int, Observation | None]:
        """The row at which each stay begins, and the edge with which it does."""
        cuts: dict[int, Observation | None] = {0: None}
        time_s = stretch.time_s
        for earlier, edge in zip([None, *edges], edges, strict=False):
            if earlier is None or not self._is_dying_away(earlier, edge, stretch, power_w):
                cuts[int(time_s.searchsorted(onset_s(edge, self.resting_w)))] = edge
        # A drum's last turn is no larger than the ones before it, so the detector does not see it stop.
        low_w = float(np.quantile(power_w[:: len(power_w) // SAMPLE + 1], 0.1))
        rests = true_spans(power_w < low_w + self.resting_w)
        ends, seen = (
            rests[rests[:, 1] - rests[:, 0] >= REST_CELLS * cell].ravel(),
            np.array(sorted([*cuts, len(time_s)])),
        )
        unseen = seen.searchsorted(ends - 2 * cell) == seen.searchsorted(ends + 2 * cell, "right")
        return dict.fromkeys(ends[unseen].tolist()) | cuts

    def _is_dying_away(self, rise: Observation, fall: Observation, stretch: Frames, power_w: Floats) -> bool:
        """Whether this fall is only the tail of that rise's inrush."""
        is_soon = fall.start_s <= rise.end_s + 5 * cell_s(rise.period_s)
        if rise.period_s > NO_INRUSH_S and fall.step_w < -NO_INRUSH_W:
            return False
        if not (is_soon and rise.step_w > 0 > fall.step_w and fall.level_w > rise.before_w + self.resting_w):
            return False
        first, last = stretch.time_s.searchsorted([fall.start_s, fall.end_s])
        return bool(-np.diff(power_w[first - 1 : last + 1]).min() <= max(-0.7 * fall.step_w, rise.step_w / 2))


def flutters(observations: Sequence[Observation]) -> list[tuple[float, float, float]]:
    return [(each.end_s - each.flutter_s, each.start_s, each.flutter_w) for each in observations if each.flutter_s]


def drifts(observations: Sequence[Observation]) -> list[tuple[float, float, float, float]]:
    """Between edges: the time, the level, how far it moved as if in a minute, and how far in all."""
    return [
        (
            each.start_s,
            each.before_w,
            abs(each.drift_w) / ((each.end_s - earlier.end_s) / 60) ** 0.75,
            abs(each.drift_w),
        )
        for earlier, each in pairwise(observations)
    ]


def _level_and_wander_w(power_w: Floats, cell: int) -> tuple[float, float]:
    settled_w = power_w[min(2 * cell, len(power_w) // 3) :: len(power_w) // SAMPLE + 1]
    level_w = _median(settled_w)
    # A glitch of the plug counts as no more than the level itself.
    return level_w, float(np.minimum(np.abs(settled_w - level_w), abs(level_w) + SMALLEST_W).mean())


def _median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _nearby(mains: Sequence[Observation], stay: Stay) -> list[Observation]:
    skew_s = SKEW_CELLS * cell_s(stay.period_s)
    first = bisect_left(mains, stay.start_s - skew_s / 2 - stay.period_s, key=lambda edge: edge.end_s)
    end = bisect_right(mains, stay.start_s + skew_s, key=lambda edge: edge.start_s)
    return [edge for edge in mains[first:end] if edge.step_w * stay.plug_step_w > 0]
