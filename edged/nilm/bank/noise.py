"""The noise of a signal that also has steps, from the quantiles of its moves."""

import math

WINDOW = 24  # moves
MOVE_TO_SIGMA = 1.4826 / math.sqrt(2)  # from the median distance between two values to the deviation of one
_MOVE_TO_SIGMA = MOVE_TO_SIGMA  # compiled, this one is a C number, which other modules cannot import


class Noise:
    """Give it the distances between values that lie two apart: slow meters repeat a reading, and steps straddle one."""

    def __init__(self) -> None:
        self._moves = [0.0 for _ in range(WINDOW)]
        self._sorted = [0.0 for _ in range(WINDOW)]
        self._is_sorted = True
        self._next = 0  # in the ring of moves
        self.count = 0

    def add(self, move: float) -> None:
        self._moves[self._next] = move
        self._next = self._next + 1 if self._next + 1 < WINDOW else 0
        self._is_sorted = False
        self.count += 1

    def clear(self) -> None:
        self.count = self._next = 0

    def fill(self, move: float) -> None:
        for _ in range(WINDOW):
            self.add(move)

    def typical(self) -> float:
        return _MOVE_TO_SIGMA * self._quantile(0.5)

    def calm(self) -> float:
        """Slow frames may be mostly switches. Then the calmest few, or the latest, bound the noise between them."""
        latest = 0.0
        for back in range(1, min(self.count, 3) + 1):
            latest = max(latest, self._moves[(self.count - back) % WINDOW])
        return min(self.typical(), 5 * self._quantile(0.125) + 1, 2 * latest + 1)

    def _quantile(self, share: float) -> float:
        count = min(self.count, WINDOW)
        if not self._is_sorted:
            for index in range(count):
                move = self._moves[index]
                for rank in range(index):  # an insertion sort with no branch to mispredict
                    ranked = self._sorted[rank]
                    self._sorted[rank] = min(ranked, move)
                    move = max(ranked, move)
                self._sorted[index] = move
            self._is_sorted = True
        rank = int(share * count)
        return self._sorted[rank]
