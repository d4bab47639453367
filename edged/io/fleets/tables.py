"""Tables of homes as people keep them, read in flat memory. Separators and numbers are read as in recordings."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.gemello.homes import AMI, MONTHS, MOST_KWH, STATICS, TOTAL, Homes
from edged.gemello.monthly import derived_features
from edged.gemello.settings import SQFT_PER_M2
from edged.io.recordings.layout import MAX_COLUMNS, SEPARATORS, cells_of
from edged.io.recordings.numbers import UNREADABLE, Numbers, is_missing, is_number
from edged.io.recordings.report import Report
from edged.io.recordings.text import Lines, read_lines
from edged.io.recordings.time_columns import plain

HOME, AREA_M2 = "home", "area_m2"
RUN_CHARS = 500_000
HEADER_WITHIN_LINES = 60
FEWEST_MONTHS = 3  # `address_1` and `address_2` are no appliance
MONTH_NAMES = "january february march april may june july august september october november december"

_MONTH_NUMBERS = {
    spelling: number
    for number, name in zip(MONTHS, MONTH_NAMES.split(), strict=True)
    for spelling in (str(number), f"{number:02}", name, name[:3])
} | {"sept": 9}
_OTHER_NAMES = {"home_id": HOME, "area_sq_ft": "area_sqft", "area_ft2": "area_sqft", "area_m²": AREA_M2}
_NEEDLESS = ("", *derived_features(np.ones((1, 12))))  # they follow from the bills
_SUMMARIES = {"total", "totals", "grand total", "subtotal", "sum", "average", "mean", "median"}
_CELL_UNITS = {"kwh": 1.0, "wh": 1e-3}
_UNIT = re.compile(r"\b[kmg]?wh\b", re.IGNORECASE)

Row = tuple[int, list[str]]


def read_table(
    report: Report, *, appliances: bool, decimal: str | None, advance: Callable[[int], object]
) -> Iterator[tuple[Homes, Sequence[int]]]:
    """Runs of homes, with their line numbers."""
    runs = read_lines(report, RUN_CHARS)
    head, done = next(runs), 0
    table = _Table(report, head, appliances, decimal)
    for lines in chain([head], runs):
        if rows := list(table.rows(lines)):
            yield table.homes(rows), [line for line, _ in rows]
        advance(lines.bytes_read - done)
        done = lines.bytes_read


class _Table:
    def __init__(self, report: Report, head: Lines, appliances: bool, decimal: str | None) -> None:
        self._report = report
        self._separator, self._header_line, self._header = _find_header(report, head)
        self._numbers = Numbers(report, self._separator, decimal)
        if len(self._header) > MAX_COLUMNS:
            raise report.refusal(self._header_line, f"more than the limit of {MAX_COLUMNS} columns")
        names = list(map(_name, self._header))
        months = Counter(map(_stem, names))
        known = [name in (HOME, AREA_M2, *STATICS) or name.startswith(AMI) or _stem(name) == TOTAL for name in names]
        monthly = [bool(_stem(name)) and months[_stem(name)] >= FEWEST_MONTHS for name in names]
        used = [n for n in range(len(names)) if known[n] or (appliances and monthly[n])]
        self._columns = {names[n]: n for n in used}
        for n in used:
            if self._columns[names[n]] != n:
                raise report.refusal(self._header_line, f"there are two columns {names[n]}; remove one")
        self._refuse_other_units(self._header_line, self._header)
        if not months[TOTAL]:
            raise report.refusal(self._header_line, "no bills: they belong in columns total_1 to total_12")
        if unused := [
            cell.strip()
            for n, cell in enumerate(self._header)
            if names[n] not in _NEEDLESS and not (known[n] or monthly[n])
        ]:
            report.notes.add(f"columns not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}")
        self._home_column = self._columns.pop(HOME)

    def rows(self, lines: Lines) -> Iterator[Row]:
        lines, width = lines.after(self._header_line), len(self._header)
        # A home may be called #12: that is no comment.
        texts = [f" {t}" if t[:1] == "#" and t.count(self._separator) >= width - 1 else t for t in lines.texts]
        for line, cells in cells_of(Lines(lines.first, texts), self._separator):
            if len(cells) == 1 or cells == self._header or self._is_about_the_table(line, cells):
                self._report.skip("not a home", [line])
            elif len(cells) != width and any(map(str.strip, cells[width:])):
                raise self._report.refusal(line, f"{len(cells)} cells, where the header has {width}")
            else:
                if len(cells) < width:
                    self._report.notes.add("some rows are shorter than the header; their last cells count as unknown")
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def _is_about_the_table(self, line: int, cells: Sequence[str]) -> bool:
        """A row of sums, or of units under the header."""
        home = "".join(cells[self._home_column : self._home_column + 1]).strip(" :").lower()
        may_be_units = line == self._header_line + 1 and not any(map(is_number, cells))
        if may_be_units and (is_missing(home) or _UNIT.search(str(cells))):
            self._refuse_other_units(line, cells)
            return True
        return home in _SUMMARIES

    def _refuse_other_units(self, line: int, cells: Sequence[str]) -> None:
        for name, n in self._columns.items():
            if _stem(name) and n < len(cells) and (unit := _UNIT.search(cells[n])) and unit[0].lower() != "kwh":
                raise self._report.refusal(line, f"{name} is in {unit[0]}: energy must be in kWh")

    def homes(self, rows: Sequence[Row]) -> Homes:
        lines = np.array([line for line, _ in rows], np.float64)
        cells = list(zip(*(row for _, row in rows), strict=True))
        ids = [cell.strip() for cell in cells[self._home_column]]
        if "" in ids:
            raise self._report.refusal(rows[ids.index("")][0], "the home has no name")
        texts = [cells[n] for n in self._columns.values()]
        columns = dict(
            zip(self._columns, self._numbers.read(texts, [1.0] * len(texts), lines, _CELL_UNITS), strict=True)
        )
        faults = [
            (int(bad.argmax()), n, cause)
            for name, n in self._columns.items()
            for bad, cause in _faults(name, columns[name])
            if bad.any()
        ]
        if faults:
            row, n, cause = min(faults, key=lambda fault: fault[:2])
            raise self._report.refusal(
                rows[row][0], f"{self._header[n].strip()}: {cells[n][row].strip()[:40]!r} {cause}"
            )
        for name, values in columns.items():
            if _stem(name) and (values < 0).any():
                values[values < 0] = np.nan
                self._report.notes.add("an appliance's negative energy counts as unknown")
        if AREA_M2 in columns:
            from_m2 = columns.pop(AREA_M2) * SQFT_PER_M2
            columns["area_sqft"] = np.where(np.isnan(given := columns.get("area_sqft", from_m2)), from_m2, given)
        return Homes.of(ids, columns)


def _find_header(report: Report, head: Lines) -> tuple[str, int, list[str]]:
    for line, text in enumerate(head.texts[:HEADER_WITHIN_LINES], head.first):
        for separator in SEPARATORS.strip(" "):
            for _, cells in cells_of(Lines(line, [text.lstrip("#")]), separator):
                if len(cells) > 1 and HOME in map(_name, cells):
                    return separator, line, cells
    raise report.refusal(1, "no header with the columns home and total_1 to total_12")


def _name(cell: str) -> str:
    """`Total Jan (kWh)` is total_1, and `Area (m2)` is area_m2."""
    name = plain(re.sub(r"[()\[\]]", " ", cell)) if plain(cell) == "area" else plain(cell).removesuffix("_kwh")
    stem, _, month = name.rpartition("_")
    return f"{stem}_{_MONTH_NUMBERS[month]}" if stem and month in _MONTH_NUMBERS else _OTHER_NAMES.get(name, name)


def _stem(name: str) -> str:
    """What a monthly column is of, and nothing for any other."""
    stem, _, month = name.rpartition("_")
    return stem if month in _MONTH_NUMBERS and not name.startswith(AMI) else ""


def _faults(name: str, values: Floats) -> Iterator[tuple[Flags, str]]:
    yield np.abs(values) == UNREADABLE, "is no number"
    if name.startswith(AMI):
        yield np.abs(values) > 1e15, "is too large"
        return
    yield values > MOST_KWH, f"is past the limit of {MOST_KWH:,}" + " kWh a month" * bool(_stem(name))
    if _stem(name) == TOTAL:
        yield values < 0, "is negative: a total is what the house used, solar included"
    elif not _stem(name):
        yield values < 0, "is negative: leave the cell empty if it is unknown"
