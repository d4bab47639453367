"""What the rollup says."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

Kind = Literal["quarter_hour", "day", "month", "billing"]

MEASURED = HOUSE, IMPORT, EXPORT, SOLAR = "house", "import", "export", "solar"


def plain_fields(record: Any) -> dict[str, Any]:
    """What `dataclasses.asdict` gives for a flat record, twenty times as fast."""
    return {
        name: dict(value) if isinstance(value := getattr(record, name), dict) else value for name in record.__slots__
    }


@dataclass(frozen=True, slots=True)
class Cost:
    """In the tariff's currency. The parts add up to the cost of the import, and so do the bands."""

    parts: dict[str, float]
    bands: dict[str, float]
    band_kwh: dict[str, float]  # imported
    standing: float
    export_credit: float

    @property
    def bill(self) -> float:
        return sum(self.bands.values()) + self.standing - self.export_credit


@dataclass(frozen=True, slots=True)
class Period:
    """The energy that is known of a period, never scaled up. A period of which nothing is known has no record."""

    kind: Kind
    label: str  # local: 2026-03-29T02:00:00+01:00, 2026-03-29 (a billing period's first day, too) or 2026-03
    start_s: int
    end_s: int
    closed: bool  # it is over, and will not change
    coverage: float  # the share of its time that was measured
    bridged: float  # the further share for which a node's counters gave the energy
    kwh: dict[str, float]  # house, import, export and solar, then the parts, which add up to the house
    estimated_kwh: float  # how much of the house, and of unexplained, came from counters
    part_coverage: dict[str, float]  # lower than `coverage` for an appliance that was added or retired meanwhile
    outdoor_c: float | None
    cost: Cost | None  # None without a tariff for these dates

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self) | {"cost": self.cost and plain_fields(self.cost)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), cost=fields["cost"] and Cost(**fields["cost"]))
