"""History in the database. Each import has a source number of its own, so that it can be undone.

Quarter-hours lie in one row for each UTC day, numbered from the epoch, so that no change of time zone touches them.
"""

import json
import math
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from edged.base.units import DAY_S
from edged.ledger import Quarters
from edged.ledger.calendar import QUARTER_S
from edged.ledger.habits.remarks import KEPT_STARTS, StartsAndNotes
from edged.nilm.bank.estimates import Event
from edged.nilm.devices.library import Fingerprint

OWN = 0  # the source of what edged measured itself
NOT_SPLIT = Fingerprint("", "")
EVENT = "time_s, device, mode, power_w, confidence"


class Unsent(NamedTuple):
    """A day whose periods in InfluxDB are out of date."""

    id: int
    day: int
    vacated: bool  # InfluxDB may have some that no longer exist


def by_day(quarters: Quarters) -> Iterator[tuple[int, Quarters]]:
    for day in dict.fromkeys((quarters.numbers * QUARTER_S // DAY_S).tolist()):
        yield day, quarters.between(day * DAY_S, (day + 1) * DAY_S)


def read_quarters(db: sqlite3.Connection, since_s: float, until_s: float, source: int | None = None) -> Quarters:
    """Those that begin in this time, of one source or of all together."""
    query = "SELECT body FROM quarters WHERE day > ? AND day < ? AND source = coalesce(?, source)"
    rows = db.execute(query, (since_s / DAY_S - 1, until_s / DAY_S, source))
    return Quarters.sum(_unpacked(body) for (body,) in rows).between(since_s, until_s)


def add_quarters(db: sqlite3.Connection, quarters: Quarters, split_by: Fingerprint, source: int = OWN) -> None:
    """A day that two libraries have had a hand in counts as split by neither."""
    for day, new in by_day(quarters):
        query = "SELECT outline, detail, body FROM quarters WHERE day = ? AND source = ?"
        if row := db.execute(query, (day, source)).fetchone():
            agreed = Fingerprint(*(own if own == other else "" for own, other in zip(row, split_by, strict=False)))
            write_day(db, day, source, Quarters.sum([_unpacked(row[2]), new]), agreed)
        else:
            write_day(db, day, source, new, split_by)


def write_day(db: sqlite3.Connection, day: int, source: int, quarters: Quarters, split_by: Fingerprint) -> None:
    db.execute("REPLACE INTO quarters VALUES (?, ?, ?, ?, ?)", (day, source, *split_by, _packed(quarters)))


def first_and_last(db: sqlite3.Connection) -> Quarters:
    """The earliest day and the latest."""
    query = "SELECT body FROM quarters WHERE day IN ((SELECT min(day) FROM quarters), (SELECT max(day) FROM quarters))"
    return Quarters.sum(_unpacked(body) for (body,) in db.execute(query))


def add_events(db: sqlite3.Connection, events: Iterable[Event], source: int = OWN) -> None:
    rows = ((e.time_s, e.device, e.mode, e.power_w, e.confidence, source) for e in events)
    db.executemany("INSERT INTO event VALUES (?, ?, ?, ?, ?, ?)", rows)


def read_events(db: sqlite3.Connection, since_s: float, until_s: float, device: str | None) -> Iterator[Event]:
    query = f"SELECT {EVENT} FROM event WHERE time_s >= ? AND time_s < ? AND device = coalesce(?, device)"
    values = float(since_s), float(until_s), device  # SQLite takes a numpy integer for bytes, which follow all numbers
    return (Event(*row) for row in db.execute(f"{query} ORDER BY time_s, rowid", values))


def add_starts_and_notes(db: sqlite3.Connection, found: StartsAndNotes) -> None:
    db.executemany("INSERT INTO note VALUES (?, ?, ?, ?, ?)", map(astuple, found.notes))
    older = "SELECT rowid FROM start WHERE device = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
    for start in found.starts:
        body = zlib.compress(json.dumps([start.after_s, start.power_w], separators=(",", ":")).encode())
        db.execute("INSERT INTO start VALUES (?, ?, ?)", (start.device, start.time_s, body))
        db.execute(f"DELETE FROM start WHERE rowid IN ({older})", (start.device, KEPT_STARTS))


def mark_unsent(db: sqlite3.Connection, days: Iterable[int], *, vacated: bool = False) -> None:
    was_vacated = "SELECT count(*) FROM unsent WHERE day = ?1 AND vacated"
    query = f"REPLACE INTO unsent (day, vacated) SELECT ?1, max(?2, ({was_vacated}))"
    db.executemany(query, ((day, vacated) for day in days))


def days_of(since_s: float, until_s: float) -> range:
    return range(int(since_s // DAY_S), math.ceil(until_s / DAY_S))


def _packed(quarters: Quarters) -> bytes:
    """A column's lowest bytes come first, then its second bytes, and so on: the upper ones compress to nothing."""
    table = np.array([quarters.numbers, *quarters.columns.values()], "<i8")
    planes = table.view(np.uint8).reshape(len(table), -1, 8).transpose(0, 2, 1)
    return zlib.compress(f"{json.dumps(list(quarters.columns))}\n".encode() + planes.tobytes())


def _unpacked(body: bytes) -> Quarters:
    header, _, numbers = zlib.decompress(body).partition(b"\n")
    names = json.loads(header)
    planes = np.frombuffer(numbers, np.uint8).reshape(1 + len(names), 8, -1)
    table = planes.transpose(0, 2, 1).copy().view("<i8")[:, :, 0]
    return Quarters(table[0], dict(zip(names, table[1:], strict=True)))
