"""Where a billing period is heading, and how it compares with earlier ones."""

import math
from dataclasses import dataclass
from datetime import date

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.calendar import QUARTER_S, Span
from edged.ledger.ledger import Ledger
from edged.ledger.periods import Period
from edged.ledger.quarters import HOUSE, IMPORT

DAY_S = 86_400
USUAL_DAYS, FEWEST_DAYS = 28, 3  # that a forecast rests on
WHOLE = 0.9  # the share of a time that must be known for it to be compared
HALF_LIFE_DAYS = 7.0  # of a day's weight, so that a forecast follows the season
SPREADS = 2.0  # standard deviations of the forecast's error
# Weather and holidays move whole weeks, so part of the error does not average away.
# The level of the days ahead strays by
DRIFT_OF_SPREAD = 0.5  # this share of the spread between days,
DRIFT_OF_LEVEL = 0.05  # and by this share of itself, which matters where a few days happen to be alike


@dataclass(frozen=True, slots=True)
class Forecast:
    """`bill` is the bill so far, and `rest` for the time of which nothing is known: ahead, and in gaps."""

    bill: float
    low: float
    high: float
    rest: float
    rest_days: float
    usual_days: int


@dataclass(frozen=True, slots=True)
class UseAndCost:
    since_s: int
    until_s: int
    house_kwh: float
    bill: float | None
    kwh: dict[str, float]  # by part
    cost: dict[str, float]


def forecast(ledger: Ledger, period: Period, now_s: float) -> Forecast | None:
    """None without a tariff, or with too few whole days behind it."""
    today_s = ledger.calendar.day(now_s).start_s
    recent = ledger.periods("day", today_s - USUAL_DAYS * DAY_S, today_s)
    days = [(day, day.cost) for day in recent if day.cost and day.coverage + day.bridged >= WHOLE]
    tariff = ledger.billing.tariff_on(ledger.calendar.date_at(now_s))
    if not (period.cost and tariff) or len(days) < FEWEST_DAYS:
        return None
    costs = np.array([(cost.bill - cost.standing) / (day.coverage + day.bridged) for day, cost in days])
    length_days = (period.end_s - period.start_s) / DAY_S
    rest_days = max(1 - period.coverage - period.bridged, 0) * length_days
    charged_days = (ledger.extent.last_s - max(ledger.extent.first_s, period.start_s)) / DAY_S
    ages_days = np.array([(today_s - day.end_s) / DAY_S for day, _ in days])
    rest, margin = projected(costs, ages_days, rest_days)
    rest += tariff.standing_per_day * (length_days - max(charged_days, 0))
    if tariff.tiers or tariff != ledger.billing.tariff_on(ledger.calendar.date_at(period.end_s - 1)):
        rest += _dearer_ahead(ledger, [day for day, _ in days], now_s, period.end_s)
    bill = period.cost.bill + rest
    least = period.cost.bill if costs.min() >= 0 else -math.inf
    return Forecast(bill, max(bill - margin, least), bill + margin, rest, rest_days, len(days))


def projected(costs: Floats, ages_days: Floats, length_days: float) -> tuple[float, float]:
    """What so many more days will cost, going by these whole days, and how far off that may well be."""
    weights = 0.5 ** (ages_days / HALF_LIFE_DAYS)
    weights /= weights.sum()
    level = float(weights @ costs)
    day_variance = float(costs.var(ddof=1)) * (1 + 3 / (len(costs) - 1))  # widened for few days, about as Student's t
    level_variance = day_variance * (float(weights @ weights) + DRIFT_OF_SPREAD**2) + (DRIFT_OF_LEVEL * level) ** 2
    return level * length_days, SPREADS * math.sqrt(day_variance * length_days + level_variance * length_days**2)


def _dearer_ahead(ledger: Ledger, days: list[Period], now_s: float, until_s: int) -> float:
    """What a further tier or a new tariff adds: the latest weeks' import is laid over the time ahead, and priced."""
    past = ledger.priced(days[0].start_s, days[-1].end_s)
    known = past.measured_s + past.bridged_s > 0
    since_s = math.ceil(now_s / QUARTER_S) * QUARTER_S
    if since_s >= until_s:
        return 0.0
    per_day = DAY_S // QUARTER_S
    time_of_day = past.start_s[known] // QUARTER_S % per_day
    counts = np.maximum(np.bincount(time_of_day, minlength=per_day), 1)
    ahead = np.arange(since_s, until_s, QUARTER_S) // QUARTER_S % per_day
    import_kwh = past.kwh[IMPORT][known]
    usual_kwh = (np.bincount(time_of_day, import_kwh, per_day) / counts)[ahead]
    usual_cost = (np.bincount(time_of_day, import_kwh * past.rates.price_per_kwh[known], per_day) / counts)[ahead]
    rates = ledger.rates(ledger.billing, since_s, usual_kwh)
    return float(usual_kwh @ rates.price_per_kwh - usual_cost.sum() + (rates.standing - rates.standing[0]).sum())


def use(ledger: Ledger, since_s: int, length_s: int) -> UseAndCost | None:
    """None unless nearly all of that time is known."""
    if length_s <= 0:
        return None
    priced = ledger.priced(since_s, since_s + length_s)
    if (priced.measured_s + priced.bridged_s).sum() < WHOLE * length_s:
        return None
    is_priced = bool(priced.has_tariff.all())
    return UseAndCost(
        since_s,
        since_s + length_s,
        float(priced.kwh[HOUSE].sum()),
        float(priced.bill.sum()) if is_priced else None,
        {part: float(priced.kwh[part].sum()) for part in ledger.parts},
        {part: float(priced.part_costs[part].sum()) for part in ledger.parts if is_priced},
    )


def a_year_before(ledger: Ledger, span: Span) -> Span:
    first = date.fromisoformat(span.label)
    month_s = ledger.calendar.midnight_s(date(first.year - 1, first.month, 1))
    return next(one for one in ledger.spans("billing", month_s, math.inf) if one.start_s >= month_s)
