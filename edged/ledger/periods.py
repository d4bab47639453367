"""What the ledger says of a quarter-hour, a day, a month or a billing period."""

from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["quarter_hour", "day", "month", "billing"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True, slots=True)
class Cost:
    """In the tariff's currency. The parts and `unsettled` add up to the cost of the import, and so do the bands."""

    parts: dict[str, float]
    bands: dict[str, float]
    band_kwh: dict[str, float]  # imported
    standing: float
    export_credit: float
    unsettled: float = 0.0

    @property
    def bill(self) -> float:
        return sum(self.bands.values()) + self.standing - self.export_credit


@dataclass(frozen=True, slots=True)
class Period:
    """The energy that is known of a period, never scaled up."""

    kind: Kind
    label: str  # local: 2026-03-29T02:00:00+01:00, 2026-03-29 (a billing period's first day, too) or 2026-03
    start_s: int
    end_s: int
    closed: bool  # it is over, and has settled
    coverage: float  # the share of its time that was measured
    bridged: float  # the further share for which a node's counters gave the energy
    kwh: dict[str, float]  # house, import, export and solar, then the parts, which with the unsettled make the house
    estimated_kwh: float  # how much of the house, and of unexplained, came from counters
    part_coverage: dict[str, float]  # lower than `coverage` for an appliance that was added or retired meanwhile
    outdoor_c: float | None
    cost: Cost | None  # None without a tariff for these dates
    unsettled_kwh: float = 0.0
    supply_stale: float = 0.0  # the share of its time in which solar or a battery was not heard
    estimated_import_kwh: float = 0.0
    estimated_export_kwh: float = 0.0

    @property
    def is_known(self) -> bool:
        """If not, it lies in a gap, and has only its standing charge."""
        return bool(self.coverage or self.bridged)
