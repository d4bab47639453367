"""Tables with a row for each time and a column for each quantity: the native form, emoncms, Grafana, meters."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.cells import CellReader
from edged.io.recordings.columns import UnclearError, usual_step
from edged.io.recordings.forms import Advance
from edged.io.recordings.layout import Layout
from edged.io.recordings.numbers import decimal_mark, is_missing
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, in_order, is_newest_first, keep, oldest_first
from edged.io.recordings.text import Lines, UnsplitLines, read_runs, with_progress
from edged.io.recordings.units import ELECTRIC, split_unit, unit_of, units_for_cells


class Table:
    is_sparse, states_spans = False, False

    def __init__(
        self, layout: Layout, cells: CellReader, outermost: Sequence[str], options: Options, report: Report
    ) -> None:
        self._layout, self._cells, self.report = layout, cells, report
        self.header_line, self.times = max(layout.header_line, 1), cells.times
        self.is_sensor_log = "_time" in layout.names
        samples = {
            index: [row[index] for row in layout.sample]
            for index in range(len(layout.names))
            if index not in layout.time.indices
        }
        units = _units_beside(samples, layout, has_option=bool(options.unit))
        self.columns = [
            cells.column(index + 1, layout.names[index], sample, cells.clock.sample_s, units[index])
            for index, sample in samples.items()
        ]
        self.stamps: Stamps = cells.stamps(outermost, usual_step(cells.clock.sample_s))
        self._scales: Mapping[int, float] = {}
        # A row of units has been added to the names, but not to a header that joined files repeat.
        self._header_marks = {layout.time_name, layout.time_name.rpartition(" (")[0]} - {""}

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        self._scales, numbers = scales, self._cells.numbers
        sample = {row[number - 1] for row in self._layout.sample[:50] for number in scales}
        numbers.decimal = numbers.decimal or decimal_mark(sample)[0]
        parsed = (
            self._parse_numbers(run) or self._parse_clean(lines := run.lines()) or self._parse(lines)
            for run in with_progress(read_runs(self.report), advance)
        )
        timed = (keep(rows, ~np.isnan(rows[TIME])) for rows in parsed)
        sample_s = self._cells.clock.sample_s
        is_reversed = is_newest_first(sample_s[~np.isnan(sample_s)])
        return in_order(oldest_first(timed) if is_reversed else timed, self.report, after_s)

    def _parse_numbers(self, run: UnsplitLines) -> Rows | None:
        """The fastest way, for a run of nothing but wanted numbers: each piece as one line, which saves splitting."""
        layout, clock, width = self._layout, self._cells.clock, len(self._layout.names)
        has_points = self._cells.numbers.decimal == "." or (layout.separator == "," and not self._cells.numbers.decimal)
        if clock.is_text or len(self._scales) + 1 < width or run.first <= layout.header_line or not has_points:
            return None
        try:
            long_lines = (piece.replace("\n", layout.separator) or "-" for piece in run.pieces)
            cells = [np.loadtxt([line], delimiter=layout.separator, comments=None, ndmin=1) for line in long_lines]
            table = np.concatenate(cells).reshape(run.line_count, width)
        except ValueError:
            return None
        times = table[:, layout.time.indices[0]]
        if not (times[1:] >= times[:-1]).all():  # a short row and a long one would have shifted those between them
            return None
        numbers = np.arange(run.first, run.first + run.line_count, dtype=np.float64)
        rows = {str(number): table[:, number - 1] * scale for number, scale in self._scales.items()}
        return rows | {TIME: clock.read(times, numbers), LINE: numbers}

    def _parse_clean(self, lines: Lines) -> Rows | None:
        """The next fastest, in one call, for a run with nothing odd in it."""
        layout, clock, lines = self._layout, self._cells.clock, lines.after(self._layout.header_line)
        if (texts := self._with_points(lines.texts)) is None or len(layout.time.indices) > 1 or layout.time.has_ends:
            return None
        kinds = dict.fromkeys(range(1, len(layout.names) + 1), "U1") | dict.fromkeys(self._scales, "f8")
        kinds[layout.time.indices[0] + 1] = "O" if clock.is_text else "f8"
        try:
            with warnings.catch_warnings(action="ignore"):  # of a run without rows
                table = np.loadtxt(
                    texts,
                    [(str(number), kind) for number, kind in kinds.items()],
                    delimiter=layout.separator,
                    comments=None,
                    ndmin=1,
                )
        except ValueError:
            return None
        if len(table) != len(lines.texts):  # blank lines would upset the numbering
            return None
        times = table[str(layout.time.indices[0] + 1)]
        if clock.is_text and '"' in "".join(times):
            return None
        numbers = np.arange(lines.first, lines.first + len(table), dtype=np.float64)
        rows = {str(number): table[str(number)] * scale for number, scale in self._scales.items()}
        return rows | {TIME: clock.read(times, numbers), LINE: numbers}

    def _with_points(self, texts: list[str]) -> list[str] | None:
        """The lines with decimal points, unless a mark in them might group thousands."""
        decimal, separator = self._cells.numbers.decimal, self._layout.separator
        if decimal == "." or (not decimal and separator == ","):
            return texts
        text = "\n".join(texts)
        if separator == "," or "." in text or (not decimal and "," in text):
            return None
        return text.replace(",", ".").split("\n")

    def _parse(self, lines: Lines) -> Rows:
        lines = lines.after(self._layout.header_line)
        columns = self._layout.columns(lines, len(self._layout.names))
        numbers = np.arange(lines.first, lines.first + len(lines.texts), dtype=np.float64)
        if columns is None or not self._header_marks.isdisjoint(chain.from_iterable(columns)):
            numbers, columns = self._sound_rows(lines)
        units = units_for_cells(max(column.spacing_s for column in self.columns if column.number in self._scales))
        wanted = [columns[number - 1] for number in self._scales]
        values = self._cells.numbers.read(wanted, self._scales.values(), numbers, units)
        time_s = self._cells.clock.read(self._layout.time.cells(columns), numbers)
        return dict(zip(map(str, self._scales), values, strict=True)) | {TIME: time_s, LINE: numbers}

    def _sound_rows(self, lines: Lines) -> tuple[Floats, list[list[str]]]:
        """Their line numbers, and their cells by column."""
        width, table, kept = len(self._layout.names), [], []
        last_line, separators = lines.first + len(lines.texts) - 1, min(width, self._layout.width) - 1
        for number, cells in self._layout.rows(lines):
            if lines.unended and number == last_line and lines.texts[-1].count(self._layout.separator) < separators:
                self.report.skip("cut short", [number])
            elif len(cells) > width and any(map(str.strip, cells[width:])):
                self.report.skip(f"more than the table's {width} cells", [number])
            elif not self._header_marks.isdisjoint(cells):
                if not all(map(str.startswith, self._layout.names, cells)):
                    raise self.report.refusal(number, "the columns change here; give each table as a file of its own")
            else:
                table.append(cells)
                kept.append(number)
        return np.array(kept, np.float64), [[row[index] for row in table] for index in range(width)]


def _units_beside(samples: Mapping[int, Sequence[str]], layout: Layout, has_option: bool) -> dict[int, str]:
    """The unit that each column has if it states none: that of a column of units, or else that of the title."""
    found = {}
    for index, sample in samples.items():
        cells = set(sample)
        units = {unit_of(cell) for cell in cells if not is_missing(cell)} if len(cells) <= 5 else set()
        if "" not in units and units & set(ELECTRIC):
            if len(units) > 1:
                name = layout.names[index] or index + 1
                raise UnclearError(f"column {name} gives the rows different units; read them apart with --label {name}")
            found[index] = units.pop()
    if len(found) == 1:
        return dict.fromkeys(samples, *found.values())
    is_stated = has_option or any(split_unit(name)[1] in ELECTRIC for name in layout.names)
    return {index: found.get(index + 1, "" if is_stated else layout.title_unit) for index in samples}
