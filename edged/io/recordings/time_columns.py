"""Which of a table's columns holds its times."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from operator import add

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import UnclearError, summed, usual_step
from edged.io.recordings.numbers import is_number, read_numbers
from edged.io.recordings.options import Stamps
from edged.io.recordings.terms import columns_called
from edged.io.recordings.times import is_stamp, names_zone, parse_stamp, per_second
from edged.io.recordings.timing import DAY_S, HOUR_S
from edged.io.recordings.zones import exact_zone_in

TIME_NAMES = (  # the likeliest first
    *("time", "last_changed", "timestamp", "unix_timestamp", "datetime", "date_time", "date_time_string"),
    *("local_time", "ts", "unix", "epoch", "seconds_since_start", "seconds", "start", "date"),
)
CLOCK = re.compile(r"\s*\d\d?:\d\d")
_EPOCH = re.compile(r"\s*([1-9]\d{8,18}([.,]\d*)?|\d[.,]\d+[eE]\+?(09|9|1\d))\s*")
_SPAN = re.compile(r"(\d\d?:\d\d)\s*(?:[-\u2013]|to)")  # 09:00-09:30 has no offset from UTC
_SERIAL_DATE, _SERIAL_EPOCH = re.compile(r"[3-6]\d{4}"), date(1899, 12, 30)  # as spreadsheets count days
_BARE_DATE = re.compile(r"^(20\d\d)(0[1-9]|1[0-2])([0-2]\d|3[01])$")
_TO_END = re.compile(r"(?<=:\d\d)-\d\d:\d\d$")
MOST_OFFSETS = 3
_MIDNIGHT = re.compile(r"[T ]0?0:00(:00)?$")
_END_NAME = re.compile(r"(.*_)?(end(ing|ed|time|date)?|to|until)(_.*)?|(interval|period)end")
_START_NAME = re.compile(r"(?!seconds)((.*_)?(start(ing|time|date)?|from|beginning)(_.*)?|(interval|period)start)")


@dataclass(frozen=True, slots=True)
class TimeColumns:
    indices: tuple[int, ...]  # from 0; a second one holds the time of day
    stamps: Stamps | None = None  # where the names, or a column of later times, say what a row's time is
    has_ends: bool = False  # each cell goes on to its interval's end, which would pass for an offset from UTC
    has_bare_dates: bool = False  # such as 20260613, which would pass for a count of seconds

    def cell(self, row: Sequence[str]) -> str:
        if len(self.indices) == 1:
            return self._whole(row[self.indices[0]])
        return self._day(row[self.indices[0]]) + _time_of_day(row[self.indices[1]])

    def cells(self, columns: Sequence[Sequence[str]]) -> Sequence[str]:
        """`cell` for each row of a table that is given by its columns."""
        stamps = columns[self.indices[0]]
        if len(self.indices) == 1:
            return list(map(self._whole if self.has_ends or self.has_bare_dates else str.strip, stamps))
        days = {day: self._day(day) for day in set(stamps)}
        return list(map(add, map(days.__getitem__, stamps), map(_time_of_day, columns[self.indices[1]])))

    def _whole(self, cell: str) -> str:
        stamp = _BARE_DATE.sub(r"\1-\2-\3", cell.strip()) if self.has_bare_dates else cell.strip()
        return _TO_END.sub("", stamp) if self.has_ends else stamp

    def _day(self, cell: str) -> str:
        """With a space, for the time of day to follow."""
        day = _BARE_DATE.sub(r"\1-\2-\3", cell.strip()) if self.has_bare_dates else cell.strip()
        if _SERIAL_DATE.fullmatch(day):
            day = str(_SERIAL_EPOCH + timedelta(days=int(day)))
        return _MIDNIGHT.sub("", day) + " "


def _time_of_day(cell: str) -> str:
    clock = cell.strip()
    if clock.isdigit() and len(clock) <= 4:  # an hour, or an hour and its minutes
        return f"{clock}:00" if len(clock) <= 2 else f"{clock[:-2]}:{clock[-2:]}"
    return span[1] if len(clock) > len("00:00:00") and (span := _SPAN.match(clock)) else clock


@dataclass(frozen=True, slots=True)
class _Candidate:
    columns: TimeColumns
    names: Sequence[str]
    cells: Sequence[str]

    @property
    def rank(self) -> int:
        name = time_name(self.names[0])
        return TIME_NAMES.index(name) if name in TIME_NAMES else len(TIME_NAMES)

    @property
    def is_named(self) -> bool:
        return self.rank < len(TIME_NAMES)

    @property
    def says_end(self) -> bool:
        return any(map(_is_end, self.names))

    @property
    def has_zone(self) -> bool:
        return any(map(exact_zone_in, self.names)) or any(map(names_zone, self.cells[:3]))

    def seconds(self, day_first: bool = True) -> Floats:
        """Each on its own clock."""
        if _mostly(is_stamp, self.cells):
            return np.array([parse_stamp(cell, day_first)[0] for cell in self.cells])
        counts = read_numbers(self.cells, ".")
        return np.where(np.isfinite(counts), counts / per_second(np.sort(counts)[len(counts) // 2]), np.nan)

    def leads_s(self, other: "_Candidate") -> Floats:
        """How far it is ahead of the other in each row, with the dates in whichever order brings them closer."""
        leads = [self.seconds(day_first) - other.seconds(day_first) for day_first in (True, False)]
        leads = [lead[np.isfinite(lead)] for lead in leads]
        return min(leads, key=lambda lead: np.abs(lead).max() if len(lead) else np.inf)


def plain(name: str) -> str:
    """`Time (UTC)` and `_time` are both `time`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[].*", "", name.lower())).strip("_")


def time_name(name: str) -> str:
    return re.sub("_(s|ms|utc|local)$", "", plain(name))


def is_epoch(cell: str) -> bool:
    return bool(_EPOCH.fullmatch(cell))


def find_time_columns(names: Sequence[str], rows: Sequence[Sequence[str]], option: str | None) -> TimeColumns:
    def candidate(*indices: int) -> _Candidate:
        dates = [row[indices[0]].strip() for row in rows]
        # A running total in Wh may look like such dates, but it seldom comes first.
        may_be_dates = indices[0] == 0 or re.search("dat|day", names[indices[0]].lower())
        columns = TimeColumns(indices, has_bare_dates=bool(may_be_dates) and _mostly(_BARE_DATE.match, dates))
        return _Candidate(columns, [names[index] for index in indices], list(map(columns.cell, rows)))

    singles = [candidate(index) for index in range(len(names))]
    clocks = [single for single in singles if _mostly(CLOCK.match, single.cells)]
    dates = [single for single in singles if _mostly(is_stamp, single.cells)]
    dates = dates or [s for s in singles if clocks and s.is_named and _mostly(_SERIAL_DATE.fullmatch, s.cells)]
    texts = [candidate(*_with_clock(day, clocks)) for day in dates]
    if option:
        indices = columns_called(option, names)[:2]
        _refuse_numbered_intervals([row[index] for index in indices[1:] for row in rows], names[indices[-1]])
        chosen = next((text for text in texts if text.columns.indices[:1] == tuple(indices)), candidate(*indices))
    else:
        chosen = _choose(texts, [s for s in singles if _mostly(is_number, s.cells) and not is_stamp(s.cells[0])])
    if len({end[0] for end in map(_TO_END.search, chosen.cells) if end}) > MOST_OFFSETS:
        return replace(chosen.columns, stamps="start", has_ends=True)
    return replace(chosen.columns, stamps=_stamps(chosen, texts))


def _refuse_numbered_intervals(clocks: Sequence[str], name: str) -> None:
    """Taken for hours, the half-hours 1 to 48 would fill the day with its first half."""
    if {"26", "27"} <= set(map(str.strip, clocks)):
        raise UnclearError(f"column {name} numbers the intervals of a day; add a column with their times of day")


def _with_clock(day: _Candidate, clocks: Sequence[_Candidate]) -> tuple[int, ...]:
    """A column of dates alone goes with the nearest time of day after it, of the same end of the interval."""
    [index] = day.columns.indices
    if not clocks or not _mostly(lambda cell: ":" not in _MIDNIGHT.sub("", cell), day.cells):
        return (index,)
    words = set(plain(day.names[0]).split("_"))

    def distance(clock: _Candidate) -> tuple[bool, bool, bool]:
        shares_a_word = not words.isdisjoint(plain(clock.names[0]).split("_"))
        return clock.says_end != day.says_end, not shares_a_word, clock.columns.indices[0] < index

    clock = min(clocks, key=distance)
    return index, *clock.columns.indices


def _choose(texts: list[_Candidate], numbers: list[_Candidate]) -> _Candidate:
    epochs = [number for number in numbers if _mostly(is_epoch, number.cells)]
    counts = [number for number in numbers if number.is_named and number not in epochs]
    # A meter's number may look like a time, but it stands still.
    most = max((len(set(each.cells)) for each in texts + epochs + counts), default=0)
    moving = [each for each in texts + epochs + counts if len(set(each.cells)) > 1 or most == 1]
    texts, epochs, counts = ([each for each in kind if each in moving] for kind in (texts, epochs, counts))
    if texts:
        text = _best_text(texts)
        exact = [epoch for epoch in epochs if _are_one_time(epoch, text)]
        is_coarser = bool(exact) and len(set(exact[0].cells)) > len(set(text.cells))
        if exact and (is_coarser or not text.has_zone):
            return min(exact, key=lambda epoch: (epoch.says_end, epoch.rank))
        if text.is_named or not any(epoch.is_named for epoch in epochs):
            return text
    if found := epochs + counts:
        return min(found, key=lambda each: (not each.is_named, each not in epochs, each.says_end, each.rank))
    if numbers and numbers[0].columns.indices == (0,) and (np.diff(numbers[0].seconds()) > 0).all():
        return numbers[0]
    raise UnclearError("no column of times: Unix seconds, or dates such as 2026-01-02 13:05:10; name one with --time")


def _best_text(texts: list[_Candidate]) -> _Candidate:
    most = max(len(set(text.cells)) for text in texts)

    def doubts(text: _Candidate) -> tuple[bool, bool, bool, int]:
        return 2 * len(set(text.cells)) < most, text.says_end, not text.has_zone, text.rank

    best, *rivals = (text for text in texts if doubts(text) == min(map(doubts, texts)))
    for rival in rivals:
        if _opens(rival, best):
            best = rival
        elif not _opens(best, rival) and best.leads_s(rival).any() and not _is_start(best.names[0]):
            one, other = summed(best.names), summed(rival.names)
            raise UnclearError(f"columns {one} and {other} give different times; choose with --time")
    return best


def _are_one_time(epoch: _Candidate, text: _Candidate) -> bool:
    """Whether they differ by no more than a zone, and a date's lack of an hour."""
    leads_s = epoch.leads_s(text)
    sway_s = HOUR_S + 60 if ":" in text.cells[0] else DAY_S + HOUR_S
    return bool(len(leads_s) and np.abs(leads_s).max() < 2 * DAY_S and np.ptp(leads_s) <= sway_s)


def _opens(start: _Candidate, end: _Candidate) -> bool:
    """Whether the one is a row's spacing before the other."""
    leads_s = end.leads_s(start)
    fits = (leads_s > 0) & (np.abs(leads_s - usual_step(start.seconds())) <= 60)
    return bool(fits.sum() > 0.75 * len(fits))


def _stamps(chosen: _Candidate, texts: Sequence[_Candidate]) -> Stamps | None:
    others = [text for text in texts if text.columns != chosen.columns and text.has_zone == chosen.has_zone]
    if chosen.says_end:
        return "end"
    if any(map(_is_start, chosen.names)) or any(_opens(chosen, other) for other in others):
        return "start"
    return "end" if any(_opens(other, chosen) for other in others) else None


def _is_end(name: str) -> bool:
    return bool(_END_NAME.fullmatch(plain(name)) or re.search(r"[(\[].*\bend(ing)?\b", name.lower()))


def _is_start(name: str) -> bool:
    return bool(_START_NAME.fullmatch(plain(name)) or re.search(r"[(\[].*\bstart\b", name.lower()))


def _mostly(holds: Callable[[str], object], cells: Sequence[str]) -> bool:
    cells = cells[:30]
    return 2 * sum(bool(holds(cell)) for cell in cells) >= len(cells) > 0
