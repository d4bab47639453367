"""The set of configurations that the bank keeps, and how it branches, is merged and is pruned."""

from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.nilm.bank.dwell import AGE_EDGES_S, AGES_S
from edged.nilm.bank.models import DRAWN, MARK, SPENT, TRANSIENT, Models
from edged.nilm.bank.unknown import OPEN_LOADS

MOST_HYPOTHESES = 48
LEAST_WEIGHT = 1e-4  # beside the best
LEAST_BRANCH = 1e-6  # lower, since branches are yet to be merged and weighed against the level

MODE, SINCE, EXCESS, RISE = range(4)
"""A run: its mode, when that began, its watts over the mode's usual, and the step that drives its start."""


class Hypotheses(NamedTuple):
    """The likeliest first. Each has a run for each device, a spare one, and one for each remembered unknown step."""

    weight: Floats
    runs: Floats
    spent: Floats  # the hazard that its devices have outlived so far


def certain(models: Models, mode: Indices, since_s: Floats, excess_w: Floats | float = 0.0) -> Hypotheses:
    runs = np.zeros((1, len(mode) + 1 + OPEN_LOADS, 4))
    runs[0, :, MODE] = models.nothing
    runs[0, : len(mode), MODE], runs[0, : len(mode), SINCE], runs[0, : len(mode), EXCESS] = mode, since_s, excess_w
    return Hypotheses(np.ones(1), runs, np.zeros(1))


class Moment:
    """The hypotheses at one time. Each may branch by entering any mode: arrays are by hypothesis and that mode."""

    def __init__(self, models: Models, hypotheses: Hypotheses, time_s: float) -> None:
        self._models, self.runs, self.time_s = models, hypotheses.runs, time_s
        mode, since_s, excess_w, rise_w = hypotheses.runs.transpose(2, 0, 1)
        mode, ages = mode.astype(np.intp), AGE_EDGES_S.searchsorted(time_s - since_s)
        self.aged = mode * len(AGES_S) + ages
        self._own = models.by_age.take(self.aged, axis=0)
        self.excess_w = excess_w + rise_w * self._own[:, :, TRANSIENT]
        self._own[:, :, DRAWN] += self.excess_w
        self.totals: Floats = np.ones(mode.shape[1]) @ self._own
        self.weight = hypotheses.weight * np.exp(np.minimum(hypotheses.spent - self.totals[:, SPENT], 0))
        self.weight += 1e-300  # however long the silence was, something is left
        self.switch = models.first_switch.take(mode.take(models.device, axis=1)) + models.every_mode
        self.hazard = models.hazard.take(self.switch * len(AGES_S) + ages.take(models.device, axis=1))

    def branches(self, odds: Floats, least: float = LEAST_BRANCH) -> tuple[Indices, Indices, Indices, Floats]:
        """Those worth following: the place of each in `odds`, its row, its mode and its weight."""
        weights = (odds * self.weight[:, None]).ravel()
        kept = (weights >= weights[weights.argmax()] * least).nonzero()[0]
        rows, modes = np.divmod(kept, odds.shape[1])
        return kept, rows, modes, weights.take(kept)

    def totals_after(self, rows: Indices, places: Indices, modes: Indices, runs: Floats, age_s: float) -> Floats:
        """For each branch, once its new run has this age."""
        models = self._models
        entered = models.by_age[int(AGE_EDGES_S.searchsorted(age_s)) :: len(AGES_S)].take(modes, axis=0)
        entered[:, DRAWN] += runs[:, EXCESS] + runs[:, RISE] * entered[:, TRANSIENT]
        totals: Floats = self.totals.take(rows, axis=0) - self._own[rows, places] + entered
        return totals

    def survivors(
        self, rows: Indices, places: Indices, runs: Floats, totals: Floats, weight: Floats
    ) -> tuple[Hypotheses, Floats, Indices]:
        """Merge the branches that have the same future, and keep the likeliest.

        Also returns the share of each survivor that came from each of these hypotheses, and its likeliest branch.
        """
        order = np.lexsort((-weight, totals[:, MARK]))
        marks, weight = totals[:, MARK].take(order), weight.take(order)
        leads = np.empty(len(order), bool)
        leads[0], leads[1:] = True, marks[1:] != marks[:-1]
        firsts, parents = leads.nonzero()[0], len(self.weight)
        merged = np.add.reduceat(weight, firsts)
        best = (-merged).argsort(kind="stable")[:MOST_HYPOTHESES]
        best = best[merged.take(best) >= merged[best[0]] * LEAST_WEIGHT]
        kept, merged = order.take(firsts.take(best)), merged.take(best)
        successors = self.runs.take(rows.take(kept), axis=0)
        successors[np.arange(len(kept)), places.take(kept)] = runs.take(kept, axis=0)
        flows = np.bincount(leads.cumsum() * parents + rows.take(order), weight, (len(firsts) + 1) * parents)
        origins = flows.reshape(-1, parents)[1:].take(best, axis=0) / merged[:, None]
        return Hypotheses(merged / np.add.reduce(merged), successors, totals[:, SPENT].take(kept)), origins, kept
