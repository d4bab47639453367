"""One file, from its form to rows of native quantities."""

from collections.abc import Iterator

import numpy as np

from edged.io.recordings import timing
from edged.io.recordings.columns import (
    EXPORT,
    GRID,
    HOUSE,
    MAINS,
    SPAN,
    Column,
    Term,
    pacing_column,
)
from edged.io.recordings.forms import Advance
from edged.io.recordings.measures import Measure, measures_of
from edged.io.recordings.names import says_power
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.planning import Planned, explaining
from edged.io.recordings.quantities import hold_slow_columns, native_rows
from edged.io.recordings.report import OUT_OF_ORDER
from edged.io.recordings.rows import SILENT, TIME, Rows, keep
from edged.io.recordings.totals import RunningTotals


class File:
    def __init__(self, planned: Planned, options: Options) -> None:
        self.form, self.plan, self.role, self.report = planned.form, planned.plan, planned.role, planned.form.report
        with explaining(self.form):
            self.measures = measures_of(self.plan, options, is_sensor_log=self.form.is_sensor_log)
        self._pacing = pacing_column(self.plan)
        self.totals = {t.column for terms in self.plan.values() for t in terms if self.measure(t).is_total}
        times_s = self._pacing.cell_times_s
        self.first_s = float(np.median(np.sort(times_s[~np.isnan(times_s)])[:5])) if np.isfinite(times_s).any() else 0.0
        self.row_spacing_s = self._pacing.spacing_s
        self.stamps: Stamps = "end" if self.totals else self.form.stamps
        if self.form.stamps != "change" and self.row_spacing_s > timing.LONGEST_SPACING_S:
            raise self.report.refusal(
                self.form.header_line,
                "the rows are over a day apart; for monthly bills, use `edged gemello features --bill`",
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

    @property
    def bare_mains(self) -> list[Column]:
        """The columns of the mains, if they were taken for watts with nothing to say so."""
        terms = self.plan.get(GRID) or self.plan.get(HOUSE, [])
        are_watts = all(self.measure(term).is_assumed and not self.measure(term).is_energy for term in terms)
        is_said = any(says_power(term.column) or abs(term.factor) != 1 for term in terms)
        return [term.column for term in terms] if are_watts and not is_said else []

    def rows(self, after_s: float, advance: Advance, counter: RunningTotals) -> Iterator[Rows]:
        """`counter` goes on from the file before."""
        on_change = self.form.stamps == "change"
        with explaining(self.form):
            given = self.form.rows({number: each.scale for number, each in self.measures.items()}, after_s, advance)
            if SPAN not in self.plan:  # the daemon's own recordings have held what could be held
                given = hold_slow_columns(
                    given, self._held(on_change), on_change=on_change, has_house=HOUSE in self.plan
                )
            if self.form.is_sparse:
                given = (self._own_rows(rows, on_change) for rows in given)
            if self.totals:
                spacings_s = {str(column.number): column.spacing_s or 1.0 for column in self.totals}
                given = counter.powers(given, spacings_s, self.report, on_change=on_change)
            energies = self._interval_energies()
            for rows in native_rows(given, self.plan, self.report, on_change=self.stamps == "change"):
                yield rows | {timing.ASSUMED + name: np.full(len(rows[TIME]), s) for name, s in energies.items()}
        self.report.refuse_if_unusable()
        if self.first_s > after_s:
            self._refuse_second_series()

    def _refuse_second_series(self) -> None:
        """A long table may give all of one phase's rows and then all of the next, which its start does not show."""
        has_label = any(
            len(set(column.cells)) == 1 for column in self.form.columns if column.number not in self.measures
        )
        if has_label and self.report.skipped[OUT_OF_ORDER] > self.report.kept / 4:
            raise self.report.refusal(
                self.report.first_lines[OUT_OF_ORDER][0],
                "the times begin again here; name the column that says what each row is with --label",
            )

    def measure(self, term: Term) -> Measure:
        return self.measures[term.column.number]

    def _held(self, on_change: bool) -> dict[str, str]:
        """The quantity of each column whose last reading stands in for a missing one."""
        is_slow = self.row_spacing_s > timing.SLOW_S
        return {
            str(term.column.number): quantity
            for quantity, terms in self.plan.items()
            for term in terms
            if term.column not in self.totals
            and (on_change or not (term.column is self._pacing or (is_slow and quantity in (GRID, EXPORT))))
        }

    def _own_rows(self, rows: Rows, on_change: bool) -> Rows:
        """Without those in which only a column that does not set the pace has a reading."""
        if not on_change and not self.totals:
            registers = [term.column for terms in self.plan.values() for term in terms if term.is_register]
            slow_exports = [term.column for term in self.plan.get(EXPORT, []) if term.column.spacing_s > timing.SLOW_S]
            pacing = [rows[str(column.number)] for column in (self._pacing, *registers, *slow_exports)]
            rows = keep(rows, ~np.isnan(np.fmax.reduce(pacing)))
        return {name: np.where(column == SILENT, np.nan, column) for name, column in rows.items()}

    def _interval_energies(self) -> dict[str, float]:
        """The powers that a meter gave as the energy of each interval, and the length that was assumed for it."""
        if self.stamps == "change" or self.row_spacing_s <= timing.SLOW_S:
            return {}
        firsts = {name: terms[0] for name, terms in self.plan.items()}
        return {
            name: term.column.spacing_s
            for name, term in firsts.items()
            if self.measure(term).is_energy and not self.measure(term).is_total
        }
