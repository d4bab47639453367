"""What waits to be delivered, in parcels of points. Delivery is at least once, in order."""

import sqlite3
import zlib
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Sink = Literal["influxdb", "mqtt"]
PointKind = Literal["power", "event", "total"]
FIRST_TO_GO: tuple[PointKind, ...] = ("power", "event", "total")  # when the outbox is full

BATCH_POINTS = 4000  # the parcel that passes this is the last, so a batch is nearly always one request
KEPT_REFUSALS = 1000

# An id is above the given one even when the outbox has been emptied, since delivery remembers the last that it took.
POST = "INSERT INTO outbox VALUES (1 + max(?, (SELECT coalesce(max(id), 0) FROM outbox)), ?, ?, ?, 0, ?, ?)"
REMOVE = "DELETE FROM outbox WHERE sink = ? AND id BETWEEN ? AND ?"


class Parcel(NamedTuple):
    id: int
    shift_s: float  # to be added to each point's time: the clock was found to be this far behind
    points: list[str]


class Backlog(NamedTuple):
    points: int
    bytes: int
    dropped: int  # for want of room, or too old for the database
    refused: int


@dataclass(slots=True)
class Receipt:
    """What became of the points that a sink would not store."""

    refused: list[tuple[str, str]] = field(default_factory=list)  # the reason and the point
    expired: int = 0


def backlogs(connection: sqlite3.Connection) -> dict[Sink, Backlog]:
    return {sink: Backlog(*counts) for sink, *counts in connection.execute("SELECT * FROM backlog")}


def last_id(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(id), 0) FROM outbox").fetchone()[0])


def next_batch(connection: sqlite3.Connection, sink: Sink, after_id: int) -> list[Parcel]:
    parcels = []
    points = 0
    query = "SELECT id, shift_s, body FROM outbox WHERE id > ? AND sink = ? ORDER BY id"
    for number, shift_s, body in connection.execute(query, (after_id, sink)):
        parcels.append(Parcel(number, shift_s, zlib.decompress(body).decode().split("\n")))
        if (points := points + len(parcels[-1].points)) >= BATCH_POINTS:
            break
    return parcels


def trim(connection: sqlite3.Connection, limit_bytes: float) -> int:
    """Drop the oldest of the least needed parcels until the rest fit. Returns the number of points lost."""
    excess = sum(backlog.bytes for backlog in backlogs(connection).values()) - limit_bytes
    lost = 0
    for kind in FIRST_TO_GO:
        # A row is counted as 50 bytes more than its body, as the schema's triggers count it.
        query = "SELECT id, sink, points, length(body) + 50 FROM outbox WHERE kind = ? ORDER BY id LIMIT 50"
        while excess > 0 and (oldest := connection.execute(query, (kind,)).fetchall()):
            for number, sink, points, size in oldest:
                if excess > 0:
                    connection.execute("DELETE FROM outbox WHERE id = ?", (number,))
                    connection.execute("UPDATE backlog SET dropped = dropped + ? WHERE sink = ?", (points, sink))
                    excess = excess - size
                    lost = lost + points
    return lost
