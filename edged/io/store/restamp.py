"""Giving stored history its true times, once a wrong clock has been set."""

import math
import sqlite3

import numpy as np

from edged.base.units import DAY_S
from edged.io.store import signal, tables
from edged.io.store.history import History
from edged.io.store.packing import StoredBlock
from edged.io.store.tables import NOT_SPLIT, OWN
from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import quarter_at
from edged.ledger.restamp import Restamp
from edged.meter.frames import Frames


def restamp(db: sqlite3.Connection, move: Restamp, sent_until_s: float) -> None:
    """Periods up to `sent_until_s` have gone out under the wrong times, and are to be taken back."""
    since_s = move.gap_from_s
    shift_s = move.shift_s
    _move_frames(db, move)
    _move_quarters(db, move, sent_until_s)
    moved = "WHERE time_s > ?2"
    db.execute(f"UPDATE event SET time_s = time_s + ?1 {moved} AND source = {OWN}", (shift_s, since_s))
    db.execute(f"UPDATE start SET time_s = time_s + ?1 {moved}", (shift_s, since_s))
    db.execute(f"UPDATE note SET time_s = time_s + ?1, since_s = since_s + ?1 {moved}", (shift_s, since_s))
    db.execute(
        "UPDATE outbox SET shift_s = shift_s + ? WHERE time_s + shift_s > ? AND kind != 'total'", (shift_s, since_s)
    )


def _move_quarters(db: sqlite3.Connection, move: Restamp, sent_until_s: float) -> None:
    first_s = quarter_at(move.gap_from_s) * QUARTER_S
    earlier = tables.read_quarters(db, first_s // DAY_S * DAY_S, first_s, OWN)
    stamped = tables.read_quarters(db, first_s, math.inf, OWN)
    db.execute("DELETE FROM quarters WHERE day >= ? AND source = ?", (first_s // DAY_S, OWN))
    tables.add_quarters(db, earlier, NOT_SPLIT)
    frames = Frames.join(list(History(db).signal(move.gap_from_s, math.inf)))
    tables.add_quarters(db, move.quarters(stamped, frames), NOT_SPLIT)
    tables.mark_unsent(db, [day for day, _ in tables.by_day(stamped.between(first_s, sent_until_s))], vacated=True)


def _move_frames(db: sqlite3.Connection, move: Restamp) -> None:
    later = f"FROM signal WHERE block >= ? AND source = {OWN}"
    first_block = move.gap_from_s // signal.BLOCK_S
    bodies = db.execute(f"SELECT body {later} ORDER BY block", (first_block,)).fetchall()
    db.execute(f"DELETE {later}", (first_block,))
    for (body,) in bodies:
        signal.keep(db, move.frames(StoredBlock.unpack(body).frames))
    for number, body in db.execute("SELECT rowid, body FROM journal WHERE until_s > ?", (move.gap_from_s,)).fetchall():
        stamped, clamps = StoredBlock.unpack(body)
        moved = move.frames(stamped)
        # The frame that bridges the gap has been stretched, and keeps its energy.
        thinner = np.divide(stamped.span_s, moved.span_s, out=np.ones(len(moved)), where=moved.span_s > 0)
        entry = StoredBlock(moved, {name: column * thinner for name, column in clamps.items()})
        values = entry.frames.time_s.item(-1), entry.pack(), number
        db.execute("UPDATE journal SET until_s = ?, body = ? WHERE rowid = ?", values)
