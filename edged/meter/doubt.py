"""Doubt: the watts by which the house's power may be wrong, because solar or a battery is read slowly or not at all.

Between readings the last one is held. Meanwhile a cloud or a battery can move the grid, and look like a switch.
"""

import math
from collections import deque

SWING_MEMORY_S = 60.0  # one cloud's edge is soon followed by another
CALM_SWING_PER_S = 0.002  # of the output, under a clear sky
MOST_SWING = 4.0  # when a cloud leaves, the output rises by at most this many times what it was
EDGE_FRAMES = 5  # a switch takes two frames at most, so the median move of this many ignores it
MOVE_MEMORY_S = 5.0  # about half a stock node's spacing
FAST_S = 1.0  # only readings that are closer than this show a battery's or a cloud's move as gradual
STEERED_W = 100.0  # a battery at work keeps the grid this near to 0
SUN_MEMORY_S = 1800.0  # the sun that was last seen is forgotten within hours, so by night


class Doubt:
    """About one node's held supplies."""

    def __init__(self, has_battery: bool) -> None:
        self._has_battery = has_battery
        self._supplied_w = math.nan
        self._spacing_s = 0.0
        self._swing_w = 0.0  # how far readings have lately differed from one to the next
        self._hidden_w = 0.0  # how wrong a house below 0 has lately proved the held reading
        self._edge_w = 0.0  # the grid's recent gradual move
        self._sun_w = 0.0  # the output that was last seen, fading
        self._grid_w = math.nan
        self._grid_low_w = math.inf
        self._grid_high_w = -math.inf
        self._moves_w = deque([0.0] * EDGE_FRAMES, EDGE_FRAMES)

    def hear(self, supplied_w: float, spacing_s: float) -> None:
        """The next reading may differ from this one by as much as readings lately have."""
        self._swing_w = max(
            self._swing_w * math.exp(-spacing_s / SWING_MEMORY_S),
            abs(supplied_w) * CALM_SWING_PER_S * spacing_s,
            abs(supplied_w - self._supplied_w),  # last, where `max` passes over the first reading's NaN
        )
        self._supplied_w = supplied_w
        self._spacing_s = spacing_s
        self._sun_w = abs(supplied_w)

    def watts(self, grid_w: float, house_w: float, span_s: float) -> float:
        """For one frame, given the house as the held readings make it."""
        kept = math.exp(-span_s / MOVE_MEMORY_S)
        # A house below 0 proves the reading wrong by more than that, and hides as much of the next switch.
        self._hidden_w = max(kept * self._hidden_w, -2 * house_w)
        edge_w = min(self._cloud_edge_w(grid_w, span_s), MOST_SWING * abs(self._supplied_w))
        return max(self._swing_w, self._hidden_w, edge_w) + self._battery_move_w(grid_w, span_s)

    def while_silent(self, grid_w: float, span_s: float) -> float:
        """For one frame with no reading. Any export shows that there is sun."""
        self._sun_w = max(self._sun_w * math.exp(-span_s / SUN_MEMORY_S), -grid_w)
        return max(self._sun_w, self._cloud_edge_w(grid_w, span_s)) + self._battery_move_w(grid_w, span_s)

    def _cloud_edge_w(self, grid_w: float, span_s: float) -> float:
        """How far the grid has lately moved gradually, as under a cloud that no reading has shown yet."""
        if span_s >= FAST_S:
            return 0.0
        self._moves_w.append(0.0 if math.isnan(self._grid_w) else grid_w - self._grid_w)
        self._grid_w = grid_w
        self._edge_w = math.exp(-span_s / MOVE_MEMORY_S) * self._edge_w + sorted(self._moves_w)[EDGE_FRAMES // 2]
        return abs(self._edge_w)

    def _battery_move_w(self, grid_w: float, span_s: float) -> float:
        """A battery answers any move of the grid that touches 0, and long before it is next read."""
        if not self._has_battery or self._spacing_s < FAST_S:
            return 0.0
        kept = math.exp(-span_s / (2 * self._spacing_s))
        self._grid_low_w = grid_w + kept * min(self._grid_low_w - grid_w, 0.0)
        self._grid_high_w = grid_w + kept * max(self._grid_high_w - grid_w, 0.0)
        steered = self._grid_low_w < STEERED_W and self._grid_high_w > -STEERED_W
        return steered * (self._grid_high_w - self._grid_low_w)
