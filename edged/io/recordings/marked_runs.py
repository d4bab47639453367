"""Runs that an owner marked: a table of `device,start,end`, with times as in recordings."""

from itertools import chain
from pathlib import Path

import numpy as np

from edged.io.recordings.layout import SEPARATORS, cells_of
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.text import Lines, read_lines
from edged.io.recordings.time_columns import plain
from edged.io.recordings.times import TimeReader, date_order, either_day, stated_zone
from edged.io.recordings.timing import DAY_S
from edged.meter.settings import RESERVED_IDS
from edged.nilm.devices.device import MAX_MARKS
from edged.nilm.devices.types import stem_of

COLUMNS = ("device", "start", "end")
LONGEST_RUN_DAYS = 7

Row = tuple[int, list[str]]


def read_marked_runs(path: Path, options: Options) -> dict[str, list[tuple[float, float]]]:
    """By device id: the start and end of each run. A name such as `Washing machine` gives the id `washing_machine`."""
    report = Report(path)
    (header_line, names), rows = _table(report)
    stamps = [cell for _, cells in rows for cell in cells[1:]]
    day_first = date_order(stamps) if options.day_first is None else options.day_first
    if isinstance(day_first, str):
        raise report.refusal(rows[0][0], either_day(day_first))
    runs: dict[str, list[tuple[float, float]]] = {}
    stated = stated_zone(names[1:], options, report, header_line)
    clock = TimeReader(stamps, options, day_first, report, stated, days_apart=LONGEST_RUN_DAYS)
    clock.ends_days = False  # a run from 00:00 to 23:59 is no meter's day
    for line, (name, *times) in rows:
        id = stem_of(name)
        if not id:
            raise report.refusal(
                line, f"{name[:60]!r} gives no id: use Latin letters, and rename the device afterwards"
            )
        if id in RESERVED_IDS:
            raise report.refusal(
                line, f"{name[:60]!r} is a total of the house, and cannot name a device; choose another"
            )
        start_s, end_s = clock.peek(times, line).tolist()
        if np.isnan(start_s + end_s):
            raise report.refusal(
                line, f"{times[not np.isnan(start_s)][:60]!r} is no time; write it as 2026-03-29T18:05"
            )
        if not 0 < end_s - start_s <= LONGEST_RUN_DAYS * DAY_S:
            raise report.refusal(line, "a run must end after it starts, and within a week")
        runs.setdefault(id, []).append((start_s, end_s))
    return runs


def _table(report: Report) -> tuple[Row, list[Row]]:
    """The header and the rows below it, each with the three cells in order."""
    runs = read_lines(report)
    head = next(runs)
    separator, (header_line, names) = _header(head, report)
    indices = [list(map(plain, names)).index(column) for column in COLUMNS]
    rows: list[Row] = []
    for lines in chain([head], runs):
        for line, cells in cells_of(lines.after(header_line), separator):
            own = [cells[index].strip() if index < len(cells) else "" for index in indices]
            if all(own):
                rows.append((line, own))
            elif any(own):
                raise report.refusal(line, f"it has no {COLUMNS[own.index('')]}")
            if len(rows) > MAX_MARKS:
                raise report.refusal(line, f"more than the limit of {MAX_MARKS:,} runs")
    if not rows:
        raise report.refusal(header_line, "no run is listed below the header")
    return (header_line, [names[index] for index in indices]), rows


def _header(head: Lines, report: Report) -> tuple[str, Row]:
    for separator in SEPARATORS:
        for line, cells in cells_of(head, separator):
            if set(COLUMNS) <= set(map(plain, cells)):
                return separator, (line, cells)
    raise report.refusal(1, "the header must be device,start,end")
