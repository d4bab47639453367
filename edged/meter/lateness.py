"""Solar and battery readings that come later than the grid's: how far they may mislead, and making up for it."""

import math
from dataclasses import dataclass, replace

from edged.meter.frames import Floats, Frames

SWING_MEMORY_S = 300.0  # clouds come in spells
CALM_SWING_PER_S = 0.002  # of the output, under a clear sky
BATTERY_ANSWER_S = 1.0  # a battery that is read faster than this is seen as it moves
STEERED_W = 100.0  # a battery at work keeps the grid this near to 0
MAX_OWED_J = 300_000.0  # a minute of 5 kW; more than that is a reversed clamp, not a late reading
REPAY_S = 30.0  # slowly enough not to look like a switch


@dataclass(slots=True)
class Doubt:
    """About one node's held supplies."""

    has_battery: bool
    _swing_w: float = 0.0
    _supplied_w: float = math.nan
    _spacing_s: float = 0.0
    _grid_low_w: float = math.inf
    _grid_high_w: float = -math.inf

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
        # A house below 0 proves the reading wrong by more than that, and hides as much of the next switch.
        self._swing_w = max(self._swing_w, -2 * house_w)
        if not self.has_battery or self._spacing_s < BATTERY_ANSWER_S:
            return self._swing_w
        # A battery answers any move of the grid that touches 0, and long before it is next read.
        kept = math.exp(-span_s / (2 * self._spacing_s))
        self._grid_low_w = grid_w + kept * min(self._grid_low_w - grid_w, 0.0)
        self._grid_high_w = grid_w + kept * max(self._grid_high_w - grid_w, 0.0)
        steered = self._grid_low_w < STEERED_W and self._grid_high_w > -STEERED_W
        return self._swing_w + steered * (self._grid_high_w - self._grid_low_w)


def repay(frames: Frames, supplied_w: Floats, owed_j: float) -> tuple[Frames, float]:
    """A late reading errs both ways, but the house stops at 0. The energy that this adds is taken back afterwards."""
    repaid_w = []
    for use_w, span_s in zip(supplied_w.tolist(), frames.span_s.tolist(), strict=True):
        repaid_w.append(min(use_w, owed_j / max(REPAY_S, span_s)) if use_w > 0 else 0.0)
        added_w = -use_w if use_w < 0 else 0.0
        owed_j = min(owed_j + (added_w - repaid_w[-1]) * span_s, MAX_OWED_J)
    return replace(frames, house_w=(frames.house_w - repaid_w).clip(0), doubt_w=frames.doubt_w + repaid_w), owed_j
