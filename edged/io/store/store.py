"""The daemon's side of the store.

Changes are staged in memory, and `commit` writes them together with the daemon's state in one synced transaction.
So the disk always holds one consistent instant, and only what a commit has made durable is ever delivered.
"""

import logging
import sqlite3
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from edged.io.store import database, journal, outbox, raw
from edged.io.store.database import DATABASE, RECORDINGS, SPARE, pack, unpack
from edged.io.store.outbox import Backlog, Kind, Parcel, Receipt, Sink
from edged.io.store.salvage import salvage
from edged.ledger import Period
from edged.ledger.habits.remarks import KEPT_STARTS, Remarks
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Event

log = logging.getLogger(__name__)

STAGED_LIMIT = 20_000  # changes held in memory while the disk refuses them: about 8 MB, or half a day
RECORD_EVERY = 33  # commits, about five minutes; syncing a growing file also costs the card a block of its journal
REBASE_EVERY = 20  # commits; by then the state has moved far from its base
FAULTS = (sqlite3.Error, zlib.error, OSError)

Value = TypeVar("Value")


class Change(NamedTuple):
    sql: str
    values: Sequence[object]
    sheddable: tuple[Sink, int] | None = None  # whose points, and how many, are lost if it is given up


class Store:
    def __init__(self, state_dir: Path, outbox_bytes: float = 500e6, recordings_days: int = 30) -> None:
        self.trouble = ""  # why the last commit failed
        self._folder, self._outbox_bytes = state_dir, outbox_bytes
        self._connection: sqlite3.Connection | None = None
        self._delivered: list[tuple[Sink, int, int]] = []
        self._staged: list[Change] = []
        self._entries: deque[tuple[float, bytes]] = deque(maxlen=journal.MOST_WAITING)
        self._recordings_days, self._commits, self._overflowing = recordings_days, 0, False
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

    def frames_after(self, time_s: float) -> Frames:
        """Those in the journal, which has all that have not settled."""
        return self._attempt(lambda db: journal.frames_after(db, time_s)) or Frames.join([])

    def backlogs(self) -> dict[Sink, Backlog]:
        return self._attempt(outbox.backlogs) or {}

    def add_frames(self, entry: journal.Entry) -> None:
        self._entries.append((float(entry.frames.time_s[-1]), entry.pack()))

    def add_history(self, periods: Iterable[Period], events: Iterable[Event]) -> None:
        for period in periods:
            values = period.kind, period.start_s, pack(period.to_dict())
            self._staged.append(Change("INSERT OR IGNORE INTO period VALUES (?, ?, ?)", values))
        self._staged += [Change("INSERT INTO event VALUES (?, ?, ?, ?, ?)", astuple(event)) for event in events]

    def add_remarks(self, remarks: Remarks) -> None:
        self._staged += [Change("INSERT INTO note VALUES (?, ?, ?, ?, ?)", astuple(note)) for note in remarks.notes]
        older = "SELECT rowid FROM start WHERE device = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        for start in remarks.starts:
            values = start.device, start.time_s, pack([start.after_s, start.power_w])
            self._staged.append(Change("INSERT INTO start VALUES (?, ?, ?)", values))
            self._staged.append(Change(f"DELETE FROM start WHERE rowid IN ({older})", (start.device, KEPT_STARTS)))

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

    def give_up_settling(self) -> None:
        """The clock has gone far back, so the frames in the journal would look unsettled for ever."""
        self._staged.append(Change("UPDATE journal SET until_s = 0", ()))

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
        self._delivered.append((sink, parcels[0].id, last_id))
        self._count_losses(sink, receipt.expired, len(receipt.refused))
        if kept := receipt.refused[-outbox.KEPT_REFUSALS :]:
            self._staged += [Change("INSERT INTO refused VALUES (?, ?)", refusal, (sink, 0)) for refusal in kept]
            oldest = "DELETE FROM refused WHERE rowid <= (SELECT max(rowid) FROM refused) - ?"
            self._staged.append(Change(oldest, (outbox.KEPT_REFUSALS,)))

    def commit(self, state: dict[str, Any], settled_until_s: float, *, last: bool = False) -> bool:
        """True if all is on disk. If not, it stays staged for the next try."""
        body = database.as_json(state)
        if not self._attempt(lambda db: self._write(db, body)):
            self._shed()
            return False
        self._entries.clear()
        self._delivered, self._staged = [], []
        due = last or bool(self.trouble) or self._commits % RECORD_EVERY == 0
        self._commits += 1
        if self._attempt(lambda db: self._write_files(db, body, settled_until_s, due)) and self.trouble:
            log.info("%s: saving works again", self._folder)
            self.trouble = ""
        return True

    def _write(self, db: sqlite3.Connection, state: bytes) -> bool:
        with db:
            db.executemany(outbox.REMOVE, self._delivered)  # first, since it makes room
            db.executemany("INSERT INTO journal VALUES (?, 0, ?)", self._entries)
            for change in self._staged:
                db.execute(change.sql, change.values)
            database.write_state(db, state, rebase=self._commits % REBASE_EVERY == 0)
            last_id, lost = outbox.last_id(db), outbox.trim(db, self._outbox_bytes)
        self._saved_id = max(self._saved_id, last_id)
        if lost and not self._overflowing:
            log.warning("The outbox is full: the oldest power points are being dropped, and counted")
            self._overflowing = True
        return True

    def _write_files(self, db: sqlite3.Connection, state: bytes, settled_until_s: float, recordings: bool) -> bool:
        spare, folder = self._folder / SPARE, self._folder / RECORDINGS
        with spare.open("r+b" if spare.exists() else "wb") as file:  # in place and unsynced, which is cheap
            file.write(zlib.compress(state))
        if recordings:
            journal.clear(db, settled_until_s, folder if self._recordings_days else None)
            if self._recordings_days:
                raw.keep_latest(folder, self._recordings_days)
        return True

    def _first_state(self) -> dict[str, Any]:
        """From the spare copy if the database has none, so that totals go on whatever has happened to it."""
        saved = self._attempt(database.read_state)
        saved = saved or self._attempt(database.read_state)  # from what was salvaged
        if not saved:
            with suppress(OSError, zlib.error):
                saved = unpack((self._folder / SPARE).read_bytes())
                log.warning("Totals go on from %s, since the database does not give them", self._folder / SPARE)
        self._saved_id = self._attempt(outbox.last_id) or 0
        return saved or {}

    def _attempt(self, work: Callable[[sqlite3.Connection], Value]) -> Value | None:
        """The disk's faults end here: each is reported once, and the daemon stays up."""
        try:
            self._connection = self._connection or database.open_for_writing(self._folder / DATABASE)
            return work(self._connection)
        except FAULTS as error:
            if database.is_damage(error):
                with suppress(*FAULTS):
                    self._begin_anew(error)
            elif not self.trouble:
                log.error(
                    "%s: cannot save (%s). All is held in memory meanwhile: is the disk full?", self._folder, error
                )
            self.trouble = str(error)
            return None

    def _begin_anew(self, damage: Exception) -> None:
        path = self._folder / DATABASE
        aside = database.set_aside(path, "damaged")  # before closing, which would write the log into it
        self.close()
        log.error("%s is damaged (%s). It is kept as %s, and a new one begins", path, damage, aside.name)
        self._connection = database.open_for_writing(path)
        log.warning("%d records were salvaged from %s", salvage(aside, self._connection), aside.name)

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
