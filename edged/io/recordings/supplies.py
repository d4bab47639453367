"""Which columns hold the grid, the export and the solar, where no option says so.

A name gives a hint, and the numbers must bear it out. What stays in doubt is refused, and an option is suggested only
if there is evidence for it.
"""

from collections.abc import Sequence
from datetime import tzinfo

from edged.io.recordings import evidence, names
from edged.io.recordings.columns import (
    BATTERY,
    EXPORT,
    GRID,
    HOUSE,
    IMPORT,
    MAINS,
    SOLAR,
    Column,
    Plan,
    Term,
    UnclearError,
    listed,
    summed,
)
from edged.io.recordings.directions import unclear_directions
from edged.io.recordings.timing import SLOW_S
from edged.io.recordings.units import ENERGY_J, UNITS


def find_supplies(columns: Sequence[Column], known: Plan, named: set[str], zone: tzinfo) -> Plan:
    """The supplies among unused columns, other than those that are `known` already or `named` by an option."""
    pool = [column for column in columns if names.may_be_power(column)]
    settled = named | known.keys()
    # A bare name may be anything, unless it stands in a meter's table that gives no units at all.
    is_bare_table = not any(c.unit for c in pool) and any(names.says_export(c) and c.spacing_s > SLOW_S for c in pool)
    measured = [column for column in pool if column.unit or is_bare_table]
    found: dict[str, list[Column]] = {}
    if IMPORT in named and EXPORT not in settled:
        found[EXPORT] = _registers(_preferred(list(filter(names.says_export, pool))), "--export")
    if BATTERY not in settled:
        found[BATTERY] = _only(BATTERY, [c for c in pool if names.has_stem(c, BATTERY) and names.says_power(c)])
    if SOLAR not in settled:
        solar = [column for column in pool if names.has_stem(column, SOLAR)]
        if not solar and (GRID not in settled or found.get(EXPORT)):
            solar = [c for c in pool if names.says_solar(c) and (c in measured or names.says_power(c))]
        found[SOLAR] = _only(SOLAR, _preferred(solar))
    if not settled & MAINS:
        pool = [column for column in pool if column not in found.get(SOLAR, [])]
        pool = [c for c in pool if not names.says(c, "battery") and not (found.get(SOLAR) and names.says_solar(c))]
        pool = [column for column in pool if not names.says_own_use(column)] or pool
        found |= _mains(pool, EXPORT in settled, zone)
        found |= _house_beside_solar([column for column in pool if column in measured], found)
        if EXPORT in settled:
            found.pop(EXPORT, None)
    return {quantity: terms_of(fits) for quantity, fits in found.items() if fits}


def _only(quantity: str, fits: list[Column]) -> list[Column]:
    if len(fits) > 1:
        raise UnclearError(
            f"columns {listed(fits)} could each be {quantity}; name one, or add them with "
            f"--column {quantity}={summed(fits)}"
        )
    return fits


def _house_beside_solar(pool: Sequence[Column], found: dict[str, list[Column]]) -> dict[str, list[Column]]:
    """The house's own column is right beside a battery too, where the grid and the solar do not add up to it."""
    uses = list(filter(names.says_use, pool))
    if not found.get(EXPORT):  # beside a sensor's grid, or with more to its name, it may be one circuit
        uses = [column for column in uses if column.spacing_s > SLOW_S and not names.unknown_words(column)]
    return {HOUSE: uses} if len(uses) == 1 and found.get(SOLAR) and uses[0] not in found.get(GRID, uses) else {}


def terms_of(columns: Sequence[Column]) -> list[Term]:
    return [Term(column) for column in columns]


def only_supply(columns: Sequence[Column]) -> list[Term]:
    """That of a file which an option names as a whole."""
    pool = _likeliest([column for column in columns if column.is_numeric and names.may_be_power(column)])
    if len(pool) != 1:
        raise UnclearError(f"an option names this file, which has {listed(columns)}; name a column as FILE:COLUMN")
    return terms_of(pool)


def _mains(pool: list[Column], has_export: bool, zone: tzinfo) -> dict[str, list[Column]]:
    means = [column for column in pool if not names.says_extreme(column)]
    if pool and not means:
        raise UnclearError(
            f"column {pool[0]} seems to be an interval's highest or lowest power, which does not give its energy; "
            "if it is the mean, name it with --grid"
        )
    plain = {quantity: [c for c in means if names.has_stem(c, quantity)] for quantity in (GRID, HOUSE)}
    directed = _preferred([c for c in means if names.says_import(c) or names.says_export(c)])
    imports, exports = ([c for c in directed if says(c)] for says in (names.says_import, names.says_export))
    rest = [column for column in means if not names.says_import(column) and not names.says_export(column)]
    others = _likeliest(_preferred(plain[GRID]) or _preferred(plain[HOUSE]) or rest)
    if _is_sensor(others) and not _is_sensor(directed):  # a meter's registers add nothing to its fast power
        imports = exports = []
    found = {EXPORT: _registers(exports, "--export")}
    if imports:
        if not any(column.has_numbers for column in imports):
            raise UnclearError(f"column {imports[0]} has no readings")
        return {GRID: _registers(imports, "--import")} | found
    if not others:
        return found
    if len(others) > 1:
        others = _parts(others, bool(exports) or has_export, zone)
    is_net = names.says(others[0], "net") or any((column.numbers < 0).any() for column in others)
    return {HOUSE if others[0] in plain[HOUSE] else GRID: others} | ({} if is_net else found)


def _is_energy(column: Column) -> bool:
    return column.unit in ENERGY_J or bool(evidence.is_running_total(column, column.unit))


def _is_sensor(columns: Sequence[Column]) -> bool:
    return any(names.says_power(c) and c.spacing_s <= SLOW_S and not _is_energy(c) for c in columns)


def _preferred(columns: list[Column]) -> list[Column]:
    """Of one supply given both ways, the power if it is fast, and else the energy."""
    energies = [column for column in columns if _is_energy(column)]
    powers = [column for column in columns if column not in energies]
    return powers if _is_sensor(powers) else energies or powers


def _likeliest(columns: list[Column]) -> list[Column]:
    columns = [column for column in columns if column.has_numbers] or columns
    if not any(column.name for column in columns):  # unused clamps, and sensors' numbers
        return [column for column in columns if column.numbers.any()] or columns
    columns = [column for column in columns if column.name]  # not a row's index
    if len(columns) == 1:
        return columns
    energies = [column for column in columns if _is_energy(column)]
    powers = [column for column in columns if names.says_power(column) and column not in energies]
    if _is_sensor(powers) or not (stated := [column for column in energies if column.unit]):
        return powers or energies + [c for c in columns if c not in energies]
    means = [column for column in powers if not names.says(column, "demand")]
    if len(means) == len(stated) == 1:
        [power], [energy] = means, stated
        is_total = evidence.is_running_total(energy, energy.unit) is not False
        scales = UNITS.get(power.unit, 1.0), ENERGY_J[energy.unit] / (1 if is_total else energy.spacing_s or 1)
        if evidence.have_the_same_mean([power, energy], scales):
            return stated
    return stated + means if len(stated) == 1 else stated


def _registers(columns: list[Column], option: str) -> list[Column]:
    """Several columns whose names give the same direction."""
    if len(columns) <= 1:
        return columns
    if names.are_tariffs(columns) or names.are_phases(columns):
        return columns
    if total := evidence.total_of_the_rest(columns):
        return [total]
    if evidence.take_turns(columns) or not any(column.numbers.any() for column in columns):
        return columns
    raise UnclearError(
        f"columns {listed(columns)} could each be the {option[2:]}; name one with {option}, "
        f"or if they are its parts give {option} {summed(columns)}"
    )


def _parts(columns: list[Column], has_export: bool, zone: tzinfo) -> list[Column]:
    """Several columns whose names give no direction."""
    if len(columns) > 2:  # the net of the others tells less than they do
        gross = [column for column in columns if not names.says(column, "net")]
        columns = gross if len(gross) > 1 else columns
    are_registers = all(_is_energy(column) or column.spacing_s > SLOW_S for column in columns)
    if all(map(_is_energy, columns)) and names.are_tariffs(columns):
        return columns
    total = evidence.total_of_the_rest(columns)
    if total and len(columns) == 2 and _is_energy(total) and _differ(columns):
        return [total]
    hides_nights = all(column.spacing_s > evidence.SLOWEST_FOR_NIGHTS_S for column in columns)
    if total and names.says(total, "total|sum") and not (hides_nights and any(map(names.unknown_words, columns))):
        return [total]
    doubt = f"columns {listed(columns)} could each be the grid"
    if names.are_phases(columns):
        raise UnclearError(f"{doubt}; if they are its phases, give --grid {summed(columns)}")
    if hides_nights and not evidence.take_turns(columns):
        raise unclear_directions(columns)
    if are_registers:
        by_day = [column for column in columns if evidence.is_daylight_only(column, zone)]
        idle = [column for column in columns if not column.numbers.any()]
        if evidence.take_turns(columns) and (has_export or not (by_day or idle)):
            return columns
        used = [column for column in columns if column not in by_day + idle]
        if by_day and len(used) == 1 == len(by_day + idle) and evidence.follows_the_sun(by_day[0], zone):
            raise unclear_daylight(used[0], by_day[0], (str(used[0]), str(by_day[0])))
        if by_day and used and evidence.take_turns(columns):
            raise UnclearError(
                f"{doubt}, and they take turns. Of them, {listed(by_day + idle)} count nothing at night, "
                "as export and a day tariff do: name the registers of each direction with --import and --export, "
                "joined with +"
            )
        if len(used) == 1 and not by_day:
            raise UnclearError(
                f"{doubt}, but only {used[0]} counts anything at first: give --import {summed(used)}, "
                "and any export with --export"
            )
    energies = [column for column in columns if column.unit in ENERGY_J]
    if len(energies) == 1 and len(columns) == 2 and any(map(names.says_power, columns)):
        raise UnclearError(f"{doubt}, and they disagree; if the power is only a peak, give --grid {summed(energies)}")
    if total and len(columns) > 2 and total.name and not (are_registers and by_day):
        raise UnclearError(f"{doubt}; {total} is the sum of the others, so give --grid {summed([total])}")
    raise UnclearError(f"{doubt}; choose with --grid, or with --import and --export. Join columns that add up with +")


def _differ(columns: Sequence[Column]) -> bool:
    """Whether two columns of one amount give it in different ways, as two equal legs would not."""
    return len({bool(evidence.is_running_total(column, column.unit)) for column in columns}) > 1


def unclear_daylight(used: Column, by_day: Column, called: tuple[str, str]) -> UnclearError:
    """One column is nothing at night, beside another that is not. `called` is how an option would name the two."""
    fact, (one, other) = f"{called[1]} is nothing at night", (summed([name]) for name in called)
    if (used.numbers < 0).any() or names.has_stem(used, GRID):
        return UnclearError(f"{fact}: if it is the solar beside the grid, give --grid {one} --solar {other}")
    if evidence.take_turns([used, by_day]):
        return UnclearError(
            f"{fact}, and takes turns with {called[0]}: if it is the export, give --import {one} --export {other}. "
            "If it is a day tariff, add the two with + in --import"
        )
    return UnclearError(
        f"{fact}: if it is the solar beside the house's use, give --column {HOUSE}={one} --solar {other}. "
        "If the two are import and export, name them with --import and --export"
    )


def is_no_house(terms: Sequence[Term], zone: tzinfo) -> bool:
    """Whether what was taken for the grid, for want of a telling name, is nothing at night."""
    column = terms[0].column
    is_named = names.says_import(column) or names.has_stem(column, GRID)
    is_known = is_named or column.quantity or column.native == GRID or names.is_in_watts(column) or _is_sensor([column])
    if len(terms) > 1 or is_known or not evidence.is_daylight_only(column, zone):
        return False
    return not names.says_use(column) or evidence.follows_the_sun(column, zone)  # an export meter's "consumption"
