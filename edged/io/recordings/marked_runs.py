"""Runs that an owner marked: a table of `device,start,end`, with times as in recordings."""

from pathlib import Path

import numpy as np

from edged.io.recordings.layout import SEPARATORS, cells_of
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.text import read_lines
from edged.io.recordings.time_columns import plain
from edged.io.recordings.times import TimeReader, date_order, either_day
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
    rows = _rows(report)
    stamps = [cell for _, cells in rows for cell in cells[1:]]
    day_first = date_order(stamps) if options.day_first is None else options.day_first
    if isinstance(day_first, str):
        raise report.refusal(rows[0][0], either_day(day_first))
    runs: dict[str, list[tuple[float, float]]] = {}
    clock = TimeReader(stamps, options, day_first, report, days_apart=LONGEST_RUN_DAYS)
    clock.ends_days = False  # a run from 00:00 to 23:59 is no meter's day
    for line, (name, *times) in rows:
        id = stem_of(name)
        if not id:
            raise report.refusal(
                line, f"{name[:60]!r} gives no id: use Latin letters, and rename the device afterwards"
            )
        if id in RESERVED_IDS:
            raise report.refusal(line, f"{name[:60]!r} is a total of the house, and cannot name a device")
        start_s, end_s = clock.glance(times).tolist()
        if np.isnan(start_s + end_s):
            raise report.refusal(
                line, f"{times[not np.isnan(start_s)][:60]!r} is no time; write it as 2026-03-29T18:05"
            )
        if not 0 < end_s - start_s <= LONGEST_RUN_DAYS * DAY_S:
            raise report.refusal(line, "a run must end after it starts, and within a week")
        runs.setdefault(id, []).append((start_s, end_s))
    return runs


def _rows(report: Report) -> list[Row]:
    """Those below the header, with the three cells in order."""
    rows: list[Row] = []
    separator, header_line, places = "", 0, []
    for lines in read_lines(report):
        if not separator:
            headers = (
                (mark, line, list(map(plain, cells))) for mark in SEPARATORS for line, cells in cells_of(lines, mark)
            )
            separator, header_line, names = next(
                (each for each in headers if set(COLUMNS) <= set(each[2])), ("", 1, [])
            )
            if not separator:
                break
            places = [names.index(column) for column in COLUMNS]
        for line, cells in cells_of(lines.after(header_line), separator):
            own = [cells[place].strip() if place < len(cells) else "" for place in places]
            if all(own):
                rows.append((line, own))
            elif any(own):
                raise report.refusal(line, f"it has no {COLUMNS[own.index('')]}")
            if len(rows) > MAX_MARKS:
                raise report.refusal(line, f"more than the limit of {MAX_MARKS:,} runs")
    if not rows:
        raise report.refusal(header_line, "no run is listed" if separator else "the header must be device,start,end")
    return rows
