"""Tables with one value a row, grouped by what was measured: Home Assistant's history and InfluxDB's exports."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from edged.io.recordings.cells import Cells
from edged.io.recordings.columns import Column, Plan, plan_columns
from edged.io.recordings.layout import SAMPLE_ROWS, Layout, names_units, plain
from edged.io.recordings.options import Options
from edged.io.recordings.quantities import hold_slow_columns, pacing_column
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, Spool, in_order, keep, take
from edged.io.recordings.scales import scales_of
from edged.io.recordings.text import Lines
from edged.io.recordings.units import is_unit, split_unit

MAX_SERIES = 200
VALUE = "value"
_SILENT = -np.inf  # the source said that it does not know, which ends a hold; NaN would be filled
_NAMING = ("entity_id", "measurement", "name", "metric", "field")  # in the order in which they narrow a name down
_BOOKKEEPING = ("", "result", "table", "start", "stop", "time", VALUE)


def is_series(layout: Layout) -> bool:
    names = set(map(plain, layout.names))
    return _is_history(names) or bool(VALUE in names and names & set(_NAMING))


def _is_history(names: Container[str]) -> bool:
    """Home Assistant's. Beside a name alone, a state is where the customer lives."""
    return "state" in names and "entity_id" in names


class Series:
    def __init__(self, layout: Layout, options: Options, report: Report) -> None:
        self._layout, self.options, self._report = layout, options, report
        self._cells = Cells(layout, options, report)
        self.opening = self._cells.clock.opening
        self.stamps = options.stamps or ("change" if _is_history([*map(plain, layout.names)]) else self._cells.stamps)
        self.plan: Plan = {}  # known once the whole file has been seen
        self._take_header(layout.names)

    def rows(self, runs: Iterable[Lines], after_s: float) -> Iterator[Rows]:
        with ExitStack() as stack:
            spools: dict[str, Spool] = {}
            columns: list[Column] = []
            for lines in runs:
                for name, (numbers, stamps, cells) in self._grouped(lines).items():
                    if name not in spools:
                        if len(spools) == MAX_SERIES:
                            raise self._report.refusal(int(numbers[0]), f"more than the limit of {MAX_SERIES} series")
                        spools[name] = stack.enter_context(closing(Spool()))
                        columns.append(Column(len(spools), name, cells[:SAMPLE_ROWS]))
                    spools[name].add(self._parse(numbers, stamps, cells))
            self.plan.update(plan_columns(columns, self.options))
            streams = {
                str(number): self._stream(spools[columns[number - 1].name], scale, after_s)
                for number, scale in scales_of(self.plan, self.options, self.opening.spacing_s).items()
            }
            pacing = pacing_column(self.plan)
            for rows in hold_slow_columns(_merged(streams, pacing), self.plan, on_change=self.stamps == "change"):
                if self.stamps != "change":
                    rows = keep(rows, ~np.isnan(rows[pacing]))
                yield {name: np.where(column == _SILENT, np.nan, column) for name, column in rows.items()}

    def _take_header(self, cells: Sequence[str]) -> None:
        names = list(map(plain, cells))
        times = [names.index("time")] if "_time" in cells else self._layout.time_columns
        self._width, self._time_cell = len(names), replace(self._layout, time_columns=times).time_cell
        self._value = names.index("state" if _is_history(names) else VALUE)
        self._unit = split_unit(cells[self._value])[1]
        tags = [n for n, name in enumerate(names) if "field" in names and name not in (*_BOOKKEEPING, *_NAMING)]
        self._keys = tags + [names.index(name) for name in _NAMING if name in names]
        self._keys += [n for n, name in enumerate(names) if names_units(name) and n not in tags]

    def _grouped(self, lines: Lines) -> dict[str, tuple[list[str], ...]]:
        groups: dict[tuple[str, ...], list[tuple[str, str, str]]] = defaultdict(list)
        for number, cells in self._layout.rows(lines):
            if "_value" in cells and "_time" in cells:  # each of InfluxDB's tables may have its own columns
                self._take_header(cells)
            elif cells != self._layout.names:
                cells += [""] * (self._width - len(cells))
                groups[tuple(cells[key] for key in self._keys)].append(
                    (str(number), self._time_cell(cells), cells[self._value])
                )
        named: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        for key, group in groups.items():
            named[_name((*key, self._unit))] += group
        return {name: tuple(map(list, zip(*group, strict=True))) for name, group in named.items()}

    def _parse(self, numbers: Sequence[str], stamps: Sequence[str], cells: Sequence[str]) -> Rows:
        lines = np.array(numbers, np.float64)
        (values,) = self._cells.numbers.read([cells], [1.0], lines)
        rows = {TIME: self._cells.clock.read(stamps, lines), LINE: lines, VALUE: values}
        return keep(rows, ~np.isnan(rows[TIME]))

    def _stream(self, spool: Spool, scale: float, after_s: float) -> Iterator[Rows]:
        for rows in in_order(spool.blocks(), self._report, after_s):
            yield rows | {VALUE: np.where(np.isnan(rows[VALUE]), _SILENT, rows[VALUE] * scale)}


def _name(key: Sequence[str]) -> str:
    """`emontx:P1`. Home Assistant files its readings in InfluxDB under their unit."""
    parts = [part.strip() for part in key if part.strip() not in ("", VALUE)]
    units = [part for part in parts[1:] if is_unit(part)]
    return ":".join(part for part in parts if part not in units) + "".join(f" ({unit})" for unit in units[:1])


def _merged(streams: Mapping[str, Iterator[Rows]], pacing: str) -> Iterator[Rows]:
    """A row for every time of any series, with NaN for those that are silent then."""
    waiting = {name: rows for name, stream in streams.items() if (rows := next(stream, None))}
    while waiting:
        until_s = min(rows[TIME][-1] for rows in waiting.values())
        due = {name: keep(rows, rows[TIME] <= until_s) for name, rows in waiting.items()}
        time_s = np.unique(np.concatenate([rows[TIME] for rows in due.values()]))
        merged = {name: np.full(len(time_s), np.nan) for name in (*streams, LINE)} | {TIME: time_s}
        for name in sorted(due, key=lambda name: name == pacing):
            at = np.searchsorted(time_s, due[name][TIME])
            merged[name][at], merged[LINE][at] = due[name][VALUE], due[name][LINE]
            rest = take(waiting.pop(name), slice(len(at), None))
            if following := (rest if len(rest[TIME]) else next(streams[name], None)):
                waiting[name] = following
        yield merged
