"""Estimates as means over fixed intervals, for outputs that do not want every frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edged.base.arrays import Floats
from edged.meter.resample import MICRO, SLACK_S, integrate
from edged.nilm.bank.estimates import Estimates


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
        intervals, covered_us, energy_uj = integrate(estimates.time_s, estimates.span_s, estimates.watts, self._every_s)
        sums = np.vstack([covered_us, energy_uj]) / MICRO  # a row of seconds, then a row of joules for each part
        if self._open is not None:  # add what earlier frames gave of the open interval
            carried = [self._covered_s, *(self._joules.pop(part, 0.0) for part in estimates.parts)]
            carried[-1] += sum(self._joules.values())  # a forgotten appliance's share is now unexplained
            first = sums[:, intervals == self._open].sum(axis=1) + carried
            later = intervals > self._open
            intervals = np.append(self._open, intervals[later])
            sums = np.column_stack([first, sums[:, later]])
        elif not len(intervals):
            return Means(np.empty(0), np.empty(0), estimates.parts, sums[1:])
        reached = close or estimates.time_s[-1] > (intervals[-1] + 1) * self._every_s - SLACK_S
        self._open = int(intervals[-1]) + 1
        self._covered_s = 0.0
        self._joules = {}
        given = sums[0] > SLACK_S
        if not reached or not given[-1]:  # the last interval stays open
            self._open = int(intervals[-1])
            given[-1] = False
            self._covered_s, *joules = sums[:, -1].tolist()
            self._joules = dict(zip(estimates.parts, joules, strict=True))
        watts = sums[1:, given] / sums[0, given]
        return Means(intervals[given] * float(self._every_s), watts.sum(axis=0), estimates.parts, watts)
