"""The columns that the user named, in options or in a home's settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edged.io.recordings.columns import BATTERY, GRID, PLUG, SOLAR, SPAN, Column, Plan, Term, UnclearError, listed
from edged.meter.house import Sum, Wiring
from edged.meter.settings import Channels

_WEIGHTED = re.compile(r"(-?)(?:(\d+\.?\d*)\*)?(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Match:
    """What some of an option's summands mean in one file."""

    summands: range
    factor: float
    column: Column | None  # None stands for the file itself


def summands(text: str) -> list[str]:
    """`W1+W2`, `-P1` or `0.98*3`."""
    return re.split("[+,]", text)


def matches_in(text: str, columns: Sequence[Column], path: Path) -> Iterator[Match]:
    """Those summands that this file has. A name may itself hold a plus or a comma, so the longest is tried first."""
    pieces, first = re.split("([+,])", text), 0
    count = len(summands(text))
    while first < count:
        tries = (
            _match("".join(pieces[2 * first : 2 * end - 1]), range(first, end), columns, path)
            for end in range(count, first, -1)
        )
        match = next(filter(None, tries), None)
        first = match.summands.stop if match else first + 1
        if match:
            yield match


def _match(text: str, among: range, columns: Sequence[Column], path: Path) -> Match | None:
    weighted = _WEIGHTED.fullmatch(text.strip())
    assert weighted
    sign, factor, name = weighted.groups("1")
    if column := column_called(text.strip(), columns):
        return Match(among, 1.0, column)
    file, _, within = name.partition(":")
    column = column_called(name, columns) or (column_called(within, columns) if _names(file, path) else None)
    return Match(among, float(sign + factor), column) if column or _names(name, path) else None


def _names(name: str, path: Path) -> bool:
    """By its path or by whole words of its name, so that `L1` stands for every month's file of that phase."""
    if name.isdigit() or not name:  # a column's number
        return False
    return Path(name) == path or bool(re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", path.name))


def column_called(name: str, columns: Sequence[Column]) -> Column | None:
    path = Column(0, name).path
    found = [column for column in columns if name.lower() == column.name.strip().lower() != ""]
    found = found or [column for column in columns if name == str(column.number)]
    if not found and re.fullmatch(r"\w[\w:. ]*", name):  # a node's name may be left out on either side
        found = [c for c in columns if c.name and c.path == path]
        found = found or [c for c in columns if c.name and set(path) <= set(c.path)]
        found = found or [c for c in columns if c.name and c.path == path[-1:] and "." not in name]
    if len(found) > 1:
        raise UnclearError(f"more than one column is called {name!r}; there are {listed(columns)}")
    return found[0] if found else None


def no_such_column(name: str, columns: Sequence[Column]) -> UnclearError:
    return UnclearError(f"no column is called {name.strip()!r}; there are {listed(columns)}")


def columns_called(text: str, names: Sequence[str]) -> list[int]:
    """The indices, from 0, of the columns that `--time` or `--label` names."""
    columns = [Column(number, name) for number, name in enumerate(names, 1)]
    indices = []
    for name in [text] if column_called(text, columns) else summands(text):
        if not (column := column_called(name.strip(), columns)):
            raise no_such_column(name, columns)
        indices.append(column.number - 1)
    return indices


def from_channels(channels: Channels, columns: Sequence[Column]) -> Plan:
    """Nothing, if the file lacks the grid's clamps: the settings describe the live home, and it may be another's."""
    wiring = Wiring.of(channels)
    powers = {GRID: wiring.grid, SOLAR: wiring.solar, BATTERY: wiring.battery}
    powers |= {PLUG + plug: clamps for plug, clamps in wiring.plugs.items()}
    flags_silence = any(column.native == SPAN for column in columns)  # only the daemon's own recordings do

    def terms(quantity: str, clamps: Sum) -> list[Term]:
        found = []
        for clamp in clamps:
            nodes = ([clamp.node], []) if clamp.node == wiring.grid[0].node else ([clamp.node],)
            fits = [c for key in clamp.keys for c in columns if c.key == key and c.path[-2:-1] in nodes]
            if not fits and (clamp.is_needed or quantity in powers):
                return []
            fits.sort(key=lambda column: not column.has_numbers)
            is_needed = clamp.is_needed or (quantity in powers and not flags_silence)
            found += [Term(column, clamp.weight, column is not fits[0], is_needed=is_needed) for column in fits]
        return found

    plan = {quantity: terms(quantity, clamps) for quantity, clamps in {**powers, **wiring.conditions}.items()}
    return {quantity: found for quantity, found in plan.items() if found} if plan[GRID] else {}
