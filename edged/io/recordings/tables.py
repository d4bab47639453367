"""Tables with a row for each time and a column for each quantity: the native form, emoncms, Grafana, meters."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from edged.io.recordings.cells import Cells
from edged.io.recordings.columns import SPAN, Column, UnclearError, plan_columns
from edged.io.recordings.layout import Layout, names_units
from edged.io.recordings.numbers import decimal_mark
from edged.io.recordings.options import Options
from edged.io.recordings.quantities import hold_slow_columns
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, in_order, keep, oldest_first
from edged.io.recordings.scales import scales_of
from edged.io.recordings.text import Lines
from edged.io.recordings.timing import SLOW_S
from edged.io.recordings.units import ENERGY_J, UNITS, is_unit

FEWEST_CLASHES = 8  # more than a repeated hour has


class Table:
    def __init__(self, layout: Layout, options: Options, report: Report) -> None:
        self._layout, self._report = layout, report
        self._cells = Cells(layout, options, report)
        self.opening, self.stamps = self._cells.clock.opening, self._cells.stamps
        columns = [
            Column(index + 1, name, [row[index] for row in layout.sample])
            for index, name in enumerate(layout.names)
            if index not in layout.time_columns
        ]
        spacing_s = self.opening.spacing_s
        if not 0 < spacing_s <= SLOW_S:  # a sensor's rows may share a rounded time, and one stands for the rest
            _refuse_shared_times(layout)
        self.options = options = replace(options, unit=options.unit or _unit_beside(columns))
        self.plan = plan_columns(columns, options)
        self._scales = scales_of(self.plan, options, spacing_s)
        self._units = UNITS | {unit: joules / spacing_s for unit, joules in ENERGY_J.items() if spacing_s}
        sample = {row[number - 1] for row in layout.sample[:50] for number in self._scales}
        self._cells.numbers.decimal = self._cells.numbers.decimal or decimal_mark(sample)[0]

    def rows(self, runs: Iterable[Lines], after_s: float) -> Iterator[Rows]:
        parsed = (self._parse_clean(lines) or self._parse(lines) for lines in runs)
        timed = (keep(rows, ~np.isnan(rows[TIME])) for rows in parsed)
        ordered = in_order(oldest_first(timed) if self.opening.newest_first else timed, self._report, after_s)
        # The daemon's own recordings give spans, and have held what could be held.
        return ordered if SPAN in self.plan else hold_slow_columns(ordered, self.plan)

    def _parse_clean(self, lines: Lines) -> Rows | None:
        """The fast way, in one call, for a run with nothing odd in it."""
        layout, clock, lines = self._layout, self._cells.clock, lines.after(self._layout.header_line)
        if (texts := self._with_points(lines.texts)) is None or len(layout.time_columns) > 1:
            return None
        kinds = dict.fromkeys(range(1, len(layout.names) + 1), "U1") | dict.fromkeys(self._scales, "f8")
        kinds[layout.time_columns[0] + 1] = "O" if clock.is_text else "f8"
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
        times = table[str(layout.time_columns[0] + 1)]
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
        width, table, kept = len(self._layout.names), [], []
        last_line = lines.first + len(lines.texts) - 1
        # A row of units has been added to the names, but not to a header that joined files repeat.
        header_marks = {self._layout.time_name, self._layout.time_name.rpartition(" (")[0]} - {""}
        for number, cells in self._layout.rows(lines):
            if lines.unended and number == last_line and lines.texts[-1].count(self._layout.separator) < width - 1:
                self._report.skip("cut short", [number])
            elif len(cells) > width and any(map(str.strip, cells[width:])):
                self._report.skip(f"more than the table's {width} cells", [number])
            elif not header_marks.isdisjoint(cells):
                if not all(map(str.startswith, self._layout.names, cells)):
                    raise self._report.refusal(number, "the columns change here; give each table as a file of its own")
            else:
                table.append(cells)
                kept.append(number)
        numbers = np.array(kept, np.float64)
        columns = [[row[number - 1] for row in table] for number in self._scales]
        values = self._cells.numbers.read(columns, self._scales.values(), numbers, self._units)
        time_s = self._cells.clock.read(list(map(self._layout.time_cell, table)), numbers)
        return dict(zip(map(str, self._scales), values, strict=True)) | {TIME: time_s, LINE: numbers}


def _refuse_shared_times(layout: Layout) -> None:
    """Keeping one row of each time would lose most of a meter's energy, or take another channel's."""
    times = Counter(map(layout.time_cell, dict.fromkeys(map(tuple, layout.sample))))
    if times.total() - len(times) >= max(FEWEST_CLASHES, len(times) / 2):
        [(time, count)] = times.most_common(1)
        raise UnclearError(
            f"{count} different rows have the time {time}; "
            "write times of day as 13:00, and give each meter and channel a file of its own"
        )


def _unit_beside(columns: Sequence[Column]) -> str | None:
    units = {cell.strip() for c in columns if names_units(c.name) for cell in c.sample}
    return next(filter(is_unit, units), None) if len(units - {""}) == 1 else None
