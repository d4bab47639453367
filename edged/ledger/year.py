"""The last year: what each part costs in one, and what it would have cost on another tariff."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.base.units import DAY_S, J_PER_KWH
from edged.ledger.calendar import QUARTER_S
from edged.ledger.ledger import Ledger
from edged.ledger.pricing import Priced
from edged.ledger.quarters import EXPORT, IMPORT
from edged.ledger.tariffs import Tariff
from edged.nilm.bank.estimates import UNEXPLAINED

YEAR_DAYS = 365
FEWEST_DAYS = 0.99  # less than a day says nothing of a year
WHOLE_DAY = 0.9


@dataclass(frozen=True, slots=True)
class Yearly:
    """A year at the rate of the `days` in which it was watched."""

    kwh: float
    cost: float | None
    days: float


@dataclass(frozen=True, slots=True)
class TariffComparison:
    """The same quarter-hours of import and export, on the home's own tariffs and on another."""

    days: float
    import_kwh: float
    own: float
    other: float
    energy: float  # the three lines of `other`
    standing: float
    export_credit: float


class Daily(NamedTuple):
    """A part's sums on consecutive days."""

    kwh: Floats
    cost: Floats
    watched_s: Floats


class _Trade(NamedTuple):
    """What another tariff needs to know of consecutive quarter-hours."""

    since_s: int
    import_kwh: Floats
    export_kwh: Floats
    counted: Flags  # has both readings and a tariff of the home's own
    bill: float  # of those


class Year:
    """Up to `now_s`, or as much of it as the history has. There must be some.

    A year of priced quarter-hours would take 27 MB, so it is read in pieces and kept as sums by day.
    """

    def __init__(self, ledger: Ledger, now_s: float) -> None:
        until_s = int(min(ledger.extent.last_s, (now_s // QUARTER_S + 1) * QUARTER_S))
        since_s = min(max(ledger.extent.first_s, until_s - YEAR_DAYS * DAY_S), until_s - QUARTER_S)
        self.ledger = ledger
        self.since_s = since_s
        self.until_s = until_s
        self.days = list(ledger.calendar.days(since_s, until_s))
        self.midnights_s = np.array([day.start_s for day in self.days])
        self.daily = {part: Daily(*np.zeros((3, len(self.days)))) for part in ledger.parts}
        self.has_tariff = np.zeros(len(self.days), bool)  # by day, as a tariff begins at a midnight
        self.import_cost = self.measured_on_tariff_s = 0.0
        self._trades: list[_Trade] = []
        for priced in ledger.priced_in_pieces(since_s, until_s):
            self._add(priced)

    def yearly(self, part: str) -> Yearly | None:
        daily = self.daily[part]
        watched_s = daily.watched_s
        days = float(watched_s.sum()) / DAY_S
        priced_days = float(watched_s[self.has_tariff].sum()) / DAY_S
        if days < FEWEST_DAYS or part in self.ledger.library.retired:
            return None
        cost = float(daily.cost.sum()) * YEAR_DAYS / priced_days if priced_days >= FEWEST_DAYS else None
        return Yearly(float(daily.kwh.sum()) * YEAR_DAYS / days, cost, days)

    def daily_w(self, part: str) -> Floats:
        """Its mean power on each of `days`, or NaN unless it was watched for nearly all of that day."""
        daily = self.daily[part]
        return daily.kwh * J_PER_KWH / np.where(daily.watched_s >= WHOLE_DAY * DAY_S, daily.watched_s, np.nan)

    @cached_property
    def alternatives(self) -> dict[str, TariffComparison]:
        """On those of the settings."""
        offers = self.ledger.billing.alternatives
        return {name: comparison for name, tariff in offers.items() if (comparison := self.compare(tariff))}

    def compare(self, tariff: Tariff) -> TariffComparison | None:
        """Over the time that has both readings and a tariff of the home's own."""
        if (days := sum(int(trade.counted.sum()) for trade in self._trades) * QUARTER_S / DAY_S) < FEWEST_DAYS:
            return None
        always = tariff.model_copy(update={"since": date.min})
        billing = self.ledger.billing.model_copy(update={"tariffs": (always,)})
        import_kwh = energy = standing = credit = 0.0
        for trade in self._trades:
            rates = self.ledger.rates(billing, trade.since_s, trade.import_kwh)
            import_kwh += float(trade.import_kwh[trade.counted].sum())
            energy += float((trade.import_kwh * rates.price_per_kwh)[trade.counted].sum())
            standing += float(rates.standing[trade.counted].sum())
            credit += float((trade.export_kwh * rates.export_per_kwh)[trade.counted].sum())
        own = sum(trade.bill for trade in self._trades)
        return TariffComparison(days, import_kwh, own, energy + standing - credit, energy, standing, credit)

    def _add(self, priced: Priced) -> None:
        day_of = self.midnights_s.searchsorted(priced.start_s, "right") - 1
        for part, daily in self.daily.items():
            watched_s = priced.watched_s[part] + (priced.bridged_s if part == UNEXPLAINED else 0)
            for sums, amounts in zip(daily, (priced.kwh[part], priced.part_costs[part], watched_s), strict=True):
                sums += np.bincount(day_of, amounts, len(self.days))
        self.has_tariff[day_of] = priced.has_tariff
        self.import_cost += float(priced.kwh[IMPORT] @ priced.rates.price_per_kwh)
        self.measured_on_tariff_s += float(priced.measured_s[priced.has_tariff].sum())
        counted = priced.has_tariff & (priced.measured_s + priced.bridged_s > 0)
        bill = float(priced.bill[counted].sum())
        self._trades.append(_Trade(priced.since_s, priced.kwh[IMPORT], priced.kwh[EXPORT], counted, bill))
