"""What every form of recording gives the rest of the reader."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol

from edged.io.recordings.columns import Column
from edged.io.recordings.options import Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import Rows

NODE_FRAME = re.compile(r'(?:MSG|ct1|Vrms|power1)"?: *[-\d.]+,|\bOK \d+ \d+ ')  # what tells a serial log

Advance = Callable[[int], object]
"""Is told of each further number of bytes read from disk."""


class Form(Protocol):
    report: Report
    header_line: int  # the line that a doubt about the columns points to
    columns: list[Column]
    stamps: Stamps
    times: str  # where the times come from, in words
    is_sensor_log: bool  # as opposed to a table, which may be a meter's
    states_spans: bool  # its rows come with their spans, and are in watts
    is_sparse: bool  # each column has rows of its own, so NaN means only that it was silent

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        """Those columns, by their numbers and so scaled, in rows whose times rise from `after_s`."""
