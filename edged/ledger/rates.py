"""The price of each quarter-hour: by band, by tier, or as published."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.base.units import DAY_S
from edged.ledger.calendar import QUARTER_S, Calendar, Span
from edged.ledger.prices import Published
from edged.ledger.tariffs import DYNAMIC, STANDARD, Billing, Rate, Tariff


class Rates(NamedTuple):
    """For consecutive quarter-hours. One that no tariff covers is in no band, and costs nothing."""

    shares: dict[str, Floats]  # of the import, by band: 0 or 1, but where a tier begins
    prices: dict[str, Floats]  # per kWh, by band
    export_per_kwh: Floats
    standing: Floats

    @property
    def price_per_kwh(self) -> Floats:
        return sum((share * self.prices[band] for band, share in self.shares.items()), np.zeros(len(self.standing)))


def rates(
    billing: Billing, calendar: Calendar, published: Published, since_s: int, import_kwh: Floats, before_kwh: Floats
) -> Rates:
    """For the quarter-hours of `import_kwh`. `before_kwh` is the billing period's import before each."""
    count = len(import_kwh)
    found = Rates({}, {}, np.zeros(count), np.zeros(count))
    days = calendar.days(since_s, since_s + count * QUARTER_S)
    for tariff, group in groupby(days, lambda day: billing.tariff_on(date.fromisoformat(day.label))):
        if tariff is None:
            continue
        own_days = list(group)
        first = (own_days[0].start_s - since_s) // QUARTER_S
        rows = slice(max(first, 0), min((own_days[-1].end_s - since_s) // QUARTER_S, count))
        wanted = slice(rows.start - first, rows.stop - first)
        by_day = [_rates_of_day(tariff, calendar, day) for day in own_days]
        bands, price, export, standing = (np.concatenate(column)[wanted] for column in zip(*by_day, strict=True))
        if tariff.has_published_prices:
            given = published(tariff, since_s // QUARTER_S + np.arange(rows.start, rows.stop))
            bands = np.where(np.isnan(given.price_per_kwh), bands, DYNAMIC)
            price = np.where(np.isnan(given.price_per_kwh), price, given.price_per_kwh)
            export = np.where(np.isnan(given.export_per_kwh), export, given.export_per_kwh)
        found.export_per_kwh[rows] = export
        found.standing[rows] = standing
        in_bands = [(band, 1.0 * (bands == band), price) for band in tariff.band_names]
        if tariff.tiers:
            tiers = _tiers(tariff, import_kwh[rows], before_kwh[rows])
            in_tiers = [(band, share * (bands == STANDARD), np.full(len(share), own)) for band, share, own in tiers]
            in_bands = [*in_tiers, *(entry for entry in in_bands if entry[0] != STANDARD)]
        for band, share, band_price in in_bands:
            if share.any():
                found.shares.setdefault(band, np.zeros(count))[rows] = share
                found.prices.setdefault(band, np.zeros(count))[rows] = band_price
    return found


def _tiers(tariff: Tariff, import_kwh: Floats, before_kwh: Floats) -> Iterator[tuple[str, Floats, float]]:
    """Each tier's band, its share of each quarter-hour, and its price."""
    beyond = [
        np.where(
            before_kwh >= tier.above_kwh,
            1.0,
            np.maximum(before_kwh + import_kwh - tier.above_kwh, 0) / np.maximum(import_kwh, 1e-12),
        )
        for tier in tariff.tiers
    ]
    edges = [np.ones(len(import_kwh)), *beyond, np.zeros(len(import_kwh))]
    shares = [lower - upper for lower, upper in pairwise(edges)]
    prices = [tariff.price_per_kwh, *(tier.price_per_kwh for tier in tariff.tiers)]
    return zip([STANDARD, *tariff.tier_names], shares, prices, strict=True)


class _Day(NamedTuple):
    bands: np.ndarray[tuple[int], np.dtype[np.str_]]
    price_per_kwh: Floats
    export_per_kwh: Floats
    standing: Floats


def _day(tariff: Tariff, by_quarter: list[Rate]) -> _Day:
    bands, price, export = zip(*by_quarter, strict=True)
    standing = np.full(len(bands), tariff.standing_per_day / len(bands))
    return _Day(np.array(bands), np.array(price), np.array(export), standing)


def _rates_of_day(tariff: Tariff, calendar: Calendar, day: Span) -> _Day:
    if day.end_s - day.start_s == DAY_S:  # no clock change falls in it
        local = date.fromisoformat(day.label)
        return _rates_of_plain_day(tariff, local.month, local.weekday())
    starts_s = range(day.start_s, day.end_s, QUARTER_S)
    return _day(tariff, [tariff.rate(datetime.fromtimestamp(start_s, calendar.zone)) for start_s in starts_s])


@lru_cache(maxsize=512)
def _rates_of_plain_day(tariff: Tariff, month: int, weekday: int) -> _Day:
    first = datetime.combine(date(2001, month, 1), datetime.min.time())
    midnight = first + timedelta(days=(weekday - first.weekday()) % 7)
    return _day(tariff, [tariff.rate(midnight + timedelta(seconds=s)) for s in range(0, DAY_S, QUARTER_S)])
