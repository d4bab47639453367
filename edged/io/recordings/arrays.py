"""Columns that are in memory already, read as a file of them would be."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import SPAN, Column, usual_step
from edged.io.recordings.forms import Advance
from edged.io.recordings.layout import NATIVE_SAMPLE_ROWS
from edged.io.recordings.options import Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import BLOCK_ROWS, LINE, TIME, Rows, in_order
from edged.io.recordings.timing import SLOW_S


class Arrays:
    header_line, times = 0, "the index"
    is_sensor_log, is_sparse, states_spans = True, False, False

    def __init__(self, name: str, time_s: Floats, columns: Mapping[str, Floats]) -> None:
        """`name` stands for a file's in messages. Rows may come in any order."""
        self.report = Report(Path(name))
        self._time_s, self._values = time_s, list(columns.values())
        self._order = np.argsort(time_s, kind="stable")[: np.count_nonzero(~np.isnan(time_s))]
        sample = self._order[:NATIVE_SAMPLE_ROWS]
        self.columns = [
            Column(number, title, list(map(str, values[sample].tolist())), time_s[sample], decimal=".")
            for number, (title, values) in enumerate(columns.items(), 1)
        ]
        self.stamps: Stamps = "start" if SPAN not in columns and usual_step(time_s[sample]) > SLOW_S else "end"

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        def block(first: int) -> Rows:
            rows = self._order[first : first + BLOCK_ROWS]
            values = {str(number): self._values[number - 1][rows] * scale for number, scale in scales.items()}
            return values | {TIME: self._time_s[rows], LINE: rows.astype(np.float64) + 1}

        return in_order(map(block, range(0, len(self._order), BLOCK_ROWS)), self.report, after_s)
