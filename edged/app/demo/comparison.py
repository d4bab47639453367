"""The estimates beside the simulation's truth. A load counts under the type that edged takes it for."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from edged.ledger import HOUSE
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED
from edged.nilm.devices.library import Library
from edged.nilm.devices.types import TYPES
from edged.simulation import Home

OTHERS = "Other loads"


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    estimated_kwh: float | None  # None if no such load was found
    true_kwh: float | None  # None if the simulation has no such figure


class TruthComparison:
    def __init__(self, home: Home) -> None:
        self._names = {id: _name_of(type) for id, type in home.types.items()}
        self._house_kwh = 0.0
        self._true_kwh = dict.fromkeys(self._names.values(), 0.0)

    def add_truth(self, frames: Frames) -> None:
        self._house_kwh += float(frames.house_w @ frames.span_s) / 3.6e6
        for id, power_w in frames.plugs_w.items():
            self._true_kwh[self._names[id]] += float(power_w @ frames.span_s) / 3.6e6

    def rows(self, library: Library, totals_kwh: Mapping[str, float]) -> list[Row]:
        estimated_kwh = defaultdict[str, float](float)
        for device in library.appliances:
            name = _name_of(device.type or device.suggestion)
            estimated_kwh[name if name in self._true_kwh else OTHERS] += totals_kwh.get(device.id, 0.0)
        return [
            Row("House", totals_kwh.get(HOUSE, 0.0), self._house_kwh),
            *(Row(name, estimated_kwh.get(name), kwh) for name, kwh in self._true_kwh.items()),
            Row(OTHERS, estimated_kwh[OTHERS], None),
            Row("Always on", totals_kwh.get(ALWAYS_ON, 0.0), None),
            Row("Unexplained", totals_kwh.get(UNEXPLAINED, 0.0), None),
        ]


def _name_of(type: str | None) -> str:
    """One clamp cannot tell a fridge from a freezer."""
    return "Fridge and freezer" if type in ("fridge", "freezer") else TYPES.get(type or "", OTHERS)
