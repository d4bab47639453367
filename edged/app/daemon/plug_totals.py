"""The counters of metered appliances. What was measured needs no hindsight, so they do not wait for it."""

from collections.abc import Mapping, Sequence

import numpy as np

from edged.base.units import J_PER_KWH
from edged.nilm.bank.estimates import Estimates


class PlugTotals:
    def __init__(self, metered: Sequence[str]) -> None:
        self._metered = metered
        self._time_s = np.empty(0)  # of the frames that have not settled
        self._energy_j = np.empty((len(metered), 0))
        self._published_kwh = dict.fromkeys(metered, 0.0)

    def take(self, live: Estimates, settled: Estimates) -> None:
        if not self._metered:
            return
        if len(live) and set(self._metered) <= set(live.parts):
            self._time_s = np.append(self._time_s, live.time_s)
            self._energy_j = np.hstack([self._energy_j, [live.of(id) * live.span_s for id in self._metered]])
        if len(settled):
            first = self._time_s.searchsorted(settled.time_s[-1], "right")
            self._time_s = self._time_s[first:]
            self._energy_j = self._energy_j[:, first:]

    def up_to_date(self, settled_kwh: Mapping[str, float]) -> dict[str, float]:
        """Should settling give an appliance a little less, its counter waits rather than falls."""
        for id, unsettled_j in zip(self._metered, self._energy_j.sum(axis=1).tolist(), strict=True):
            self._published_kwh[id] = max(self._published_kwh[id], settled_kwh.get(id, 0.0) + unsettled_j / J_PER_KWH)
        return self._published_kwh
