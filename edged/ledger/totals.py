"""Consecutive periods as columns, which is how they are summed and how they are written to a file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.ledger.calendar import Span
from edged.ledger.periods import Cost, Kind, Period
from edged.ledger.quarters import EXPORT, HOUSE, IMPORT, MEASURED
from edged.nilm.bank.estimates import UNEXPLAINED


@dataclass(frozen=True, slots=True)
class Totals:
    """Each array has a value for each span. `Period` and `Cost` say what they mean."""

    kind: Kind
    spans: Sequence[Span]
    closed: Flags
    coverage: Floats
    bridged: Floats
    supply_stale: Floats
    part_coverage: Mapping[str, Floats]
    kwh: Mapping[str, Floats]
    estimated_kwh: Mapping[str, Floats]  # of each of MEASURED
    unsettled_kwh: Floats
    outdoor_c: Floats  # NaN where it is not known
    in_band: Mapping[str, Flags]
    band_kwh: Mapping[str, Floats]
    band_costs: Mapping[str, Floats]
    part_costs: Mapping[str, Floats]
    unsettled_cost: Floats
    standing: Floats
    export_credit: Floats
    bill: Floats

    @property
    def has_tariff(self) -> Flags:
        found: Flags = np.any([np.zeros(len(self.spans), bool), *self.in_band.values()], axis=0)
        return found

    @property
    def rows(self) -> list[int]:
        """Those that are worth giving: a gap is, only if a standing charge is due."""
        is_charged = self.has_tariff & (self.standing != 0)
        rows: list[int] = np.flatnonzero((self.coverage > 0) | (self.bridged > 0) | is_charged).tolist()
        return rows

    def periods(self) -> Iterator[Period]:
        return map(self._period, self.rows)

    def _period(self, row: int) -> Period:
        part_coverage = {part: share for part, shares in self.part_coverage.items() if (share := shares.item(row))}
        kwh = {
            name: amount
            for name, amounts in self.kwh.items()
            if (amount := amounts.item(row)) or name in part_coverage or name in MEASURED or name == UNEXPLAINED
        }
        outdoor_c = self.outdoor_c.item(row)
        return Period(
            self.kind,
            *self.spans[row],
            closed=self.closed.item(row),
            coverage=self.coverage.item(row),
            bridged=self.bridged.item(row),
            kwh=kwh,
            estimated_kwh=self.estimated_kwh[HOUSE].item(row),
            part_coverage=part_coverage,
            outdoor_c=None if math.isnan(outdoor_c) else outdoor_c,
            cost=self._cost(row, kwh),
            unsettled_kwh=self.unsettled_kwh.item(row),
            supply_stale=self.supply_stale.item(row),
            estimated_import_kwh=self.estimated_kwh[IMPORT].item(row),
            estimated_export_kwh=self.estimated_kwh[EXPORT].item(row),
        )

    def _cost(self, row: int, kwh: Mapping[str, float]) -> Cost | None:
        if not (bands := [band for band, inside in self.in_band.items() if inside.item(row)]):
            return None
        return Cost(
            {part: amounts.item(row) for part, amounts in self.part_costs.items() if part in kwh},
            {band: self.band_costs[band].item(row) for band in bands},
            {band: self.band_kwh[band].item(row) for band in bands},
            self.standing.item(row),
            self.export_credit.item(row),
            self.unsettled_cost.item(row),
        )
