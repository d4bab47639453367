"""Where local days, months and billing periods begin and end."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

QUARTER_S = 900  # every zone's offset is a multiple of this, so quarter-hours are the same everywhere
DAY = timedelta(days=1)


class Span(NamedTuple):
    label: str
    start_s: int
    end_s: int


@dataclass(frozen=True, slots=True)
class Calendar:
    zone: tzinfo

    def midnight_s(self, day: date) -> int:
        """The day's first instant, also where the clocks skip or repeat midnight."""
        return int(datetime.combine(day, time(), self.zone).timestamp())

    def date_at(self, time_s: float) -> date:
        day = datetime.fromtimestamp(time_s, self.zone).date()
        # Clocks that go back just after midnight show yesterday's date again, but yesterday is over.
        return day + DAY if time_s >= self.midnight_s(day + DAY) else day

    def quarter_hour(self, time_s: float) -> Span:
        start_s = int(time_s // QUARTER_S * QUARTER_S)
        return Span(datetime.fromtimestamp(start_s, self.zone).isoformat(), start_s, start_s + QUARTER_S)

    def day(self, time_s: float) -> Span:
        day = self.date_at(time_s)
        return Span(day.isoformat(), self.midnight_s(day), self.midnight_s(day + DAY))

    def days(self, start_s: float, end_s: float) -> Iterator[Span]:
        while start_s < end_s:
            yield (day := self.day(start_s))
            start_s = day.end_s

    def month(self, time_s: float) -> Span:
        span = self.billing_period(time_s, 1)
        return span._replace(label=span.label[:7])

    def billing_period(self, time_s: float, billing_day: int) -> Span:
        day = self.date_at(time_s)
        month = day.year * 12 + day.month - 1
        if day < _day_of(month, billing_day):
            month -= 1
        first = _day_of(month, billing_day)
        return Span(first.isoformat(), self.midnight_s(first), self.midnight_s(_day_of(month + 1, billing_day)))


def _day_of(months_since_year_0: int, day: int) -> date:
    """That day of the month, or the last of a month too short to have it."""
    year, month = divmod(months_since_year_0, 12)
    return date(year, month + 1, min(day, monthrange(year, month + 1)[1]))
