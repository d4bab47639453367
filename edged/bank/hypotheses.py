"""The set of configurations that the bank keeps, and how it is pruned and merged."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edged.bank.dwell import BIN, LOG_AGES, age_bins
from edged.bank.models import Models
from edged.bank.unknown import OPEN_LOADS
from edged.meter.frames import Floats, Indices

MOST = 48
LEAST_WEIGHT = 1e-7  # beside the best
AGE_CLASS = round(0.4 / BIN)  # hypotheses whose modes are this alike in age have the same future
OLD = int(np.searchsorted(LOG_AGES, np.log(3600.0)))  # and so have any that are older than this
SINCE, EXCESS, RISE, SPENT = range(4)


@dataclass(slots=True)
class Hypotheses:
    """A row a hypothesis, the most likely first; a column a device."""

    weight: Floats
    mode: Indices
    runs: Floats  # by hypothesis, device and: SINCE when, EXCESS watts over the usual, the RISE at its start, hazard SPENT
    open: Floats  # by hypothesis, unknown step and: watts, time

    @classmethod
    def certain(cls, models: Models, mode: Indices, since_s: Floats, excess_w: Floats | float = 0.0) -> Self:
        runs = np.zeros((1, len(mode), 4))
        runs[0, :, SINCE], runs[0, :, EXCESS] = since_s, excess_w
        return cls(np.ones(1), mode[None].copy(), runs, np.zeros((1, OPEN_LOADS, 2)))

    def age(self, models: Models, time_s: float) -> Indices:
        """Charge each hypothesis for every device having stayed in its mode until now. Returns the modes' ages."""
        ages = age_bins(time_s - self.runs[:, :, SINCE])
        spent = models.spent[self.mode, ages]
        self.weight = self.weight * np.exp((self.runs[:, :, SPENT] - spent).sum(axis=1))
        self.runs[:, :, SPENT] = spent
        return ages

    def rows(self, rows: Indices, weight: Floats) -> Self:
        return type(self)(weight, self.mode.take(rows, 0), self.runs.take(rows, 0), self.open.take(rows, 0))


def survivors(models: Models, present: Hypotheses, ages: Indices, weights: Floats) -> tuple[Indices, Indices, Floats]:
    """Prune and merge. `weights` has a row a hypothesis and a column for each mode that it may enter, then one for
    no switch. Returns the row, the column and the new weight of each successor that is kept, the most likely first.
    """
    flat = weights.ravel()
    kept = (flat > flat.max() * LEAST_WEIGHT).nonzero()[0]
    kept = kept[(-flat[kept]).argsort(kind="stable")[: 4 * MOST]]
    rows, columns = np.divmod(kept, weights.shape[1])
    marks = _MARKS[present.mode, _CLASSES[ages]]
    changed = np.zeros(weights.shape)
    changed[:, :-1] = _MARKS[: len(models.device), 0] - marks.take(models.device, axis=1)
    keys = marks.sum(axis=1)[rows] + changed.ravel()[kept]
    leaders: dict[float, int] = {}
    leader = [leaders.setdefault(key, index) for index, key in enumerate(keys.tolist())]
    merged = np.bincount(leader, flat[kept])
    best = (-merged).argsort(kind="stable")[: min(len(leaders), MOST)]
    weight = merged[best]
    return rows[best], columns[best], weight / weight.sum()


_CLASSES = np.minimum(np.arange(len(LOG_AGES)), OLD) // AGE_CLASS
# Whole numbers add up exactly, so the sum of a hypothesis's marks identifies its configuration.
_MARKS = np.floor(np.sin(np.arange(1.0, 1 + 2400 * (_CLASSES[-1] + 1)) ** 1.5).reshape(2400, -1) * 2.0**43)
