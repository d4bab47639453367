"""Home Assistant's device discovery: a power and an energy sensor for each part, as its Energy dashboard wants them."""

from collections.abc import Iterable, Mapping
from typing import Any

from edged.ledger import EXPORT, HOUSE, IMPORT, SOLAR
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED

LABELS = {
    HOUSE: "House",
    IMPORT: "Grid import",
    EXPORT: "Grid export",
    SOLAR: "Solar",
    ALWAYS_ON: "Always on",
    UNEXPLAINED: "Unexplained",
}
SENSORS = {  # device class: unit, state class, decimals shown
    "power": ("W", "measurement", 0),
    "energy": ("kWh", "total_increasing", 3),
}


def discovery(home: str, labels: Mapping[str, str], retired: Iterable[str] = ()) -> dict[str, Any]:
    """Ids come from device ids alone, so history survives renaming and relearning. `retired` ones are removed."""
    components: dict[str, Any] = {f"{id}_{kind}": {"platform": "sensor"} for id in retired for kind in SENSORS}
    for id, label in (LABELS | dict(labels)).items():
        for kind, (unit, state_class, decimals) in SENSORS.items():
            topic = "supply" if kind == "power" and id in (IMPORT, EXPORT, SOLAR) else kind
            components[f"{id}_{kind}"] = {
                "platform": "sensor",
                "unique_id": f"edged-{home}-{id}-{kind}",
                "name": f"{label} {kind}",
                "state_topic": f"edged/{home}/{topic}",
                "value_template": f"{{{{ value_json.get('{id}') }}}}",  # None, for unknown, until it has a total
                "device_class": kind,
                "state_class": state_class,
                "unit_of_measurement": unit,
                "suggested_display_precision": decimals,
            }
    return {
        "device": {"identifiers": [f"edged-{home}"], "name": f"edged {home}", "model": "edged"},
        "origin": {"name": "edged"},
        "availability": [{"topic": f"edged/{home}/status"}, {"topic": f"edged/{home}/input"}],
        "availability_mode": "all",
        "components": components,
    }
