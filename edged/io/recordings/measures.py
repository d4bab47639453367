"""How each column measures its quantity: the unit, and whether it is a running total."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.io.recordings import evidence, names
from edged.io.recordings.columns import (
    EXPORT,
    GRID,
    HOUSE,
    IMPORT,
    MAINS,
    PLUG,
    VOLTAGE,
    Column,
    Plan,
    Term,
    UnclearError,
    is_power,
    summed,
)
from edged.io.recordings.options import Options
from edged.io.recordings.timing import HOUR_S, SLOW_S
from edged.io.recordings.units import ENERGY_J, UNITS, shown
from edged.meter.limits import MAX_POWER_W

LEAST_HOUSE_W = 20.0  # numbers that stay below this are more likely kW or kWh
USUAL_HOUSE_W = (50.0, 10_000.0)  # less than a thousandfold, so at most one of Wh and kWh fits
USUAL_RESTING_W, MOST_RESTING_W = 200.0, 1000.0  # a house's quietest tenth: the median and the most of 32 real ones


@dataclass(frozen=True, slots=True)
class Measure:
    unit: str
    scale: float  # to the native unit; for energy, as if it were that of an interval of the column's usual spacing
    is_total: bool = False
    is_assumed: bool = False  # neither the file nor an option states the unit

    @property
    def is_energy(self) -> bool:
        return self.unit in ENERGY_J

    def __str__(self) -> str:
        form = "a running total in {}" if self.is_total else "{} in each interval" if self.is_energy else "in {}"
        return form.format(shown(self.unit)) + " (unit not stated)" * self.is_assumed


def measures_of(plan: Plan, options: Options, *, is_sensor_log: bool) -> dict[int, Measure]:
    """By the column's number. A sensor's log, unlike a meter's table, is in watts unless it shows otherwise."""
    powers = {quantity: terms for quantity, terms in plan.items() if is_power(quantity)}
    units = {t.column: t.column.unit or (options.unit or "").lower() for terms in powers.values() for t in terms}
    if options.totals:  # which no unit of power can be
        mislabelled = [column for column in units if _is_mislabelled_total(column)]
        units |= dict.fromkeys(mislabelled, (options.unit or "").lower())
    elif options.totals is None and not options.columns.keys() & {GRID, IMPORT, HOUSE}:
        _refuse_impossible_unit(powers.get(GRID) or powers.get(HOUSE, []))
    has_energy = any(unit in ENERGY_J for unit in units.values())
    totals = _running_totals(powers, units, options.totals)
    measures = {t.column.number: _condition(t.column, q) for q in plan.keys() - powers.keys() for t in plan[q]}
    mains_units: dict[bool, str] = {}  # those inferred, for totals and for the rest
    for quantity in sorted(powers, key=lambda quantity: quantity not in MAINS):
        for is_total in (False, True):
            terms = [term for term in powers[quantity] if (term.column in totals) == is_total]
            bare = [term for term in terms if not units[term.column]]
            inferred = mains_units.get(is_total) if not quantity.startswith(PLUG) else None
            if bare and not inferred:
                is_meter = not is_sensor_log and (quantity in (*MAINS, EXPORT) or has_energy)
                inferred = _unit_of_total(bare, quantity) if is_total else _unit_of_rows(bare, quantity, is_meter)
                mains_units |= {is_total: inferred} if quantity in MAINS and inferred in ENERGY_J else {}
            for term in terms:
                is_assumed = term in bare and not names.is_in_watts(term.column)
                measures[term.column.number] = _measure(
                    term, units[term.column] or inferred or "", is_total, is_assumed
                )
    return measures


def refuse_watts_that_may_be_wh(columns: Sequence[Column]) -> None:
    """`columns` add up to the mains and state no unit. They are watts if, as Wh, no house would rest so high."""
    first = columns[0]
    if first.spacing_s == HOUR_S or not all(map(evidence.is_steady, columns)):  # over an hour, the two are the same
        return
    if first.spacing_s <= SLOW_S and not evidence.covers_a_day(first):
        return
    per_hour = HOUR_S / first.spacing_s
    sizes = [np.abs(column.numbers[column.numbers != 0]) for column in columns if column.numbers.any()]
    resting, mean = sum(np.quantile(size, 0.1) for size in sizes), sum(size.mean() for size in sizes)
    if not (resting * per_hour < MOST_RESTING_W and USUAL_HOUSE_W[0] <= mean * per_hour <= USUAL_HOUSE_W[1]):
        return
    choices = [
        f"--unit W if it is power, which makes {mean * 24 / 1000:.1f} kWh a day",
        f"--unit Wh if it is the energy of each interval, which makes {mean * per_hour * 24 / 1000:.1f} kWh a day",
    ]
    one, other = choices if resting * np.sqrt(per_hour) > USUAL_RESTING_W else choices[::-1]
    raise UnclearError(f"column {first} states no unit; give {one}, or {other}")


def _is_mislabelled_total(column: Column) -> bool:
    return column.unit in UNITS and evidence.covers_a_day(column) and bool(evidence.is_running_total(column, ""))


def _refuse_impossible_unit(mains: Sequence[Term]) -> None:
    """A day of a house shows when the unit that its column states cannot be right."""
    if len(mains) != 1 or not evidence.covers_a_day(column := mains[0].column) or column.native.startswith(PLUG):
        return
    if _is_mislabelled_total(column):
        raise UnclearError(
            f"column {column} only rises, as no power does: if it is a running total give --totals, "
            "and if not --no-totals"
        )
    if column.unit in ("w", "wh") and column.spacing_s > SLOW_S and (column.numbers % 1).any():
        most_w = np.abs(column.numbers).max() * (1 if column.unit == "w" else HOUR_S / column.spacing_s)
        if most_w < LEAST_HOUSE_W:
            raise UnclearError(
                f"column {column} never reaches {LEAST_HOUSE_W:.0f} W, as every house does: if it is in "
                f"{shown('k' + column.unit)}, give --grid {summed([f'1000*{column}'])}. If not, name it with --grid"
            )


def _condition(column: Column, quantity: str) -> Measure:
    if quantity == VOLTAGE and any(re.fullmatch(r"[12]\d{4}", cell.strip()) for cell in column.cells[:200]):
        return Measure("v", 0.01)  # as the oldest firmware sends it
    return Measure(column.unit, UNITS.get(column.unit, 1.0))


def _measure(term: Term, unit: str, is_total: bool, is_assumed: bool) -> Measure:
    column = term.column
    if unit not in UNITS | ENERGY_J:
        raise UnclearError(f"column {column} is not in a unit of power or energy; name one that is in W, kW, Wh or kWh")
    if unit in ENERGY_J and not column.spacing_s and len(column.numbers) and not is_total:
        raise UnclearError(f"one row of {column} does not show how long its interval is; give at least two rows")
    scale = ENERGY_J[unit] / (column.spacing_s or 1.0) if unit in ENERGY_J else UNITS[unit]
    usual = np.median(np.abs(column.numbers)) if len(column.numbers) else 0.0
    if not is_total and unit in ("kw", "kwh") and usual * scale * abs(term.factor) > MAX_POWER_W:
        remedy = f"--grid {summed([f'0.001*{column}'])}" if column.unit else f"--unit {shown(unit[1:])}"
        raise UnclearError(
            f"as {shown(unit)}, column {column} would be {usual * scale / 1000:,.0f} kW, which no home draws; "
            f"if it is in {shown(unit[1:])}, give {remedy}"
        )
    return Measure(unit, scale, is_total, is_assumed)


def _running_totals(powers: Plan, units: dict[Column, str], said: bool | None) -> set[Column]:
    if said is False:
        return set()
    # An option's unit of power is no reason to stop looking.
    possible = [c for c in units if (c.unit in ("", *ENERGY_J) or c.unit != units[c]) and not names.is_in_watts(c)]
    verdicts = {c: evidence.is_running_total(c, units[c] if units[c] in ENERGY_J else "") for c in possible}
    if said:
        return {c for c in possible if units[c] in ENERGY_J or verdicts[c] is not False or not names.says_power(c)}
    totals = {column for column, verdict in verdicts.items() if verdict}
    if totals:  # a register beside them may have stood still
        supplies = {t.column for quantity, terms in powers.items() if not quantity.startswith(PLUG) for t in terms}
        still = [c for c in possible if c in supplies and (np.diff(c.numbers) >= 0).all() and not names.says_power(c)]
        totals |= set(still)
    doubtful = [c for c in possible if verdicts[c] is None and c not in totals and not names.says_power(c)]
    if doubtful := doubtful or [column for column in totals if units[column] in UNITS]:
        raise UnclearError(
            f"column {doubtful[0]} may be a running total: if so give --totals, with --unit kWh or Wh where it states "
            "none, and if not --no-totals"
        )
    return totals


def _unit_of_total(terms: Sequence[Term], quantity: str) -> str:
    rate = sum(abs(term.factor) * evidence.mean_rate(term.column) for term in terms)
    for unit in ("kwh", "wh") if quantity in (*MAINS, EXPORT) else ():
        if USUAL_HOUSE_W[0] <= rate * ENERGY_J[unit] <= USUAL_HOUSE_W[1]:
            return unit
    raise UnclearError(
        f"column {terms[0].column} is a running total that rises by {rate * 24 * HOUR_S:.3g} a day, "
        "and states no unit; give --unit kWh or Wh"
    )


def _unit_of_rows(terms: Sequence[Term], quantity: str, is_meter: bool) -> str:
    """Bare numbers are watts, but not where they could as well be a meter's kW, Wh or kWh."""
    columns = [term.column for term in terms]
    first, numbers = columns[0], np.abs(np.concatenate([column.numbers for column in columns]))
    # Whoever gives a factor has seen to the unit.
    if (
        quantity.startswith(PLUG)
        or not numbers.any()
        or any(names.is_in_watts(t.column) or abs(t.factor) != 1 for t in terms)
    ):
        return "w"
    is_slow, usual = first.spacing_s > SLOW_S, np.median(numbers[numbers > 0])
    is_small = bool((numbers % 1).any()) and (numbers.max() < LEAST_HOUSE_W or (is_slow and usual < 5))
    if quantity not in MAINS and not evidence.covers_a_day(first):  # an inverter at night
        is_small = False
    says_watts = names.says_power(first) or not first.name or any(names.has_stem(first, name) for name in MAINS)
    could_be_energy = is_meter and is_slow and (not says_watts or first.spacing_s > HOUR_S)
    if not is_small and not could_be_energy:
        return "w"
    if is_meter and first.spacing_s == HOUR_S and (is_small or usual >= USUAL_HOUSE_W[0]):
        return "kwh" if is_small else "wh"  # over an hour, mean power and energy are the same number
    power, energy = ("kW", "kWh") if is_small or usual < LEAST_HOUSE_W else ("W", "Wh")
    by_energy, by_power = f"--unit {energy} if it is the energy of each interval", f"--unit {power} if it is power"
    choices = (by_energy, by_power) if is_meter and is_slow and not names.says_power(first) else (by_power, by_energy)
    raise UnclearError(f"column {first} states no unit; give {choices[0]}, or {choices[1]}")
