"""Reading the store. Safe beside a running daemon: a reader sees one commit, and holds nothing up."""

import math
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from edged.base.errors import InputError
from edged.io.store import database, imports, journal, outbox, prices, signal, tables
from edged.io.store.database import DATABASE, MIGRATIONS, read_state, unpack, version_of
from edged.io.store.state import SavedState
from edged.io.store.tables import EVENT, OWN
from edged.ledger import NEVER_S, Extent, Quarters, Rollup
from edged.ledger.calendar import QUARTER_S
from edged.ledger.habits.remarks import Note, SeenStart
from edged.ledger.prices import Prices
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Event

CACHE_KIB = 128  # SQLite would take 2,000 for each reader, and the kernel has the same pages


class History:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @cached_property
    def state(self) -> SavedState:
        """What the daemon last saved."""
        return read_state(self.connection)

    @cached_property
    def rollup(self) -> Rollup:
        return Rollup(self.state.get("pipeline", {}).get("rollup"))

    def extent(self) -> Extent:
        numbers = Quarters.sum([tables.first_and_last(self.connection), self.rollup.open]).numbers.tolist()
        if not numbers:
            return Extent(0, 0, 0)
        last_s = (numbers[-1] + 1) * QUARTER_S
        settled_until_s = self.rollup.settled_until_s
        return Extent(numbers[0] * QUARTER_S, last_s, last_s if settled_until_s == NEVER_S else settled_until_s)

    def quarters(self, since_s: float, until_s: float) -> Quarters:
        """With those that are still open."""
        stored = tables.read_quarters(self.connection, since_s, until_s)
        return Quarters.sum([stored, self.rollup.open.between(since_s, until_s)])

    def events(
        self, since_s: float = -math.inf, until_s: float = math.inf, device: str | None = None
    ) -> Iterator[Event]:
        return tables.read_events(self.connection, since_s, until_s, device)

    def latest_events(self, count: int) -> Iterator[Event]:
        query = f"SELECT {EVENT} FROM event WHERE source = {OWN} ORDER BY time_s DESC, rowid DESC LIMIT ?"
        return (Event(*row) for row in reversed(self.connection.execute(query, (count,)).fetchall()))

    def signal(self, since_s: float, until_s: float, source: int = OWN) -> Iterator[Frames]:
        """The kept signal, up to the last commit."""
        for frames in signal.read(self.connection, since_s, until_s, source):
            since_s = frames.time_s.item(-1)
            yield frames
        if source == OWN:
            latest = journal.frames_after(self.connection, since_s)
            if len(latest := latest[latest.time_s <= until_s]):
                yield latest

    def whole_signal(self, since_s: float, until_s: float) -> Iterator[Frames]:
        """The daemon's own, and then each import's. No two have the same time."""
        for source in signal.sources(self.connection, since_s, until_s):
            yield from self.signal(since_s, until_s, source)

    def starts(self, device: str) -> list[SeenStart]:
        """The latest few, in order."""
        rows = self.connection.execute("SELECT time_s, body FROM start WHERE device = ? ORDER BY time_s", (device,))
        return [SeenStart(time_s, device, *unpack(body)) for time_s, body in rows]

    def notes(self, since_s: float = -math.inf) -> list[Note]:
        rows = self.connection.execute("SELECT * FROM note WHERE time_s >= ? ORDER BY time_s", (since_s,))
        return [Note(*row) for row in rows]

    def prices(self, origin: str, first: int, last: int) -> Prices:
        """Those that came from a file or a topic, from one quarter-hour to another."""
        return prices.read(self.connection, origin, first, last)

    def imports(self) -> list[imports.Imported]:
        return imports.listed(self.connection)

    def imported_plugs(self) -> list[str]:
        return list(dict.fromkeys(plug for imported in self.imports() for plug in imported.plugs))

    def unsent_days(self) -> list[tables.Unsent]:
        """Newest first."""
        return [tables.Unsent(*row) for row in self.connection.execute("SELECT * FROM unsent ORDER BY day DESC")]

    def backlogs(self) -> dict[outbox.Sink, outbox.Backlog]:
        return outbox.backlogs(self.connection)

    def refusals(self) -> list[tuple[str, str]]:
        """The reason and the point, for the latest points that InfluxDB refused."""
        return self.connection.execute("SELECT reason, point FROM refused ORDER BY rowid").fetchall()


def has_history(state_dir: Path) -> bool:
    return (state_dir / DATABASE).exists()


@contextmanager
def read_history(state_dir: Path) -> Iterator[History]:
    """A database of an older format is read through a copy, and left as it is."""
    path = state_dir / DATABASE
    if not has_history(state_dir):
        raise InputError(f"{path}: there is no history yet; `edged run` or `edged import` begins it")
    try:
        with ExitStack() as stack:
            connection = stack.enter_context(closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)))
            connection.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            connection.execute("BEGIN")
            if version_of(connection, path) < len(MIGRATIONS):
                connection.backup(connection := stack.enter_context(closing(sqlite3.connect(""))))
                database.migrate(connection, path)
            yield History(connection)
    except (sqlite3.Error, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error


@contextmanager
def temporary_history() -> Iterator[History]:
    """An empty one that leaves no file, for a replay."""
    with closing(sqlite3.connect("")) as connection:
        database.migrate(connection, Path())
        yield History(connection)
