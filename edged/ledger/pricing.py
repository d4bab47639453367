"""Quarter-hours to periods: each is priced by itself, and a longer period is nothing but their sum."""

from collections.abc import Mapping, Sequence

import numpy as np

from edged.base.arrays import Floats, Integers
from edged.ledger import quarters as column
from edged.ledger.calendar import QUARTER_S, Span
from edged.ledger.periods import Kind
from edged.ledger.quarters import EXPORT, HOUSE, IMPORT, MEASURED, UJ_PER_KWH, Quarters
from edged.ledger.rates import Rates
from edged.ledger.totals import Totals
from edged.meter.resample import MICRO
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED

WHOLE = 0.99999  # spans are rounded to the microsecond, which at 12 Hz can leave a whole period 0.0006% short
ROUNDING_KWH = 1e-8  # less than this between the house and its parts is not energy that has yet to settle


def _bridged_share(quarters: Quarters) -> Floats:
    """The share of each estimate that still counts. An import may since have filled time that the counters bridged."""
    room_us = np.maximum(column.QUARTER_US - quarters.of(column.MEASURED_US), 0)
    room = np.minimum(room_us / np.maximum(quarters.of(column.ESTIMATED_US), 1), 1)
    return np.where(quarters.of(column.IMPORTED_US) > 0, room, 1)


def supply_kwh(quarters: Quarters, name: str) -> Floats:
    """One of MEASURED, with what was estimated of it."""
    return quarters.of(name) / UJ_PER_KWH + _bridged_share(quarters) * quarters.of(column.ESTIMATED + name) / UJ_PER_KWH


class Priced:
    """Consecutive quarter-hours, by appliance, in kWh and money.

    Solar cheapens all parts alike. Import beyond the house's use, as into a battery, is put down to unexplained.
    """

    def __init__(self, quarters: Quarters, rates: Rates) -> None:
        self.start_s = quarters.numbers * QUARTER_S
        measured_us = quarters.of(column.MEASURED_US).astype(np.float64)
        bridged_share = _bridged_share(quarters)
        estimated = {name: bridged_share * quarters.of(column.ESTIMATED + name) / UJ_PER_KWH for name in MEASURED}
        supplies = {name: supply_kwh(quarters, name) for name in MEASURED}
        names = [*(part for part in quarters.parts if part not in (ALWAYS_ON, UNEXPLAINED)), ALWAYS_ON, UNEXPLAINED]
        parts = {part: quarters.of(column.PART + part) / UJ_PER_KWH for part in names}
        parts[UNEXPLAINED] = parts[UNEXPLAINED] + estimated[HOUSE]
        unsettled_kwh = supplies[HOUSE] - sum(parts.values())
        unsettled_kwh[unsettled_kwh < ROUNDING_KWH] = 0.0

        import_cost = supplies[IMPORT] * rates.price_per_kwh
        per_kwh = import_cost / np.maximum(np.maximum(supplies[HOUSE], supplies[IMPORT]), 1 / UJ_PER_KWH)
        part_costs = {part: kwh * per_kwh for part, kwh in parts.items() if part != UNEXPLAINED}
        part_costs[UNEXPLAINED] = import_cost - sum(part_costs.values()) - unsettled_kwh * per_kwh
        self.rates = rates
        self.kwh = supplies | parts
        self.part_costs = part_costs
        self.has_tariff = sum(rates.shares.values(), np.zeros(len(quarters))) > 0
        self.measured_s = measured_us / MICRO
        self.bridged_s = bridged_share * quarters.of(column.ESTIMATED_US) / MICRO
        self.watched_s = {part: quarters.of(column.WATCHED_US + part) / MICRO for part in parts}
        self.unsettled_kwh = unsettled_kwh
        self.cost_per_kwh = per_kwh
        self.bill = import_cost + rates.standing - supplies[EXPORT] * rates.export_per_kwh
        self._quarters = quarters
        self._estimated = estimated
        self._bridged_share = bridged_share

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def since_s(self) -> int:
        return int(self.start_s[0])

    @property
    def until_s(self) -> int:
        return int(self.start_s[-1]) + QUARTER_S

    def totals(self, kind: Kind, spans: Sequence[Span], settled_until_s: float) -> Totals:
        """The spans are consecutive, and each holds some of these quarter-hours."""
        start_s = np.array([span.start_s for span in spans])
        end_s = np.array([span.end_s for span in spans])
        firsts = self.start_s.searchsorted(start_s)
        end = self.start_s.searchsorted(end_s[-1])
        quarters = self._quarters
        rates = self.rates
        import_kwh = self.kwh[IMPORT]

        def summed(row: Floats | Integers) -> Floats:
            sums: Floats = np.add.reduceat(row[:end], firsts, dtype=np.float64)
            return sums

        def each_summed(rows: Mapping[str, Floats]) -> dict[str, Floats]:
            return {name: summed(row) for name, row in rows.items()}

        def share(time_us: Floats | Integers) -> Floats:
            shares = summed(time_us) / ((end_s - start_s) * MICRO)
            return np.where(shares > WHOLE, 1.0, shares)

        outdoor_us = summed(quarters.of(column.OUTDOOR_US))
        return Totals(
            kind=kind,
            spans=spans,
            closed=end_s <= settled_until_s,
            coverage=share(quarters.of(column.MEASURED_US)),
            bridged=share(self._bridged_share * quarters.of(column.ESTIMATED_US)),
            supply_stale=share(quarters.of(column.SUPPLY_STALE_US)),
            part_coverage={part: share(quarters.of(column.WATCHED_US + part)) for part in self.part_costs},
            kwh=each_summed(self.kwh),
            estimated_kwh=each_summed(self._estimated),
            unsettled_kwh=summed(self.unsettled_kwh),
            outdoor_c=summed(quarters.of(column.OUTDOOR_C_US)) / np.where(outdoor_us > 0, outdoor_us, np.nan),
            in_band={band: summed(inside) > 0 for band, inside in rates.shares.items()},
            band_kwh={band: summed(import_kwh * inside) for band, inside in rates.shares.items()},
            band_costs={
                band: summed(import_kwh * inside * rates.prices[band]) for band, inside in rates.shares.items()
            },
            part_costs=each_summed(self.part_costs),
            unsettled_cost=summed(self.unsettled_kwh * self.cost_per_kwh),
            standing=summed(rates.standing),
            export_credit=summed(self.kwh[EXPORT] * rates.export_per_kwh),
            bill=summed(self.bill),
        )
