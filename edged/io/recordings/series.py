"""Tables whose rows each say what they measure: Home Assistant's history, InfluxDB's exports and many meters'."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from edged.io.recordings.cells import CellReader
from edged.io.recordings.columns import Column, usual_step
from edged.io.recordings.forms import Advance
from edged.io.recordings.labels import NAMING, VALUE, is_history
from edged.io.recordings.layout import SAMPLE_ROWS, Layout
from edged.io.recordings.names import may_be_power
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, SILENT, TIME, Rows, Spool, in_order, keep, take
from edged.io.recordings.text import Lines, UnsplitLines, read_lines, read_runs, with_progress
from edged.io.recordings.time_columns import TimeColumns, plain
from edged.io.recordings.units import ELECTRIC, is_unit, split_unit, unit_of, units_for_cells

MAX_SERIES = 200
RUN_CHARS = 100_000  # every cell becomes an object, and many at once keep the garbage collector busy
STRAY_AMONG_ROWS = 20
_BOOKKEEPING = ("", "result", "table", "start", "stop", "time", VALUE)
_Cell = TypeVar("_Cell")


@dataclass(frozen=True, slots=True)
class _Header:
    """Where each row has its parts."""

    names: Sequence[str]
    time: TimeColumns
    keys: Sequence[int]
    values: Sequence[int]

    def series(self, key: Sequence[str], value: int) -> str:
        """`emontx:P1 (W)`. Home Assistant files its readings in InfluxDB under their unit."""
        own, own_unit = split_unit(self.names[value])
        parts = [part.strip() for part in key if part.strip() not in ("", VALUE)]
        units = [part for part in parts[1:] if is_unit(part) or unit_of(part)] + [own_unit] * bool(own_unit)
        parts = [part for part in parts if part not in units] + [own] * (len(self.values) > 1)
        return ":".join(parts) + "".join(f" ({unit})" for unit in units[:1])


class _HeadedRows(NamedTuple):
    """Rows that share a header."""

    header: _Header
    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


@dataclass(slots=True)
class _Readings:
    """One series' cells within a run of lines."""

    lines: list[int] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)


class Series:
    is_sparse, states_spans = True, False

    def __init__(
        self, layout: Layout, cells: CellReader, labels: Sequence[int], options: Options, report: Report
    ) -> None:
        """With no `labels`, it is a database's export."""
        self._layout, self._cells, self.report = layout, cells, report
        self.header_line, self.times = max(layout.header_line, 1), cells.times
        holds_values = is_history([*map(plain, layout.names)])
        self.is_sensor_log = holds_values or "_time" in layout.names or "tags" in layout.names
        self._header = _labelled(layout, labels) if labels else _exported(layout.names, layout.time)
        self._spellings: dict[str, str] = {}
        samples, outermost = self._samples()
        self.columns: list[Column] = []
        for name, sample in samples.items():
            time_s = cells.clock.peek(sample.times)
            if np.isnan(time_s).all() and len(samples) > 1:
                report.skip("the time is not a date from 1970 to 2099", sample.lines)
            elif labels and len(time_s) == 1 and len(layout.sample) > STRAY_AMONG_ROWS:
                report.skip("a label that no other row has", sample.lines)
            else:
                number = len(self.columns) + 1
                self.columns.append(cells.column(number, name, sample.cells, time_s, layout.title_unit))
        longest = max(self.columns, key=lambda column: len(column.cells), default=Column(0, ""))
        spacing_s = usual_step(longest.cell_times_s)
        self.stamps: Stamps = options.stamps or ("change" if holds_values else cells.stamps(outermost, spacing_s))

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        wanted = {column.name: column for column in self.columns if column.number in scales}
        with ExitStack() as stack:
            spools = {name: stack.enter_context(closing(Spool())) for name in wanted}
            runs = map(UnsplitLines.lines, with_progress(read_runs(self.report, RUN_CHARS), advance))
            for name, readings in self._readings(runs, wanted.__contains__):
                if column := wanted.get(name):
                    spools[name].add(self._parse(readings, column, scales[column.number]))
            yield from _merged(
                {str(wanted[name].number): in_order(s.blocks(), self.report, after_s) for name, s in spools.items()}
            )

    def _samples(self) -> tuple[dict[str, _Readings], list[str]]:
        """The start of each series, and the first and last times of them all."""
        samples: dict[str, _Readings] = defaultdict(_Readings)
        last: dict[str, str] = {}
        full: set[str] = set()
        for name, readings in self._readings(read_lines(self.report, RUN_CHARS), lambda name: name not in full):
            sample, last[name] = samples[name], readings.times[-1]
            if len(samples) > MAX_SERIES:
                raise self.report.refusal(
                    readings.lines[0], f"more than the limit of {MAX_SERIES} series; export only those you need"
                )
            room = SAMPLE_ROWS - len(sample.cells)
            sample.lines += readings.lines[:room]
            sample.times += readings.times[:room]
            sample.cells += readings.cells[:room]
            if len(sample.cells) == SAMPLE_ROWS:
                full.add(name)
        return samples, [*(sample.times[0] for sample in samples.values()), *last.values()]

    def _readings(self, runs: Iterator[Lines], is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, _Readings]]:
        """Of a series that is not wanted, only the last in each run."""
        for header, numbers, columns in self._tables(runs):
            times = header.time.cells(columns)
            for (name, value), rows in self._rows_by_series(header, columns).items():
                rows = rows if is_wanted(name) else rows[-1:]
                yield name, _Readings(_at(rows, numbers), _at(rows, times), _at(rows, columns[value]))

    def _tables(self, runs: Iterator[Lines]) -> Iterator[_HeadedRows]:
        header = self._header
        for run in runs:
            lines = run.after(self._layout.header_line)
            columns = self._layout.columns(lines, len(header.names))
            text = "\n".join(lines.texts)
            if columns and "_value" not in text and self._layout.separator.join(header.names) not in text:
                yield _HeadedRows(header, range(lines.first, lines.first + len(lines.texts)), columns)
                continue
            rows: dict[int, list[str]] = {}
            for number, cells in self._layout.rows(lines):
                if "_value" in cells and "_time" in cells:  # each of InfluxDB's tables may have its own columns
                    yield from _by_column(header, rows)
                    header, rows = _exported(cells, header.time), {}
                elif cells != header.names:
                    rows[number] = cells + [""] * (len(header.names) - len(cells))
            yield from _by_column(header, rows)

    def _rows_by_series(self, header: _Header, columns: Sequence[Sequence[str]]) -> dict[tuple[str, int], list[int]]:
        """By name and column. Labels that differ only in case, spacing or stray marks are one, as first spelt."""
        by_label: dict[tuple[str, ...], list[int]] = defaultdict(list)
        labels = [columns[key] for key in header.keys] or [[""] * len(columns[0])]
        for row, label in enumerate(zip(*labels, strict=True)):
            by_label[label].append(row)
        named: dict[tuple[str, int], list[int]] = defaultdict(list)
        for label, rows in by_label.items():
            for value in header.values:
                name = header.series(label, value)
                plainly = re.sub(r"[^\w+-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
                named[self._spellings.setdefault(plainly, name), value] += rows
        return {series: sorted(rows) for series, rows in named.items()}

    def _parse(self, readings: _Readings, column: Column, scale: float) -> Rows:
        lines = np.array(readings.lines, np.float64)
        (values,) = self._cells.numbers.read([readings.cells], [scale], lines, units_for_cells(column.spacing_s))
        rows = {TIME: self._cells.clock.read(readings.times, lines), LINE: lines}
        return keep(rows | {VALUE: np.where(np.isnan(values), SILENT, values)}, ~np.isnan(rows[TIME]))


def _at(rows: Sequence[int], column: Sequence[_Cell]) -> list[_Cell]:
    return list(map(column.__getitem__, rows))


def _by_column(header: _Header, rows: Mapping[int, Sequence[str]]) -> Iterator[_HeadedRows]:
    if rows:
        yield _HeadedRows(header, list(rows), list(zip(*rows.values(), strict=False)))


def _exported(cells: Sequence[str], time: TimeColumns) -> _Header:
    names = list(map(plain, cells))
    tags = [n for n, name in enumerate(names) if "field" in names and name not in (*_BOOKKEEPING, *NAMING)]
    keys = tags + [names.index(name) for name in NAMING if name in names]
    keys += [n for n, name in enumerate(names) if name.split("_")[0] in ("unit", "units", "uom") and n not in tags]
    time = TimeColumns((names.index("time"),)) if "_time" in cells else time
    return _Header(cells, time, keys, [names.index("state" if is_history(names) else VALUE)])


def _labelled(layout: Layout, labels: Sequence[int]) -> _Header:
    rest = [
        Column(index + 1, name, [row[index] for row in layout.sample])
        for index, name in enumerate(layout.names)
        if index not in (*labels, *layout.time.indices)
    ]
    units = [column.number - 1 for column in rest if _holds_units(column.cells[:200])]
    numeric = [column for column in rest if column.is_numeric and column.has_numbers]
    values = [column for column in numeric if may_be_power(column)] or numeric
    return _Header(layout.names, layout.time, [*labels, *units[:1]], [column.number - 1 for column in values])


def _holds_units(cells: Sequence[str]) -> bool:
    units = list(map(unit_of, cells))
    return 2 * sum(map(bool, units)) > len(units) and any(unit in ELECTRIC for unit in units)


def _merged(streams: Mapping[str, Iterator[Rows]]) -> Iterator[Rows]:
    """A row for every time of any series, with NaN for those that are silent then."""
    waiting = {name: rows for name, stream in streams.items() if (rows := next(stream, None))}
    while waiting:
        until_s = min(rows[TIME][-1] for rows in waiting.values())
        due = {name: keep(rows, rows[TIME] <= until_s) for name, rows in waiting.items()}
        time_s = np.unique(np.concatenate([rows[TIME] for rows in due.values()]))
        joined = {name: np.full(len(time_s), np.nan) for name in (*streams, LINE)} | {TIME: time_s}
        for name, rows in due.items():
            at = np.searchsorted(time_s, rows[TIME])
            joined[name][at], joined[LINE][at] = rows[VALUE], rows[LINE]
            rest = take(waiting.pop(name), slice(len(at), None))
            if following := (rest if len(rest[TIME]) else next(streams[name], None)):
                waiting[name] = following
        yield joined
