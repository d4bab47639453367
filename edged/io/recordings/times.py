"""Cells as Unix seconds: epoch counts in any unit, ISO 8601, and local dates across a clock change."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Floats
from edged.io.recordings.numbers import read_numbers
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.timing import DAY_S, HOUR_S, QUARTER_S
from edged.io.recordings.zones import StatedZone, doubt_about, zone_in

LATEST_S = 4_102_444_800  # 2100
_EPOCH = datetime.fromtimestamp(0, UTC).replace(tzinfo=None)
_SPREADSHEET_EPOCH_DAYS = 25_569
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
FEWEST_AT_ONCE, LONGEST_STAMP = 50, 64
# What follows the hour in 13:05:10.080000: a mark, or a digit with its worth in seconds and its highest value.
_CLOCK_CHARS = [(":", 0.0, 0), ("", 600.0, 5), ("", 60.0, 9), (":", 0.0, 0), ("", 10.0, 5), ("", 1.0, 9), (".", 0.0, 0)]
_CLOCK_CHARS += [("", 10.0**-decimal, 9) for decimal in range(1, 7)]

STAMP = re.compile(
    r"(?:[a-z]{3,9},?\s+)??"
    r"(?P<date>(?:\d{1,4}|[a-z]{3,9})[-/. ]{1,2}(?:\d{1,2}|[a-z]{3,9})[-/., ]{1,2}\d{1,4}"
    r"|\d{8}(?=t)|20\d{6}(?=\d{4}$|\d{6}$))"  # no count since 1970 has 12 or 14 digits today
    r"(?:(?:[t_, ]{1,3}|(?<=\d{8}))(?P<hour>\d\d?)[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s?(?P<half>[ap])m)?"
    r"(?:\s?(?P<utc>z|utc|gmt))?(?:\s?(?P<offset>[-+]\d\d(?::?\d\d)?))?"
    r"(?: (?:[-\u2013]|to) [-\d/. ]*\d:\d\d(?::\d\d)?)?)?",  # an interval may go on to its end
    re.IGNORECASE,
)


def is_stamp(cell: str) -> bool:
    match = STAMP.fullmatch(cell.strip())
    return bool(match and (_day_s(match["date"], True) or _day_s(match["date"], False)))


def date_order(cells: Iterable[str]) -> bool | str:
    """Whether the day comes first or, if the dates do not tell, one that could be read either way."""
    days: list[tuple[int, int]] = []
    doubtful = ""
    for match in filter(None, (STAMP.fullmatch(cell.strip()) for cell in cells)):
        day_first, month_first = _day_s(match["date"], True), _day_s(match["date"], False)
        if day_first is None or month_first is None:
            if day_first != month_first:
                return month_first is None
        elif not re.match(r"\d\d?[-/]\d", match["date"]):
            return True
        elif not days or days[-1] != (day_first, month_first):
            # A recording runs on into the next day far more often than into the same day of the next month.
            if days and (by_day := abs(day_first - days[-1][0]) == DAY_S) != (abs(month_first - days[-1][1]) == DAY_S):
                return by_day
            days = [(day_first, month_first)]
            doubtful = doubtful or (match["date"] if day_first != month_first else "")
    return doubtful or True


def either_day(doubtful: str) -> str:
    return f"{doubtful} could be either of two days; give --dates day-first or month-first"


def stated_zone(texts: Iterable[str], options: Options, report: Report, line: int) -> StatedZone | None:
    """That of the first of these texts to give one, unless an option does."""
    try:
        stated = (zone_in(text, options.timezone) for text in texts)
        return None if options.file_timezone else next(filter(None, stated), None)
    except ValueError as error:
        raise report.refusal(line, str(error)) from error


def parse_stamp(cell: str, day_first: bool) -> tuple[float, bool]:
    """Seconds since 1970 on the cell's own clock, and whether that clock is local."""
    try:
        moment = datetime.fromisoformat(cell)
        return (moment.timestamp(), False) if moment.tzinfo else ((moment - _EPOCH).total_seconds(), True)
    except ValueError:
        match = STAMP.fullmatch(cell)
    if not match or (day_s := _day_s(match["date"], day_first)) is None:
        return np.nan, False
    hour, minute = int(match["hour"] or 0), int(match["minute"] or 0)
    second = float((match["second"] or "0").replace(",", "."))
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    of_day_s = hour * HOUR_S + minute * 60 + second
    if of_day_s > DAY_S or minute > 59 or second >= 61:
        return np.nan, False
    offset_s = _offset_s(match)
    return day_s + of_day_s - (offset_s or 0), offset_s is None


def parse_stamps(cells: Sequence[str] | Floats, day_first: bool) -> tuple[Floats, Floats]:
    """`parse_stamp` for many cells. Neighbours that differ only in minutes and seconds are parsed once, on the hour."""
    texts = list(map(str.strip, map(str, cells))) if isinstance(cells, np.ndarray) else list(map(str.strip, cells))
    width = max(map(len, texts), default=0)
    if len(texts) < FEWEST_AT_ONCE or width > LONGEST_STAMP:
        time_s, local = np.array([parse_stamp(text, day_first) for text in texts]).reshape(-1, 2).T
        return time_s, local
    on_the_hour = np.array(texts, f"U{width + 1}")  # every row ends in a blank, at which its clock stops
    within_s = _take_minutes_and_seconds(on_the_hour.view(np.uint32).reshape(len(texts), -1))
    is_new = np.append(True, on_the_hour[1:] != on_the_hour[:-1])
    hours = np.array([parse_stamp(text, day_first) for text in on_the_hour[is_new].tolist()])
    time_s, local = hours[np.cumsum(is_new) - 1].T
    return time_s + within_s, local


def _take_minutes_and_seconds(chars: NDArray[np.uint32]) -> Floats:
    """The seconds since the hour in each row of characters, whose digits for them become zeros."""
    within_s = np.zeros(len(chars))
    colons = (chars == ord(":")).argmax(axis=1)
    for colon in (np.flatnonzero(np.bincount(colons)[3:]) + 3).tolist():
        is_offset = np.isin(chars[:, colon - 3], [ord("+"), ord("-")])
        follows_minutes = (chars[:, colon - 3 : colon] - ord("0") <= 9).all(axis=1)  # as in 1305:10
        fits = (colons == colon) & ~is_offset & ~follows_minutes
        for index, (mark, digit_s, most) in enumerate(_CLOCK_CHARS, colon):
            if mark:
                fits &= chars[:, index] == ord(mark)
            else:
                digits = chars[:, index] - ord("0")  # anything lower wraps round
                fits &= digits <= most
                within_s += digits * fits * digit_s
                chars[:, index] -= digits * fits
            if not fits.any():
                break
    return within_s


def written_offset_s(cell: str) -> int | None:
    """How far the cell's clock is ahead of UTC, if it says."""
    match = STAMP.fullmatch(cell.strip())
    return _offset_s(match) if match else None


def names_zone(cell: str) -> bool:
    return written_offset_s(cell) is not None


def _offset_s(match: re.Match[str]) -> int | None:
    if not match["offset"]:
        return 0 if match["utc"] else None
    offset = match["offset"].replace(":", "")
    return (int(offset[:3]) * HOUR_S + int(offset[0] + (offset[3:] or "0")) * 60) % (
        DAY_S if offset[0] == "+" else -DAY_S
    )


def per_second(count: float) -> float:
    """How many of a count since 1970 make a second."""
    return next((10.0**power for power in (9, 6, 3) if count > 1e8 * 10**power), 1.0)


def _middle(values: Floats) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else 0.0


class TimeReader:
    """Reads one file's times, in the file's order, which is what tells the two passes of a repeated hour apart."""

    def __init__(
        self,
        sample: Sequence[str],
        options: Options,
        day_first: bool,
        report: Report,
        stated: StatedZone | None = None,
        days_apart: float = 0.05,
    ) -> None:
        """`days_apart` is the most that the sample's times usually are, if they are a spreadsheet's."""
        self._stated, self._home, self._day_first = stated, options.timezone, day_first
        self.zone = options.file_timezone or (stated.zone if stated else options.timezone)
        self._start_s = options.start_s or 0.0
        self._recent_s: list[float] = []
        self.is_text = 2 * sum(map(is_stamp, sample[:200])) > len(sample[:200])
        counts = np.array([] if self.is_text else self._counts(sample))
        counts = counts[np.isfinite(counts)]
        size = _middle(counts)
        self._per_second = per_second(size)
        # Spreadsheets count days from 1900. As seconds, these would be more than 20 rows a second.
        self._in_days = 3e4 < size < 7e4 and len(counts) > 1 and _middle(np.abs(np.diff(counts))) < days_apart
        self._in_days = self._in_days and options.start_s is None
        if size > 1e8:
            self._start_s = 0.0
        elif len(counts) and not self._in_days and options.start_s is None:
            report.notes.add("the times were read as seconds since 1970; --start gives another beginning")
        self.ends_days = self.is_text and self._has_midnight_last(sample)
        """Whether 00:00 stands for the end of its date, as some meters write it."""
        self.is_local = self._in_days or (self.is_text and not any(map(names_zone, sample[:200])))
        self._report = report
        self.sample_s = self.peek(sample)

    def __str__(self) -> str:
        if self.is_local:
            return f"on the clock of {self.zone or UTC}"
        return "in its stated zone" if self.is_text else "counted from --start" if self._start_s else "in Unix time"

    def peek(self, cells: Sequence[str], line: int = 0) -> Floats:
        """The times of cells, with nothing reported or remembered. Only cells of a known `line` can be refused."""
        passing = copy(self)
        passing._report, passing._recent_s = Report(self._report.path), []
        passing._stated = self._stated if line else None
        return passing.read(cells, np.full(len(cells), float(line)))

    def read(self, cells: Sequence[str] | Floats, lines: Floats) -> Floats:
        """NaN for a row that has no possible time, which is reported."""
        if self.is_text:
            time_s, local = parse_stamps(cells, self._day_first)
            if self.ends_days:
                time_s += DAY_S * local * (time_s % DAY_S == 0)
        else:
            time_s = cells if isinstance(cells, np.ndarray) else self._counts(cells)
            if self._in_days:
                time_s = np.round((time_s - _SPREADSHEET_EPOCH_DAYS) * DAY_S, 3)
            time_s, local = time_s / self._per_second + self._start_s, np.full(len(time_s), self._in_days)
        if not (possible := (time_s >= 0) & (time_s < LATEST_S)).all():
            self._report.skip("the time is not a date from 1970 to 2099", lines[~possible])
            time_s = np.where(possible, time_s, np.nan)
        if (is_local := possible & (local > 0)).any():
            wall_s = time_s[is_local]
            time_s[is_local] = self._from_local(wall_s, lines[is_local])
            if self._stated and (doubt := doubt_about(self._stated, wall_s, time_s[is_local], self._home)):
                row, advice = doubt
                raise self._report.refusal(int(lines[is_local][row]), advice)
        return np.asarray(time_s, np.float64)

    def _has_midnight_last(self, sample: Sequence[str]) -> bool:
        moments = (divmod(parse_stamp(cell.strip(), self._day_first)[0], DAY_S) for cell in sample[:300])
        beside_midnight_s = [
            max(one_s, other_s)
            for (day, one_s), (other_day, other_s) in pairwise(moments)
            if day == other_day and min(one_s, other_s) == 0
        ]
        return min(beside_midnight_s, default=0) >= DAY_S - HOUR_S

    @staticmethod
    def _counts(cells: Sequence[str]) -> Floats:
        counts = read_numbers(cells, ".")
        return counts if np.isfinite(counts).all() else np.where(np.isfinite(counts), counts, read_numbers(cells, ","))

    def _from_local(self, wall_s: Floats, lines: Floats) -> Floats:
        if (zone := self.zone) is None:
            self._report.notes.add("the times name no zone and were read as UTC; --timezone changes that")
            return wall_s
        first_s, second_s = _both_passes(wall_s, zone)
        _take_ends_by_the_old_clock(wall_s, first_s, second_s, zone)
        known = len(self._recent_s)
        time_s = np.concatenate([self._recent_s, first_s])
        for row in np.flatnonzero(first_s < second_s):
            if len(before_s := time_s[max(known + row - 3, 0) : known + row]):
                step_s = min((step for step in np.diff(before_s) if abs(step) <= HOUR_S), key=abs, default=0.0)
                if abs(second_s[row] - before_s[-1] - step_s) < abs(first_s[row] - before_s[-1] - step_s):
                    time_s[known + row] = second_s[row]
        self._recent_s = time_s[-3:].tolist()
        self._report.skip(f"no such time in {zone}, where the clocks went forward", lines[first_s > second_s])
        return np.where(first_s > second_s, np.nan, time_s[known:])


def _both_passes(wall_s: Floats, zone: tzinfo) -> tuple[Floats, Floats]:
    """They differ in a repeated hour, and in a skipped one the first is the later."""
    quarters, which = np.unique(wall_s // QUARTER_S * QUARTER_S, return_inverse=True)  # clocks change on these
    walls = [datetime.fromtimestamp(quarter, UTC).replace(tzinfo=zone) for quarter in quarters.tolist()]
    first_s, second_s = (
        wall_s + (np.array([wall.replace(fold=fold).timestamp() for wall in walls]) - quarters)[which]
        for fold in (0, 1)
    )
    return first_s, second_s


def _take_ends_by_the_old_clock(wall_s: Floats, first_s: Floats, second_s: Floats, zone: tzinfo) -> None:
    """A meter may stamp the interval that ends at a change by the old clock: 02:00 in spring, and 03:00 in autumn."""
    is_plain = first_s == second_s
    for row in np.flatnonzero(is_plain[:-1] & (first_s > second_s)[1:]) + 1:  # the first of a skipped hour
        if first_s[row] not in first_s[is_plain]:
            before_s, after_s = _both_passes(wall_s[row : row + 1] - 1, zone)
            second_s[row] = first_s[row] if before_s[0] == after_s[0] else second_s[row]
    is_repeated = first_s < second_s
    for row in np.flatnonzero(is_repeated[:-2] & is_plain[1:-1] & is_repeated[2:]) + 1:  # between the two passes
        first_s[row] = second_s[row] = first_s[row] - (second_s[row - 1] - first_s[row - 1])


@lru_cache(maxsize=64)
def _day_s(text: str, day_first: bool) -> int | None:
    fields = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.split(r"[-/., ]+", text.lower())
    if len(fields[0]) == 4 and fields[0].isdigit():
        year, month, day = fields
    elif fields[0].isalpha() or not (day_first or fields[1].isalpha() or "." in text):
        month, day, year = fields
    else:
        day, month, year = fields
    try:
        month_number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
        return (date(int(year) + 2000 * (len(year) == 2), month_number, int(day)) - _EPOCH.date()).days * DAY_S
    except ValueError:
        return None
