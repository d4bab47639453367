"""The shape of a table, from its first lines: the separator, the header and the column of times."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, repeat

from edged.io.recordings.columns import GRID, UnclearError
from edged.io.recordings.numbers import is_missing, is_number
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.text import Lines, read_lines
from edged.io.recordings.time_columns import (
    CLOCK,
    TIME_NAMES,
    TimeColumns,
    find_time_columns,
    is_epoch,
    plain,
    time_name,
)
from edged.io.recordings.times import is_stamp
from edged.io.recordings.units import ELECTRIC, is_unit, unit_of
from edged.io.recordings.zones import is_exact_zone

MAX_COLUMNS = 1000
HEAD_CHARS = 65_536
OPENING_LINES = 120  # titles and notes, then enough rows to tell their shape
SAMPLE_ROWS = 3000  # a month of quarter-hours, in which day and night and each tariff show
NATIVE_SAMPLE_ROWS = 200  # its columns need no evidence
HOURS = 24
SEPARATORS = "\t;|, "  # a tie goes to the first, since commas and spaces also occur within cells

_BLANKS = re.compile(r"\s+(?!\s|\d\d?:\d\d|[AP]M\b)")  # but not those within a date and time
_ZONED = re.compile(r"(.+:\d\d(?: [AP]M)?) (?!GMT)([A-Z]{2,4}T)\s*")
_UNIT_IN_TITLE = re.compile(r"(?:[(\[]|\bin |: ?)(k?Wh?)\b(?!/)")

Numbered = Sequence[tuple[int, list[str]]]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # empty names where there is no header
    width: int  # of the usual row, which may leave out the last columns
    header_line: int  # the line after which the rows start
    time: TimeColumns
    titles: list[str]  # the lines above the header
    title_unit: str  # stated above the header, if anywhere
    sample: list[list[str]]  # from the first row that has a reading

    @property
    def time_name(self) -> str:
        return self.names[self.time.indices[0]]

    def rows(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """The cells of each line that holds any, padded to the table's width."""
        lines = lines.after(self.header_line)
        for number, cells in cells_of(lines, self.separator):
            yield number, cells + [""] * (len(self.names) - len(cells))

    def columns(self, lines: Lines, width: int) -> list[list[str]] | None:
        """The cells of lines below the header, split at one go. None unless each line is a plain row of that width."""
        text, time_index = self.separator.join(lines.texts), self.time.indices[0]
        if self.separator == " " or time_index >= width or any(mark in text for mark in ('"', "\ufeff")):
            return None
        if set(map(str.count, lines.texts, repeat(self.separator))) != {width - 1}:
            return None
        cells = text.split(self.separator)
        columns = [cells[index::width] for index in range(width)]
        has_comment = "#" in text and any(map(str.startswith, lines.texts, repeat("#")))
        return None if has_comment or not all(map(str.strip, columns[time_index])) else columns


def find_layout(head: Lines, options: Options, report: Report) -> Layout:
    opening = Lines(head.first, head.texts[:OPENING_LINES])
    separator = find_separator(opening)
    numbered = list(cells_of(opening, separator, comments=True))
    _refuse_unread_forms(numbered, report)
    if not (data := [cells for _, cells in numbered if _is_data(cells)][-15:]):
        raise report.refusal(
            numbered[0][0] if numbered else 1, "no rows of a time and a reading, as in 2026-01-02 13:05,1873"
        )
    width = Counter(map(len, data)).most_common(1)[0][0]
    data = [cells for cells in data if len(cells) == width]
    header_line, names = _header(numbered, typical=data[(len(data) - 1) // 2])  # the last row may be a total
    if max(width, len(names)) > MAX_COLUMNS:
        raise report.refusal(
            max(header_line, 1), f"more than the limit of {MAX_COLUMNS} columns; keep only those you need"
        )
    rows = [(cells + [""] * len(names))[: len(names)] for n, cells in numbered if n > header_line and _is_data(cells)]
    try:
        time = find_time_columns(names, rows, options.time)
    except UnclearError as error:
        raise report.refusal(max(header_line, 1), str(error)) from error
    titles = [cells for number, cells in numbered if number < header_line + (not any(names))]
    title_lines = opening.texts[: max(header_line - any(names), 0)]
    layout = Layout(separator, names, width, header_line, time, title_lines, _title_unit(titles), [])
    layout.sample.extend(_sample(layout, report) or rows)
    return layout


def _sample(layout: Layout, report: Report) -> list[list[str]]:
    """A feed's export may begin with any number of rows from before the feed did."""
    values = [index for index in range(len(layout.names)) if index not in layout.time.indices]
    with closing(read_lines(report, HEAD_CHARS)) as runs:
        rows = (cells for lines in runs for _, cells in layout.rows(lines))
        first = next((cells for cells in rows if not all(is_missing(cells[index]) for index in values)), None)
        size = NATIVE_SAMPLE_ROWS if GRID in layout.names else SAMPLE_ROWS
        return [first, *islice(rows, size - 1)] if first else []


def _refuse_unread_forms(numbered: Numbered, report: Report) -> None:
    for number, cells in numbered:
        if len(cells) >= HOURS and sum(bool(CLOCK.match(cell)) for cell in cells) >= HOURS:
            raise report.refusal(number, "has a column for each time of day; give a row for each interval instead")
    zoned = [(number, match) for number, cells in numbered for match in map(_ZONED.fullmatch, cells) if match]
    if 2 * len(zoned) > len(numbered) and is_stamp(zoned[0][1][1]):  # in the rows, and not only in a title
        number, match = zoned[0]
        raise report.refusal(number, f"{match[2]} can mean several zones; remove it from the times and give --timezone")


def find_separator(opening: Lines) -> str:
    """The one that makes the most lines into rows of values."""
    present = [mark for mark in SEPARATORS if any(mark in text for text in opening.texts)] or [","]
    if len(present) == 1:
        return present[0]
    rows = {mark: sum(_is_data(cells) for _, cells in cells_of(opening, mark)) for mark in present}
    return max(present, key=lambda mark: rows[mark] * (0.8 if mark == " " else 1))  # spaces also split titles


def _header(numbered: Numbered, typical: Sequence[str]) -> tuple[int, list[str]]:
    """The last line before the rows, and the columns' names. Titles and notes may come first, and units after."""
    rows, likeness = [cells for _, cells in numbered], list(map(_time_likeness, typical))
    timed = likeness.index(max(likeness))

    def is_timed(row: Sequence[str]) -> bool:
        return _time_likeness(_cell(row, timed)) == likeness[timed]

    first = next(n for n, row in enumerate(rows) if is_timed(row) and _is_data(row) and len(row) <= len(typical) + 1)
    above = [n for n in range(first) if not any(map(is_stamp, rows[n])) and not is_number(rows[n][0])]
    numeric = [index for index, cell in enumerate(typical) if index and is_number(cell)] or [1]
    full = [n for n in above if all(_cell(rows[n], index).strip() for index in numeric)]
    named = [n for n in above if len(rows[n]) > 1 and any(time_name(cell) in TIME_NAMES for cell in rows[n])]
    full = [n for n in full if len(rows[n]) >= max(p for p, cell in enumerate(typical) if cell.strip()) + 1]
    full = [n for n in full if n >= first - 3 and not any(rows[n][len(typical) + 1 :])]
    headers = [n for n in full if n in named] or [n for n in full if not _is_units(rows[n])] or named or full
    if not headers:
        while first and is_timed(rows[first - 1]) and likeness[timed] > 1:
            first -= 1  # a row whose reading is damaged, to be reported as such
        return numbered[first][0] - 1, [""] * len(typical)
    (line, names), (next_line, units) = numbered[headers[-1] : headers[-1] + 2]
    if not _is_units(units) and (_is_data(units) or not any(map(is_exact_zone, units))):
        return line, names
    units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", _cell(units, column).strip()) for column in range(len(names))]
    return next_line, [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]


def _title_unit(titles: Sequence[Sequence[str]]) -> str:
    """A unit that stands alone, or as in `Usage (kWh)`. One that goes with a figure is only that figure's."""
    found = set()
    for cells in titles:
        for before, cell, after in zip(["", *cells], cells, [*cells[1:], ""], strict=False):
            if unit_of(cell) in ELECTRIC and not is_number(before):
                found.add(unit_of(cell))
            elif (match := _UNIT_IN_TITLE.search(cell)) and not is_number(after):
                found.add(match[1].lower())
    return found.pop() if len(found) == 1 else ""


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def cells_of(lines: Lines, separator: str, comments: bool = False) -> Iterator[tuple[int, list[str]]]:
    """A line is a row: a stray quote cannot swallow the lines after it. A header may be written as a comment."""
    for number, text in enumerate(lines.texts, lines.first):
        if text.startswith(("#", "\ufeff")):
            if text[0] == "#" and not (comments and plain(text.split(separator.strip() or None)[0]) in TIME_NAMES):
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
    """A date is surely a time, a count as large as today's is probably one, and a small number may be."""
    return 3 if is_stamp(cell) else 2 if is_epoch(cell) else int(is_number(cell))
