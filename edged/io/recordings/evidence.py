"""What a column's numbers show, whatever its name says and in whatever language."""

from collections.abc import Container, Sequence
from datetime import datetime, tzinfo
from itertools import combinations

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import Column
from edged.io.recordings.timing import DAY_S, HOUR_S, QUARTER_S
from edged.io.recordings.totals import RESET_SHARE
from edged.io.recordings.units import ENERGY_J
from edged.meter.limits import MAX_POWER_W

FEWEST_RISES = 3  # fewer are chance
SURE_RISES = 8  # so many, with hardly a fall, are no chance in energy
SURE_BARE_RISES = 24  # power can climb for longer, as at sunrise
RISES_PER_FALL = 5  # a total that begins anew each day has at least these
MOST_OF_A_DAY_S = 20 * HOUR_S
NIGHT_HOURS = (23, 0, 1, 2)  # dark all year, short of the polar circles
SUNNY_HOURS = range(8, 18)
SLOWEST_FOR_NIGHTS_S = 2 * HOUR_S  # slower rows do not part night from day
NEGLIGIBLE, NOTABLE = 0.01, 0.05  # shares of a column's energy
DULL_SHARE = 0.25  # of the next day: export falls below it in dull weather, and a house that is lived in seldom does
FEWEST_DAYS = 7  # to tell by the weather
LEAP = 200  # times a total's usual step: more than a car adds to a sleeping house


def is_running_total(column: Column, unit: str) -> bool | None:
    """None if it could be either."""
    numbers = column.numbers
    if (unit and unit not in ENERGY_J) or len(numbers) < 2:
        return False
    steps = np.diff(numbers)
    resets = numbers[1:] < RESET_SHARE * numbers[:-1]
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    dwarfs_its_steps = np.median(numbers) > 50 * np.quantile(np.abs(steps), 0.9)
    if unit and dwarfs_its_steps and np.median(numbers) * ENERGY_J[unit] > MAX_POWER_W * column.spacing_s:
        return True  # no interval holds so much
    slips = np.sort(-steps[(steps < 0) & ~resets])[:-1]  # the largest may be a change of meter
    if rises < max(FEWEST_RISES, RISES_PER_FALL * falls) or slips.sum() > NEGLIGIBLE * steps[steps > 0].sum():
        # A net meter turns back while it exports. No house is as steady as its dial.
        is_smooth = np.abs(steps).max() < 0.002 * numbers.min() and 2 * (rises + falls) > len(steps)
        return None if is_smooth and covers_a_day(column) else False
    return True if rises >= (SURE_RISES if unit or dwarfs_its_steps else SURE_BARE_RISES) else None


def mean_rate(column: Column) -> float:
    """A running total's rise each second."""
    steps, steps_s = _steps(column.numbers), np.diff(column.readings[0])
    known = ~np.isnan(steps)
    return float(np.abs(steps[known]).sum() / steps_s[known].sum()) if known.any() else 0.0


def _steps(totals: Floats) -> Floats:
    """NaN where a total falls to nothing, or leaps as it does on coming back."""
    steps = np.diff(totals)
    usual = np.quantile(np.abs(steps[steps != 0]), 0.75) if steps.any() else 0.0
    return np.where((totals[1:] < RESET_SHARE * totals[:-1]) | (np.abs(steps) > LEAP * usual), np.nan, steps)


def is_daylight_only(column: Column, zone: tzinfo) -> bool:
    """Whether it is nothing all night, as solar and export are. A house always uses something."""
    if not covers_a_day(column) or column.spacing_s > SLOWEST_FOR_NIGHTS_S:
        return False
    return _share_within(column, NIGHT_HOURS, zone) <= NEGLIGIBLE * len(NIGHT_HOURS) / 24


def follows_the_sun(column: Column, zone: tzinfo) -> bool:
    """As a day tariff or a cooker, which also rest at night, do not."""
    return _share_within(column, SUNNY_HOURS, zone) > 2 / 3


def has_days_of_nothing(column: Column) -> bool:
    """As export has in dull weather: days far below the one before or after, whatever the season."""
    amounts = _amounts(column)[1]
    lower, higher = np.minimum(amounts[1:], amounts[:-1]), np.maximum(amounts[1:], amounts[:-1])
    is_daily = column.spacing_s > MOST_OF_A_DAY_S and len(amounts) > FEWEST_DAYS
    return is_daily and bool((lower < DULL_SHARE * higher).mean() > NOTABLE)


def shares_above_and_below(column: Column, others: Sequence[Column]) -> tuple[float, float]:
    """How much of it lies above the sum of the others, and how much of that sum above it, interval by interval."""
    columns = [column, *others]
    own, *rest = _profiles(columns) * np.array([[ENERGY_J.get(each.unit, 1.0)] for each in columns])
    total = np.sum(rest, axis=0)
    pairs = [(own, total)]
    if _counts_up(column) != _counts_up(others[0]):  # a running total shows an interval's energy at its end
        pairs += [(own[1:], total[:-1]), (own[:-1], total[1:])]
    own, total = min(pairs, key=lambda pair: np.abs(pair[0] - pair[1]).sum())
    above, below = np.maximum(own - total, 0.0).sum(), np.maximum(total - own, 0.0).sum()
    return float(above / (own.sum() or 1.0)), float(below / (total.sum() or 1.0))


def _share_within(column: Column, hours: Container[int], zone: tzinfo) -> float:
    """NaN for a column that counts nothing."""
    time_s, amounts = _amounts(column)
    within = np.array([datetime.fromtimestamp(second, zone).hour in hours for second in time_s.tolist()], np.bool_)
    return float(np.abs(amounts[within]).sum() / (np.abs(amounts).sum() or np.nan))


def take_turns(columns: Sequence[Column]) -> bool:
    """Whether one counts at a time, as a meter's registers do. Two share an interval only at a change."""
    counts = _profiles(columns) != 0
    shared = counts & (counts.sum(axis=0) > 1)  # an appliance's own meter counts seldom, but never alone
    return bool(counts.any() and (3 * shared.sum(axis=1) <= counts.sum(axis=1)).all())


def total_of_the_rest(columns: Sequence[Column]) -> Column | None:
    """The column that is the sum of the others. Of two that say the same, it is the one that is no running total."""
    columns = sorted(columns, key=_counts_up)
    profiles = _profiles(columns)
    for column, profile in zip(columns, profiles, strict=True):
        rest = profiles.sum(axis=0) - profile
        # A running total shows an interval's energy at its end.
        if _agree(profile, rest) or (_counts_up(columns[-1]) and _agree(profile[:-1], rest[1:])):
            return column
    return None


def have_the_same_mean(columns: Sequence[Column], scales: Sequence[float]) -> bool:
    """Roughly, since a power that is sampled now and then only estimates the energy."""
    means = [
        scale * (mean_rate(column) if _counts_up(column) else column.numbers.mean() if len(column.numbers) else 0.0)
        for column, scale in zip(columns, scales, strict=True)
    ]
    return all(abs(one - other) <= 0.2 * max(one, other) for one, other in combinations(means, 2))


def _agree(one: Floats, other: Floats) -> bool:
    return bool(one.any() and np.abs(one - other)[1:].sum() <= 2 * NEGLIGIBLE * np.abs(one).sum())


def is_steady(column: Column) -> bool:
    """Whether its rows keep to one interval, as those that give each interval's energy do."""
    steps_s = np.diff(column.readings[0])
    return bool(len(steps_s) and (np.abs(steps_s - column.spacing_s) <= column.spacing_s / 20).mean() > 0.5)


def covers_a_day(column: Column) -> bool:
    time_s = column.readings[0]
    return bool(len(time_s) and time_s[-1] - time_s[0] >= MOST_OF_A_DAY_S and column.spacing_s < DAY_S)


def _counts_up(column: Column) -> bool:
    return is_running_total(column, column.unit) is not False


def _amounts(column: Column) -> tuple[Floats, Floats]:
    """What each reading adds, and when."""
    time_s, numbers = column.readings
    return (time_s[1:], np.fmax(_steps(numbers), 0.0)) if _counts_up(column) else (time_s, numbers)


def _profiles(columns: Sequence[Column]) -> Floats:
    """A row for each column, of its amounts by quarter-hour, since their readings may come at different times."""
    amounts = list(map(_amounts, columns))
    quarters = np.unique(np.concatenate([time_s // QUARTER_S for time_s, _ in amounts]))
    return np.array(
        [np.bincount(np.searchsorted(quarters, time_s // QUARTER_S), added, len(quarters)) for time_s, added in amounts]
    )
