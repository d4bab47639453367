"""Sizes that move: each appliance's as it ages, and all the large ones' together with the mains voltage."""

from collections.abc import Mapping
from math import exp

import numpy as np

from edged.nilm.bank.models import Models

RATE = 0.03  # how much of a sure start's surprise goes into its device's size
MOST_SURPRISE = 0.1  # a start that is further off counts as no more than this
MOST_DRIFT = 0.3  # beyond this the appliance must be learnt again
MAIN = 0.5  # only switches of at least this share of the device's largest mode are learnt from
LARGE_W = 300.0  # loads this large are mostly heaters, which follow the supply
SUPPLY_RATE = 0.3  # how much of a large start's surprise is put down to the supply, where that is not measured
MOST_SUPPLY_SURPRISE = 0.05
SUPPLY_S = 3600.0  # and how long that lasts


class Drift:
    """A surprise is how much larger a start was than expected, as a share of it."""

    def __init__(self, models: Models, gains: Mapping[str, float]) -> None:
        self._models = models
        self._gains = np.array([*(gains.get(id, 1.0) for id in models.ids), 1.0])
        largest_w = np.zeros(len(self._gains))
        np.maximum.at(largest_w, models.device, models.mains_w)
        self._device = models.device[models.target]
        self._main = models.step_w > MAIN * largest_w[self._device]
        self._supplied_w = models.mains_w * (models.mains_w > LARGE_W) * np.isnan(models.rated_v)
        self._supply, self._supply_s = 0.0, -np.inf
        self._spread()

    @property
    def gains(self) -> dict[str, float]:
        """Each device's size now, over its size in the library."""
        return dict(zip(self._models.ids, self._gains.tolist(), strict=False))

    def note_device(self, switch: int, surprise: float) -> None:
        if self._main[switch] and abs(surprise) < 2 * MOST_SURPRISE:
            device = self._device[switch]
            gain = self._gains.item(device) + RATE * _within(surprise, MOST_SURPRISE)
            self._gains[device] = 1 + _within(gain - 1, MOST_DRIFT)
            self._spread()

    def note_supply(self, surprise: float, chance: float, time_s: float) -> None:
        """`chance` is how likely the start is to have been a known device's."""
        self._supply *= exp(min(self._supply_s - time_s, 0) / SUPPLY_S)
        self._supply += SUPPLY_RATE * chance * _within(surprise, MOST_SUPPLY_SURPRISE)
        self._supply, self._supply_s = _within(self._supply, MOST_SURPRISE), time_s
        self._spread()

    def _spread(self) -> None:
        own_w = self._models.mains_w * (self._gains.take(self._models.device) - 1)
        self.excess_w = own_w + self._supply * self._supplied_w
        """By mode."""


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
