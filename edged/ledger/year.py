"""The last year: what each part costs in one, and what it would have cost on another tariff."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.calendar import QUARTER_S, Span
from edged.ledger.ledger import Ledger
from edged.ledger.quarters import EXPORT, IMPORT
from edged.ledger.tariffs import Tariff
from edged.nilm.bank.estimates import UNEXPLAINED

DAY_S = 86_400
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
class Comparison:
    """The same quarter-hours of import and export, on the home's own tariffs and on another."""

    days: float
    import_kwh: float
    own: float
    other: float
    energy: float  # the three lines of `other`
    standing: float
    export_credit: float


class Year:
    """Up to `now_s`, or as much of it as the history has. There must be some."""

    def __init__(self, ledger: Ledger, now_s: float) -> None:
        until_s = min(ledger.extent.last_s, (now_s // QUARTER_S + 1) * QUARTER_S)
        since_s = min(max(ledger.extent.first_s, until_s - YEAR_DAYS * DAY_S), until_s - QUARTER_S)
        self.ledger, self.priced = ledger, ledger.priced(since_s, until_s)

    def yearly(self, part: str) -> Yearly | None:
        priced = self.priced
        watched_s = priced.watched_s[part] + (priced.bridged_s if part == UNEXPLAINED else 0)
        days, priced_days = float(watched_s.sum()) / DAY_S, float(watched_s[priced.has_tariff].sum()) / DAY_S
        if days < FEWEST_DAYS or part in self.ledger.library.retired:
            return None
        cost = float(priced.part_costs[part].sum()) * YEAR_DAYS / priced_days if priced_days >= FEWEST_DAYS else None
        return Yearly(float(priced.kwh[part].sum()) * YEAR_DAYS / days, cost, days)

    @cached_property
    def days(self) -> list[Span]:
        return list(self.ledger.calendar.days(self.priced.since_s, self.priced.until_s))

    def daily_w(self, part: str) -> Floats:
        """Its mean power on each of `days`, or NaN unless it was watched for nearly all of that day."""
        firsts = self.priced.start_s.searchsorted([day.start_s for day in self.days])
        watched_s = np.add.reduceat(self.priced.watched_s[part], firsts)
        whole_s = np.where(watched_s >= WHOLE_DAY * DAY_S, watched_s, np.nan)
        return np.add.reduceat(self.priced.kwh[part], firsts) * 3.6e6 / whole_s

    @cached_property
    def alternatives(self) -> dict[str, Comparison]:
        """On those of the settings."""
        offers = self.ledger.billing.alternatives
        return {name: comparison for name, tariff in offers.items() if (comparison := self.compare(tariff))}

    def compare(self, tariff: Tariff) -> Comparison | None:
        """Over the time that has both readings and a tariff of the home's own."""
        priced = self.priced
        counted = priced.has_tariff & (priced.measured_s + priced.bridged_s > 0)
        if (days := int(counted.sum()) * QUARTER_S / DAY_S) < FEWEST_DAYS:
            return None
        always = tariff.model_copy(update={"since": Tariff.model_fields["since"].default})
        billing = self.ledger.billing.model_copy(update={"tariffs": (always,)})
        rates = self.ledger.rates(billing, priced.since_s, priced.kwh[IMPORT])
        import_kwh, energy, standing, credit, own = (
            float(amounts[counted].sum())
            for amounts in (
                priced.kwh[IMPORT],
                priced.kwh[IMPORT] * rates.price_per_kwh,
                rates.standing,
                priced.kwh[EXPORT] * rates.export_per_kwh,
                priced.bill,
            )
        )
        return Comparison(days, import_kwh, own, energy + standing - credit, energy, standing, credit)
