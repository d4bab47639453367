"""The hypotheses of the undecided observations, and the branches between them: (15) of docs/model.md."""

import numpy as np

from edged.nilm.bank.hypotheses import Hypothesis
from edged.nilm.bank.runs import Run

NEGLIGIBLE = 1e-4  # of the support
FIRST_SIZE = 1024


class Trellis:
    """Its nodes are hypotheses, numbered as they are added. Of each, only the runs are kept."""

    def __init__(self, is_one_path: bool) -> None:
        """With `is_one_path`, all support goes to the likeliest hypothesis and back along its heaviest branches."""
        self._is_one_path = is_one_path
        self.runs: list[list[Run]] = []  # by node
        self.support = np.zeros(FIRST_SIZE)
        self._latest = 0  # the first node of those that were added last

        # By branch, in the order of their children.
        self._parents = np.zeros(FIRST_SIZE, np.intc)
        self._children = np.zeros(FIRST_SIZE, np.intc)
        self._shares = np.zeros(FIRST_SIZE)  # of the child's weight
        self._branches = 0

    def add(self, hypotheses: list[Hypothesis]) -> None:
        """They descend from those that were added last, unless those have been dropped."""
        parents = self._latest
        self._latest = len(self.runs)
        if self._latest + len(hypotheses) > len(self.support):
            self.support = np.zeros(2 * (self._latest + len(hypotheses)))
        for hypothesis in hypotheses:
            node = len(self.runs)
            self.runs.append(hypothesis.runs)
            self.support[node] = (1.0 if node == self._latest else 0.0) if self._is_one_path else hypothesis.weight
            if not self._latest:
                continue
            if self._is_one_path:
                self._add_branch(parents + hypothesis.parent, node, 1.0)
                continue
            self._add_branch(parents + hypothesis.parent, node, hypothesis.parent_weight / hypothesis.prior_weight)
            origin = hypothesis.origins
            while origin is not None:
                self._add_branch(parents + origin.parent, node, origin.weight / hypothesis.prior_weight)
                origin = origin.following

    def pass_backward(self) -> None:
        """Each parent gets the share of a child's support that it gave of the child's weight."""
        for node in range(self._latest):
            self.support[node] = 0.0
        for branch in range(self._branches - 1, -1, -1):
            support = self.support[self._children[branch]]
            self.support[self._parents[branch]] += self._shares[branch] * (support if support >= NEGLIGIBLE else 0.0)

    def drop(self, nodes: int) -> None:
        """So many of the earliest. The others are numbered anew."""
        del self.runs[:nodes]
        self._latest = max(self._latest - nodes, 0)
        for node in range(self._latest, len(self.runs)):
            self.support[node] = self.support[node + nodes]
        branches = self._branches
        self._branches = 0
        for branch in range(branches):
            if self._parents[branch] >= nodes:
                self._add_branch(self._parents[branch] - nodes, self._children[branch] - nodes, self._shares[branch])

    def _add_branch(self, parent: int, child: int, share: float) -> None:
        if self._branches == len(self._shares):
            self._grow()
        self._parents[self._branches] = parent
        self._children[self._branches] = child
        self._shares[self._branches] = share
        self._branches += 1

    def _grow(self) -> None:
        self._parents = np.tile(self._parents, 2)
        self._children = np.tile(self._children, 2)
        self._shares = np.tile(self._shares, 2)
