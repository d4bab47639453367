"""Following an appliance as it ages and as the seasons turn, without running away."""

from collections.abc import Mapping

import numpy as np

from edged.bank.models import Models

RATE = 0.03  # how much of a sure start's surprise goes into the device's size
MOST_SURPRISE = 0.1  # a start that is further off is more likely another load's
MOST_DRIFT = 0.3  # beyond this the appliance must be learnt again
MAIN = 0.5  # only switches of at least this share of the device's largest mode are learnt from


class Drift:
    def __init__(self, models: Models, gains: Mapping[str, float]) -> None:
        self._models = models
        self._gains = np.array([*(gains.get(id, 1.0) for id in models.ids), 1.0])
        largest_w = np.zeros(len(self._gains))
        np.maximum.at(largest_w, models.device, models.mains_w)
        self._device = models.device[models.target]
        self._main = models.step_w > MAIN * largest_w[self._device]
        self._spread()

    @property
    def gains(self) -> dict[str, float]:
        """Each device's size now, over its size in the library."""
        return dict(zip(self._models.ids, self._gains.tolist(), strict=False))

    def note(self, switch: int, miss_w: float) -> None:
        if self._main[switch] and abs(surprise := miss_w / self._models.step_w.item(switch)) < 2 * MOST_SURPRISE:
            device = self._device[switch]
            gain = self._gains.item(device) + RATE * min(max(surprise, -MOST_SURPRISE), MOST_SURPRISE)
            self._gains[device] = min(max(gain, 1 - MOST_DRIFT), 1 + MOST_DRIFT)
            self._spread()

    def _spread(self) -> None:
        self.excess_w = self._models.mains_w * (self._gains.take(self._models.device) - 1)
        """By mode."""
