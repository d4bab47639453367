"""A node's serial output as captured by a terminal or a script, with a time before each line."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from edged.io.recordings.columns import Column, plan_columns
from edged.io.recordings.layout import SAMPLE_ROWS
from edged.io.recordings.options import Options
from edged.io.recordings.quantities import hold_slow_columns
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, in_order, keep
from edged.io.recordings.text import Lines
from edged.io.recordings.times import STAMP, Clock, date_order, either_day
from firmware_bridge.lines import decode_line
from firmware_bridge.messages import Damage, Reading, Values

_STAMPED = re.compile(
    rf'[\s\["]*(?P<time>\d{{9,19}}(?:\.\d+)?|{STAMP.pattern})[\]"]?(?:\s*(?:->|[>:,;|])|\s)\s*(?P<said>.*)',
    re.IGNORECASE,
)
_FRAME = re.compile(r'(?:MSG|ct1|Vrms|power1)"?: *[-\d.]+,|\bOK \d+ \d+ ')


def is_log(head: Lines) -> bool:
    return any(map(_FRAME.search, head.texts[:SAMPLE_ROWS]))


class Log:
    def __init__(self, head: Lines, options: Options, report: Report) -> None:
        self.options, self._report = options, report
        head = Lines(head.first, head.texts[: 2 * SAMPLE_ROWS])
        _, stamps, readings = _decode(head, Report(report.path))
        if not readings:
            line = next(number for number, text in enumerate(head.texts, 1) if _FRAME.search(text))
            raise report.refusal(line, "a node's lines need a date and time before each: capture them with `ts %.s`")
        if len(radio_ids := {values.get("node") for values in readings}) > 1 and not options.columns:
            raise report.refusal(
                1, f"holds {len(radio_ids)} radio nodes; choose a clamp, as in --grid {_names(readings)[0]}"
            )
        day_first = date_order(stamps) if options.day_first is None else options.day_first
        if isinstance(day_first, str):
            raise report.refusal(1, either_day(day_first))
        self._clock = Clock(stamps, options, day_first, report)
        self.opening, self.stamps = self._clock.opening, options.stamps or "end"
        names = _names(readings)
        named = list(map(_named, readings))
        columns = [Column(n, name, [str(values.get(name, "")) for values in named]) for n, name in enumerate(names, 1)]
        self.plan = plan_columns(columns, options)

    def rows(self, runs: Iterable[Lines], after_s: float) -> Iterator[Rows]:
        return hold_slow_columns(in_order(map(self._parse, runs), self._report, after_s), self.plan)

    def _parse(self, lines: Lines) -> Rows:
        numbers, stamps, readings = _decode(lines, self._report)
        named = list(map(_named, readings))
        rows = {
            str(term.column.number): np.array([values.get(term.column.name, np.nan) for values in named])
            for terms in self.plan.values()
            for term in terms
        }
        heard = np.any([~np.isnan(column) for column in rows.values()], axis=0)  # not another radio node's line
        rows[LINE] = np.array(numbers, np.float64)
        rows[TIME] = self._clock.read(stamps, rows[LINE])
        return keep(rows, heard & ~np.isnan(rows[TIME]))


def _decode(lines: Lines, report: Report) -> tuple[list[int], list[str], list[Values]]:
    numbers, stamps, readings = [], [], []
    for number, text in enumerate(lines.texts, lines.first):
        if not (match := _STAMPED.match(text)):
            report.skip("no time before the line", [number] if _FRAME.search(text) else [])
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
