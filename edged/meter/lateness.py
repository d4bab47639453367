"""Solar and battery readings that come later than the grid's: how far they may mislead, and making up for it."""

import math
from collections import deque
from dataclasses import replace

from edged.base.arrays import Floats
from edged.meter.frames import Frames

SWING_MEMORY_S = 60.0  # one cloud's edge is soon followed by another
CALM_SWING_PER_S = 0.002  # of the output, under a clear sky
MOST_SWING = 4.0  # the sun can come out on five times the output in shade, but not on none
EDGE_FRAMES = 5  # a switch is over in two, so the median of these moves passes over it
MOVE_MEMORY_S = 5.0  # about half a stock node's spacing
FAST_S = 1.0  # a battery that is read faster is seen as it moves; in a grid that is not, an edge looks like a switch
STEERED_W = 100.0  # a battery at work keeps the grid this near to 0
MAX_OWED_J = 300_000.0  # a minute of 5 kW; more than that is a reversed clamp, not a late reading
REPAY_S = 30.0  # slowly enough not to look like a switch


class Doubt:
    """About one node's held supplies."""

    def __init__(self, has_battery: bool) -> None:
        self._has_battery = has_battery
        self._supplied_w, self._spacing_s = math.nan, 0.0
        self._swing_w = self._hidden_w = self._edge_w = 0.0
        self._grid_w, self._grid_low_w, self._grid_high_w = math.nan, math.inf, -math.inf
        self._moves_w = deque([0.0] * EDGE_FRAMES, EDGE_FRAMES)

    def hear(self, supplied_w: float, spacing_s: float) -> None:
        """The next reading may differ from this one by as much as readings lately have."""
        self._swing_w = max(
            self._swing_w * math.exp(-spacing_s / SWING_MEMORY_S),
            abs(supplied_w) * CALM_SWING_PER_S * spacing_s,
            abs(supplied_w - self._supplied_w),  # last, where `max` passes over the first reading's NaN
        )
        self._supplied_w, self._spacing_s = supplied_w, spacing_s

    def watts(self, grid_w: float, house_w: float, span_s: float) -> float:
        """For one frame, given the house as the held readings make it."""
        kept = math.exp(-span_s / MOVE_MEMORY_S)
        # A house below 0 proves the reading wrong by more than that, and hides as much of the next switch.
        self._hidden_w = max(kept * self._hidden_w, -2 * house_w)
        edge_w = self._cloud_edge_w(grid_w, kept) if span_s < FAST_S else 0.0
        return max(self._swing_w, self._hidden_w, edge_w) + self._answer_w(grid_w, span_s)

    def _cloud_edge_w(self, grid_w: float, kept: float) -> float:
        """How far the grid has lately moved gradually, as under a cloud that no reading has shown yet."""
        self._moves_w.append(0.0 if math.isnan(self._grid_w) else grid_w - self._grid_w)
        self._grid_w = grid_w
        self._edge_w = kept * self._edge_w + sorted(self._moves_w)[EDGE_FRAMES // 2]
        return min(abs(self._edge_w), MOST_SWING * abs(self._supplied_w))

    def _answer_w(self, grid_w: float, span_s: float) -> float:
        """A battery answers any move of the grid that touches 0, and long before it is next read."""
        if not self._has_battery or self._spacing_s < FAST_S:
            return 0.0
        kept = math.exp(-span_s / (2 * self._spacing_s))
        self._grid_low_w = grid_w + kept * min(self._grid_low_w - grid_w, 0.0)
        self._grid_high_w = grid_w + kept * max(self._grid_high_w - grid_w, 0.0)
        steered = self._grid_low_w < STEERED_W and self._grid_high_w > -STEERED_W
        return steered * (self._grid_high_w - self._grid_low_w)


def repay(frames: Frames, supplied_w: Floats, owed_j: float) -> tuple[Frames, float]:
    """A late reading errs both ways, but the house stops at 0. The energy that this adds is taken back afterwards."""
    repaid_w = []
    for use_w, span_s in zip(supplied_w.tolist(), frames.span_s.tolist(), strict=True):
        repaid_w.append(min(use_w, owed_j / max(REPAY_S, span_s)) if use_w > 0 else 0.0)
        added_w = -use_w if use_w < 0 else 0.0
        owed_j = min(owed_j + (added_w - repaid_w[-1]) * span_s, MAX_OWED_J)
    return replace(frames, house_w=(frames.house_w - repaid_w).clip(0), doubt_w=frames.doubt_w + repaid_w), owed_j
