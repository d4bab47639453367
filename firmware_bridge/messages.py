"""The three things that a line or an MQTT message can turn out to be."""

from dataclasses import dataclass

Values = dict[str, float]
"""Finite numbers by the names of `keys`, in volts, amps, watts, watt-hours and degrees. A missing sensor is absent."""


@dataclass(frozen=True, slots=True)
class Reading:
    values: Values


@dataclass(frozen=True, slots=True)
class Remark:
    """Harmless text: a banner, a setting, a reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Damage:
    """What was meant as a reading but cannot be trusted. It is never repaired."""

    cause: str


Message = Reading | Remark | Damage
