"""What the owner could save in a year, each with the figures from this home that it is worked out from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edged.base.arrays import Floats
from edged.base.units import DAY_S
from edged.ledger.calendar import QUARTER_S
from edged.ledger.pricing import Priced
from edged.ledger.quarters import EXPORT, IMPORT
from edged.ledger.year import YEAR_DAYS, TariffComparison, Year
from edged.nilm.bank.estimates import ALWAYS_ON

MOVABLE = ("dishwasher", "washer", "dryer", "ev_charger")
COLD = ("fridge", "freezer")
MOVED_DAYS = 91
FEWEST_CYCLES = 3
LEAST_SHARE = 0.002  # of the year's import; less is not worth the owner's trouble
WEEK = 7
RISE_W, RISE_RATIO = 20.0, 1.15  # the least rise of the always-on
COLD_DAYS, COLD_RATIO = 14, 1.4  # a warm month alone can add a third
STEADY = 0.8  # the share of days that must lie on their own side of a rise


@dataclass(frozen=True, slots=True)
class BetterTime:
    """The cycles of the last `days`, had each begun at another time of its day. Solar costs the export that is lost."""

    part: str
    per_year: float
    days: float
    cycles: int
    kwh: float
    cost: float
    moved_cost: float
    start_min: int  # after midnight
    in_the_sun: bool
    kind: Literal["move"] = "move"


@dataclass(frozen=True, slots=True)
class Rise:
    """A part that draws more than it did. With no tariff it has no price, and `per_year` is 0."""

    part: str
    per_year: float
    since_s: int
    before_w: float
    after_w: float
    kwh_per_year: float
    price_per_kwh: float | None
    kind: Literal["rise"] = "rise"


@dataclass(frozen=True, slots=True)
class BetterTariff:
    name: str
    per_year: float
    comparison: TariffComparison
    kind: Literal["switch"] = "switch"


Saving = BetterTime | Rise | BetterTariff


def savings(year: Year) -> list[Saving]:
    """The largest first."""
    ledger = year.ledger
    types = {id: ledger.type_of(id) for id in ledger.names if id not in ledger.library.retired}
    rises = [always_on_rise(year), *(_cold_rise(year, id) for id, type in types.items() if type in COLD)]
    moves = [_move(year, id) for id, type in types.items() if type in MOVABLE]
    known_days = max(year.measured_on_tariff_s / DAY_S, 1)
    least = LEAST_SHARE * abs(year.import_cost) * YEAR_DAYS / known_days
    choices = [choice for choice in (*moves, *_switches(year)) if choice and choice.per_year > least]
    return sorted([*choices, *filter(None, rises)], key=lambda saving: -saving.per_year)


def _switches(year: Year) -> Iterator[BetterTariff]:
    for name, comparison in year.alternatives.items():
        yield BetterTariff(name, (comparison.own - comparison.other) * YEAR_DAYS / comparison.days, comparison)


def _move(year: Year, id: str) -> BetterTime | None:
    calendar = year.ledger.calendar
    whole_days = [day for day in year.days[-MOVED_DAYS - 2 : -2] if day.start_s >= year.since_s]  # two to end in
    if not whole_days:
        return None
    since_s = whole_days[0].start_s
    until_s = whole_days[-1].end_s
    pieces = year.ledger.priced_in_pieces(since_s, year.until_s)
    own_kwh, spare_kwh, price, export_price, has_tariff = np.hstack([_for_moving(priced, id) for priced in pieces])
    half_hours = np.arange(0, DAY_S // QUARTER_S, 2)
    costs = []
    sunny_kwh = []
    all_kwh = 0.0
    for cycle in year.ledger.cycles(since_s, until_s, [id]):
        first = int(cycle.start_s - since_s) // QUARTER_S
        if cycle.end_s is None or cycle.end_s - cycle.start_s > DAY_S or not (has_tariff[first] and cycle.kwh):
            continue
        drawn_kwh = own_kwh[first : int(cycle.end_s - since_s) // QUARTER_S + 1]
        drawn_kwh = drawn_kwh * cycle.kwh / drawn_kwh.sum()
        midnight = (calendar.day(cycle.start_s).start_s - since_s) // QUARTER_S
        rows = np.append(first, midnight + half_hours)[:, None] + np.arange(len(drawn_kwh))  # as it ran, then moved
        rows = rows.clip(max=len(own_kwh) - 1)
        solar_kwh = np.minimum(drawn_kwh, spare_kwh[rows])
        costs.append((solar_kwh * export_price[rows] + (drawn_kwh - solar_kwh) * price[rows]).sum(axis=1))
        sunny_kwh.append(solar_kwh.sum(axis=1))
        all_kwh += cycle.kwh
    counted = (year.midnights_s >= since_s) & (year.midnights_s < until_s) & year.has_tariff
    days = float(year.daily[id].watched_s[counted].sum()) / DAY_S
    if len(costs) < FEWEST_CYCLES or days < 1:
        return None
    cost, *moved = np.sum(costs, axis=0).round(9).tolist()
    best = moved.index(min(moved))
    in_the_sun = bool(np.sum(sunny_kwh, axis=0)[1 + best] > all_kwh / 3)
    per_year = (cost - moved[best]) * YEAR_DAYS / days
    return BetterTime(id, per_year, days, len(costs), all_kwh, cost, moved[best], 30 * best, in_the_sun)


def _for_moving(priced: Priced, id: str) -> Floats:
    """Rows of the appliance's energy, the spare solar had it not run, the two prices, and whether there is a tariff."""
    spare_kwh = np.maximum(priced.kwh[EXPORT] - priced.kwh[IMPORT] + priced.kwh[id], 0)
    rates = priced.rates
    return np.array([priced.kwh[id], spare_kwh, rates.price_per_kwh, rates.export_per_kwh, priced.has_tariff])


def always_on_rise(year: Year) -> Rise | None:
    """The day that best parts a lower time from a higher one that still lasts, at least a week each."""
    watts = year.daily_w(ALWAYS_ON)
    days = np.flatnonzero(~np.isnan(watts))
    while len(days) >= 2 * WEEK:
        level_w = watts[days]
        cut = _change_point(level_w)
        before_w = float(np.median(level_w[:cut]))
        after_w = float(np.median(level_w[cut:]))
        middle_w = (before_w + after_w) / 2
        steady = min(np.mean(level_w[:cut] < middle_w), np.mean(level_w[cut:] > middle_w)) >= STEADY
        if (
            after_w >= max(before_w + RISE_W, before_w * RISE_RATIO)
            and steady
            and np.median(level_w[-WEEK:]) > middle_w
        ):
            return _rise(year, ALWAYS_ON, year.days[days[cut]].start_s, before_w, after_w)
        days = days[cut:]  # an earlier fall may hide a later rise
    return None


def _change_point(values: Floats) -> int:
    """Where a step fits best, by least squares."""
    cuts = np.arange(WEEK, len(values) - WEEK + 1)
    deviation = np.cumsum(values - values.mean())[cuts - 1]
    return int(cuts[np.argmax(deviation**2 / (cuts * (len(values) - cuts)))])


def _cold_rise(year: Year, id: str) -> Rise | None:
    """The last fortnight against all the time before the last four weeks."""
    watts = year.daily_w(id)
    days = np.flatnonzero(watts > 0)
    if len(days) < 3 * COLD_DAYS or days[-COLD_DAYS] < len(watts) - 2 * COLD_DAYS:
        return None
    before_w = float(np.median(watts[days[: -2 * COLD_DAYS]]))
    after_w = float(np.median(watts[days[-COLD_DAYS:]]))
    if after_w < COLD_RATIO * before_w:
        return None
    return _rise(year, id, year.days[days[-COLD_DAYS]].start_s, before_w, after_w)


def _rise(year: Year, part: str, since_s: int, before_w: float, after_w: float) -> Rise:
    """At the price that the part has paid since."""
    daily = year.daily[part]
    since = (year.midnights_s >= since_s) & year.has_tariff
    kwh = float(daily.kwh[since].sum())
    price = float(daily.cost[since].sum()) / kwh if kwh else None
    kwh_per_year = (after_w - before_w) * 24 * YEAR_DAYS / 1000
    return Rise(part, kwh_per_year * (price or 0.0), since_s, before_w, after_w, kwh_per_year, price)
