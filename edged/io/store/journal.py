"""The latest frames, in the database. They stay until they have settled and are in the raw recordings."""

import json
import sqlite3
import zlib
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from edged.io.store import raw
from edged.io.store.packing import pack_columns, unpack_columns
from edged.meter.frames import Frames
from edged.meter.house import Columns

COLUMNS = [field.name for field in fields(Frames) if field.name != "plugs_w"]
MEMBER_FRAMES = 4096  # bounds the memory that writing a recording takes
MOST_WAITING = 2500  # entries, about six hours; beyond that, recordings that cannot be written are given up
MARK = "UPDATE journal SET recorded = 1 WHERE NOT recorded AND rowid <="


class Entry(NamedTuple):
    frames: Frames
    clamps: Columns  # as they came

    @classmethod
    def join(cls, entries: Sequence[Self]) -> Self:
        clamps = {
            name: np.concatenate([entry.clamps.get(name, entry.frames.time_s * np.nan) for entry in entries])
            for name in dict.fromkeys(name for entry in entries for name in entry.clamps)
        }
        return cls(Frames.join([entry.frames for entry in entries]), clamps)

    def pack(self) -> bytes:
        """Times are exact, and the rest has the seven digits of a recording."""
        groups = {name: getattr(self.frames, name) for name in COLUMNS[1:]}, self.frames.plugs_w, self.clamps
        steps = np.diff(self.frames.time_s.astype("<f8").view("<i8"), prepend=0)
        table = np.array([column for group in groups for column in group.values()])
        header = json.dumps([len(steps), *map(list, groups)], separators=(",", ":"))
        return zlib.compress(f"{header}\n".encode() + steps.tobytes() + pack_columns(table))

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        header, _, numbers = zlib.decompress(body).partition(b"\n")
        count, *groups = json.loads(header)
        time_s = np.frombuffer(numbers, "<i8", count).cumsum().view("<f8")
        table = iter(unpack_columns(numbers[8 * count :], count))
        columns, plugs_w, clamps = ({name: next(table) for name in group} for group in groups)
        return cls(Frames.of(time_s, **columns, plugs_w=plugs_w), clamps)


def frames_after(db: sqlite3.Connection, time_s: float) -> Frames:
    rows = db.execute("SELECT body FROM journal WHERE until_s > ? ORDER BY rowid", (time_s,))
    frames = Frames.join([Entry.unpack(body).frames for (body,) in rows])
    return frames[frames.time_s > time_s]


def clear(db: sqlite3.Connection, settled_until_s: float, folder: Path | None) -> None:
    """Copy the new entries to the recordings in `folder`, if there is one, and let go of those no longer needed."""
    try:
        if folder:
            _record(db, folder)
    finally:
        with db:
            db.execute(f"{MARK} (SELECT max(rowid) FROM journal) - ?", (MOST_WAITING if folder else 0,))
            db.execute("DELETE FROM journal WHERE recorded AND until_s <= ?", (settled_until_s,))


def _record(db: sqlite3.Connection, folder: Path) -> None:
    end = raw.End(*db.execute("SELECT file, offset, header FROM recording").fetchone() or ())
    rows, entries = db.execute("SELECT rowid, body FROM journal WHERE NOT recorded ORDER BY rowid").fetchall(), []
    for number, body in rows:
        entries.append(Entry.unpack(body))
        if number == rows[-1][0] or sum(len(entry.frames) for entry in entries) >= MEMBER_FRAMES:
            end, entries = raw.append(folder, end, *Entry.join(entries)), []
            db.execute("REPLACE INTO recording VALUES (1, ?, ?, ?)", end)
            db.execute(f"{MARK} ?", (number,))
