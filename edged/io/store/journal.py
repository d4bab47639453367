"""The latest frames, in the database. They stay until they have settled and are in the kept signal."""

import sqlite3
from pathlib import Path

from edged.io.store import raw, signal
from edged.io.store.packing import StoredBlock
from edged.meter.frames import Frames

FRAMES_AT_ONCE = 4096  # bounds the memory that writing a recording takes
MOST_WAITING = 2500  # entries, about six hours; beyond that, recordings that cannot be written are given up
MARK_RECORDED_UP_TO = "UPDATE journal SET recorded = 1 WHERE NOT recorded AND rowid <="


def frames_after(db: sqlite3.Connection, time_s: float) -> Frames:
    rows = db.execute("SELECT body FROM journal WHERE until_s > ? ORDER BY rowid", (time_s,))
    frames = Frames.join([StoredBlock.unpack(body).frames for (body,) in rows])
    return frames[frames.time_s > time_s]


def unrecorded(db: sqlite3.Connection) -> Frames:
    rows = db.execute("SELECT body FROM journal WHERE NOT recorded ORDER BY rowid")
    return Frames.join([StoredBlock.unpack(body).frames for (body,) in rows])


def clear(db: sqlite3.Connection, needed_after_s: float, folder: Path | None, keeps_signal: bool) -> None:
    """Copy the new entries to the recordings in `folder`, if there is one, and let go of those no longer needed."""
    try:
        if folder:
            _record(db, folder, keeps_signal)
    finally:
        with db:
            # Entries that have waited too long, or that have no folder to go to, count as recorded.
            db.execute(f"{MARK_RECORDED_UP_TO} (SELECT max(rowid) FROM journal) - ?", (MOST_WAITING if folder else 0,))
            db.execute("DELETE FROM journal WHERE recorded AND until_s <= ?", (needed_after_s,))


def _record(db: sqlite3.Connection, folder: Path, keeps_signal: bool) -> None:
    end = raw.End(*db.execute("SELECT file, offset, header FROM recording").fetchone() or ())
    rows = db.execute("SELECT rowid, body FROM journal WHERE NOT recorded ORDER BY rowid").fetchall()
    entries = []
    for number, body in rows:
        entries.append(StoredBlock.unpack(body))
        if number == rows[-1][0] or sum(len(entry.frames) for entry in entries) >= FRAMES_AT_ONCE:
            block = StoredBlock.join(entries)
            entries = []
            end = raw.append(folder, end, *block)
            db.execute("REPLACE INTO recording VALUES (1, ?, ?, ?)", end)
            if keeps_signal:
                signal.keep(db, block.frames)
            db.execute(f"{MARK_RECORDED_UP_TO} ?", (number,))
