"""Change detection: nothing is searched while the house stays level.

A change runs from the last level cell to the next two that agree.
"""

from bisect import bisect_left
from math import isfinite, sqrt
from statistics import median

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.meter.frames import Frames
from edged.nilm.bank.cells import DOUBT, NOISE_CELLS, NON_ACTIVE, SIGNED, SPAN, TIME, VOLTS, WATTS, Cells, columns
from edged.nilm.bank.looks import Change, Look
from edged.nilm.devices.device import Reactive

SLOWEST_S = 90.0  # slower frames blur switches together, so they are not searched
LOOK_EVERY_S = 120.0  # a level house is still looked at, for switches that were missed
WAIT_SHARE, LONGEST_WAIT_S = 0.5, 900.0  # but only after this share of a level's age: an old one has little more to say
SLOW_LOOK_EVERY_S = 3600.0  # slow frames are looked at for their floor
SMALLEST_W = 10.0  # below the smallest appliance worth naming
SMALLEST_SHARE = 0.012  # the mains voltage moves a running load by about this much
SIGMAS = 3.2  # how far out of the noise a cell must stand
DOUBTS = 1.5  # and how far out of what a stale solar reading may explain
SUDDEN = 0.6  # under a doubtful sun, a switch makes this share of its step in three frames; a cloud does not
SURELY_SUDDEN = 0.8  # and this share where the doubt is large, or an edge beside it would add to its size
LASTING = 0.7  # a spike is no step: this share of the threshold must remain
LEVEL_CELLS = 4  # the level before a change is taken over at most this many
AGREEMENT = 0.1  # two cells that differ by less than this share of the step have settled
PAUSE = 0.3  # a change that pauses, then goes on by this share of itself, is one change
INRUSH = 0.4  # a peak is an inrush, not a short run, if the cell before it has less than this share of it
LONGEST_CELLS = 5  # a change that has not settled by then is cut short
_REACTIVE: dict[Reactive, int] = {"signed": SIGNED, "non_active": NON_ACTIVE}


class Detector:
    """Feed it one unbroken stretch of frames, cut anywhere. Without `levels` it looks only at changes."""

    def __init__(self, *, levels: bool = True) -> None:
        self._frames = np.empty((VOLTS + 1, 0))  # enough to measure noise and level
        self._origin_s = self._previous_s = 0.0
        self._level_from = 0  # the first cell of the present level
        self._next = 0  # the first cell not yet examined
        self._level_since_s = np.inf
        self._due_s = -np.inf if levels else np.inf
        self.open_from_s = -np.inf
        """No look that is yet to come starts before this."""

    def feed(self, frames: Frames, power_w: Floats) -> list[Look]:
        if not self._frames.size:
            self._origin_s = self._previous_s = frames.time_s[0] - frames.span_s[0]
        self._frames = np.concatenate([self._frames, columns(frames, power_w)], axis=1)
        cells = Cells(self._frames, self._origin_s, self._previous_s)
        looks = self._search(cells) if self._next < len(cells) else []
        self.open_from_s = self._frames[TIME, cells.edges[max(self._next - 1, 0)]]
        if (spent := self._next - NOISE_CELLS - 2) > 0:
            self._previous_s = cells.end_s[spent - 1]
            self._frames = self._frames[:, cells.edges[spent] :].copy()
            self._level_from, self._next = max(self._level_from - spent, 0), self._next - spent
        return looks

    def _search(self, cells: Cells) -> list[Look]:
        looks: list[Look] = []
        jumps, noises = _jumps(cells, max(self._next, 1))
        while self._next < len(cells):
            index = bisect_left(jumps, self._next)
            cell = jumps[index] if index < len(jumps) else len(cells)
            look = None
            if cells.end_s[cell - 1] >= self._due_s and cell > self._next:
                cell = max(int(cells.end_s.searchsorted(self._due_s)), self._next)
                look, self._next = _level_look(cells, self._level_from, cell), cell + 1
            elif cell == len(cells):
                self._next = cell
            elif not (jump := _Jump(cells, self._level_from, cell, noises[index])).stands_out():
                self._next = cell + 1
            elif (settled := jump.settling()) is None:
                self._next = cell
                break
            else:
                last, needed = settled
                look, self._level_from, self._next = (
                    jump.look(last, needed),
                    cell + jump.level_from(last),
                    cell + last + 1,
                )
            if look:
                looks.append(look)
                self._plan_after(look)
        return looks

    def _plan_after(self, look: Look) -> None:
        self._level_since_s = look.end_s if look.change else min(self._level_since_s, look.end_s)
        wait_s = min(max(WAIT_SHARE * (look.end_s - self._level_since_s), LOOK_EVERY_S), LONGEST_WAIT_S)
        if self._due_s < np.inf:
            self._due_s = look.end_s + (SLOW_LOOK_EVERY_S if look.slow else wait_s)


def _least_w(cells: Cells, at: slice | Indices) -> Floats:
    least_w: Floats = np.maximum(SMALLEST_W + SMALLEST_SHARE * cells.means[WATTS, at], DOUBTS * cells.means[DOUBT, at])
    return least_w


def _jumps(cells: Cells, first: int) -> tuple[list[int], list[list[float]]]:
    """The cells that stand out from one of the two before; and for each the threshold, then the noises."""
    moves_w, later = cells.moves_w(first), slice(first, None)
    found = ((moves_w > _least_w(cells, later)) & (cells.means[SPAN, later] <= SLOWEST_S)).nonzero()[0] + first
    if not len(found):
        return [], []
    typical_w, calm_w = cells.noise(WATTS, found)
    clear = moves_w[found - first] > SIGMAS * calm_w
    found, typical_w, calm_w = found[clear], typical_w[clear], calm_w[clear]
    noises_var = (cells.noise(column, found)[1] for column in _REACTIVE.values())
    threshold_w = np.maximum(_least_w(cells, found), SIGMAS * calm_w)
    return found.tolist(), np.array([threshold_w, typical_w, calm_w, *noises_var]).T.tolist()


def _level_look(cells: Cells, level_from: int, cell: int) -> Look:
    recent_w = sorted(cells.means[WATTS, max(cell + 1 - LEVEL_CELLS, level_from) : cell + 1].tolist())
    at, slow = np.array([cell]), bool(cells.means[SPAN, cell] > SLOWEST_S)
    noise_w, calm_w = (noise.item() for noise in cells.noise(WATTS, at))
    threshold_w = max(float(_least_w(cells, at)[0]), SIGMAS * calm_w)
    time_s = cells.frames[TIME]
    times_s = time_s[cells.edges[cell]], cells.end_s[cell], time_s[max(cells.edges[cell + 1] - 3, 0)]
    level_w = recent_w[0 if slow else len(recent_w) // 2]
    return Look(
        *times_s, level_w, noise_w, cells.heard_from_s(cell), threshold_w, cells.means.item(DOUBT, cell), slow, None
    )


class _Jump:
    """The few cells around one that stands out, as plain numbers. Methods count cells from that one."""

    def __init__(self, cells: Cells, level_from: int, cell: int, noises: list[float]) -> None:
        self._cells, (self._threshold_w, self._noise_w, self._calm_w, *self._noises_var) = cells, noises
        first = max(cell - LEVEL_CELLS - 1, level_from)
        self._around, self._at = slice(first, cell + LONGEST_CELLS), cell - first
        watts: list[float] = cells.means[WATTS, self._around].tolist()
        self._before_w, self._after_w = watts[: self._at], watts[self._at :]

    def stands_out(self) -> bool:
        """Also from the present level, and not only from a cell of the change before."""
        return max(abs(self._after_w[0] - before_w) for before_w in self._before_w[-2:]) > self._threshold_w

    def settling(self) -> tuple[int, int] | None:
        """The cell at which the change has settled and the one that showed this, or None if it is too soon to say."""
        after_w = self._after_w
        for cell in range(2, len(after_w)):
            if self.level_from(cell) < cell:
                return cell, cell
            onward = (after_w[2] - after_w[0]) / (after_w[0] - self._before_w[-1] or 1.0) > PAUSE
            if cell == 2 and self.level_from(1) == 0 and not onward:
                return 1, 2  # the next change has begun already
            nearly_w, furthest_w, then_w = (level_w - self._before_w[-1] for level_w in after_w[cell - 2 : cell + 1])
            if furthest_w and INRUSH * (furthest_w > 0) < nearly_w / furthest_w < 1 and then_w / furthest_w < 1 - PAUSE:
                return cell - 1, cell  # it turns back, so it went as far as it will
        return (LONGEST_CELLS - 1, LONGEST_CELLS - 1) if len(after_w) == LONGEST_CELLS else None

    def level_from(self, last: int) -> int:
        """The cell before the last, if the two agree."""
        level_w = self._after_w[last]
        near_w = max(self._threshold_w, AGREEMENT * abs(level_w - self._before_w[-1]))
        return last - 1 if abs(level_w - self._after_w[last - 1]) <= near_w else last

    def look(self, last: int, needed: int) -> Look | None:
        cells, at, noise_w = self._cells, self._at, self._noise_w
        edges: list[int] = cells.edges[self._around.start : self._around.stop + 1].tolist()
        # A change may begin in the cell before the one where it shows. A single frame shows whether it did.
        single = edges[at] - edges[at - 1] == 1
        early = at > 1 and (not single or abs(self._before_w[-1] - self._before_w[-2]) > self._threshold_w / 2)
        before = slice(max(at - early - (2 if single else LEVEL_CELLS), 0), at - early)
        after = slice(at + self.level_from(last), at + last + 1)
        means: list[list[float]] = cells.means[:, self._around].tolist()
        before_w, level_w = _mean(means[WATTS][before]), _mean(means[WATTS][after])
        if abs(level_w - before_w) < LASTING * self._threshold_w:
            return None
        share = sqrt(1 / (before.stop - before.start) + 1 / (after.stop - after.start))
        begin, all_s = edges[before.start], cells.frames[TIME]
        first, frames = edges[before.stop] - begin, slice(begin, edges[after.stop])
        time_s, power_w, halfway_w = all_s[frames], cells.frames[WATTS, frames], (before_w + level_w) / 2
        passed = power_w[first:] > halfway_w if level_w > before_w else power_w[first:] < halfway_w
        halfway_s, step_w, voltage_v = time_s.item(first + passed.argmax()), level_w - before_w, means[VOLTS][at + last]
        settled, doubt_w = edges[after.start] - begin, means[DOUBT][at]
        sudden = min(SUDDEN + doubt_w / abs(step_w), SURELY_SUDDEN)
        if doubt_w and not single and ((power_w[3:] - power_w[:-3]) / step_w).max() < sudden:
            return None
        reactive = self._reactive(frames, first, settled, share)
        change = Change(
            time_s, power_w, first, settled, halfway_s, before_w, step_w, self._calm_w * share, voltage_v, *reactive
        )
        end = edges[at + needed + 1] - 1
        times_s = time_s.item(first), all_s.item(end), all_s.item(end - 2)
        return Look(
            *times_s,
            level_w,
            noise_w,
            cells.heard_from_s(self._around.start + at),
            self._threshold_w,
            doubt_w,
            False,
            change,
        )

    def _reactive(
        self, frames: slice, first: int, last: int, share: float
    ) -> tuple[Reactive | None, float, float, float]:
        """The step in the better kind that was measured. Medians, since it spikes whenever anything switches."""
        for (kind, column), noise in zip(_REACTIVE.items(), self._noises_var, strict=True):
            var: list[float] = self._cells.frames[column, frames].tolist()
            if isfinite(sum(var)):
                before, after = median(var[:first]), median(var[last:])
                return kind, after - before, noise * share if isfinite(noise) else 0.0, min(before, after)
        return None, 0.0, 0.0, 0.0


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
