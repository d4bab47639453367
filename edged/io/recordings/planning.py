"""Which of each file's columns is which quantity.

Options come first, then the settings' channels, then native names, and then what other names and the numbers suggest.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from edged.base.errors import InputError
from edged.io.recordings import directions, evidence, names
from edged.io.recordings.columns import (
    AFTER_GAP,
    BATTERY,
    CONDITIONS,
    CURRENT,
    DOUBT,
    EXPORT,
    FLAGS,
    GRID,
    HOUSE,
    IMPORT,
    MAINS,
    NAMEABLE,
    NETTED,
    PLUG,
    POWERS,
    REACTIVE,
    SOLAR,
    SPAN,
    Column,
    Plan,
    Term,
    UnclearError,
    is_nameable,
    listed,
    summed,
    unused_columns,
)
from edged.io.recordings.forms import Form
from edged.io.recordings.numbers import either_mark
from edged.io.recordings.options import Options
from edged.io.recordings.supplies import find_supplies, is_no_house, only_supply, terms_of, unclear_daylight
from edged.io.recordings.terms import from_channels, matches_in, no_such_column, summands
from edged.io.recordings.timing import SLOW_S

_NATIVE = (GRID, HOUSE, SOLAR, BATTERY, *CONDITIONS, SPAN, AFTER_GAP, DOUBT, NETTED, *FLAGS)


@dataclass(eq=False)
class Planned:
    form: Form
    plan: Plan = field(default_factory=dict)
    summands: set[tuple[str, int]] = field(default_factory=set)  # those of the options that this file has

    @property
    def role(self) -> frozenset[object]:
        """Files of one role follow one another in time. Different roles stand side by side."""
        if self.plan.keys() & MAINS:
            return frozenset(summand for summand in self.summands if summand[0] in MAINS)
        return frozenset([*self.plan, *self.summands])


@contextmanager
def explaining(form: Form) -> Iterator[None]:
    try:
        yield
    except UnclearError as error:
        # The doubt may come from numbers that were read a thousand times too large.
        if number := next(filter(None, (column.unclear_number for column in form.columns)), None):
            raise form.report.refusal(form.header_line, either_mark(number)) from error
        raise form.report.refusal(form.header_line, str(error)) from error


def plan_files(forms: Sequence[Form], options: Options) -> list[Planned]:
    named = {GRID if quantity == IMPORT else quantity: text for quantity, text in options.columns.items()}
    if unknown := [name for name in options.columns if not is_nameable(name)]:
        raise InputError(f"{unknown[0]!r} is none of {', '.join(NAMEABLE)} or plug:lower_case_id")
    if len(named) < len(options.columns):
        raise InputError("give --grid, which is import less export, or --import, but not both")
    files = [Planned(form) for form in forms]
    whole = []
    for file in files:
        with explaining(file.form):
            whole.append(_take_named(file, named, options))
    for quantity, text in named.items() if files else ():
        for number, name in enumerate(summands(text)):
            with explaining(forms[0]):
                _refuse_unless_held_once(name, [file for file in files if (quantity, number) in file.summands], forms)
    for file, is_named_whole in zip(files, whole, strict=True):
        with explaining(file.form):
            if not is_named_whole:
                file.plan = _completed(file.plan, file.form.columns, set(named), options)
            if not any(quantity in POWERS or quantity.startswith(PLUG) or file.summands for quantity in file.plan):
                raise _no_power(file.form.columns, named.get(GRID) or named.get(HOUSE))
            _mark_registers(file.plan)
    _check_together(files, options)
    return files


def _take_named(file: Planned, named: dict[str, str], options: Options) -> bool:
    """Returns whether an option names the file as a whole."""
    columns, is_named_whole = file.form.columns, False
    for quantity, text in named.items():
        for match in matches_in(text, columns, file.form.report.path):
            file.summands |= {(quantity, number) for number in match.summands}
            if match.column:
                found = {quantity: [Term(match.column)]}
            elif quantity == GRID and len(columns) > 1:  # a phase may have its own export, voltage and the like
                found = _completed({}, columns, set(named) - {GRID}, options)
            else:
                found = {quantity: only_supply(columns)}
            is_named_whole |= not match.column
            for name, terms in found.items():
                factor = match.factor if name in (quantity, EXPORT) else 1.0
                file.plan.setdefault(name, []).extend(replace(term, factor=factor * term.factor) for term in terms)
    return is_named_whole


def _refuse_unless_held_once(name: str, holders: Sequence[Planned], forms: Sequence[Form]) -> None:
    if not holders:
        raise no_such_column(name, forms[0].columns)
    if len({file.role for file in holders if file.plan.keys() & MAINS}) > 1:
        raise UnclearError(
            f"the files that have {name.strip()} do not all have the other columns that are added to it; "
            "read each kind of file in a command of its own"
        )


def _completed(plan: Plan, columns: Sequence[Column], named: set[str], options: Options) -> Plan:
    if options.channels and not named & MAINS:
        plan = from_channels(options.channels, columns) | plan
    # A recorded house would not follow from supplies that are chosen anew, nor a recorded grid from a chosen house.
    chosen = named | plan.keys()
    overruled = {*chosen, *([HOUSE, NETTED] if chosen & {*POWERS} else []), *([GRID] if HOUSE in chosen else [])}
    for column in unused_columns(columns, plan):
        name = column.quantity or column.native
        if name in overruled or (column.quantity and chosen & MAINS):
            continue
        if name in plan and not column.quantity:
            raise UnclearError(f"two columns are called {column}; choose with --column {name}={column.number}")
        if name in _NATIVE or name.startswith(PLUG) or column.quantity:
            plan[name] = [*plan.get(name, []), Term(column)]
    unused = [column for column in unused_columns(columns, plan) if column.is_numeric]
    if _is_one_of_several(plan, unused):
        unused.append(plan.pop(GRID)[0].column)
    is_import = GRID in named and IMPORT in options.columns
    plan |= find_supplies(unused, plan, named | {IMPORT} if is_import else named, options.zone)
    means = [column for column in unused_columns(unused, plan) if not names.says_extreme(column)]
    for quantity in CONDITIONS:
        if quantity not in chosen | plan.keys():
            fits = [column for column in means if names.has_stem(column, quantity)]
            plan |= {quantity: terms_of(fits[:1])} if fits else {}
    return _companions(plan.get(GRID, []), columns) | plan


def _is_one_of_several(plan: Plan, unused: Sequence[Column]) -> bool:
    """`Power (W)` reads as the native name, but beside a meter's registers it may be only a sample."""
    if len(terms := plan.get(GRID, [])) != 1 or (column := terms[0].column).native != GRID:
        return False
    return GRID not in column.name.lower() and column.spacing_s > SLOW_S and any(map(names.says_import, unused))


def _no_power(columns: Sequence[Column], mains_option: str | None) -> UnclearError:
    if mains_option:
        return no_such_column(mains_option, columns)
    return UnclearError(f"no column of power or energy among {listed(columns)}; name one with --grid")


def _companions(grid: Sequence[Term], columns: Sequence[Column]) -> Plan:
    """A node's I1 and Q1 go with its P1."""
    plan: Plan = {}
    for quantity, letter in ((CURRENT, "i"), (REACTIVE, "q")):
        terms = [
            Term(column, term.factor if quantity == REACTIVE else abs(term.factor))
            for term in grid
            if (clamp := re.fullmatch(r"(?:p|w|ct|power)(\d+)", term.column.path[-1]))
            for column in columns
            if column.path == [*term.column.path[:-1], letter + clamp[1]]
        ]
        if terms and len(terms) == sum(not term.is_spare for term in grid):
            plan[quantity] = terms
    return plan


def _mark_registers(plan: Plan) -> None:
    for quantity in plan.keys() & {GRID, EXPORT}:
        columns = [term.column for term in plan[quantity] if not term.is_spare]
        are_slow = all(column.spacing_s > SLOW_S for column in columns)
        if len(columns) > 1 and are_slow and (quantity == EXPORT or evidence.take_turns(columns)):
            plan[quantity] = [replace(term, is_needed=False, is_register=True) for term in plan[quantity]]


def _check_together(files: Sequence[Planned], options: Options) -> None:
    """What a column means can depend on what the other files hold."""
    held = {quantity for file in files for quantity in file.plan}
    if not options.columns.keys() & {GRID, IMPORT}:
        _refuse_daylight_as_grid([file for file in files if GRID in file.plan], options)
    for file in files:
        with explaining(file.form):
            if not held & {*MAINS, EXPORT}:
                file.plan[GRID] = _lone_plug(file.plan)
            elif GRID in file.plan and held & {SOLAR, BATTERY} and not options.columns.keys() & {GRID, IMPORT}:
                solar = [term.column for other in files for term in other.plan.get(SOLAR, [])]
                directions.refuse_unless_grid(file.plan[GRID][0].column, solar[:1], has_export=EXPORT in held)
            elif EXPORT in file.plan and not held & MAINS and SOLAR in held:
                raise UnclearError(
                    "export and solar do not give the house's use; add the import, or name its column with --import"
                )
            if GRID in file.plan and not options.columns.keys() & {GRID, IMPORT, HOUSE, EXPORT}:
                directions.refuse_energy_left_over(file.plan, file.form.columns, options.zone)
                directions.refuse_unknown_direction([term.column for term in file.plan[GRID]])


def _refuse_daylight_as_grid(files: Sequence[Planned], options: Options) -> None:
    by_day = [file for file in files if is_no_house(file.plan[GRID], options.zone)]
    if not by_day:
        return
    file, others = by_day[0], [file for file in files if file not in by_day]
    column = file.plan[GRID][0].column
    with explaining(file.form):
        if others and evidence.follows_the_sun(column, options.zone):
            called = others[0].form.report.path.name, file.form.report.path.name
            raise unclear_daylight(others[0].plan[GRID][0].column, column, called)
        called_so = file.form.report.path.name if others else column
        raise UnclearError(
            f"column {column} is nothing at night, as no house is: if it is the export, give "
            f"--export {summed([called_so])}. Otherwise name it with --solar, --grid or --column"
        )


def _lone_plug(plan: Plan) -> list[Term]:
    """An appliance that was recorded alone is its own mains."""
    columns = [terms[0].column for terms in plan.values()]
    plugs = [terms for quantity, terms in plan.items() if quantity.startswith(PLUG)]
    if len(plugs) != 1:
        raise UnclearError(f"has {listed(columns)}, but neither the grid nor the house's use; name one with --grid")
    return plugs[0]
