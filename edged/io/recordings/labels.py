"""Which columns of a table say what each row is: its direction, register, phase or meter."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from edged.io.recordings import names
from edged.io.recordings.columns import Column, UnclearError, summed
from edged.io.recordings.layout import Layout
from edged.io.recordings.numbers import is_missing, is_number
from edged.io.recordings.time_columns import CLOCK, plain
from edged.io.recordings.times import is_stamp
from edged.io.recordings.units import ELECTRIC, unit_of

VALUE = "value"
NAMING = ("entity_id", "measurement", "name", "metric", "field")  # in the order in which they narrow a name down
MOST_NUMBERED = 12  # a column of numbers with more values than this is no list of channels
FEWEST_CLASHES = 8  # more than a repeated hour of quarter-hours has
SURE_CLASHES = 100
REMEMBERED_ROWS, THEN_EVERY = 3000, 50

_HOUR_AND_MINUTES = re.compile(r"([01]\d|2[0-4])[0-5][05]")
_OBIS = re.compile(r"\d\.\d\d?\.\d")

RowCells = Sequence[str]


@dataclass(frozen=True, slots=True)
class RowSurvey:
    """What a pass over the rows shows."""

    outermost: list[str]  # the times of the first rows and of the last
    times: int  # how many were remembered
    clashes: list[tuple[RowCells, RowCells]]  # different rows with one time

    @property
    def has_clashes(self) -> bool:
        return len(self.clashes) >= max(FEWEST_CLASHES, min(self.times / 4, SURE_CLASHES))


def is_database_export(layout: Layout) -> bool:
    names = set(map(plain, layout.names))
    return is_history(names) or bool(VALUE in names and names & set(NAMING))


def is_history(names: Container[str]) -> bool:
    """Home Assistant's. Beside a name alone, a state is where the customer lives."""
    return "state" in names and "entity_id" in names


def survey(layout: Layout, rows: Iterable[RowCells]) -> RowSurvey:
    """One kind of row may follow all those of another, so the whole file is seen. Only some rows are remembered."""
    remembered: dict[str, RowCells] = {}
    clashes: list[tuple[RowCells, RowCells]] = []
    first: list[str] = []
    last: list[str] = []
    for count, row in enumerate(rows):
        time = layout.time.cell(row)
        first, last = first if count >= 5 else [*first, time], [*last[-4:], time]
        if (earlier := remembered.get(time)) is None:
            if count < REMEMBERED_ROWS or count % THEN_EVERY == 0:
                remembered[time] = row
        elif earlier != row and len(clashes) < REMEMBERED_ROWS:
            clashes.append((earlier, row))
    return RowSurvey(first + last, len(remembered), clashes)


def find_labels(layout: Layout, seen: RowSurvey, *, is_slow: bool) -> list[int]:
    """The indices of those columns, from 0. There are none in a table with one row for each time."""
    rows = [*layout.sample, *(row for _, row in seen.clashes)]
    others = {p: {row[p].strip() for row in rows} for p in range(len(layout.names)) if p not in layout.time.indices}
    texts = [index for index, cells in others.items() if _is_text(cells)]
    telling = [index for index in texts if any(map(_tells_what, others[index])) and len(others[index]) <= MOST_NUMBERED]
    readings = [p for p in others if (column := _column(layout, p)).has_numbers and names.may_be_power(column)]
    if seen.has_clashes or 2 * len(seen.clashes) >= seen.times > 1:
        channels = [p for p in others if _is_numbering(layout, p, others[p]) and set(readings) - {p}]
        if parting := _parting(seen.clashes, sorted(texts, key=lambda index: index not in telling) + channels):
            return sorted({*parting, *telling})
    if is_slow and seen.has_clashes:  # a sensor's rows may share a rounded time, and one stands for the rest
        raise _shared_times(layout, seen, others)
    return telling if len(readings) == 1 else []


def _column(layout: Layout, index: int) -> Column:
    return Column(index + 1, layout.names[index], [row[index] for row in layout.sample[:200]])


def _is_text(cells: set[str]) -> bool:
    some = sorted(cell for cell in cells if not is_missing(cell))[:30]
    if some and all(map(_OBIS.fullmatch, some)):
        return True
    return bool(some) and not any(is_number(cell) or is_stamp(cell) or CLOCK.match(cell) for cell in some)


def _tells_what(cell: str) -> bool:
    """Whether it gives a direction or a unit, as `Active Import (kW)` does and a mark of quality does not."""
    column = Column(0, cell)
    return names.says_export(column) or (column.unit in ELECTRIC and not unit_of(cell))


def _is_numbering(layout: Layout, index: int, cells: set[str]) -> bool:
    column = _column(layout, index)
    is_few = len(cells) <= min(MOST_NUMBERED, len(layout.sample) / 3)
    return is_few and all(map(str.isdigit, cells)) and not column.unit and not names.says_power(column)


def _parting(clashes: Sequence[tuple[RowCells, RowCells]], indices: Sequence[int]) -> list[int]:
    """The fewest of these columns that tell nearly all the clashing rows apart."""
    chosen, left = [], clashes
    while indices and len(left) > len(clashes) / 10:
        index = min(indices, key=lambda index: sum(one[index] == other[index] for one, other in left))
        chosen.append(index)
        left = [(one, other) for one, other in left if one[index] == other[index]]
        indices = [other for other in indices if other != index]
    return chosen if len(left) <= len(clashes) / 10 else []


def _shared_times(layout: Layout, seen: RowSurvey, others: dict[int, set[str]]) -> UnclearError:
    """Keeping one row of each time would lose most of a meter's energy, or take another channel's."""
    [(time, count)] = Counter(layout.time.cell(row) for _, row in seen.clashes).most_common(1)
    fact = f"{count + 1} different rows have the time {time}"
    for index, cells in others.items():
        are_hours = len(cells) in (24, 25) and all(cell.isdigit() and int(cell) <= 25 for cell in cells)
        if are_hours or (len(cells) > 24 and all(map(_HOUR_AND_MINUTES.fullmatch, cells))):
            date, hour = (
                (plain(layout.names[p]) and layout.names[p]) or p + 1 for p in (layout.time.indices[0], index)
            )
            return UnclearError(f"{fact}; if {hour} is the time of day, give --time {summed([date, hour])}")
    return UnclearError(
        f"{fact}; name the times with --time, or the column that says what each row is with --label. "
        "If the file holds several tables, save each as a file of its own"
    )
