"""Recordings that were taken in as the home's history."""

import json
import sqlite3
from dataclasses import dataclass

from edged.io.store import tables


@dataclass(frozen=True, slots=True)
class Imported:
    id: int  # its source number
    name: str
    first_s: float
    last_s: float
    filled_s: float
    house_kwh: float
    plugs: list[str]


def listed(db: sqlite3.Connection) -> list[Imported]:
    """Oldest first, without any that is still being read."""
    rows = db.execute(
        "SELECT id, name, first_s, last_s, filled_s, house_kwh, plugs FROM import WHERE whole ORDER BY id"
    )
    return [
        Imported(id, name, first_s, last_s, filled_s, house_kwh, json.loads(plugs))
        for id, name, first_s, last_s, filled_s, house_kwh, plugs in rows
    ]


def begin(db: sqlite3.Connection) -> int:
    """A new source number. What an interrupted import left is cleared first."""
    clear_unfinished(db)
    return int(db.execute("INSERT INTO import (whole) VALUES (0)").lastrowid or 0)


def finish(db: sqlite3.Connection, done: Imported) -> None:
    values = done.id, done.name, done.first_s, done.last_s, done.filled_s, done.house_kwh, json.dumps(done.plugs)
    db.execute("REPLACE INTO import VALUES (?, ?, ?, ?, ?, ?, ?, 1)", values)
    tables.mark_unsent(db, _days_billed(db, done.id))


def clear_unfinished(db: sqlite3.Connection) -> None:
    for (id,) in db.execute("SELECT id FROM import WHERE NOT whole").fetchall():
        remove(db, id)


def remove(db: sqlite3.Connection, id: int) -> None:
    if db.execute("SELECT 1 FROM import WHERE id = ? AND whole", (id,)).fetchone():
        tables.mark_unsent(db, _days_billed(db, id), vacated=True)
    for table in ("quarters", "event", "signal"):
        db.execute(f"DELETE FROM {table} WHERE source = ?", (id,))
    db.execute("DELETE FROM import WHERE id = ?", (id,))


def _days_billed(db: sqlite3.Connection, id: int) -> range:
    """Its own days, and the gaps on either side, through which the standing charge runs because of it."""
    first, last = db.execute("SELECT min(day), max(day) FROM quarters WHERE source = ?", (id,)).fetchone()
    (before,) = db.execute("SELECT coalesce(max(day), ?1) FROM quarters WHERE day < ?1", (first,)).fetchone()
    (after,) = db.execute("SELECT coalesce(min(day), ?1) FROM quarters WHERE day > ?1", (last,)).fetchone()
    return range(before, after + 1)
