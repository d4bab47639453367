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
from pathlib import Path
from typing import NamedTuple, TypeVar

from edged.io.store import database, journal, outbox, prices, raw, signal, tables
from edged.io.store.database import DATABASE, RECORDINGS, SPARE, unpack
from edged.io.store.outbox import Backlog, Parcel, PointKind, Receipt, Sink
from edged.io.store.packing import StoredBlock
from edged.io.store.restamp import restamp
from edged.io.store.salvage import salvage
from edged.io.store.state import SavedState
from edged.io.store.upgrade import AS_FOUND, upgraded
from edged.ledger import Quarters
from edged.ledger.habits.remarks import StartsAndNotes
from edged.ledger.prices import Prices
from edged.ledger.restamp import Restamp
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Event
from edged.nilm.devices.library import Fingerprint

log = logging.getLogger(__name__)

STAGED_LIMIT = 20_000  # changes held in memory while the disk refuses them: about 8 MB, or half a day
RECORD_EVERY = 33  # commits, about five minutes; syncing a growing file also costs the card a block of its journal
REBASE_EVERY = 20  # commits; by then the state has moved far from its base
ADD_ENTRY = "INSERT INTO journal VALUES (?, 0, ?)"
FAULTS = (sqlite3.Error, zlib.error, OSError)

Value = TypeVar("Value")


class StagedWrite(NamedTuple):
    make: Callable[[sqlite3.Connection], object]
    sheddable: tuple[Sink, int] | None = None  # if it may be dropped while the disk is full: whose points, and how many


def _sql(sql: str, values: Sequence[object] = (), sheddable: tuple[Sink, int] | None = None) -> StagedWrite:
    return StagedWrite(lambda db: db.execute(sql, values), sheddable)


class Store:
    def __init__(
        self, state_dir: Path, outbox_bytes: float = 500e6, recordings_days: int = 30, signal_days: int = 3653
    ) -> None:
        self.trouble = ""  # for the owner: why the last commit failed
        self._folder = state_dir
        self._outbox_bytes = outbox_bytes
        self._connection: sqlite3.Connection | None = None
        self._delivered: list[tuple[Sink, int, int]] = []  # ranges of parcels' ids, to be removed from the outbox
        self._staged: list[StagedWrite] = []
        self._entries: deque[tuple[float, bytes]] = deque(maxlen=journal.MOST_WAITING)
        self._recordings_days = recordings_days
        self._commits = 0
        self._overflowing = False
        self._signal_days = signal_days
        self._saved_id = 0  # of the last parcel that has been committed
        self._taken_id: dict[Sink, int] = {}  # of the last that each sink is done with
        self._restamping = False  # the saved points bear times that a staged change will correct
        self._state = self._first_state()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def state(self) -> SavedState:
        """As the last run left it."""
        return self._state

    def frames_after(self, time_s: float) -> Frames:
        """Those in the journal, which has all that have not settled."""
        return self._attempt(lambda db: journal.frames_after(db, time_s)) or Frames.join([])

    def own_quarters(self, since_s: float, until_s: float) -> Quarters:
        """As they are saved."""
        return self._attempt(lambda db: tables.read_quarters(db, since_s, until_s, tables.OWN)) or Quarters()

    def backlogs(self) -> dict[Sink, Backlog]:
        return self._attempt(outbox.backlogs) or {}

    def add_frames(self, entry: StoredBlock) -> None:
        self._entries.append((float(entry.frames.time_s[-1]), entry.pack()))

    def add_history(self, quarters: Quarters, events: Sequence[Event], split_by: Fingerprint) -> None:
        if len(quarters):
            self._staged.append(StagedWrite(lambda db: tables.add_quarters(db, quarters, split_by)))
        if events:
            self._staged.append(StagedWrite(lambda db: tables.add_events(db, events)))

    def add_prices(self, origin: str, published: Prices, *, whole: bool) -> None:
        if len(published):
            self._staged.append(StagedWrite(lambda db: prices.keep(db, origin, published, whole=whole)))

    def accept_found_split(self, library: Fingerprint) -> None:
        """Count the days of an upgraded database as split by this library, so that an upgrade changes no figure."""
        self._staged.append(
            _sql("UPDATE quarters SET outline = ?, detail = ? WHERE outline = ?", (*library, AS_FOUND.outline))
        )

    def mark_unsent(self, days: range) -> None:
        self._staged.append(StagedWrite(lambda db: tables.mark_unsent(db, days)))

    def mark_sent(self, ids: Iterable[int]) -> None:
        self._staged += [_sql("DELETE FROM unsent WHERE id = ?", (id,)) for id in ids]

    def add_starts_and_notes(self, found: StartsAndNotes) -> None:
        if found.notes or found.starts:
            self._staged.append(StagedWrite(lambda db: tables.add_starts_and_notes(db, found)))

    def post(self, sink: Sink, kind: PointKind, time_s: float, points: Sequence[str]) -> None:
        """Put points, each a line of text, in the outbox. `time_s` is the earliest one's."""
        if points:
            body = zlib.compress("\n".join(points).encode())
            values = self._saved_id, sink, kind, time_s, len(points), body
            self._staged.append(_sql(outbox.POST, values, (sink, len(points)) if kind == "power" else None))

    def restamp(self, move: Restamp, sent_until_s: float) -> None:
        self._stage_entries()
        self._staged.append(StagedWrite(lambda db: restamp(db, move, sent_until_s)))
        self._restamping = True

    def give_up_settling(self) -> None:
        """The clock has gone far back, so the frames in the journal would look unsettled for ever."""
        self._stage_entries()
        self._staged.append(_sql("UPDATE journal SET until_s = 0"))

    def next_batch(self, sink: Sink) -> list[Parcel]:
        """The oldest committed parcels that have not been marked as delivered."""
        if (after_id := self._taken_id.get(sink, 0)) >= self._saved_id or self._restamping:
            return []
        parcels = self._attempt(lambda db: outbox.next_batch(db, sink, after_id))
        if parcels == []:
            self._taken_id[sink] = self._saved_id  # so that the other sink's backlog is walked through only once
        return parcels or []

    def mark_delivered(self, sink: Sink, parcels: Sequence[Parcel], receipt: Receipt) -> None:
        self._taken_id[sink] = last_id = parcels[-1].id
        if sink == "influxdb":  # which gets the power points, and so fills the outbox
            self._overflowing = False
        self._delivered.append((sink, parcels[0].id, last_id))
        self._count_losses(sink, receipt.expired, len(receipt.refused))
        if kept := receipt.refused[-outbox.KEPT_REFUSALS :]:
            self._staged += [_sql("INSERT INTO refused VALUES (?, ?)", refusal, (sink, 0)) for refusal in kept]
            oldest = "DELETE FROM refused WHERE rowid <= (SELECT max(rowid) FROM refused) - ?"
            self._staged.append(_sql(oldest, (outbox.KEPT_REFUSALS,)))

    def commit(self, state: SavedState, needed_after_s: float, *, record: bool | None = None) -> bool:
        """True if all is on disk. If not, it stays staged for the next try.

        The journal keeps the frames after `needed_after_s`. `record` says whether the recordings are brought up to
        date, which by default they are now and then.
        """
        body = database.as_json(state)
        if not self._attempt(lambda db: self._write(db, body)):
            self._shed()
            return False
        self._entries.clear()
        self._delivered = []
        self._staged = []
        self._restamping = False
        due = (bool(self.trouble) or self._commits % RECORD_EVERY == 0) if record is None else record
        self._commits += 1
        if self._attempt(lambda db: self._write_files(db, body, needed_after_s, due)) and self.trouble:
            log.info("%s: saving works again", self._folder)
            self.trouble = ""
        return True

    def _stage_entries(self) -> None:
        """So that a change to the journal reaches the frames from before it, and no others."""
        self._staged += [_sql(ADD_ENTRY, entry) for entry in self._entries]
        self._entries.clear()

    def _write(self, db: sqlite3.Connection, state: bytes) -> bool:
        with database.transaction(db):
            db.executemany(outbox.REMOVE, self._delivered)  # first, since it makes room
            for change in self._staged:
                change.make(db)
            db.executemany(ADD_ENTRY, self._entries)
            database.write_state(db, state, rebase=self._commits % REBASE_EVERY == 0)
            last_id = outbox.last_id(db)
            lost = outbox.trim(db, self._outbox_bytes)
        self._saved_id = max(self._saved_id, last_id)
        if lost and not self._overflowing:
            log.warning(
                "The outbox is full, so the oldest power points are being dropped. "
                "`edged status` says which server is away: bring it back, or raise `storage.outbox_mb`"
            )
            self._overflowing = True
        return True

    def _write_files(self, db: sqlite3.Connection, state: bytes, needed_after_s: float, recordings: bool) -> bool:
        spare = self._folder / SPARE
        folder = self._folder / RECORDINGS
        with spare.open("r+b" if spare.exists() else "wb") as file:  # in place and unsynced, which is cheap
            file.write(zlib.compress(state))
        if recordings:
            journal.clear(db, needed_after_s, folder if self._recordings_days else None, bool(self._signal_days))
            if self._recordings_days:
                raw.keep_latest(folder, self._recordings_days)
            if self._signal_days:
                with db:
                    signal.keep_latest(db, self._signal_days)
        return True

    def _first_state(self) -> SavedState:
        """From the spare copy if the database has none, so that totals go on whatever has happened to it."""
        saved = self._attempt(database.read_state)
        saved = saved or self._attempt(database.read_state)  # from what was salvaged
        if not saved:
            with suppress(OSError, zlib.error):
                saved = upgraded(unpack((self._folder / SPARE).read_bytes()))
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
            self.trouble = (
                f"cannot save: {error}. Check that the disk of {self._folder} has room, and can be written to"
            )
            return None

    def _begin_anew(self, damage: Exception) -> None:
        path = self._folder / DATABASE
        aside = database.set_aside(path, "damaged")  # before closing, which would write the log into it
        self.close()
        log.error("%s is damaged (%s). It is kept as %s, and a new one begins", path, damage, aside.name)
        log.warning("%d records were salvaged from %s", salvage(aside, path), aside.name)

    def _shed(self) -> None:
        """Keep the memory bounded while nothing can be saved, by dropping what is least needed."""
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
            self._staged.append(_sql(sql, (dropped, refused, sink)))
