"""The accounts of the house that the filter keeps, and how they are merged and pruned: (8) of docs/model.md."""

import math
from array import array

import cython

from edged.nilm.bank.runs import Move, Run
from edged.nilm.bank.unknown import OpenLoad

NEGLIGIBLE = 0.01  # a branch with less of a merged weight is not worth tracing back
SLOTS = 1024  # of the table in which equal keys meet; a power of two
NOWHERE = -1


class Hypothesis:
    """A run for each device, and the unknown loads that are on."""

    def __init__(self, runs: list[Run], open_loads: OpenLoad | None, weight: float) -> None:
        self.clear()
        self.runs = runs
        self.open_loads = open_loads
        self.weight = weight
        self.move: Move | None = None  # that made the heaviest branch that was merged into it, if any did
        self.recount()

    def clear(self) -> None:
        """Before any branch is merged into it."""
        self.weight = 0.0
        self.number = 0  # among the survivors
        self.parent = 0  # the number of the hypothesis that its heaviest branch came from
        self.parent_weight = 0.0  # what that branch gave
        self.origins: Origin | None = None  # the other branches
        self.prior_weight = 0.0  # what they all gave
        self.closed_w = 0.0  # the unknown load that the edge may have ended
        self.closed_share = 0.0
        self.same_slot = NOWHERE  # the one before it in the beam's table

    def recount(self) -> None:
        """The sums over its runs. The keys are combined by exclusive or, so one run can be taken out again."""
        self.key = _key(self.open_loads)
        self.large_key = 0
        self.watts = self.least_w = self.variance = 0.0
        self.flutter_variance = self.drift_variance = self.spread_variance = 0.0
        for run in self.runs:
            self.count(run, 1.0)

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

    def branch_from(self, parent: "Hypothesis", move: Move | None, open_loads: OpenLoad | None) -> None:
        """Its runs are its parent's until it has survived the pruning, but its sums are its own."""
        self.parent = parent.number
        self.move = move
        self.runs = parent.runs
        self.open_loads = open_loads
        self.closed_share = 0.0
        self.large_key = parent.large_key
        self.watts = parent.watts
        self.least_w = parent.least_w
        self.variance = parent.variance
        self.flutter_variance = parent.flutter_variance
        self.drift_variance = parent.drift_variance
        self.spread_variance = parent.spread_variance
        if move is not None and move.run is not None:
            self.count(parent.runs[move.mode.device.index], -1.0)
            self.count(move.run, 1.0)

    def has_varying(self) -> bool:
        """Whether a varying load is on. Runs are taken out of the sums too, which leaves a rounding error."""
        return self.drift_variance > 1e-6

    def change(self, run: Run) -> None:
        """Earlier hypotheses may share its list of runs, so that is copied."""
        self.runs = self.runs.copy()
        self.runs[run.mode.device.index] = run


@cython.no_gc
@cython.freelist(256)
@cython.cclass
class Origin:
    """A lighter branch that was merged into a hypothesis, in a linked list."""

    def fill(self, parent: int, weight: float, following: "Origin | None") -> None:
        self.parent = parent
        self.weight = weight
        self.following = following


class Beam:
    """Gathers branches, merging those that have the same future, and keeps the likeliest.

    It uses its hypotheses again, so those that it gave last until it is next added to.
    """

    def __init__(self) -> None:
        self.merged: list[Hypothesis] = []  # the first `count` are in use
        self.count = 0
        self.best_weight = 0.0
        self._slots = [NOWHERE for _ in range(SLOTS)]  # by key: the latest in `merged`
        self._leaders = [0.0 for _ in range(SLOTS)]  # by the key of the large devices: the best weight
        self._boosts = [0.0 for _ in range(SLOTS)]  # and what that does for their ranks
        self._ranks = array("d", [0.0] * SLOTS)

    def add(
        self, parent: Hypothesis, move: Move | None, open_loads: OpenLoad | None, weight: float
    ) -> Hypothesis | None:
        """A branch, in which the move has begun its run. Returns the hypothesis if this branch now stands for it."""
        key = parent.key
        if move is not None and move.run is not None:
            key ^= move.run.key ^ parent.runs[move.mode.device.index].key
        if open_loads is not parent.open_loads:
            key ^= _key(open_loads) ^ _key(parent.open_loads)
        child = self._find(key)
        child.weight += weight
        self.best_weight = max(self.best_weight, child.weight)
        if weight < child.parent_weight:
            if weight > NEGLIGIBLE * child.weight:
                child.prior_weight += weight
                _add_origin(child, parent.number, weight)
            return None
        if child.parent_weight:
            _add_origin(child, child.parent, child.parent_weight)
        child.prior_weight += weight
        child.parent_weight = weight
        child.branch_from(parent, move, open_loads)
        child.key = key  # which the sums have changed
        return child

    def prune(self, most: int, least_weight: float, fairness: float) -> list[Hypothesis]:
        """The likeliest, with the best of them first. The beam is then empty."""
        count = self.count
        if count > len(self._ranks):
            self._ranks = array("d", [0.0] * 2 * count)
        best = 0
        for index in range(count):
            self._slots[_slot(self.merged[index].key)] = NOWHERE
            self._ranks[index] = self.merged[index].weight
            if self._ranks[index] > self._ranks[best]:
                best = index
        least = self._ranks[best] * least_weight
        if self._count_above(least) > most:
            self._rank_fairly(self._ranks[best], least, fairness)
            while self._count_above(least) > most:
                least *= 1.5
        survivors = [self.merged[best]]
        for index in range(count):
            if self._ranks[index] > least and index != best:
                survivors.append(self.merged[index])
        for number in range(len(survivors)):
            child = survivors[number]
            child.number = number
            if child.move is not None and child.move.run is not None:
                child.change(child.move.run)
        self.count = 0
        self.best_weight = 0.0
        return survivors

    def _find(self, key: int) -> Hypothesis:
        """That with this key, which is made if there is none."""
        index = self._slots[_slot(key)]
        while index != NOWHERE:
            if self.merged[index].key == key:
                return self.merged[index]
            index = self.merged[index].same_slot
        if self.count == len(self.merged):
            self.merged.append(Hypothesis([], None, 0.0))
        child = self.merged[self.count]
        child.clear()
        child.key = key
        child.same_slot = self._slots[_slot(key)]
        self._slots[_slot(key)] = self.count
        self.count += 1
        return child

    def _rank_fairly(self, best_weight: float, least: float, fairness: float) -> None:
        """Rank each partly against the best of those that agree with it on the large devices.

        Doubts about small loads multiply, and would crowd out another account of the large ones that only hindsight can
        prove.
        """
        for index in range(self.count):
            slot = _slot(self.merged[index].large_key)
            self._leaders[slot] = max(self._leaders[slot], self._ranks[index])
        for index in range(self.count):
            slot = _slot(self.merged[index].large_key)
            if self._leaders[slot] > least:
                self._boosts[slot] = math.exp(fairness * math.log(best_weight / self._leaders[slot]))
            self._leaders[slot] = 0.0
            self._ranks[index] *= self._boosts[slot] if self._ranks[index] > least else 0.0

    def _count_above(self, least: float) -> int:
        count = 0
        for index in range(self.count):
            count += self._ranks[index] > least
        return count


def _key(open_loads: OpenLoad | None) -> int:
    return 0 if open_loads is None else open_loads.key


def _slot(key: int) -> int:
    return key & (SLOTS - 1)


def _add_origin(child: Hypothesis, parent: int, weight: float) -> None:
    origin = Origin.__new__(Origin)
    origin.fill(parent, weight, child.origins)
    child.origins = origin


def normalise(hypotheses: list[Hypothesis]) -> float:
    """Returns what the weights added up to."""
    total = 0.0
    for hypothesis in hypotheses:
        total += hypothesis.weight
    for hypothesis in hypotheses:
        hypothesis.weight /= total
    return total
