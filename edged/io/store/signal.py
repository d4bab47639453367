"""The kept signal: frames about every 10 s, compact enough to keep for years. History can be split anew from it."""

import math
import sqlite3
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edged.base.units import DAY_S
from edged.io.store.packing import StoredBlock
from edged.io.store.tables import OWN
from edged.meter.frames import Frames
from edged.meter.resample import downsample

EVERY_S = 10.0
BLOCK_S = 10_800  # a row's time: long enough to compress well, and short enough to rewrite as it grows
BLOCKS_PER_DAY = DAY_S // BLOCK_S
ROUNDED_UP_TO_S = 60.0  # longer frames are few, and hold too much energy to round
DECIMALS = {"span_s": 3, "current_a": 2, "voltage_v": 1, "outdoor_c": 1}
ROUNDED = ("house_w", "grid_w", "solar_w", "netted_w", "doubt_w", "reactive_var", *DECIMALS)  # or else to whole numbers


def compact(frames: Frames) -> Frames:
    slower = downsample(frames, EVERY_S)
    usual = (slower.span_s >= 1) & (slower.span_s <= ROUNDED_UP_TO_S)
    columns = {name: getattr(slower, name) for name in ROUNDED}
    rounded = {name: np.where(usual, column.round(DECIMALS.get(name, 0)), column) for name, column in columns.items()}
    return replace(slower, plugs_w={id: watts.round(1) for id, watts in slower.plugs_w.items()}, **rounded)


def keep(db: sqlite3.Connection, frames: Frames, source: int = OWN) -> None:
    """Add frames of any rate. Where the signal has a time already, that stays."""
    blocks = np.ceil(frames.time_s / BLOCK_S).astype(np.int64) - 1
    for block in np.unique(blocks).tolist():
        new = frames[slice(*blocks.searchsorted([block, block + 1]))]
        if row := db.execute("SELECT body FROM signal WHERE block = ? AND source = ?", (block, source)).fetchone():
            joined = Frames.join([StoredBlock.unpack(row[0]).frames, new])
            new = joined[np.unique(joined.time_s, return_index=True)[1]]
        db.execute("REPLACE INTO signal VALUES (?, ?, ?)", (block, source, StoredBlock(compact(new), {}).pack()))


def read(db: sqlite3.Connection, since_s: float, until_s: float, source: int) -> Iterator[Frames]:
    """The frames that end after `since_s` and no later than `until_s`."""
    query = "SELECT body FROM signal WHERE block > ? AND block < ? AND source = ? ORDER BY block"
    for (body,) in db.execute(query, (since_s / BLOCK_S - 1, until_s / BLOCK_S, source)).fetchall():
        frames = StoredBlock.unpack(body).frames
        if len(frames := frames[slice(*frames.time_s.searchsorted([since_s, until_s], "right"))]):
            yield frames


def keep_latest(db: sqlite3.Connection, days: int) -> None:
    """Keep this many days' worth. No clock is read, so a wrong one cannot empty the table."""
    oldest = "SELECT DISTINCT block FROM signal ORDER BY block DESC LIMIT 1 OFFSET ?"
    db.execute(f"DELETE FROM signal WHERE block < ({oldest})", (days * BLOCKS_PER_DAY,))


def drop(db: sqlite3.Connection, source: int) -> None:
    db.execute("DELETE FROM signal WHERE source = ?", (source,))


def sources(db: sqlite3.Connection, since_s: float, until_s: float) -> list[int]:
    """Those that may have frames in this time. The daemon's latest are in its journal, so it always may."""
    query = "SELECT DISTINCT source FROM signal WHERE block > ? AND block < ? AND source != ?"
    return [OWN, *(source for (source,) in db.execute(query, (since_s / BLOCK_S - 1, until_s / BLOCK_S, OWN)))]


def first_s(db: sqlite3.Connection, source: int) -> float:
    row = db.execute("SELECT body FROM signal WHERE source = ? ORDER BY block LIMIT 1", (source,)).fetchone()
    frames = StoredBlock.unpack(row[0]).frames if row else None
    return frames.time_s.item(0) - frames.span_s.item(0) if frames else math.inf


def last_s(db: sqlite3.Connection, source: int) -> float:
    row = db.execute("SELECT body FROM signal WHERE source = ? ORDER BY block DESC LIMIT 1", (source,)).fetchone()
    return StoredBlock.unpack(row[0]).frames.time_s.item(-1) if row else -math.inf
