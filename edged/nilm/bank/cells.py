"""Frames averaged into cells of about half a second, so that one rule for finding changes serves every rate.

A slower frame is a cell by itself.
"""

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.meter.frames import Frames

CELL_S = 0.48  # four of them fit in the lookahead
NOISE_CELLS = 24  # the noise is measured over this many
MOVE_TO_SIGMA = 1.4826 / 2**0.5  # from the median distance between two cells to the deviation of one
CALM_RANK, CALM_TO_SIGMA = 3, 5.0  # so many slow frames may be mostly switches, and then the calmest few bound it
TIME, SPAN, DOUBT, WATTS, SIGNED, NON_ACTIVE, VOLTS = range(7)


def columns(frames: Frames, power_w: Floats) -> Floats:
    non_active = np.sqrt(np.maximum((frames.voltage_v * frames.current_a) ** 2 - frames.house_w**2, 0))
    return np.array(
        [frames.time_s, frames.span_s, frames.doubt_w, power_w, frames.reactive_var, non_active, frames.voltage_v]
    )


class Cells:
    """The whole cells in some frames. `previous_s` is the frame before them, or `origin_s` if they are the first."""

    def __init__(self, frames: Floats, origin_s: float, previous_s: float) -> None:
        slot = np.floor((np.concatenate([[previous_s], frames[TIME]]) - origin_s) / CELL_S)
        self.edges = np.concatenate([[0], (slot[1:] != slot[:-1]).nonzero()[0] + 1])  # crossing a slot closes a cell
        self.frames = frames[:, : self.edges[-1]]
        self.means = np.add.reduceat(self.frames, self.edges[:-1], axis=1) / (self.edges[1:] - self.edges[:-1])
        self.end_s = frames[TIME].take(self.edges[1:] - 1)
        # Two cells apart, since slow meters repeat a reading and a step may straddle a cell.
        self._moves = np.zeros((VOLTS, NOISE_CELLS + len(self.end_s)))
        self._moves[WATTS:, NOISE_CELLS + 2 :] = np.abs(self.means[WATTS:VOLTS, 2:] - self.means[WATTS:VOLTS, :-2])
        if previous_s == origin_s and len(self.end_s) and self.edges[1] > 2:
            # The first cell has no history, so the scatter of its frames stands in.
            self._moves[WATTS:, : NOISE_CELLS + 2] = frames[WATTS:VOLTS, : self.edges[1]].std(axis=1)[:, None] / 2

    def __len__(self) -> int:
        return len(self.end_s)

    def noise(self, column: int, cells: Indices) -> tuple[Floats, Floats]:
        """Of one cell, over the cells before each of these: typically, and between whatever switches they hold."""
        moves = np.sort(self._moves[column].take(cells[:, None] + np.arange(NOISE_CELLS)))
        typical = MOVE_TO_SIGMA * moves[:, NOISE_CELLS // 2]
        bound = np.where(self.means[SPAN].take(cells) > CELL_S, CALM_TO_SIGMA * moves[:, CALM_RANK] + 1, np.inf)
        return typical, np.minimum(typical, bound)

    def heard_from_s(self, cell: int) -> float:
        """A median follows whatever fills half of its window."""
        return float(self.end_s[max(cell - NOISE_CELLS * 2 // 3, 0)])

    def moves_w(self, first: int) -> Floats:
        """How far each cell from `first` on stands from the two before it."""
        watts = self.means[WATTS, first - 1 :]
        moves_w: Floats = np.maximum(self._moves[WATTS, NOISE_CELLS + first :], np.abs(watts[1:] - watts[:-1]))
        return moves_w
