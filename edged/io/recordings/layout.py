"""The shape of a table, from its first lines: the separator, the header and the column of times."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edged.io.recordings.numbers import is_missing, is_number, read_numbers
from edged.io.recordings.report import Report
from edged.io.recordings.text import Lines, refuse_unless_text
from edged.io.recordings.times import is_stamp
from edged.io.recordings.units import is_unit

MAX_COLUMNS = 1000
SAMPLE_ROWS = 200
OPENING_LINES = 120  # titles and notes, then enough rows to tell their shape
HOURS = 24
SEPARATORS = "\t;|, "  # a tie goes to the first, since commas and spaces also occur within cells

_TIME_NAMES = (  # the likeliest first
    *("time", "last_changed", "timestamp", "unix_timestamp", "datetime", "date_time", "date_time_string"),
    *("local_time", "ts", "unix", "epoch", "seconds_since_start", "seconds", "start", "date"),
)
_BLANKS = re.compile(r"\s+(?!\s|\d\d?:\d\d|[AP]M\b)")  # but not those within a date and time
_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_SPAN = re.compile(r"(\d\d?:\d\d)\s*[-\u2013]")  # 09:00-09:30 has no offset from UTC
_ZONED = re.compile(r"(.+:\d\d(?: [AP]M)?) (?!GMT)([A-Z]{2,4}T)\s*")
_END_NAME = re.compile(r"(.*_)?(end(ing|ed|time|date)?|to|until)(_.*)?|(interval|period)end")
_UNIT_NAME = re.compile(r"(.*_)?(units?|uom)(_of_.*)?")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # empty names where there is no header
    header_line: int  # the line after which the rows start
    time_columns: list[int]  # a second one holds the time of day
    sample: list[list[str]]

    @property
    def time_name(self) -> str:
        return self.names[self.time_columns[0]]

    @property
    def says_end(self) -> bool:
        """Whether the times are named as the ends of intervals."""
        return any(_is_end(self.names[column]) for column in self.time_columns)

    def time_cell(self, row: Sequence[str]) -> str:
        stamp = row[self.time_columns[0]].strip()
        if len(self.time_columns) == 1:
            return stamp
        clock = row[self.time_columns[1]].strip()
        return f"{stamp} {span[1] if (span := _SPAN.match(clock)) else clock}"

    def rows(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """The cells of each line that holds any, padded to the table's width."""
        lines = lines.after(self.header_line)
        for number, cells in cells_of(lines, self.separator):
            yield number, cells + [""] * (len(self.names) - len(cells))


def plain(name: str) -> str:
    """`Time (UTC)` and `_time` are both `time`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[].*", "", name.lower())).strip("_")


def names_units(name: str) -> bool:
    """Utilities write the unit in a column of its own."""
    return bool(_UNIT_NAME.fullmatch(plain(name)))


def find_layout(head: Lines, report: Report) -> Layout:
    refuse_unless_text(head, report)
    opening = Lines(head.first, head.texts[:OPENING_LINES])
    separator = _separator(opening)
    numbered = list(cells_of(opening, separator, comments=True))
    _refuse_unread_forms(numbered, report)
    if not (data := [cells for _, cells in numbered if _is_data(cells)][-15:]):
        raise report.refusal(numbered[0][0] if numbered else 1, "no rows of a time and a power")
    width = Counter(map(len, data)).most_common(1)[0][0]
    likeness = [
        sum(_time_likeness(_cell(cells, column)) for cells in data) for column in range(min(width, MAX_COLUMNS))
    ]
    time_column = likeness.index(max(likeness))
    header_line, names = _header(numbered, width, time_column)
    if max(width, len(names)) > MAX_COLUMNS:
        raise report.refusal(max(header_line, 1), f"more than the limit of {MAX_COLUMNS} columns")

    plains = list(map(_time_name, names[:width]))
    typical = data[len(data) // 2]  # the last row may be a total
    named = [plains.index(name) for name in _TIME_NAMES if name in plains]
    if named := [column for column in named if not _CLOCK.match(_cell(typical, column))]:  # it needs its date
        time_column = max(named, key=lambda column: likeness[column] > len(data))
    if time_column >= len(names) or not likeness[time_column] or (not named and _is_unordered(data, time_column)):
        raise report.refusal(
            max(header_line, 1), "no column of times: Unix seconds, or dates such as 2026-01-02 13:05:10"
        )
    time_columns = [time_column]
    if ":" not in (stamp := _cell(typical, time_column)) and is_stamp(stamp):
        clocks = [column for column, cell in enumerate(typical[: len(names)]) if _CLOCK.match(cell)]
        time_columns += sorted(clocks, key=lambda column: _is_end(names[column]) != _is_end(names[time_column]))[:1]
    layout = Layout(separator, names, header_line, time_columns, [])
    layout.sample.extend(cells for _, cells in islice(layout.rows(head), SAMPLE_ROWS))
    return layout


def _refuse_unread_forms(numbered: Sequence[tuple[int, list[str]]], report: Report) -> None:
    for number, cells in numbered:
        if sum(bool(_CLOCK.match(cell)) for cell in cells) >= HOURS:
            raise report.refusal(number, "has a column for each time of day; give a row for each interval instead")
    zoned = [(number, match) for number, cells in numbered for match in map(_ZONED.fullmatch, cells) if match]
    if 2 * len(zoned) > len(numbered) and is_stamp(zoned[0][1][1]):  # in the rows, and not only in a title
        number, match = zoned[0]
        raise report.refusal(number, f"{match[2]} can mean several zones; remove it from the times and give --timezone")


def _separator(opening: Lines) -> str:
    """The one that makes the most lines into rows of values."""
    present = [mark for mark in SEPARATORS if any(mark in text for text in opening.texts)] or [","]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda mark: sum(_is_data(cells) for _, cells in cells_of(opening, mark)))


def _header(numbered: Sequence[tuple[int, list[str]]], width: int, time_column: int) -> tuple[int, list[str]]:
    """The last line before the rows, and the columns' names. Titles and notes may come first, and units after."""
    rows = [cells for _, cells in numbered]
    timed = (n for n, row in enumerate(rows) if _time_likeness(_cell(row, time_column)) and _is_data(row))
    first = next(timed, 0)
    above = [n for n in range(first) if not any(map(is_stamp, rows[n])) and not is_number(rows[n][0])]
    headers = [n for n in above if len(rows[n]) > 1 and any(_time_name(cell) in _TIME_NAMES for cell in rows[n])]
    full = [n for n in above if len(rows[n]) == width and all(map(str.strip, rows[n][1:]))]
    headers = headers or [n for n in full if not _is_units(rows[n])] or full  # a unit may be a column's only name
    if not headers:
        while first and _time_likeness(_cell(rows[first - 1], time_column)) > 1:
            first -= 1  # a row whose reading is damaged, to be reported as such
        return numbered[first][0] - 1, [""] * width
    (line, names), (next_line, units) = numbered[headers[-1] : headers[-1] + 2]
    if not _is_units(units):
        return line, names
    units = [_cell(units, column).strip("()[] ") for column in range(len(names))]
    return next_line, [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]


def _time_name(name: str) -> str:
    return re.sub("_(s|ms|utc|local)$", "", plain(name))


def _is_end(name: str) -> bool:
    return bool(_END_NAME.fullmatch(plain(name)))


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _is_unordered(data: Sequence[Sequence[str]], column: int) -> bool:
    """Small numbers in a column with no telling name are times only if they rise."""
    cells = [_cell(cells, column) for cells in data]
    return max(map(_time_likeness, cells)) == 1 and not (np.diff(read_numbers(cells, ".")) > 0).all()


def cells_of(lines: Lines, separator: str, comments: bool = False) -> Iterator[tuple[int, list[str]]]:
    """A line is a row: a stray quote cannot swallow the lines after it. A header may be written as a comment."""
    for number, text in enumerate(lines.texts, lines.first):
        if text.startswith(("#", "\ufeff")):
            if text[0] == "#" and not (comments and plain(text.split(separator.strip() or None)[0]) in _TIME_NAMES):
                continue
            text = text[1:]
        if separator == " ":
            cells = _BLANKS.split(text.strip())
        elif '"' in text:
            cells = next(csv.reader([text.replace("\0", "\ufffd")], delimiter=separator, skipinitialspace=True))
        else:
            cells = text.split(separator)
        if any(map(str.strip, cells)):
            yield number, cells


def _is_data(cells: Sequence[str]) -> bool:
    known = (cell for cell in cells[:20] if is_number(cell) or is_stamp(cell))
    return next(known, None) is not None and (next(known, None) is not None or any(map(is_missing, cells)))


def _is_units(cells: Sequence[str]) -> bool:
    return not _is_data(cells) and any(map(is_unit, cells))


def _time_likeness(cell: str) -> int:
    """A date or an epoch count is surely a time, and a small number may be one."""
    if is_stamp(cell) or re.fullmatch(r"\s*(\d{9,19}([.,]\d*)?|\d[.,]\d+[eE]\+?(09|9|1\d))\s*", cell):
        return 100
    return int(is_number(cell))
