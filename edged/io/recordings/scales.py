"""What brings each column's bare numbers to the native unit."""

import re
from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import GRID, HOUSE, PLUG, POWERS, VOLTAGE, Column, Plan, Term, UnclearError
from edged.io.recordings.numbers import decimal_mark, read_numbers, unit_in
from edged.io.recordings.options import Options
from edged.io.recordings.timing import SLOW_S
from edged.io.recordings.units import ENERGY_J, UNITS

LEAST_HOUSE_W = 20.0  # fractions that stay below this are more likely kW or kWh
SURE_STEPS = 8  # so many changes, all one way, are no chance, unless from 0 as at sunrise
RESET_SHARE = 0.2  # a total that falls to this share of itself has begun anew, or missed a reading


def scales_of(plan: Plan, options: Options, spacing_s: float) -> dict[int, float]:
    """By the column's number."""
    if not options.unit:
        _refuse_unless_watts(plan.get(GRID) or plan[HOUSE], spacing_s)
    return {
        term.column.number: _scale(term.column, quantity, options, spacing_s)
        for quantity, terms in plan.items()
        for term in terms
    }


def energy_unit(column: Column, quantity: str, options: Options) -> str | None:
    """The unit of a column that gives a power as the energy of each interval."""
    unit = _unit(column, quantity, options)
    return unit if _is_power(quantity) and unit in ENERGY_J else None


def _scale(column: Column, quantity: str, options: Options, spacing_s: float) -> float:
    if quantity == VOLTAGE and any(re.fullmatch(r"[12]\d{4}", cell.strip()) for cell in column.sample):
        return 0.01  # as the oldest firmware sends it
    if not (unit := energy_unit(column, quantity, options)):
        return UNITS.get(_unit(column, quantity, options), 1.0)
    if not spacing_s or _is_running_total(_numbers(column)):
        raise UnclearError(f"{column} looks like a running total; give power, or the energy of each interval")
    return ENERGY_J[unit] / spacing_s


def _is_power(quantity: str) -> bool:
    return quantity in POWERS or quantity.startswith(PLUG)


def _unit(column: Column, quantity: str, options: Options) -> str:
    return column.unit or ((options.unit or "").lower() if _is_power(quantity) else "")


def _numbers(column: Column) -> Floats:
    numbers = read_numbers(column.sample, decimal_mark(column.sample)[0] or ".", units=UNITS | ENERGY_J)
    return numbers[np.isfinite(numbers)]


def _refuse_unless_watts(mains: Sequence[Term], spacing_s: float) -> None:
    """Bare numbers are watts, but not where they look like a meter's kW or kWh."""
    if any(map(_has_unit, mains)):
        return
    first, numbers = mains[0].column, np.concatenate([_numbers(term.column) for term in mains])
    small = (numbers % 1).any() and np.abs(numbers).max() < LEAST_HOUSE_W
    if small or (spacing_s > SLOW_S and first.says_use and "power" not in first.path[-1]):
        raise UnclearError(f"column {first} states no unit; give --unit kWh, Wh, kW or W")


def _has_unit(term: Term) -> bool:
    """A node's clamps are in watts, and whoever gives a factor has seen to the unit."""
    column = term.column
    is_clamp = column.key and column.path[-1][-1].isdigit()
    return bool(column.unit or unit_in(column.sample) or is_clamp or abs(term.factor) != 1)


def _is_running_total(numbers: Floats) -> bool:
    steps, resets = np.diff(numbers), numbers[1:] < RESET_SHARE * numbers[:-1]
    if SURE_STEPS * resets.sum() <= np.count_nonzero(steps):
        steps = steps[~resets]
    changes = np.count_nonzero(steps)
    one_way = len(steps) > 2 and steps.min() * steps.max() >= 0
    return bool(one_way and (2 * changes > len(steps) or (changes >= SURE_STEPS and numbers.all())))
