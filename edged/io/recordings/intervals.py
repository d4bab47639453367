"""The readings of a standard's file, each of which states its own interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import AFTER_GAP, SPAN, Column
from edged.io.recordings.forms import Advance
from edged.io.recordings.layout import SAMPLE_ROWS
from edged.io.recordings.options import Stamps
from edged.io.recordings.report import DUPLICATE, Report
from edged.io.recordings.rows import BLOCK_ROWS, LINE, TIME, Rows, keep, take
from edged.io.recordings.times import LATEST_S
from edged.io.recordings.timing import HOUR_S, means_over


@dataclass(frozen=True, slots=True)
class Register:
    """One direction of one meter."""

    name: str
    quantity: str  # empty if the file has several meters, so that the user chooses
    readings: Sequence[tuple[int, float, float, float]]  # the line, the start, the seconds and the watt-hours


class Intervals:
    """Such files are small, and list one register after another, so they are held whole."""

    header_line, is_sensor_log, is_sparse, states_spans = 1, False, False, True
    stamps: Stamps = "end"

    def __init__(self, registers: Sequence[Register], times: str, report: Report) -> None:
        self.report, self.times = report, times
        self._rows = [_as_rows(register, report) for register in registers]
        if not any(len(rows[TIME]) for rows in self._rows):
            raise report.refusal(1, "no readings of electrical energy; download the electricity meter's usage")
        self.columns = [
            Column(
                number,
                register.name,
                list(map(str, rows["watts"][:SAMPLE_ROWS])),
                rows[TIME][:SAMPLE_ROWS],
                unit_beside="w",
                decimal=".",
                quantity=register.quantity,
            )
            for number, (register, rows) in enumerate(zip(registers, self._rows, strict=True), 1)
        ]

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        """A register counts nothing in an interval that only others have."""
        registers = {str(number): self._rows[number - 1] for number in scales}
        edges = [edge_s for rows in registers.values() for edge_s in (rows[TIME] - rows[SPAN], rows[TIME])]
        edges_s = np.unique(np.concatenate(edges))
        joined = {TIME: edges_s[1:], SPAN: np.diff(edges_s)}
        means = {name: means_over(joined, rows, ["watts", LINE]) for name, rows in registers.items()}
        joined[LINE] = np.fmax.reduce([mean[LINE] for mean in means.values()]).round()
        joined[AFTER_GAP] = np.isnan(np.append(np.nan, joined[LINE][:-1])).astype(np.float64)
        joined |= {name: np.nan_to_num(mean["watts"]) for name, mean in means.items()}
        joined = keep(joined, ~np.isnan(joined[LINE]) & (joined[TIME] > after_s))
        for first in range(0, len(joined[TIME]), BLOCK_ROWS):
            yield take(joined, slice(first, first + BLOCK_ROWS))
        advance(self.report.path.stat().st_size)


def _as_rows(register: Register, report: Report) -> Rows:
    """Of two readings for one time, the later in the file is the corrected one."""
    table: Floats = np.array(register.readings, np.float64).reshape(-1, 4)
    possible = (table[:, 1] >= 0) & (table[:, 2] > 0) & (table[:, 1] + table[:, 2] < LATEST_S)
    report.skip("the time is not a date from 1970 to 2099", table[~possible, 0])
    line, start_s, span_s, energy_wh = table[possible][np.argsort(table[possible, 1], kind="stable")].T
    next_s = np.append(start_s[1:], np.inf)
    report.skip(DUPLICATE, line[next_s == start_s])
    span_s = np.minimum(span_s, next_s - start_s)  # a day is given as 24 hours even when the clocks go forward
    rows = keep({LINE: line, TIME: start_s + span_s, SPAN: span_s, "watts": energy_wh * HOUR_S}, span_s > 0)
    return rows | {"watts": rows["watts"] / rows[SPAN]}
