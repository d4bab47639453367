"""Sending periods from the ledger: each one as it closes, and InfluxDB's again whenever the ledger's have changed."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from edged.app.household import Household
from edged.base.units import DAY_S
from edged.io.sinks.lines import Written, period_lines
from edged.io.store import tables
from edged.io.store.history import History, read_history
from edged.io.store.store import Store
from edged.ledger import KINDS, MEASURED, Billing, Cycle, Kind, Ledger, Period
from edged.ledger.calendar import QUARTER_S, Span
from edged.nilm.devices.library import Library

DAYS_AT_ONCE = 8  # bounds the time for which a step is held up
MOST_WAITING = 20_000  # points; a rewrite waits for InfluxDB, and crowds nothing out of the outbox


class PeriodSender:
    """What it posts, and its note of having done so, are saved by the same commit."""

    def __init__(
        self,
        household: Household,
        store: Store,
        post_period: Callable[[Period], None],
        post_cycle: Callable[[Cycle], None] | None,
        to_influxdb: bool,
        time_s: float,
        snapshot: Mapping[str, Any] | None = None,
    ) -> None:
        saved = snapshot or {}
        self._household = household
        self._store = store
        self._post_period = post_period
        self._to_influxdb = to_influxdb
        self._post_cycle = post_cycle
        self.sent_until_s: float = saved.get("sent_until_s") or time_s // QUARTER_S * QUARTER_S
        self._furthest_s: float = saved.get("furthest_s", self.sent_until_s)  # later, if a clock was ahead
        self.lost: list[list[float]] = saved.get("lost", [])
        """Times that a restored backup knows nothing of. InfluxDB may have them right, so they are not written."""
        self._settings_digest: str = saved.get("derived_by", "")  # of all that shaped the periods that were sent
        self._calendar: list[Any] = saved.get("calendar", self._calendar_now())  # their time zone and billing day
        # Every name that InfluxDB may have had, since a rewritten period must set each.
        self._parts = set(saved.get("parts", ()))
        self._bands = set(saved.get("bands", ()))
        self._library: Library | None = None

    def snapshot(self) -> dict[str, Any]:
        return {
            "sent_until_s": self.sent_until_s,
            "furthest_s": self._furthest_s,
            "lost": self.lost,
            "derived_by": self._settings_digest,
            "calendar": self._calendar,
            "parts": sorted(self._parts),
            "bands": sorted(self._bands),
        }

    def restamp(self, from_s: float, to_s: float, shift_s: float) -> None:
        """The gap between these times has been lengthened by `shift_s`, and all after it is to be sent again."""
        self.sent_until_s = min(self.sent_until_s, (from_s if from_s > 0 else to_s + shift_s) // QUARTER_S * QUARTER_S)
        self.lost = [[since_s, until_s + shift_s * (until_s >= to_s)] for since_s, until_s in self.lost]

    def send(self, library: Library, settled_until_s: float) -> bool:
        """After a commit. True if there is something new to commit."""
        until_s = settled_until_s // QUARTER_S * QUARTER_S
        if until_s <= self.sent_until_s and not self._to_influxdb:
            self._settings_digest = ""  # so that an InfluxDB that is added later gets all
            return False
        with read_history(self._household.state_dir) as history:
            ledger = self._household.ledger(history, library)
            marked = self._to_influxdb and library is not self._library and self._follow_settings(history, ledger)
            rewrote = self._to_influxdb and self._rewrite(history, ledger)
            if until_s <= self.sent_until_s:
                return marked or rewrote
            if self._post_cycle:
                for cycle in ledger.cycles_ended(self.sent_until_s, until_s):
                    self._post_cycle(cycle)
            for kind in (kind for kind in KINDS if ledger.span(kind, self.sent_until_s).end_s <= until_s):
                periods = ledger.periods(kind, self.sent_until_s, until_s)
                closed = [period for period in periods if period.end_s <= until_s and not self._is_lost(period.end_s)]
                for period in (period for period in closed if period.is_known):
                    self._post_period(period)
                if self._to_influxdb:
                    lines = [line for period in closed for line in period_lines(self._household.id, period)]
                    self._store.post("influxdb", "total", self.sent_until_s, lines)
        self.sent_until_s = until_s
        self._furthest_s = max(until_s, self._furthest_s)
        return True

    def _follow_settings(self, history: History, ledger: Ledger) -> bool:
        """A tariff, a merge or a correction changes every period, though it changes nothing that is stored."""
        library = self._library = ledger.library
        self._parts |= {*ledger.parts, *history.rollup.totals_kwh} - set(MEASURED)
        self._bands |= set(ledger.billing.band_names)
        forgotten = [device.id for device in library.forgotten]
        merged = {id: whole for id, whole in library.wholes.items() if id != whole}
        settings = (
            self._calendar_now(),
            ledger.billing.tariffs,
            merged,
            forgotten,
            library.corrections,
            self._household.metered,
        )
        digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:16]
        if digest == self._settings_digest:
            return False
        if self._calendar != self._calendar_now():
            self._take_back_calendar(history, ledger)
        self._settings_digest = digest
        self._calendar = self._calendar_now()
        self._store.mark_unsent(tables.days_of(ledger.extent.first_s, min(ledger.extent.last_s, self.sent_until_s)))
        return True

    def _take_back_calendar(self, history: History, ledger: Ledger) -> None:
        """The days of another zone, or the bills of another billing day, would be counted beside the new ones."""
        zone, billing_day = self._calendar
        old = Ledger(history, ledger.library, ZoneInfo(zone), Billing(day=billing_day))
        for kind in KINDS[1:]:
            spans = old.spans(kind, ledger.extent.first_s, min(ledger.extent.last_s, self.sent_until_s))
            gone = (span for span in spans if span.start_s != ledger.span(kind, span.start_s).start_s)
            lines = [line for span in gone for line in self._lines_over(kind, span, None, vacated=True)]
            self._store.post("influxdb", "total", ledger.extent.first_s, lines)

    def _rewrite(self, history: History, ledger: Ledger) -> bool:
        """Post the periods of the newest few days that InfluxDB has out of date. True if there were any."""
        unsent = history.unsent_days()
        if not unsent or history.backlogs()["influxdb"].points > MOST_WAITING:
            return False
        self._parts |= set(ledger.parts)
        now = unsent[:DAYS_AT_ONCE]
        later = unsent[DAYS_AT_ONCE:]
        waiting_until_s = (later[0].day + 1) * DAY_S if later else -math.inf
        for kind in KINDS:
            posted: set[Span] = set()
            for one in sorted(now, key=lambda one: one.vacated):  # vacated days last, since their zeros must stand
                since_s = one.day * DAY_S
                until_s = since_s + DAY_S
                spans = list(ledger.spans(kind, since_s, until_s))
                if not one.vacated:  # a longer period waits for the last of its days
                    spans = [span for span in spans if span.start_s >= waiting_until_s and span not in posted]
                if spans:
                    self._post_over(kind, spans, ledger.periods(kind, since_s, until_s), one.vacated)
                    posted.update(spans)
        self._store.mark_sent(one.id for one in now)
        return True

    def _post_over(self, kind: Kind, spans: list[Span], periods: Iterable[Period], vacated: bool) -> None:
        """One day's make one parcel. Larger parcels would cost the daemon megabytes to build and to deliver."""
        by_start = {period.start_s: period for period in periods}
        lines = [line for span in spans for line in self._lines_over(kind, span, by_start.get(span.start_s), vacated)]
        self._store.post("influxdb", "total", spans[0].start_s, lines)

    def _lines_over(self, kind: Kind, span: Span, period: Period | None, vacated: bool) -> list[str]:
        """What sets InfluxDB right on one period, whatever it was told of it before."""
        period = period if span.end_s <= self.sent_until_s else None
        if self._is_lost(span.end_s) or span.end_s > self._furthest_s or not (period or vacated):
            return []
        over = Written(sorted(self._parts), sorted(self._bands)) if vacated or (period and period.is_known) else None
        return period_lines(self._household.id, period or _nothing(kind, span), over)

    def _is_lost(self, end_s: float) -> bool:
        return any(since_s < end_s <= until_s for since_s, until_s in self.lost)

    def _calendar_now(self) -> list[Any]:
        return [str(self._household.zone), self._household.billing.day]


def _nothing(kind: Kind, span: Span) -> Period:
    return Period(kind, *span, True, 0.0, 0.0, {}, 0.0, {}, None, None)
