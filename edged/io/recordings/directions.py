"""Whether the columns that were taken for the mains, with no option to say so, are the house's use and all of it.

Rows a day apart cannot show what the numbers do at night, so there a name that is not understood is asked about.
"""

from collections.abc import Sequence
from datetime import tzinfo

import numpy as np

from edged.io.recordings import evidence, names
from edged.io.recordings.columns import (
    EXPORT,
    GRID,
    HOUSE,
    SOLAR,
    Column,
    Plan,
    UnclearError,
    listed,
    summed,
    unused_columns,
)
from edged.io.recordings.timing import SLOW_S
from edged.io.recordings.units import ENERGY_J


def refuse_unknown_direction(columns: Sequence[Column]) -> None:
    """A day's export looks much like a day's use."""
    first = columns[0]
    if first.spacing_s <= evidence.SLOWEST_FOR_NIGHTS_S or any(map(_says_which_way, columns)):
        return
    goes_with_weather = len(columns) == 1 and evidence.has_days_of_nothing(first)
    if not goes_with_weather and not any(map(names.unknown_words, columns)):
        return
    if len(columns) > 1 and not names.are_tariffs(list(columns)):
        raise unclear_directions(columns)
    choices = [f"--import {summed(columns)} if the house used it", f"--export {summed(columns)} if it went to the grid"]
    one, other = choices[::-1] if goes_with_weather else choices
    raise UnclearError(
        f"the rows are too far apart to show which way the energy in {listed(columns)} went; give {one}, or {other}"
    )


def unclear_directions(columns: Sequence[Column]) -> UnclearError:
    return UnclearError(
        f"the rows are too far apart to show what each of {listed(columns)} counts; name what came from the grid with "
        "--import, what went to it with --export, and any generation with --solar. Join columns that add up with +"
    )


def refuse_energy_left_over(plan: Plan, columns: Sequence[Column], zone: tzinfo) -> None:
    """Another column of a meter's energy may be passed over only if it is a part of the import, or holds it all."""
    mains = [term.column for term in plan[GRID]]
    # With no unit, only a name that gives the direction shows the table to be a meter's.
    units = ENERGY_J.keys() if mains[0].unit else {""} if names.says_import(mains[0]) else set()
    if mains[0].spacing_s <= SLOW_S or mains[0].unit not in units or HOUSE in plan:
        return
    for column in unused_columns(columns, plan):
        if column.unit not in units or not column.numbers.any() or not _may_be_a_register(column, plan):
            continue
        more, less = evidence.shares_above_and_below(column, mains)
        is_same = max(more, less) < evidence.NOTABLE
        is_hidden = column.spacing_s > evidence.SLOWEST_FOR_NIGHTS_S or evidence.is_daylight_only(column, zone)
        may_be_export = EXPORT not in plan and is_hidden and names.unknown_words(column)
        if is_same or not (may_be_export or (column.unit and min(more, less) >= evidence.NOTABLE)):
            continue
        without = f"--import {summed(mains)}"
        choices = [f"--import {summed([*mains, column])} if it is more of the import"]
        if EXPORT not in plan:
            choices.insert(0 if may_be_export else 1, f"{without} --export {summed([column])} if it is the export")
        raise UnclearError(
            f"it is not clear what column {column} counts; give {', '.join(choices)}, or {without} to leave it out"
        )


def refuse_unless_grid(column: Column, solar: Sequence[Column], has_export: bool) -> None:
    """Beside solar, the house's use and the grid are different things."""
    if (column.numbers < 0).any() or names.has_stem(column, GRID):
        return
    if names.says_import(column) and not has_export:
        raise UnclearError(
            f"beside solar, {column} does not give the house's use without the export: name that with --export, "
            "or if nothing is exported name the import with --grid"
        )
    is_foreign = column.spacing_s > SLOW_S and names.unknown_words(column) and not _says_which_way(column)
    if not (names.says_use(column) or is_foreign):
        return
    with_solar = f" --solar {summed(solar)}" if solar and not names.has_stem(solar[0], SOLAR) else ""
    as_house, as_grid = f"--column {HOUSE}={summed([column])}", f"--grid {summed([column])}{with_solar}"
    if solar and column.spacing_s > SLOW_S and evidence.take_turns([column, *solar]) and solar[0].numbers.any():
        raise UnclearError(
            f"column {column} takes turns with {solar[0]}, as import does with export: "
            f"give --import {summed([column])} --export {summed(solar)}"
        )
    as_meter = ". If the two are a meter's import and export, name them with --import and --export" * (not has_export)
    raise UnclearError(f"column {column} could be the house or the grid; give {as_house} or {as_grid}{as_meter}")


def _says_which_way(column: Column) -> bool:
    is_named = names.says_use(column) or names.says_import(column) or names.says(column, "grid|mains|aggregate|net")
    return is_named or bool(column.quantity) or names.is_in_watts(column) or bool(np.any(column.numbers < 0))


def _may_be_a_register(column: Column, plan: Plan) -> bool:
    """Beside solar, a monitor gives many figures that follow from the others. Only those of the grid can add to it."""
    if not names.may_be_power(column) or names.says(column, "net") or (column.numbers < 0).any():
        return False
    if SOLAR in plan or names.says_solar(column) or names.says_own_use(column):
        return names.says(column, "grid_to")
    return True
