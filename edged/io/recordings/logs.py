"""A node's serial output as captured by a terminal or a script, with a time before each line."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from edged.io.recordings.columns import Column, listed
from edged.io.recordings.forms import NODE_FRAME, Advance
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, in_order, keep
from edged.io.recordings.text import Lines, read_runs, with_progress
from edged.io.recordings.times import STAMP, TimeReader, date_order, either_day
from firmware_bridge.lines import decode_line
from firmware_bridge.messages import Damage, Reading, Values

SAMPLE_LINES = 1000
_STAMPED = re.compile(
    rf'[\s\["]*(?P<time>\d{{9,19}}(?:\.\d+)?|{STAMP.pattern})[\]"]?(?:\s*(?:->|[>:,;|])|\s)\s*(?P<said>.*)',
    re.IGNORECASE,
)


class Log:
    header_line, is_sensor_log, is_sparse, states_spans = 1, True, False, False

    def __init__(self, head: Lines, options: Options, report: Report) -> None:
        self.report = report
        head = Lines(head.first, head.texts[:SAMPLE_LINES])
        _, stamps, readings = _decode(head, Report(report.path))
        if not readings:
            line = next((number for number, text in enumerate(head.texts, 1) if NODE_FRAME.search(text)), 1)
            raise report.refusal(line, "a node's lines need a date and time before each: capture them with `ts %.s`")
        if len(radio_ids := {values.get("node") for values in readings}) > 1 and not options.columns:
            raise report.refusal(
                1, f"holds {len(radio_ids)} radio nodes; choose with --grid among {listed(_names(readings))}"
            )
        day_first = date_order(stamps) if options.day_first is None else options.day_first
        if isinstance(day_first, str):
            raise report.refusal(1, either_day(day_first))
        self._clock = TimeReader(stamps, options, day_first, report)
        self.stamps: Stamps = options.stamps or "end"
        self.times = f"the start of each line, {self._clock}"
        named = list(map(_named, readings))
        self.columns = [
            Column(number, name, [str(values.get(name, "")) for values in named], self._clock.sample_s)
            for number, name in enumerate(_names(readings), 1)
        ]

    def rows(self, scales: Mapping[int, float], after_s: float, advance: Advance) -> Iterator[Rows]:
        wanted = [column for column in self.columns if column.number in scales]
        runs = with_progress(read_runs(self.report), advance)
        return in_order((self._parse(run.lines(), wanted) for run in runs), self.report, after_s)

    def _parse(self, lines: Lines, wanted: Iterable[Column]) -> Rows:
        """The node's own decoder has brought the values to their units."""
        numbers, stamps, readings = _decode(lines, self.report)
        named = list(map(_named, readings))
        rows = {str(c.number): np.array([values.get(c.name, np.nan) for values in named]) for c in wanted}
        heard = np.any([~np.isnan(column) for column in rows.values()], axis=0)  # not another radio node's line
        rows[LINE] = np.array(numbers, np.float64)
        rows[TIME] = self._clock.read(stamps, rows[LINE])
        return keep(rows, heard & ~np.isnan(rows[TIME]))


def _decode(lines: Lines, report: Report) -> tuple[list[int], list[str], list[Values]]:
    numbers, stamps, readings = [], [], []
    for number, text in enumerate(lines.texts, lines.first):
        if not (match := _STAMPED.match(text)):
            report.skip("no time before the line", [number] if NODE_FRAME.search(text) else [])
        elif isinstance(message := decode_line(match["said"].strip('"').encode()), Damage):
            report.skip("a damaged line", [number])
        elif isinstance(message, Reading):
            numbers.append(number)
            stamps.append(match["time"])
            readings.append(message.values)
    return numbers, stamps, readings


def _named(values: Values) -> Values:
    """Radio nodes share a port, so each one's keys carry its id: `node15:p1_w`."""
    return {f"node{values['node']:.0f}:{key}": value for key, value in values.items()} if "node" in values else values


def _names(readings: Iterable[Values]) -> list[str]:
    """Powers first. With no AC adapter, apparent power is all there is."""
    names = list(dict.fromkeys(name for values in readings for name in _named(values)))
    return [name for unit in ("_w", "_va", "_v", "_a", "_var", "_c") for name in names if name.endswith(unit)]
