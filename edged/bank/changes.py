"""Change detection: nothing is searched while the house stays level.

Frames are averaged into cells of about half a second, so that one rule serves every rate: a slower frame is a cell
by itself. A change runs from the last level cell to the next two that agree.
"""

from bisect import bisect_left
from dataclasses import dataclass
from math import sqrt

import numpy as np

from edged.devices.device import Reactive
from edged.meter.frames import Floats, Frames

CELL_S = 0.48  # four of them fit in the lookahead
SLOWEST_S = 90.0  # slower frames blur switches together, so they are not searched
LOOK_EVERY_S = 120.0  # a level house is still looked at, for switches that were missed
SMALLEST_W = 10.0  # below the smallest appliance worth naming
SMALLEST_SHARE = 0.012  # the mains voltage moves a running load by about this much
SIGMAS = 2.8  # how far out of the noise a change must stand
SIGNIFICANT = 2.5
DOUBTS = 1.5  # and how far out of what a stale solar reading may explain
NOISE_CELLS = 24  # the noise is measured over this many
LEVEL_CELLS = 4  # and the level before a change over at most this many
AGREEMENT = 0.1  # two cells that differ by less than this share of the step have settled
PAUSE = 0.3  # a change that pauses and goes on by this share of itself is one change
LONGEST_CELLS = 5  # a change that has not settled by then is cut short
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True, slots=True)
class Look:
    """The house at one moment."""

    start_s: float  # the first frame that this speaks of
    end_s: float  # the last frame that was needed
    two_back_s: float  # the frame two before that
    level_w: float
    noise_w: float  # of one cell
    threshold_w: float  # smaller steps go unseen
    slow: bool = False
    change: "Change | None" = None


@dataclass(frozen=True, slots=True)
class Change:
    """The frames around a step: level up to `first`, moving from there, and level again from `last`."""

    time_s: Floats
    power_w: Floats
    first: int
    last: int
    halfway_s: float
    step_w: float
    error_w: float  # of that step
    frame_noise_w: float
    reactive: Reactive | None
    step_var: float
    error_var: float
    beneath_var: float  # what the other loads draw


class Detector:
    """Feed it one unbroken stretch of frames, cut anywhere."""

    def __init__(self) -> None:
        self._frames = np.empty((5, 0))  # time, span, watts, doubt, var: enough to measure noise and level
        self._origin_s = 0.0  # where the first cell began
        self._previous_s = 0.0  # the time of the frame before those, from there
        self._level_from = 0  # the first cell of the present level
        self._next = 0  # the first cell not yet examined
        self._looked_s = -np.inf
        self._reactive: Reactive | None = None
        self.open_from_s = -np.inf
        """No look that is yet to come starts before this."""

    def feed(self, frames: Frames, power_w: Floats) -> list[Look]:
        if not self._frames.size:
            self._reactive, self._origin_s = reactive_of(frames[:1]), frames.time_s[0] - frames.span_s[0]
        new = (frames.time_s, frames.span_s, power_w, frames.doubt_w, _var(frames, self._reactive))
        self._frames = np.concatenate([self._frames, new], axis=1)
        cells = _Cells(self._frames, self._origin_s, self._previous_s)
        looks = self._search(cells)
        self.open_from_s = cells.start_s(max(self._next - 1, 0))
        if (spent := self._next - NOISE_CELLS - 2) > 0:
            self._previous_s = cells.end_s[spent - 1] - self._origin_s
            self._frames = self._frames[:, cells.edges[spent] :].copy()
            self._level_from, self._next = max(self._level_from - spent, 0), self._next - spent
        return looks

    def _search(self, cells: "_Cells") -> list[Look]:
        looks: list[Look] = []
        jumps = cells.jumps(self._next)
        while self._next < len(cells.watts):
            index = bisect_left(jumps, self._next)
            jump = jumps[index] if index < len(jumps) else len(cells.watts)
            due = bisect_left(cells.end_s, self._looked_s + LOOK_EVERY_S, self._next)
            if due < jump:
                look: Look | None = cells.look(self._level_from, due)
                self._next = due + 1
            elif jump == len(cells.watts) or (last := cells.settling(self._level_from, jump)) is None:
                self._next = jump
                break
            elif last == jump:
                self._next = jump + 1
                continue
            else:
                look = cells.change(self._level_from, jump, last, self._reactive)
                self._level_from, self._next = cells.level_from(jump, last), last + 1
            if look:
                looks.append(look)
                self._looked_s = look.end_s
        return looks


class _Cells:
    def __init__(self, frames: Floats, origin_s: float, previous_s: float) -> None:
        self._time_s, span_s, self._power_w, doubt_w, self._var = frames
        slot = np.floor(np.concatenate([[previous_s], self._time_s - origin_s]) / CELL_S)
        ends = np.flatnonzero(slot[1:] != slot[:-1])  # a frame that crosses into a new slot closes its cell
        edges = np.concatenate([[0], ends + 1])
        self._watts = np.add.reduceat(self._power_w[: edges[-1]], edges[:-1]) / (edges[1:] - edges[:-1])
        self._slow = span_s[ends] > SLOWEST_S
        self._moves_w = np.zeros(len(ends) + NOISE_CELLS)
        # Two cells apart, since slow meters repeat a reading and a step may straddle a cell.
        self._moves_w[NOISE_CELLS + 2 :] = np.abs(self._watts[2:] - self._watts[:-2])
        if not previous_s and len(ends) and edges[1] > 2:
            # Before the first cell there is no history, so the scatter of its frames stands in.
            self._moves_w[: NOISE_CELLS + 2] = self._power_w[: edges[1]].std() / 2
        self._least_w = np.maximum(SMALLEST_W + SMALLEST_SHARE * self._watts, DOUBTS * doubt_w[ends])
        self.edges: list[int] = edges.tolist()
        self.end_s: list[float] = self._time_s[ends].tolist()
        self.watts: list[float] = self._watts.tolist()

    def start_s(self, cell: int) -> float:
        return float(self._time_s[self.edges[cell]])

    def jumps(self, first: int) -> list[int]:
        """The cells that stand out from one of the two before."""
        first = max(first, 1)
        moves_w = np.maximum(self._moves_w[NOISE_CELLS + first :], np.abs(np.diff(self._watts[first - 1 :])))
        found = np.flatnonzero((moves_w > self._least_w[first:]) & ~self._slow[first:])
        if len(found):
            before_w = np.sort(self._moves_w[(found + first)[:, None] + np.arange(NOISE_CELLS)])
            found = found[moves_w[found] > SIGMAS * MAD_TO_SIGMA * before_w[:, NOISE_CELLS // 2]]
        jumps: list[int] = (found + first).tolist()
        return jumps

    def settling(self, level_from: int, jump: int) -> int | None:
        """The cell at which the change has settled: `jump` if there is none, and None if it is too soon to say."""
        watts, threshold_w = self.watts, self._threshold_w(jump)
        if max(abs(watts[jump] - before) for before in watts[max(jump - 2, level_from) : jump]) <= threshold_w:
            return jump
        for cell in range(jump + 2, min(jump + LONGEST_CELLS, len(watts))):
            if self.level_from(jump, cell) < cell:
                return cell
            onward = (watts[cell] - watts[jump]) / (watts[jump] - watts[jump - 1] or 1.0) > PAUSE
            if cell == jump + 2 and self.level_from(jump, jump + 1) == jump and not onward:
                return jump + 1  # the next change has begun already
        return jump + LONGEST_CELLS - 1 if jump + LONGEST_CELLS <= len(watts) else None

    def level_from(self, jump: int, last: int) -> int:
        """The cell before the last, if the two agree."""
        apart_w, step_w = abs(self.watts[last] - self.watts[last - 1]), abs(self.watts[last] - self.watts[jump - 1])
        return last - 1 if apart_w <= AGREEMENT * step_w or apart_w <= self._threshold_w(jump) else last

    def look(self, level_from: int, cell: int) -> Look:
        recent = sorted(self.watts[max(cell + 1 - LEVEL_CELLS, level_from) : cell + 1])
        level_w = self.watts[cell] if self._slow[cell] else recent[len(recent) // 2]
        return self._look(cell, self.edges[cell], cell, level_w, None)

    def change(self, level_from: int, jump: int, last: int, reactive: Reactive | None) -> Look | None:
        edges = self.edges
        # A change may begin in the cell before the one where it shows, unless that is a single frame.
        moving = jump - 1
        calm = jump - 2 >= level_from
        if edges[jump] - edges[moving] == 1 and calm:
            calm = abs(self.watts[moving] - self.watts[jump - 2]) > self._threshold_w(jump) / 2
        if not calm:
            moving = jump
        cells_before = min(moving - level_from, LEVEL_CELLS if edges[jump + 1] - edges[jump] > 1 else 2)
        begin, end = edges[moving - cells_before], edges[last + 1]
        first, settled = edges[moving] - begin, edges[self.level_from(jump, last)] - begin
        power_w = self._power_w[begin:end]
        level_w = sum(power_w[settled:].tolist()) / (len(power_w) - settled)
        step_w = level_w - sum(power_w[:first].tolist()) / first
        if abs(step_w) < 0.7 * self._threshold_w(jump):
            return None
        frame_noise_w = max(frame_noise(power_w) if first > 4 else 0.0, self._noise_w(jump))
        share = sqrt(1 / first + 1 / (len(power_w) - settled))
        error_w = max(frame_noise_w * share, self._noise_w(jump) * sqrt(1 / cells_before + 1 / 2))
        if abs(step_w) < SIGNIFICANT * error_w:
            return None
        step_var = error_var = beneath_var = 0.0
        var = self._var[begin:end]
        if reactive and np.isfinite(var.sum()):
            before_var, after_var = _median(var[:first]), _median(var[settled:])
            step_var, beneath_var = after_var - before_var, min(after_var, before_var)
            error_var = 1.25 * frame_noise(var) * share
        else:
            reactive = None
        change = Change(
            self._time_s[begin:end],
            power_w,
            first,
            settled,
            float(self._time_s[begin + first + ((power_w[first:] - level_w) / step_w > -0.5).argmax()]),
            step_w,
            error_w,
            frame_noise_w,
            reactive,
            step_var,
            error_var,
            beneath_var,
        )
        return self._look(jump, edges[moving], max(last, jump + 2), level_w, change)

    def _look(self, cell: int, first_frame: int, needed: int, level_w: float, change: Change | None) -> Look:
        end = self.edges[needed + 1] - 1
        start_s, two_back_s = float(self._time_s[first_frame]), float(self._time_s[max(end - 2, 0)])
        noise_w, threshold_w, slow = self._noise_w(cell), self._threshold_w(cell), bool(self._slow[cell])
        return Look(start_s, self.end_s[needed], two_back_s, level_w, noise_w, threshold_w, slow, change)

    def _noise_w(self, cell: int) -> float:
        return MAD_TO_SIGMA / sqrt(2) * _median(self._moves_w[cell : cell + NOISE_CELLS])

    def _threshold_w(self, cell: int) -> float:
        return max(float(self._least_w[cell]), SIGMAS * sqrt(2) * self._noise_w(cell))


def reactive_of(frames: Frames) -> Reactive | None:
    if np.isfinite(frames.reactive_var).any():
        return "signed"
    return "non_active" if np.isfinite(frames.voltage_v * frames.current_a).any() else None


def _var(frames: Frames, reactive: Reactive | None) -> Floats:
    if reactive != "non_active":
        return frames.reactive_var
    return np.sqrt(np.maximum((frames.voltage_v * frames.current_a) ** 2 - frames.house_w**2, 0))


def _median(values: Floats) -> float:
    """For a handful of values this is ten times as quick as numpy's."""
    middle: float = sorted(values.tolist())[len(values) // 2]
    return middle


def frame_noise(values: Floats) -> float:
    return MAD_TO_SIGMA / sqrt(2) * _median(np.abs(values[1:] - values[:-1]))
