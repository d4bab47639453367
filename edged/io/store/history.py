"""Reading the store. Safe beside a running daemon: a reader sees one commit, and holds nothing up."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from edged.base.errors import InputError
from edged.io.store import outbox
from edged.io.store.database import DATABASE, read_state, unpack, version_of
from edged.ledger import Kind, Period
from edged.ledger.habits.remarks import Note, Start
from edged.nilm.bank.estimates import Event


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def periods(self, kind: Kind, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Period]:
        """The closed periods that start in this time, in order."""
        query = "SELECT body FROM period WHERE kind = ? AND start_s >= ? AND start_s < ? ORDER BY start_s"
        return (Period.from_dict(unpack(body)) for (body,) in self.connection.execute(query, (kind, since_s, until_s)))

    def events(self, since_s: float = -math.inf, until_s: float = math.inf) -> Iterator[Event]:
        query = "SELECT * FROM event WHERE time_s >= ? AND time_s < ? ORDER BY time_s"
        return (Event(*row) for row in self.connection.execute(query, (since_s, until_s)))

    def latest_events(self, count: int) -> Iterator[Event]:
        query = "SELECT * FROM (SELECT * FROM event ORDER BY time_s DESC LIMIT ?) ORDER BY time_s"
        return (Event(*row) for row in self.connection.execute(query, (count,)))

    def events_of(self, device: str, since_s: float = -math.inf) -> list[Event]:
        query = "SELECT * FROM event WHERE time_s >= ? AND device = ? ORDER BY time_s"
        return [Event(*row) for row in self.connection.execute(query, (since_s, device))]

    def starts(self, device: str) -> list[Start]:
        """The latest few, in order."""
        rows = self.connection.execute("SELECT time_s, body FROM start WHERE device = ? ORDER BY time_s", (device,))
        return [Start(time_s, device, *unpack(body)) for time_s, body in rows]

    def notes(self, since_s: float = -math.inf) -> list[Note]:
        rows = self.connection.execute("SELECT * FROM note WHERE time_s >= ? ORDER BY time_s", (since_s,))
        return [Note(*row) for row in rows]

    def state(self) -> dict[str, Any]:
        """What the daemon last saved."""
        return read_state(self.connection)

    def backlogs(self) -> dict[outbox.Sink, outbox.Backlog]:
        return outbox.backlogs(self.connection)

    def refusals(self) -> list[tuple[str, str]]:
        """The reason and the point, for the latest points that InfluxDB refused."""
        return self.connection.execute("SELECT reason, point FROM refused ORDER BY rowid").fetchall()


def has_history(state_dir: Path) -> bool:
    return (state_dir / DATABASE).exists()


@contextmanager
def read_history(state_dir: Path) -> Iterator[History]:
    path = state_dir / DATABASE
    if not has_history(state_dir):
        raise InputError(f"{path}: there is no history yet; `edged run` begins it")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("BEGIN")
            version_of(connection, path)
            yield History(connection)
    except (sqlite3.Error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error
