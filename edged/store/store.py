"""The daemon's side of the store.

Changes are staged in memory, and `commit` writes them together with the daemon's state in one synced transaction.
So the disk always holds one consistent instant, and only what a commit has made durable is ever delivered.
"""

import logging
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from edged.bank.estimates import Event
from edged.files import sync
from edged.meter.frames import Frames
from edged.rollup import Period
from edged.store import database, outbox, raw
from edged.store.database import DATABASE, RECORDINGS, SPARE, pack, unpack
from edged.store.journal import pack_frames, unpack_frames
from edged.store.outbox import Backlog, Kind, Parcel, Receipt, Sink

log = logging.getLogger(__name__)

STAGED_LIMIT = 20_000  # changes held in memory while the disk refuses them: about 8 MB, or half a day
SYNC_RAW_EVERY = 32  # pieces; each sync of a growing file costs the card a block of the file system's journal too
FAULTS = (sqlite3.Error, zlib.error, OSError)

Value = TypeVar("Value")


class Change(NamedTuple):
    sql: str
    values: Sequence[object]
    sheddable: tuple[Sink, int] | None = None  # whose points, and how many, are lost if it is given up


class Store:
    def __init__(self, state_dir: Path, outbox_bytes: float = 500e6) -> None:
        self.trouble = ""  # why the last commit failed
        self._folder, self._outbox_bytes = state_dir, outbox_bytes
        self._connection: sqlite3.Connection | None = None
        self._removals: list[Change] = []  # go first, since they make room
        self._staged: list[Change] = []
        self._unsettled: list[tuple[float, bytes]] = []
        self._pieces: list[raw.Piece] = []
        self._recorder, self._unsynced, self._overflowing = raw.Recorder(), SYNC_RAW_EVERY, False
        self._saved_id = 0
        self._taken_id: dict[Sink, int] = {}
        self._state = self._first_state()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def state(self) -> dict[str, Any]:
        """As the last run left it."""
        return self._state

    def unsettled(self) -> Frames:
        query = "SELECT body FROM unsettled ORDER BY rowid"
        return Frames.join(self._attempt(lambda db: [unpack_frames(body) for (body,) in db.execute(query)]) or [])

    def backlogs(self) -> dict[Sink, Backlog]:
        return self._attempt(outbox.backlogs) or {}

    def keep_unsettled(self, frames: Frames) -> None:
        if len(frames):
            self._unsettled.append((float(frames.time_s[-1]), pack_frames(frames)))

    def record(self, frames: Frames, clamps: raw.Clamps) -> None:
        if len(self._pieces) * 10 < STAGED_LIMIT:
            self._pieces.append(self._recorder.piece(frames, clamps))
        else:
            self._recorder.start_afresh()

    def add_history(self, periods: Iterable[Period], events: Iterable[Event]) -> None:
        for period in periods:
            values = period.kind, period.start_s, pack(period.to_dict())
            self._staged.append(Change("INSERT OR IGNORE INTO period VALUES (?, ?, ?)", values))
        self._staged += [Change("INSERT INTO event VALUES (?, ?, ?, ?, ?)", astuple(event)) for event in events]

    def post(self, sink: Sink, kind: Kind, time_s: float, points: Sequence[str]) -> None:
        """Put points, each a line of text, in the outbox. `time_s` is the earliest one's."""
        if points:
            body = zlib.compress("\n".join(points).encode())
            values = self._saved_id, sink, kind, time_s, len(points), body
            self._staged.append(Change(outbox.POST, values, (sink, len(points)) if kind == "power" else None))

    def correct_times(self, since_s: float, shift_s: float) -> None:
        """Move what was stamped by a stale clock. Periods stay, since they lie on the calendar's grid."""
        self._staged += [
            Change("UPDATE outbox SET shift_s = ? WHERE time_s >= ? AND kind != 'total'", (shift_s, since_s)),
            Change("UPDATE event SET time_s = time_s + ? WHERE time_s >= ?", (shift_s, since_s)),
        ]

    def forget_after(self, time_s: float) -> None:
        """The clock has gone back, and frames from before it did can no longer be settled."""
        self._unsettled = []
        self._removals.append(Change("DELETE FROM unsettled WHERE until_s > ?", (time_s,)))

    def next_batch(self, sink: Sink) -> list[Parcel]:
        """The oldest committed parcels that have not been marked as delivered."""
        if (after_id := self._taken_id.get(sink, 0)) >= self._saved_id:
            return []
        parcels = self._attempt(lambda db: outbox.next_batch(db, sink, after_id))
        if parcels == []:
            self._taken_id[sink] = self._saved_id  # so that the other sink's backlog is walked through only once
        return parcels or []

    def mark_delivered(self, sink: Sink, parcels: Sequence[Parcel], receipt: Receipt) -> None:
        self._taken_id[sink] = last_id = parcels[-1].id
        self._overflowing &= sink != "influxdb"
        done = "DELETE FROM outbox WHERE sink = ? AND id BETWEEN ? AND ?"
        self._removals.append(Change(done, (sink, parcels[0].id, last_id)))
        self._count_losses(sink, receipt.expired, len(receipt.refused))
        if kept := receipt.refused[-outbox.KEPT_REFUSALS :]:
            self._staged += [Change("INSERT INTO refused VALUES (?, ?)", refusal, (sink, 0)) for refusal in kept]
            oldest = "DELETE FROM refused WHERE rowid <= (SELECT max(rowid) FROM refused) - ?"
            self._staged.append(Change(oldest, (outbox.KEPT_REFUSALS,)))

    def commit(self, state: dict[str, Any], settled_until_s: float) -> bool:
        """True if all is on disk. If not, it stays staged for the next try."""
        body = pack(state)
        self._unsettled = [block for block in self._unsettled if block[0] > settled_until_s]
        if not self._attempt(lambda db: self._write(db, body, settled_until_s)):
            self._shed()
            return False
        pieces, self._pieces, self._removals, self._staged, self._unsettled = self._pieces, [], [], [], []
        if self._attempt(lambda db: self._write_files(db, body, pieces)) and self.trouble:
            log.info("%s: saving works again", self._folder)
            self.trouble = ""
        return True

    def _write(self, db: sqlite3.Connection, state: bytes, settled_until_s: float) -> bool:
        with db:
            db.execute("DELETE FROM unsettled WHERE until_s <= ?", (settled_until_s,))
            for change in (*self._removals, *self._staged):
                db.execute(change.sql, change.values)
            db.executemany("INSERT INTO unsettled VALUES (?, ?)", self._unsettled)
            db.executemany("INSERT INTO unsynced VALUES (?, ?, ?)", self._pieces)
            db.execute("REPLACE INTO state VALUES (1, ?)", (state,))
            last_id, lost = outbox.last_id(db), outbox.trim(db, self._outbox_bytes)
        self._saved_id = max(self._saved_id, last_id)
        if lost and not self._overflowing:
            log.warning("The outbox is full: the oldest power points are being dropped, and counted")
            self._overflowing = True
        return True

    def _write_files(self, db: sqlite3.Connection, state: bytes, pieces: list[raw.Piece]) -> bool:
        """The database holds each piece of a recording until its file is synced, so a power cut tears nothing."""
        spare, folder = self._folder / SPARE, self._folder / RECORDINGS
        self._unsynced += len(pieces)
        if due := self._unsynced >= SYNC_RAW_EVERY:
            pieces = [raw.Piece(*row) for row in db.execute("SELECT * FROM unsynced ORDER BY rowid")]
            self._removals.append(Change("DELETE FROM unsynced", ()))
            self._unsynced = 0
        with spare.open("r+b" if spare.exists() else "wb") as file:  # in place and unsynced, which is cheap
            file.write(state)
        if not raw.write(folder, pieces):
            self._recorder.start_afresh()
        for path in {folder, *(folder / piece.file for piece in pieces)} if due else ():
            with suppress(FileNotFoundError):
                sync(path)
        return True

    def _first_state(self) -> dict[str, Any]:
        """From the spare copy if the database has none, so that totals go on even when it is damaged."""
        saved = self._attempt(lambda db: [unpack(body) for (body,) in db.execute("SELECT body FROM state")])
        if not saved:
            with suppress(OSError, zlib.error):
                saved = [unpack((self._folder / SPARE).read_bytes())]
                log.warning("Totals go on from %s, since the database does not give them", self._folder / SPARE)
        self._saved_id = self._attempt(outbox.last_id) or 0
        return saved[0] if saved else {}

    def _attempt(self, work: Callable[[sqlite3.Connection], Value]) -> Value | None:
        """The disk's faults end here: each is reported once, and the daemon stays up."""
        path = self._folder / DATABASE
        try:
            self._connection = self._connection or database.open_for_writing(path)
            return work(self._connection)
        except FAULTS as error:
            if database.is_damage(error):
                with suppress(OSError):
                    aside = database.set_aside(path, "damaged")
                    log.error("%s is damaged (%s). It is kept as %s, and a new one begins", path, error, aside.name)
                self.close()
            elif not self.trouble:
                log.error("%s: cannot save (%s). Totals are held in memory until there is room", self._folder, error)
            self.trouble = str(error)
            return None

    def _shed(self) -> None:
        if len(self._staged) > STAGED_LIMIT:
            lost: Counter[Sink] = Counter()
            for change in self._staged:
                if change.sheddable:
                    lost[change.sheddable[0]] += change.sheddable[1]
            self._staged = [change for change in self._staged if not change.sheddable]
            for sink, points in lost.items():
                self._count_losses(sink, points, 0)

    def _count_losses(self, sink: Sink, dropped: int, refused: int) -> None:
        if dropped or refused:
            sql = "UPDATE backlog SET dropped = dropped + ?, refused = refused + ? WHERE sink = ?"
            self._staged.append(Change(sql, (dropped, refused, sink)))
