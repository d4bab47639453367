"""Quarter-hours to periods: each is priced by itself, and a longer period is nothing but their sum."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.ledger import quarters as column
from edged.ledger.calendar import QUARTER_S, Span
from edged.ledger.periods import Cost, Kind, Period
from edged.ledger.quarters import EXPORT, HOUSE, IMPORT, MEASURED, UJ_PER_KWH, Quarters
from edged.ledger.rates import Rates
from edged.meter.resample import MICRO
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED

WHOLE = 0.99999  # spans are rounded to the microsecond, which at 12 Hz can leave a whole period 0.0006% short
ROUNDING_KWH = 1e-8  # less than this between the house and its parts is not energy that has yet to settle


def _bridged_share(quarters: Quarters) -> Floats:
    """An import may have filled time that the counters had bridged. What was measured then takes its place."""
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
        estimated_us = quarters.of(column.ESTIMATED_US).astype(np.float64)
        kept = _bridged_share(quarters)
        estimated = {name: kept * quarters.of(column.ESTIMATED + name) / UJ_PER_KWH for name in MEASURED}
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
        in_band = rates.shares
        self.rates, self.kwh, self.part_costs = rates, supplies | parts, part_costs
        self.has_tariff = sum(in_band.values(), np.zeros(len(quarters))) > 0
        self.measured_s, self.bridged_s = measured_us / MICRO, kept * estimated_us / MICRO
        self.watched_s = {part: quarters.of(column.WATCHED_US + part) / MICRO for part in parts}
        self.unsettled_kwh, self.cost_per_kwh = unsettled_kwh, per_kwh
        self.bill = import_cost + rates.standing - supplies[EXPORT] * rates.export_per_kwh
        self._groups: dict[str, Mapping[str, Floats]] = {
            "kwh": self.kwh,
            "watched_us": {part: quarters.of(column.WATCHED_US + part).astype(np.float64) for part in parts},
            "part_costs": part_costs,
            "in_band": in_band,
            "band_costs": {band: supplies[IMPORT] * inside * rates.prices[band] for band, inside in in_band.items()},
            "band_kwh": {band: supplies[IMPORT] * inside for band, inside in in_band.items()},
            "other": {
                "measured_us": measured_us,
                "estimated_us": kept * estimated_us,
                "supply_stale_us": quarters.of(column.SUPPLY_STALE_US).astype(np.float64),
                "estimated_kwh": estimated[HOUSE],
                "estimated_import_kwh": estimated[IMPORT],
                "estimated_export_kwh": estimated[EXPORT],
                "unsettled_kwh": unsettled_kwh,
                "unsettled_cost": unsettled_kwh * per_kwh,
                "outdoor_us": quarters.of(column.OUTDOOR_US).astype(np.float64),
                "outdoor_c_us": quarters.of(column.OUTDOOR_C_US).astype(np.float64),
                "standing": rates.standing,
                "export_credit": supplies[EXPORT] * rates.export_per_kwh,
            },
        }

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def since_s(self) -> int:
        return int(self.start_s[0])

    @property
    def until_s(self) -> int:
        return int(self.start_s[-1]) + QUARTER_S

    def periods(self, kind: Kind, spans: Sequence[Span], settled_until_s: float) -> Iterator[Period]:
        """The spans are consecutive, and together they hold just these quarter-hours."""
        firsts = self.start_s.searchsorted([span.start_s for span in spans])
        sums = {
            group: {name: np.add.reduceat(row, firsts).tolist() for name, row in rows.items()}
            for group, rows in self._groups.items()
        }
        for index, span in enumerate(spans):
            own = {group: {name: row[index] for name, row in rows.items()} for group, rows in sums.items()}
            period = _period(kind, span, span.end_s <= settled_until_s, **own)
            if period.is_known or (period.cost and period.cost.standing):
                yield period


def _period(
    kind: Kind,
    span: Span,
    closed: bool,
    *,
    kwh: dict[str, float],
    watched_us: dict[str, float],
    part_costs: dict[str, float],
    in_band: dict[str, float],
    band_costs: dict[str, float],
    band_kwh: dict[str, float],
    other: dict[str, float],
) -> Period:
    length_us = (span.end_s - span.start_s) * MICRO

    def share(time_us: float) -> float:
        return 1.0 if time_us > WHOLE * length_us else time_us / length_us

    absent = {part for part, time_us in watched_us.items() if not (time_us or kwh[part] or part == UNEXPLAINED)}
    bands = [band for band, quarters in in_band.items() if quarters]
    cost = Cost(
        {part: amount for part, amount in part_costs.items() if part not in absent},
        {band: band_costs[band] for band in bands},
        {band: band_kwh[band] for band in bands},
        other["standing"],
        other["export_credit"],
        other["unsettled_cost"],
    )
    return Period(
        kind,
        *span,
        closed=closed,
        coverage=share(other["measured_us"]),
        bridged=share(other["estimated_us"]),
        kwh={name: amount for name, amount in kwh.items() if name not in absent},
        estimated_kwh=other["estimated_kwh"],
        part_coverage={part: share(time_us) for part, time_us in watched_us.items() if time_us},
        outdoor_c=other["outdoor_c_us"] / other["outdoor_us"] if other["outdoor_us"] else None,
        cost=cost if bands else None,
        unsettled_kwh=other["unsettled_kwh"],
        estimated_import_kwh=other["estimated_import_kwh"],
        estimated_export_kwh=other["estimated_export_kwh"],
        supply_stale=share(other["supply_stale_us"]),
    )
