"""The accounts of the house that the filter keeps, and how they are merged and pruned: (8) of docs/model.md."""

import math

import cython

from edged.nilm.bank.runs import Move, Run
from edged.nilm.bank.unknown import OpenLoad

NEGLIGIBLE = 0.01  # a branch with less of a merged weight is not worth tracing back
SLOTS = 1024  # of the table in which equal keys meet


@cython.no_gc
@cython.freelist(1024)
@cython.cclass
class Hypothesis:
    """A run for each device, and the unknown loads that are on."""

    def __init__(self, runs: list[Run], open_loads: OpenLoad | None, weight: float) -> None:
        self.runs = runs
        self.open_loads = open_loads
        self.weight = weight
        self.origins: Origin | None = None
        self.parent: Hypothesis | None = None  # that of its likeliest origin
        self.support = 0.0  # the smoother's posterior

        # Sums over its runs. The keys are combined by exclusive or, so one run can be taken out again.
        self.key = self.large_key = 0
        self.rank = 0.0
        self.watts = self.least_w = self.variance = self.flutter_variance = self.drift_variance = (
            self.spread_variance
        ) = 0.0

        self.move: Move | None = None  # that made it, if any did
        self.closed: OpenLoad | None = None  # the unknown load that the edge may have ended
        self.closed_share = 0.0

        # While branches are merged.
        self._changed: Run | None = None
        self._best_weight = 0.0
        self._same_slot: Hypothesis | None = None
        self.prior_weight = 0.0  # the sum of its origins' weights

    def count(self, run: Run, sign: float) -> None:
        """Take a run into the sums, or out of them."""
        self.key ^= run.key
        self.large_key ^= run.mode.large_key
        if run.steady_w:
            self.watts += sign * run.watts
            self.least_w += sign * run.least_w
            self.variance += sign * run.variance
            self.flutter_variance += sign * run.mode.flutter_w**2
            if run.mode.is_varying:
                self.drift_variance += sign * run.mode.drift_w**2
                self.spread_variance += sign * run.mode.spread_w**2

    def recount(self) -> None:
        self.key = 0 if self.open_loads is None else self.open_loads.key
        self.large_key = 0
        self.watts = self.least_w = self.variance = self.flutter_variance = self.drift_variance = (
            self.spread_variance
        ) = 0.0
        for run in self.runs:
            self.count(run, 1.0)

    def has_varying(self) -> bool:
        """Whether a varying load is on. Runs are taken out of the sums too, which leaves a rounding error."""
        return self.drift_variance > 1e-6

    def change(self, run: Run) -> None:
        """Earlier hypotheses may share its list of runs, so that is copied."""
        self.runs = self.runs.copy()
        self.runs[run.mode.device.index] = run


@cython.no_gc
@cython.freelist(1024)
@cython.cclass
class Origin:
    """A branch that was merged into a hypothesis, in a linked list."""

    def __init__(self, parent: Hypothesis, weight: float, following: "Origin | None") -> None:
        self.parent = parent
        self.weight = weight
        self.following = following


class Beam:
    """Gathers branches, merging those that have the same future, and keeps the likeliest."""

    def __init__(self) -> None:
        self.merged: list[Hypothesis] = []
        self._slots: list[Hypothesis | None] = [None] * SLOTS
        self._leaders = [0.0 for _ in range(SLOTS)]
        self.best_weight = 0.0

    def add(self, parent: Hypothesis, run: Run | None, open_loads: OpenLoad | None, weight: float) -> Hypothesis | None:
        """A branch in which this run begins, if any does. Returns the hypothesis if this branch now stands for it."""
        key = parent.key
        if run is not None:
            key ^= run.key ^ parent.runs[run.mode.device.index].key
        if open_loads is not parent.open_loads:
            key ^= (0 if open_loads is None else open_loads.key) ^ (
                0 if parent.open_loads is None else parent.open_loads.key
            )
        child = self._slots[key % SLOTS]
        while child is not None and child.key != key:
            child = child._same_slot
        if child is None:
            child = Hypothesis(parent.runs, open_loads, 0.0)
            child._same_slot = self._slots[key % SLOTS]
            self._slots[key % SLOTS] = child
            self.merged.append(child)
        child.weight += weight
        if weight > NEGLIGIBLE * child.weight:
            child.prior_weight += weight
            child.origins = Origin(parent, weight, child.origins)
        self.best_weight = max(self.best_weight, child.weight)
        if weight < child._best_weight:
            return None
        child._best_weight = weight
        child._changed = run
        child.parent = parent
        child.runs = parent.runs
        child.open_loads = open_loads
        child.move = None
        child.closed = None
        child.closed_share = 0.0
        child.large_key = parent.large_key
        child.watts = parent.watts
        child.least_w = parent.least_w
        child.variance = parent.variance
        child.flutter_variance = parent.flutter_variance
        child.drift_variance = parent.drift_variance
        child.spread_variance = parent.spread_variance
        if run is not None:
            child.count(parent.runs[run.mode.device.index], -1.0)
            child.count(run, 1.0)
        child.key = key
        return child

    def prune(self, most: int, least_weight: float, fairness: float) -> list[Hypothesis]:
        """The likeliest, with the best of them first. The beam is then empty.

        Doubts about small loads multiply, and would crowd out another account of the large ones that only hindsight can
        prove. So each hypothesis is ranked partly against the best of those that agree with it on the large devices.
        """
        best = self.merged[0]
        for child in self.merged:
            self._slots[child.key % SLOTS] = None
            child._same_slot = None
            slot = child.large_key % SLOTS
            self._leaders[slot] = max(self._leaders[slot], child.weight)
            if child.weight > best.weight:
                best = child
        least = best.weight * least_weight
        for child in self.merged:
            child.rank = 0.0
            if child.weight > least and len(self.merged) <= most:
                child.rank = child.weight
            elif child.weight > least:
                child.rank = child.weight * math.pow(best.weight / self._leaders[child.large_key % SLOTS], fairness)
        while len(self.merged) > most and self._count_above(least) > most:
            least *= 1.5
        survivors = [best]
        for child in self.merged:
            self._leaders[child.large_key % SLOTS] = 0.0
            if child.rank > least and child is not best:
                survivors.append(child)
        for child in survivors:
            if child._changed is not None:
                child.change(child._changed)
        self.merged = []
        self.best_weight = 0.0
        return survivors

    def _count_above(self, least: float) -> int:
        count = 0
        for child in self.merged:
            if child.rank > least:
                count += 1
        return count


def normalise(hypotheses: list[Hypothesis]) -> float:
    """Returns what the weights added up to."""
    total = 0.0
    for hypothesis in hypotheses:
        total += hypothesis.weight
    for hypothesis in hypotheses:
        hypothesis.weight /= total
    return total
