"""The noise of a signal that also has steps, from the quantiles of its moves."""

import math

WINDOW = 24  # moves
MOVE_TO_SIGMA = 1.4826 / math.sqrt(2)  # from the median distance between two values to the deviation of one


class Noise:
    """Give it the distances between values that lie two apart: slow meters repeat a reading, and steps straddle one."""

    def __init__(self) -> None:
        self._moves = [0.0 for _ in range(WINDOW)]
        self._sorted = [0.0 for _ in range(WINDOW)]
        self._is_sorted = True
        self.count = 0

    def add(self, move: float) -> None:
        self._moves[self.count % WINDOW] = move
        self._is_sorted = False
        self.count += 1

    def fill(self, move: float) -> None:
        for _ in range(WINDOW):
            self.add(move)

    def typical(self) -> float:
        return MOVE_TO_SIGMA * self._quantile(0.5)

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
                place = index
                while place and self._sorted[place - 1] > move:
                    self._sorted[place] = self._sorted[place - 1]
                    place -= 1
                self._sorted[place] = move
            self._is_sorted = True
        rank = int(share * count)
        return self._sorted[rank]
