"""Putting a new split in the place of an old one. Measured energy is not touched, and the daemon may go on adding."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edged.base.units import DAY_S
from edged.io.store import signal, tables
from edged.io.store.tables import EVENT
from edged.ledger import HOUSE, Quarters
from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import MEASURED_US
from edged.nilm.bank.estimates import Event
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Fingerprint

# The latest days are split again whenever a model changes. To spare the SD card, older ones wait for a change of the
# library's outline: see `Fingerprint`.
FOLLOWING_DAYS = 8
SAME_TIME = 0.02  # the signal must cover a quarter-hour's measured time to within this share, to stand for it
RUN_DAYS = 28  # so far back is a running device's last event looked for

_HAS_SIGNAL = f"""EXISTS (
    SELECT 1 FROM signal WHERE signal.source = quarters.source
    AND block BETWEEN day * {signal.BLOCKS_PER_DAY} AND (day + 1) * {signal.BLOCKS_PER_DAY} - 1
) AND source NOT IN (SELECT id FROM import WHERE NOT whole)"""


class SourceDay(NamedTuple):
    source: int
    day: int


def days_with_signal(db: sqlite3.Connection) -> list[SourceDay]:
    """Newest first."""
    return [
        SourceDay(*row) for row in db.execute(f"SELECT source, day FROM quarters WHERE {_HAS_SIGNAL} ORDER BY day DESC")
    ]


def outdated_days(db: sqlite3.Connection, library: Fingerprint) -> list[SourceDay]:
    """Those that another library split, and that can be split anew. Newest first."""
    outdated = "outline != ? OR (detail != ? AND day > (SELECT max(day) FROM quarters) - ?)"
    query = f"SELECT source, day FROM quarters WHERE ({outdated}) AND {_HAS_SIGNAL} ORDER BY day DESC"
    return [SourceDay(*row) for row in db.execute(query, (*library, FOLLOWING_DAYS))]


class Resplit(NamedTuple):
    source: int
    since_s: float  # a UTC midnight
    until_s: float
    old: Quarters  # as they were stored when the work began
    new: Quarters  # from the signal
    events: Sequence[Event]  # from well before `since_s`, so that it is known what ran then
    library: Fingerprint


def apply(db: sqlite3.Connection, split: Resplit) -> None:
    """Quarter-hours whose signal was not kept stay as they are."""
    old = split.old
    new = split.new.at(split.old.numbers)
    now = tables.read_quarters(db, split.since_s, split.until_s, split.source).at(old.numbers)
    if (now.of(HOUSE) < old.of(HOUSE)).any():  # a clock has been set meanwhile, and has moved them
        return
    kept = np.abs(new.of(MEASURED_US) - old.of(MEASURED_US)) <= SAME_TIME * old.of(MEASURED_US)
    change = Quarters.sum([new[kept].split_of(old[kept].of(HOUSE)), -old[kept].split()])
    for day in tables.days_of(split.since_s, split.until_s):
        if len(stored := tables.read_quarters(db, day * DAY_S, (day + 1) * DAY_S, split.source)):
            own = change.between(day * DAY_S, (day + 1) * DAY_S)
            tables.write_day(db, day, split.source, _pruned(Quarters.sum([stored, own])), split.library)
            if any(column.any() for column in own.columns.values()):
                tables.mark_unsent(db, [day])
    for since_s, until_s in _between(old[~kept], split.since_s, split.until_s):
        _replace_events(db, split, since_s, until_s)


def _pruned(quarters: Quarters) -> Quarters:
    return Quarters(quarters.numbers, {name: column for name, column in quarters.columns.items() if column.any()})


def _between(left_alone: Quarters, since_s: float, until_s: float) -> Iterator[tuple[float, float]]:
    """The stretches of this time that lie between the quarter-hours that are left alone."""
    starts_s = (left_alone.numbers * QUARTER_S).tolist()
    pairs = zip([since_s, *(start_s + QUARTER_S for start_s in starts_s)], [*starts_s, until_s], strict=True)
    return ((first_s, end_s) for first_s, end_s in pairs if first_s < end_s)


def _replace_events(db: sqlite3.Connection, split: Resplit, since_s: float, until_s: float) -> None:
    """At each end, events are added where the new ones and those that stay differ on what was running."""
    before = _stored_running(db, split.source, since_s)
    after = _stored_running(db, split.source, until_s)
    db.execute("DELETE FROM event WHERE time_s > ? AND time_s <= ? AND source = ?", (since_s, until_s, split.source))
    events = [
        *_joining_events(before, _running(split.events, since_s), since_s),
        *(event for event in split.events if since_s < event.time_s <= until_s),
        *_joining_events(_running(split.events, until_s), after, until_s),
    ]
    tables.add_events(db, events, split.source)


def _stored_running(db: sqlite3.Connection, source: int, time_s: float) -> dict[str, Event]:
    query = f"SELECT {EVENT} FROM event WHERE time_s BETWEEN ? AND ? AND source = ? ORDER BY time_s, rowid"
    latest = {row[1]: row for row in db.execute(query, (time_s - RUN_DAYS * DAY_S, time_s, source))}
    return _running([Event(*row) for row in latest.values()], time_s)


def _running(events: Sequence[Event], time_s: float) -> dict[str, Event]:
    latest = {event.device: event for event in events if event.time_s <= time_s}
    return {device: event for device, event in latest.items() if event.mode != OFF}


def _joining_events(before: dict[str, Event], after: dict[str, Event], time_s: float) -> Iterator[Event]:
    """The events that lead from what was running `before` to what is running `after`."""
    yield from (replace(event, time_s=time_s, mode=OFF, power_w=0.0) for id, event in before.items() if id not in after)
    yield from (replace(event, time_s=time_s) for id, event in after.items() if id not in before)
