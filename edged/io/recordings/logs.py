"""A node's serial output as captured by a terminal or a script, with a time before each line."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from operator import itemgetter

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.io.recordings.columns import Column, listed
from edged.io.recordings.forms import NODE_FRAME, Advance
from edged.io.recordings.numbers import read_numbers
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.rows import LINE, TIME, Rows, in_order, keep
from edged.io.recordings.text import Lines, read_runs, with_progress
from edged.io.recordings.times import STAMP, TimeReader, date_order, either_day
from firmware_bridge.lines import decode_line, has_right_checksum, needs_checksum, pattern_like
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
        heard = list(filter(None, (_decode_line(0, text, Report(report.path)) for text in head.texts)))
        stamps, readings = [stamp for stamp, _ in heard], [values for _, values in heard]
        if not readings:
            line = next((number for number, text in enumerate(head.texts, 1) if NODE_FRAME.search(text)), 1)
            if _STAMPED.match(head.texts[line - 1]):
                raise report.refusal(line, "no line is as a node sends it; give the log as it was captured")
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

    def _parse(self, lines: Lines, wanted: Sequence[Column]) -> Rows:
        """The node's own decoder has brought the values to their units."""
        names = [column.name for column in wanted]
        stamps, values = _read_alike(lines.texts, names)
        for row in [row for row, stamp in enumerate(stamps) if not stamp]:
            if heard := _decode_line(lines.first + row, lines.texts[row], self.report):
                stamps[row], named = heard[0], _named(heard[1])
                values[:, row] = [named.get(name, np.nan) for name in names]
        is_heard: Flags = np.asarray(~np.isnan(values).all(axis=0))  # and not another radio node's line
        rows = {str(column.number): own[is_heard] for column, own in zip(wanted, values, strict=True)}
        rows[LINE] = lines.first + np.flatnonzero(is_heard).astype(np.float64)
        rows[TIME] = self._clock.read(list(compress(stamps, is_heard)), rows[LINE])
        return keep(rows, ~np.isnan(rows[TIME]))


def _read_alike(texts: Sequence[str], names: Sequence[str]) -> tuple[list[str], Floats]:
    """The times of the lines that are like the first sound one, and a row of values for each name.

    One pattern reads them several times faster than the decoder. Any other line has no time, and NaN.
    """
    stamped = filter(None, map(_STAMPED.match, texts[:SAMPLE_LINES]))
    usual = next((match for match in stamped if isinstance(decode_line(match["said"].encode()), Reading)), None)
    if not usual or not (said := pattern_like(usual["said"].strip(), names)):
        return [""] * len(texts), np.full((len(names), len(texts)), np.nan)
    before, between = usual.string[: usual.start("time")], usual.string[usual.end("time") : usual.start("said")]
    time = re.sub(r"\d", "[0-9]", re.escape(usual["time"]))
    line = re.compile(
        rf"^(?:{re.escape(before)}(?P<time>{time}){re.escape(between)}(?P<said>{said}) *|.*)$", re.MULTILINE
    )
    found = line.findall("\n".join(texts))
    cells = {name: list(map(itemgetter(group - 1), found)) for name, group in line.groupindex.items()}
    values = np.array([read_numbers(cells[name], ".") for name in names])
    if needs_checksum(usual["said"]):
        for row in np.flatnonzero(~np.fromiter(map(has_right_checksum, cells["said"]), np.bool_)):
            cells["time"][row], values[:, row] = "", np.nan
    return cells["time"], values


def _decode_line(number: int, text: str, report: Report) -> tuple[str, Values] | None:
    """Its time and its values, if it is a reading."""
    if not (match := _STAMPED.match(text)):
        report.skip("no time before the line", [number] if NODE_FRAME.search(text) else [])
    elif isinstance(message := decode_line(match["said"].strip('"').encode()), Damage):
        report.skip("a damaged line", [number])
    elif isinstance(message, Reading):
        return match["time"], message.values
    return None


def _named(values: Values) -> Values:
    """Radio nodes share a port, so each one's keys carry its id: `node15:p1_w`."""
    return {f"node{values['node']:.0f}:{key}": value for key, value in values.items()} if "node" in values else values


def _names(readings: Iterable[Values]) -> list[str]:
    """Powers first. With no AC adapter, apparent power is all there is."""
    names = list(dict.fromkeys(name for values in readings for name in _named(values)))
    return [name for unit in ("_w", "_va", "_v", "_a", "_var", "_c") for name in names if name.endswith(unit)]
