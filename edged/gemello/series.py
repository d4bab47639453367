"""A home's use by the quarter-hour, from recordings or from the rollup's history."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from edged.base.arrays import Floats
from edged.ledger import HOUSE, Period
from edged.ledger.calendar import QUARTER_S
from edged.meter.frames import Frames
from edged.meter.resample import MICRO, integrate


@dataclass(frozen=True, slots=True)
class QuarterSeries:
    """The quarter-hours of which something is known, in order."""

    start_s: Floats
    power_w: Floats  # the house's mean over the time that is known
    measured: Floats  # the share of the quarter-hour that is
    outdoor_c: Floats
    interval_s: int = QUARTER_S  # between the meter's readings, if it is slower

    @classmethod
    def of_periods(cls, quarters: Iterable[Period]) -> Self:
        """Quarter-hours that counters helped to fill are left out: their energy is known, but not their shape."""
        measured = (quarter for quarter in quarters if quarter.coverage and not quarter.bridged)
        rows = [(q.start_s, q.kwh[HOUSE] * 3.6e6 / QUARTER_S / q.coverage, q.coverage, q.outdoor_c) for q in measured]
        start_s, power_w, coverage, outdoor_c = np.array(rows, np.float64).reshape(-1, 4).T
        return cls(start_s, power_w, coverage, outdoor_c)

    @classmethod
    def of_frames(cls, blocks: Iterable[Frames]) -> Self:
        pieces, until_s = [np.empty((0, 5))], -np.inf
        seconds_by_interval: Counter[int] = Counter()
        for frames in filter(len, blocks):
            rows = [frames.house_w, np.isfinite(frames.outdoor_c) * 1.0, np.nan_to_num(frames.outdoor_c)]
            sums = np.vstack(integrate(frames.time_s, frames.span_s, rows, QUARTER_S, until_s))
            pieces.append(np.array(sums.T, np.float64).reshape(-1, 5))
            until_s = frames.time_s[-1]
            interval_s = max(round(np.median(frames.span_s) / QUARTER_S), 1) * QUARTER_S
            seconds_by_interval[interval_s] += round(frames.span_s.sum())
        quarter, *columns = np.concatenate(pieces).T
        quarters, index = np.unique(quarter, return_inverse=True)
        time_us, energy_uj, outdoor_us, outdoor_c_us = (np.bincount(index, column) * 1.0 for column in columns)
        return cls(
            quarters * QUARTER_S,
            energy_uj / time_us,
            np.minimum(time_us / MICRO / QUARTER_S, 1.0),
            outdoor_c_us / np.where(outdoor_us > 0, outdoor_us, np.nan),
            max(seconds_by_interval, key=seconds_by_interval.__getitem__, default=QUARTER_S),
        )
