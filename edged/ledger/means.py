"""Estimates as means over fixed intervals, for outputs that do not want every frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.estimates import Estimates

SLIVER_S = 1e-4  # Unix times are rounded to a fraction of a microsecond, so an overlap this short is not real


@dataclass(frozen=True, slots=True)
class Means:
    """Watts over the measured part of each interval. An interval of which nothing is known is left out."""

    time_s: Floats  # the start of each interval, or the time of each frame where every frame is kept
    house_w: Floats
    parts: tuple[str, ...]
    watts: Floats  # a row a part

    def __len__(self) -> int:
        return len(self.time_s)

    def of(self, part: str) -> Floats:
        watts: Floats = self.watts[self.parts.index(part)]
        return watts


class Averager:
    """Gives each interval once, when the frames have reached its end. Intervals count from the Unix epoch."""

    def __init__(self, every_s: float | None, snapshot: dict[str, Any] | None = None) -> None:
        self._every_s = every_s
        saved = snapshot if snapshot and snapshot["every_s"] == every_s else {}
        self._open: int | None = saved.get("open")  # the first interval that has not been given
        self._covered_s: float = saved.get("covered_s", 0.0)
        self._joules: dict[str, float] = saved.get("joules", {})

    def snapshot(self) -> dict[str, Any]:
        return {"every_s": self._every_s, "open": self._open, "covered_s": self._covered_s, "joules": self._joules}

    def feed(self, estimates: Estimates, *, close: bool = False) -> Means:
        """With `close`, the last interval is given as it stands, and later frames within it are left out."""
        if self._every_s is None or not (len(estimates) or (close and self._covered_s)):
            return Means(estimates.time_s, estimates.house_w, estimates.parts, estimates.watts)
        intervals, sums = _integrate(estimates, self._every_s)
        if self._open is not None:
            carried = [self._covered_s, *(self._joules.pop(part, 0.0) for part in estimates.parts)]
            carried[-1] += sum(self._joules.values())  # a forgotten appliance's share is now unexplained
            late = intervals >= self._open
            intervals, sums = np.append(self._open, intervals[late]), np.column_stack([carried, sums[:, late]])
        intervals, sums = _sum_runs(intervals, sums)
        reached = close or estimates.time_s[-1] > (intervals[-1] + 1) * self._every_s - SLIVER_S
        self._open, self._covered_s, self._joules = int(intervals[-1]) + 1, 0.0, {}
        given = sums[0] > SLIVER_S
        if not reached or not given[-1]:
            self._open, given[-1] = int(intervals[-1]), False
            self._covered_s, *joules = sums[:, -1].tolist()
            self._joules = dict(zip(estimates.parts, joules, strict=True))
        watts = sums[1:, given] / sums[0, given]
        return Means(intervals[given] * self._every_s, watts.sum(axis=0), estimates.parts, watts)


def _integrate(estimates: Estimates, every_s: float) -> tuple[Floats, Floats]:
    """Rising interval numbers, which may repeat, and for each the seconds covered and then each part's joules."""
    time_s, start_s = estimates.time_s, estimates.time_s - estimates.span_s
    last = np.floor((time_s - SLIVER_S) / every_s)
    seconds = np.minimum(estimates.span_s, time_s - last * every_s)
    weighted = np.empty((len(estimates.parts) + 1, len(time_s)))
    weighted[0] = seconds
    np.multiply(estimates.watts, seconds, out=weighted[1:])
    intervals, sums = _sum_runs(last, weighted)
    if not len(straddling := np.flatnonzero(estimates.span_s - seconds > SLIVER_S)):
        return intervals, sums
    # The rest of a frame that began in an earlier interval is shared among those that it crosses.
    counts = (last[straddling] - np.floor(start_s[straddling] / every_s)).astype(np.intp)
    frames = np.repeat(straddling, counts)
    earlier = last[frames] - (np.repeat(np.cumsum(counts), counts) - np.arange(len(frames)))
    seconds = np.minimum((earlier + 1) * every_s - start_s[frames], every_s)
    order = np.argsort(intervals := np.append(intervals, earlier), kind="stable")
    return intervals[order], np.hstack([sums, np.vstack([seconds, estimates.watts[:, frames] * seconds])])[:, order]


def _sum_runs(keys: Floats, columns: Floats) -> tuple[Floats, Floats]:
    if len(keys) < 2:
        return keys, columns
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return keys[starts], np.add.reduceat(columns, starts, axis=1)
