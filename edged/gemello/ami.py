"""Table 1's features of smart-meter (AMI) data, over the latest year.

The series is laid on the local clock as whole weeks from Monday, so that habits keep their hour when the clocks change.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import numpy as np

from edged.base.arrays import Floats
from edged.gemello.homes import AMI
from edged.gemello.series import QuarterSeries
from edged.ledger.calendar import QUARTER_S
from edged.ledger.tariffs import WEEKDAYS

HOUR, DAY, WEEK = 4, 96, 672  # in quarter-hours
MONDAY = 4 * DAY  # the first after the epoch
YEAR_S = 366 * 86_400
KNOWN = 0.8  # the share of a quarter-hour or of a month that must be measured
USAGE_DAYS = 14
STL_WEEKS = 4  # each more than half measured
NIGHT_HOURS = slice(0, 6)
STEP_BINS_W = {"small": (0, 500), "medium": (500, 1000), "large": (1000, np.inf)}

Features = dict[str, float | str]
"""A value, or the reason why there is none."""


@dataclass(frozen=True, slots=True)
class _Weeks:
    """A row a week. Unknown is NaN."""

    power_w: Floats
    outdoor_c: Floats
    first: int  # local quarter-hours since the epoch

    @property
    def days_known(self) -> float:
        return float(np.isfinite(self.power_w).sum() / DAY)


def ami_features(series: QuarterSeries, zone: tzinfo, hvac_months: Sequence[int]) -> Features:
    weeks = _local_weeks(series, zone)
    per_reading = series.interval_s // QUARTER_S
    # Steps between slower readings are another quantity, and get another name so that they are never compared.
    steps = "" if per_reading == 1 else f"_{series.interval_s // 60}min"
    groups: list[tuple[list[str], Callable[[], Iterator[float | str]]]] = [
        (
            ["seasonal_max_w", "trend_max_w", *(f"fourier_{days}d_w" for days in range(1, 8))]
            + [f"seasonal_kwh_{month}" for month in hvac_months],
            lambda: _decomposition(weeks, hvac_months),
        ),
        (["temperature_correlation"], lambda: _weather(weeks)),
        (
            ["autocorrelation", "night_share", *(f"hour_{hour}_share" for hour in range(24))]
            + [f"{day}_share" for day in WEEKDAYS],
            lambda: _usage(weeks),
        ),
        (
            [f"{size}_step_{what}{steps}" for size in STEP_BINS_W for what in ("share", "w")],
            lambda: _steps(weeks, per_reading),
        ),
    ]
    features: Features = {}
    for names, values in groups:
        try:
            if series.interval_s > 3600:
                raise _TooLittleError("needs a reading every hour or more often")
            if weeks.days_known < USAGE_DAYS:
                raise _TooLittleError(f"needs {USAGE_DAYS} days of readings, and has {int(weeks.days_known)}")
            features |= zip(names, values(), strict=True)
        except _TooLittleError as reason:
            features |= dict.fromkeys(names, str(reason))
    return {AMI + name: value for name, value in features.items()}


class _TooLittleError(Exception):
    """Why a whole group of features is missing."""


def _local_weeks(series: QuarterSeries, zone: tzinfo) -> _Weeks:
    """An hour that the clocks repeat is averaged, and one that they skip is unknown."""
    used = (series.measured >= KNOWN) & (series.start_s > series.start_s.max(initial=-np.inf) - YEAR_S)
    times = (datetime.fromtimestamp(time_s, zone).replace(tzinfo=UTC) for time_s in series.start_s[used].tolist())
    quarter = np.array([local.timestamp() // QUARTER_S for local in times], np.intp)
    first = int((quarter.min() - MONDAY) // WEEK * WEEK + MONDAY) if len(quarter) else 0
    length = ((quarter - first).max(initial=0) // WEEK + 1) * WEEK

    def laid_out(values: Floats) -> Floats:
        known = np.isfinite(values)
        sums, counts = (np.bincount(quarter[known] - first, weights, length) for weights in (values[known], None))
        return (sums / np.where(counts > 0, counts, np.nan)).reshape(-1, WEEK)

    return _Weeks(laid_out(series.power_w[used]), laid_out(series.outdoor_c[used]), first)


def _decomposition(weeks: _Weeks, hvac_months: Sequence[int]) -> Iterator[float | str]:
    kept = np.isfinite(weeks.power_w).mean(axis=1) > 0.5
    if kept.sum() < STL_WEEKS:
        raise _TooLittleError(f"needs {STL_WEEKS} weeks of readings, and has {kept.sum()}")
    known = np.flatnonzero(np.isfinite(weeks.power_w[kept]))
    power_w = _filled(weeks.power_w[kept]).ravel()[known[0] : known[-1] + 1]
    seasonal_w, trend_w = (part[known - known[0]] for part in _seasonal_and_trend(power_w))
    quarter = (weeks.first + np.arange(weeks.power_w.size).reshape(-1, WEEK))[kept].ravel()[known]
    yield seasonal_w.max()
    yield trend_w.max()
    for days in range(1, 8):
        yield 2 * np.abs(np.mean(seasonal_w * np.exp(-2j * np.pi * quarter / (days * DAY))))
    month = (quarter * QUARTER_S).astype("datetime64[s]").astype("datetime64[M]")
    for number in hvac_months:
        inside = month.astype(np.intp) % 12 + 1 == number
        latest = month[inside][-1:]
        days = ((latest + 1).astype("datetime64[D]") - latest).astype(np.intp).sum()
        if days and inside.sum() >= KNOWN * days * DAY:
            yield (seasonal_w[inside].mean() - seasonal_w[inside].min()) * days * 24 / 1000
        else:
            yield f"needs readings for {KNOWN:.0%} of that month"


def _seasonal_and_trend(power_w: Floats) -> tuple[Floats, Floats]:
    """STL with its usual windows. Fitting at every tenth of one moves a curve by a thousandth, and is far quicker."""
    from statsmodels.tsa.seasonal import STL  # it takes a second to load, and the daemon runs this in a child

    parts = STL(power_w, period=WEEK, trend_jump=128, low_pass_jump=67).fit()
    return parts.seasonal, parts.trend


def _filled(power_w: Floats) -> Floats:
    """STL takes no gaps. One is filled from the same time in the weeks around it."""
    filled, week = power_w.copy(), np.arange(len(power_w))
    for column in filled.T:
        if (known := np.isfinite(column)).any():
            column[~known] = np.interp(week[~known], week[known], column[known])
    return np.where(np.isnan(filled), np.nanmean(power_w), filled)


def _weather(weeks: _Weeks) -> Iterator[float | str]:
    hourly_w, hourly_c = weeks.power_w.reshape(-1, HOUR).mean(axis=1), _known_mean(weeks.outdoor_c.reshape(-1, HOUR).T)
    if np.isfinite(hourly_c).sum() < USAGE_DAYS * 24:
        raise _TooLittleError(f"needs {USAGE_DAYS} days of outdoor temperature")
    yield _correlation(hourly_w, hourly_c)


def _usage(weeks: _Weeks) -> Iterator[float | str]:
    """Shares come from mean power, not from sums, so that a gap does not look like a habit."""
    power_w = weeks.power_w.ravel()
    by_hour = _known_mean(power_w.reshape(-1, 24, HOUR).transpose(0, 2, 1).reshape(-1, 24))
    by_day = _known_mean(power_w.reshape(-1, 7, DAY).transpose(0, 2, 1).reshape(-1, 7))
    if not by_hour.sum() + by_day.sum() > 0:
        raise _TooLittleError("needs some use, and readings at every hour and on every weekday")
    yield _correlation(power_w[DAY:], power_w[:-DAY])
    yield by_hour[NIGHT_HOURS].sum() / by_hour.sum()
    yield from by_hour / by_hour.sum()
    yield from by_day / by_day.sum()


def _steps(weeks: _Weeks, per_reading: int) -> Iterator[float | str]:
    power_w = weeks.power_w.ravel()
    steps_w = np.abs(power_w[per_reading:] - power_w[:-per_reading]).round(6)  # so that 500 W is not 499.99...
    if not len(steps_w := steps_w[np.isfinite(steps_w)]):
        raise _TooLittleError("needs readings that follow each other")
    for least_w, most_w in STEP_BINS_W.values():
        inside = steps_w[(least_w <= steps_w) & (steps_w < most_w)]
        yield len(inside) / len(steps_w)
        yield inside.mean() if len(inside) else "there was no step of that size"


def _correlation(first: Floats, second: Floats) -> float | str:
    both = np.isfinite(first + second)
    if not both.any() or min(np.ptp(first[both]), np.ptp(second[both])) < 1e-6:
        return "the readings do not vary"
    return float(np.corrcoef(first[both], second[both])[0, 1])


def _known_mean(columns: Floats) -> Floats:
    counts = np.isfinite(columns).sum(axis=0)
    means: Floats = np.nansum(columns, axis=0) / np.where(counts > 0, counts, np.nan)
    return means
