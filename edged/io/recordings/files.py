"""One file, from its form to rows of native quantities."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from edged.io.recordings import timing
from edged.io.recordings.cells import Cells
from edged.io.recordings.columns import (
    CONDITIONS,
    EXPORT,
    GRID,
    HOUSE,
    MAINS,
    PLUG,
    SPAN,
    Plan,
    Term,
    UnclearError,
    is_power,
    pacing_column,
    usual_step,
)
from edged.io.recordings.forms import Advance, Form
from edged.io.recordings.green_button import is_xml, read_green_button
from edged.io.recordings.intervals import Intervals
from edged.io.recordings.labels import find_labels, survey
from edged.io.recordings.layout import HEAD_CHARS, Layout, find_layout
from edged.io.recordings.logs import Log, is_log
from edged.io.recordings.measures import Measure, measures_of
from edged.io.recordings.nem12 import is_nem12, read_nem12
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.planning import Planned, explaining
from edged.io.recordings.quantities import hold_slow_columns, native_rows
from edged.io.recordings.report import Report
from edged.io.recordings.rows import SILENT, TIME, Rows, keep
from edged.io.recordings.series import Series, is_database_export
from edged.io.recordings.tables import Table
from edged.io.recordings.terms import columns_called
from edged.io.recordings.text import DAMAGE, read_lines, read_text
from edged.io.recordings.totals import Totals


def open_form(path: Path, options: Options) -> Form:
    report, opening = Report(path), ""
    with closing(read_text(report)) as pieces, suppress(*DAMAGE):  # which the lines then report
        opening, _ = next(pieces, ("", 0))
    if is_xml(opening):
        return read_green_button(opening, report)
    if is_nem12(opening):
        return read_nem12(opening, report)
    with closing(read_lines(report, HEAD_CHARS)) as runs:
        head = next(runs)
    if is_log(head):
        return Log(head, options, report)
    layout = find_layout(head, options, report)
    try:
        return _open_table(layout, options, report)
    except UnclearError as error:
        raise report.refusal(max(layout.header_line, 1), str(error)) from error


def _open_table(layout: Layout, options: Options, report: Report) -> Form:
    cells = Cells(layout, options, report)
    if options.label:
        return Series(layout, cells, columns_called(options.label, layout.names), options, report)
    if is_database_export(layout):
        return Series(layout, cells, [], options, report)
    is_slow = usual_step(cells.clock.sample_s) > timing.SLOW_S
    # A meter's file is short enough to look through.
    rows = (row for lines in read_lines(report) for _, row in layout.rows(lines)) if is_slow else layout.sample
    seen = survey(layout, rows)
    if labels := find_labels(layout, seen, is_slow=is_slow):
        return Series(layout, cells, labels, options, report)
    return Table(layout, cells, seen.outermost, options, report)


class File:
    def __init__(self, planned: Planned, options: Options) -> None:
        self.form, self.plan, self.role, self.report = planned.form, planned.plan, planned.role, planned.form.report
        with explaining(self.form):
            self.measures = measures_of(self.plan, options, is_sensor_log=self.form.is_sensor_log)
        self._pacing = pacing_column(self.plan)
        self._totals = {t.column for terms in self.plan.values() for t in terms if self._measure(t).is_total}
        times_s = self._pacing.cell_times_s
        self.first_s = float(np.median(np.sort(times_s[~np.isnan(times_s)])[:5])) if np.isfinite(times_s).any() else 0.0
        self.row_spacing_s = self._pacing.spacing_s
        self.has_spans = bool(self._totals) or isinstance(self.form, Intervals)
        self.stamps: Stamps = "end" if self.has_spans else self.form.stamps
        if self.form.stamps != "change" and self.row_spacing_s > timing.LONGEST_SPACING_S:
            raise self.report.refusal(
                self.form.header_line, "the rows are over a day apart; bills go to `edged gemello features --bill`"
            )

    @property
    def has_mains(self) -> bool:
        return bool(self.plan.keys() & MAINS)

    @property
    def spacing_s(self) -> float:
        """Of its frames, as it opens."""
        if self.stamps != "change" or timing.are_hourly_means(self._pacing.readings[0]):
            return self.row_spacing_s
        return timing.HELD_FRAME_S

    def rows(self, after_s: float, advance: Advance, totals: Totals) -> Iterator[Rows]:
        """`totals` goes on from the file before."""
        on_change = self.form.stamps == "change"
        with explaining(self.form):
            given = self.form.rows({number: each.scale for number, each in self.measures.items()}, after_s, advance)
            if SPAN not in self.plan:  # the daemon's own recordings have held what could be held
                given = hold_slow_columns(
                    given, self._held(on_change), on_change=on_change, has_house=HOUSE in self.plan
                )
            if self.form.is_sparse:
                given = (self._own_rows(rows, on_change) for rows in given)
            if self._totals:
                spacings_s = {str(column.number): column.spacing_s or 1.0 for column in self._totals}
                given = totals.powers(given, spacings_s, self.report, on_change=on_change)
            energies = self._ledger_energies()
            for rows in native_rows(given, self.plan, self.report, on_change=self.stamps == "change"):
                yield rows | {timing.ASSUMED + name: np.full(len(rows[TIME]), s) for name, s in energies.items()}
        self.report.refuse_if_unusable()

    def understood(self) -> list[str]:
        """What it was taken to hold, in words."""
        lines = [
            f"{_title(name, self.plan)}: {self._describe(terms)}" for name, terms in self.plan.items() if is_power(name)
        ]
        rest = [f"{name} from {_formula(terms)}" for name, terms in self.plan.items() if name in CONDITIONS]
        if isinstance(self.form, Intervals):
            meaning = "each with its own start and length"
        elif self._totals:
            meaning = "each the total at its time"
        else:
            meaning = _STAMPED[self.stamps]
        spacing = f"about {_duration(self.row_spacing_s)} apart, " if self.row_spacing_s else ""
        return [
            *lines,
            *([f"also: {', '.join(rest)}"] if rest else []),
            f"times: {self.form.times}; {spacing}{meaning}",
        ]

    def _describe(self, terms: list[Term]) -> str:
        if isinstance(self.form, Intervals):
            return _formula(terms)
        return f"{_formula(terms)}, {' and '.join(dict.fromkeys(str(self._measure(term)) for term in terms))}"

    def _measure(self, term: Term) -> Measure:
        return self.measures[term.column.number]

    def _held(self, on_change: bool) -> dict[str, str]:
        """The quantity of each column whose last reading stands in for a missing one."""
        is_ledger = self.row_spacing_s > timing.SLOW_S
        return {
            str(term.column.number): quantity
            for quantity, terms in self.plan.items()
            for term in terms
            if term.column not in self._totals
            and (on_change or not (term.column is self._pacing or (is_ledger and quantity in (GRID, EXPORT))))
        }

    def _own_rows(self, rows: Rows, on_change: bool) -> Rows:
        """Without those in which only a column that does not set the pace has a reading."""
        if not on_change and not self._totals:
            registers = [term.column for terms in self.plan.values() for term in terms if term.is_register]
            ledgers = [term.column for term in self.plan.get(EXPORT, []) if term.column.spacing_s > timing.SLOW_S]
            pacing = [rows[str(column.number)] for column in (self._pacing, *registers, *ledgers)]
            rows = keep(rows, ~np.isnan(np.fmax.reduce(pacing)))
        return {name: np.where(column == SILENT, np.nan, column) for name, column in rows.items()}

    def _ledger_energies(self) -> dict[str, float]:
        """The powers that a meter gave as the energy of each interval, and the length that was assumed for it."""
        if self.stamps == "change" or self.row_spacing_s <= timing.SLOW_S:
            return {}
        firsts = {name: terms[0] for name, terms in self.plan.items()}
        return {
            name: term.column.spacing_s
            for name, term in firsts.items()
            if self._measure(term).is_energy and not self._measure(term).is_total
        }


_STAMPED = {
    "start": "each stamped at the start of its interval",
    "end": "each stamped at the end of its interval",
    "change": "each holding until the next",
}


def _title(quantity: str, plan: Plan) -> str:
    if quantity == GRID:
        return "import" if EXPORT in plan else "grid"
    return quantity if quantity.startswith(PLUG) else quantity.removesuffix("_w")


def _formula(terms: list[Term]) -> str:
    def written(term: Term) -> str:
        name = term.column.name.strip()[:60] or f"column {term.column.number}"
        return {1.0: "", -1.0: "-"}.get(term.factor, f"{term.factor:g}*") + name

    return " + ".join(written(term) for term in terms if not term.is_spare)


def _duration(seconds: float) -> str:
    size, unit = (
        (timing.HOUR_S, "h") if seconds >= timing.HOUR_S else (60, "min") if seconds > timing.SLOW_S else (1, "s")
    )
    return f"{seconds / size:.2g} {unit}"
