"""Home Assistant's device discovery: the entities of the home, and of each appliance that has a name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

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
METERS = {  # device class: unit, state class, decimals shown
    "power": ("W", "measurement", 0),
    "energy": ("kWh", "total_increasing", 3),
}

Payload = dict[str, Any]


class Announcement(NamedTuple):
    """Home Assistant removes only an entity that it has been told of since its own start."""

    current: Payload
    with_departed: Payload | None  # to be sent just before, for a Home Assistant that was stopped when they left


@dataclass(frozen=True, slots=True)
class Discovery:
    home: str
    currency: str | None  # None without a tariff, and empty where the settings name no currency

    def announcement(self, labels: Mapping[str, str], departed: Iterable[str]) -> Announcement:
        """Unique ids come from device ids alone, so history survives renaming and relearning."""
        present = dict(self._of_home())
        for id, label in labels.items():
            present |= self._of_appliance(id, label)
        gone = {key: entity for id in departed for key, entity in self._of_appliance(id, id)}
        if self.currency is None:
            gone_with_the_tariff = [key for key, entity in present.items() if entity.get("state_class") == "total"]
            present |= {key: {"platform": "sensor"} for key in gone_with_the_tariff}
        removals = {key: {"platform": entity["platform"]} for key, entity in gone.items()}
        return Announcement(self._device(removals | present), self._device(gone | present) if gone else None)

    def _device(self, components: Mapping[str, Payload]) -> Payload:
        return {
            "device": {"identifiers": [f"edged-{self.home}"], "name": f"edged {self.home}", "model": "edged"},
            "origin": {"name": "edged"},
            "availability": [{"topic": self._topic("status")}, {"topic": self._topic("input")}],
            "availability_mode": "all",
            "components": components,
        }

    def _of_home(self) -> Iterator[tuple[str, Payload]]:
        for id, label in LABELS.items():
            yield from self._meters(id, label)
        yield self._entity("sensor", HOUSE, LABELS[HOUSE], "bill", self._money("value_json.bill"))
        problem = self._while_running() | {
            "state_topic": self._topic("sensors/problems"),
            "value_template": "{{ 'ON' if value_json.problems else 'OFF' }}",
            "json_attributes_topic": self._topic("sensors/problems"),
            "device_class": "problem",
            "entity_category": "diagnostic",
        }
        yield self._entity("binary_sensor", HOUSE, LABELS[HOUSE], "problem", problem)
        note = self._event("event", "note", "'note' in value_json", ("device", "note", "text"))
        yield self._entity("event", HOUSE, LABELS[HOUSE], "note", note)

    def _of_appliance(self, id: str, label: str) -> Iterator[tuple[str, Payload]]:
        yield from self._meters(id, label)
        yield self._entity("sensor", id, label, "cost", self._money(f"value_json.parts.get('{id}')"))
        running = {
            "state_topic": self._topic("sensors/running"),
            "value_template": f"{{{{ 'ON' if '{id}' in value_json.running else 'OFF' }}}}",
            "device_class": "running",
        }
        yield self._entity("binary_sensor", id, label, "running", running)
        figures = ("name", "start", "end", "kwh", "cost", "currency")
        finished = self._event("finished", "finished", f"value_json.device == '{id}'", figures)
        yield self._entity("event", id, label, "finished", finished)

    def _meters(self, id: str, label: str) -> Iterator[tuple[str, Payload]]:
        for kind, (unit, state_class, decimals) in METERS.items():
            meter = {
                "state_topic": self._topic(f"sensors/{kind}"),
                "value_template": f"{{{{ value_json.get('{id}') }}}}",  # None, for unknown, until it has a value
                "device_class": kind,
                "state_class": state_class,
                "unit_of_measurement": unit,
                "suggested_display_precision": decimals,
            }
            yield self._entity("sensor", id, label, kind, meter)

    def _money(self, amount: str) -> Payload:
        money = {
            "state_topic": self._topic("sensors/cost"),
            "value_template": f"{{{{ {amount} }}}}",
            "state_class": "total",
            "last_reset_value_template": "{{ value_json.since }}",
            "suggested_display_precision": 2,
        }
        return money | ({"device_class": "monetary", "unit_of_measurement": self.currency} if self.currency else {})

    def _event(self, topic: str, event_type: str, condition: str, attributes: Iterable[str]) -> Payload:
        pairs = ", ".join(f"'{name}': value_json.{name}" for name in attributes)
        event = f"{{{{ {{'event_type': '{event_type}', {pairs}}} | to_json }}}}"
        return self._while_running() | {
            "state_topic": self._topic(topic),
            "value_template": f"{{% if {condition} %}}{event}{{% endif %}}",
            "event_types": [event_type],
        }

    def _while_running(self) -> Payload:
        """For what has a meaning even while the node is silent."""
        return {"availability": [{"topic": self._topic("status")}]}

    def _entity(self, platform: str, id: str, label: str, kind: str, details: Payload) -> tuple[str, Payload]:
        """Home Assistant makes the entity's id from its name, when it first meets the unique id."""
        return f"{id}_{kind}", details | {
            "platform": platform,
            "unique_id": f"edged-{self.home}-{id}-{kind}",
            "name": f"{label} {kind}",
        }

    def _topic(self, name: str) -> str:
        return f"edged/{self.home}/{name}"
