"""The shape of a table, from its first lines: the separator, the header and the column of times."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edged.recordings.numbers import UNITS, is_missing, is_number
from edged.recordings.report import Report
from edged.recordings.text import Lines
from edged.recordings.times import is_stamp

MAX_COLUMNS = 1000
SAMPLE_ROWS = 200
HEADER_WITHIN_ROWS = 60
SEPARATORS = "\t;|, "  # a tie goes to the first, since commas and spaces also occur within cells

_TIME_NAMES = (  # the likeliest first
    *("time", "last_changed", "timestamp", "unix_timestamp", "datetime", "date_time", "date_time_string"),
    *("local_time", "ts", "unix", "epoch", "seconds_since_start", "start", "date"),
)
_BLANKS = re.compile(r"\s+(?!\s|\d\d?:\d\d|[AP]M\b)")  # but not those within a date and time
_CLOCK = re.compile(r"\s*\d\d?:\d\d")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # empty names where there is no header
    header_line: int  # the line after which the rows start
    time_columns: list[int]  # a second one holds the time of day
    sample: list[list[str]]

    def time_cell(self, row: Sequence[str]) -> str:
        return " ".join(row[column].strip() for column in self.time_columns)

    def rows(self, lines: Lines) -> Iterator[tuple[int, list[str]]]:
        """The cells of each line that holds any, padded to the table's width."""
        lines = lines.after(self.header_line)
        for number, cells in cells_of(lines, self.separator):
            yield number, cells + [""] * (len(self.names) - len(cells))


def plain(name: str) -> str:
    """`Time (UTC)` and `_time` are both `time`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[].*", "", name.lower())).strip("_")


def find_layout(head: Lines, report: Report) -> Layout:
    head = Lines(head.first, head.texts[: HEADER_WITHIN_ROWS + SAMPLE_ROWS * 2])
    if any("\0" in text for text in head.texts[:1]):
        raise report.refusal(1, "not UTF-8 text; save it as CSV in UTF-8, plain or gzipped")
    opening = Lines(head.first, head.texts[: HEADER_WITHIN_ROWS * 2])
    separator = max(SEPARATORS, key=lambda mark: sum(_is_data(cells) for _, cells in cells_of(opening, mark)))
    numbered = list(cells_of(head, separator, comments=True))
    if not (data := [cells for _, cells in numbered[: HEADER_WITHIN_ROWS * 2] if _is_data(cells)]):
        raise report.refusal(numbered[0][0] if numbered else 1, "no rows of a time and a power")
    width = Counter(map(len, data)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise report.refusal(numbered[0][0], f"more than the limit of {MAX_COLUMNS} columns")
    likeness = [sum(_time_likeness(cells[c]) for cells in data[:15] if c < len(cells)) for c in range(width)]
    time_column = likeness.index(max(likeness))

    first = next(n for n, (_, cells) in enumerate(numbered) if _is_data(cells))
    first = next(
        (n for n, (_, c) in enumerate(numbered) if _is_data(c) and _time_likeness("".join(c[time_column:][:1]))), first
    )
    above = [n for n in range(first) if sum(bool(cell.strip()) for cell in numbered[n][1]) >= min(2, width - 1)]
    above = [n for n in above if not any(map(is_stamp, numbered[n][1])) and not is_number(numbered[n][1][0])]
    headers = [n for n in above if len(numbered[n][1]) > 1 and any(plain(c) in _TIME_NAMES for c in numbered[n][1])]
    headers = headers or [n for n in above if len(numbered[n][1]) == width and not _is_units(numbered[n][1])]
    header_line, names = numbered[first][0] - 1, [""] * width
    if headers:
        header_line, names = numbered[headers[-1]]
        if _is_units(units := numbered[headers[-1] + 1][1]):
            header_line = numbered[headers[-1] + 1][0]
            names = [
                f"{name} ({unit.strip('()[] ')})" if unit else name for name, unit in zip(names, units, strict=False)
            ] + names[len(units) :]
    plains = list(map(plain, names))
    named = [plains.index(name) for name in _TIME_NAMES if name in plains]
    time_column = next((column for column in named if column < width and likeness[column]), time_column)
    time_columns = [time_column]
    if not _CLOCK.search(data[-1][min(time_column, len(data[-1]) - 1)]) and is_stamp(
        "".join(data[-1][time_column:][:1])
    ):
        time_columns += [column for column, cell in enumerate(data[-1][: len(names)]) if _CLOCK.match(cell)][:1]
    if time_column >= len(names):
        raise report.refusal(header_line, "the header has fewer columns than the rows")
    layout = Layout(separator, names, header_line, time_columns, [])
    layout.sample.extend([cells for _, cells in layout.rows(head)][:SAMPLE_ROWS])
    return layout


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
    return not _is_data(cells) and any(cell.strip("()[] ").lower() in (*UNITS, "kwh", "wh") for cell in cells)


def _time_likeness(cell: str) -> int:
    """A date or an epoch count is surely a time, and a small number may be one."""
    if is_stamp(cell) or re.fullmatch(r"\s*(\d{9,19}([.,]\d*)?|\d[.,]\d+[eE]\+?(09|9|1\d))\s*", cell):
        return 100
    return int(is_number(cell))
