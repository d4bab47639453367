"""The sums behind a period while it is open."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self, TypeVar

from edged.ledger.calendar import Span
from edged.ledger.periods import EXPORT, HOUSE, IMPORT, MEASURED, Cost, Kind, Period
from edged.ledger.quarters import MICRO
from edged.ledger.tariffs import Rate
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED

UJ_PER_KWH = 3.6e6 * MICRO
WHOLE = 0.99999  # spans are rounded to the microsecond, which at 12 Hz can leave a whole period 0.0006% short

Number = TypeVar("Number", int, float)


def add(sums: dict[str, Number], amounts: Iterable[tuple[str, Number]]) -> None:
    for name, amount in amounts:
        sums[name] = sums.get(name, 0) + amount


@dataclass(slots=True)
class Tally:
    measured_us: int = 0
    bridged_us: int = 0
    bridged_uj: int = 0
    outdoor_us: int = 0
    outdoor_c_us: int = 0
    export_credit: float = 0.0
    energy_uj: dict[str, int] = field(default_factory=lambda: dict.fromkeys(MEASURED, 0))
    part_us: dict[str, int] = field(default_factory=dict)
    part_cost: dict[str, float] = field(default_factory=dict)
    band_cost: dict[str, float] = field(default_factory=dict)
    band_kwh: dict[str, float] = field(default_factory=dict)

    def absorb(self, other: Self) -> None:
        for name in self.__slots__:
            if not (amount := getattr(other, name)):
                continue
            if isinstance(amount, dict):
                add(getattr(self, name), amount.items())
            else:
                setattr(self, name, getattr(self, name) + amount)

    def price(self, rate: Rate) -> None:
        """Price a quarter-hour. Solar cheapens all parts alike; import beyond the house's use is unexplained."""
        import_kwh = self.energy_uj[IMPORT] / UJ_PER_KWH
        cost = import_kwh * rate.price_per_kwh
        per_uj = cost / max(self.energy_uj[HOUSE], self.energy_uj[IMPORT], 1)
        self.part_cost = {part: self.energy_uj[part] * per_uj for part in self.part_us if part != UNEXPLAINED}
        self.part_cost[UNEXPLAINED] = cost - sum(self.part_cost.values())
        self.band_cost, self.band_kwh = {rate.band: cost}, {rate.band: import_kwh}
        self.export_credit = self.energy_uj[EXPORT] / UJ_PER_KWH * rate.export_per_kwh

    def period(self, kind: Kind, span: Span, closed: bool, standing: float) -> Period:
        length_us = (span.end_s - span.start_s) * MICRO
        shares = {
            us: 1.0 if us > WHOLE * length_us else us / length_us
            for us in {self.measured_us, self.bridged_us, *self.part_us.values()}
        }
        kwh = {name: uj / UJ_PER_KWH for name, uj in self.energy_uj.items()}
        kwh |= {last: kwh.pop(last) for last in (ALWAYS_ON, UNEXPLAINED) if last in kwh}
        return Period(
            kind,
            *span,
            closed=closed,
            coverage=shares[self.measured_us],
            bridged=shares[self.bridged_us],
            kwh=kwh,
            estimated_kwh=self.bridged_uj / UJ_PER_KWH,
            part_coverage={part: shares[us] for part, us in self.part_us.items()},
            outdoor_c=self.outdoor_c_us / self.outdoor_us if self.outdoor_us else None,
            cost=Cost(self.part_cost, self.band_cost, self.band_kwh, standing, self.export_credit)
            if self.band_cost
            else None,
        )
