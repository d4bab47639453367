"""The SQLite file: where it lies, its schema, and what happens when it is damaged."""

import fcntl
import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from edged.base.errors import InputError
from edged.base.files import keep_owner
from edged.io.store.state import SavedState
from edged.io.store.upgrade import periods_to_quarters, upgraded

# In the state folder:
DATABASE = "edged.db"
LIBRARY = "library.yaml"
RECORDINGS = "recordings"
SPARE = "spare.state"  # a copy of the daemon's state, in case the database is lost
LOCK = "daemon.lock"
REVISER_LOCK = "history.lock"  # held by an import or a recompute

WAIT_S = 5.0  # for another writer, whose transactions take a fraction of this
PAGE_BYTES = 512  # a commit rewrites whole pages, and ours change little in each
WAL_BYTES = 4_000_000

# Entry n takes a database from version n to n + 1. Entries are only ever added.
MIGRATIONS = [
    """
    CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), body BLOB NOT NULL);
    CREATE TABLE state_base (id INTEGER PRIMARY KEY CHECK (id = 1), body BLOB NOT NULL);
    CREATE TABLE journal (until_s REAL NOT NULL, recorded INTEGER NOT NULL, body BLOB NOT NULL);
    CREATE TABLE recording (id INTEGER PRIMARY KEY CHECK (id = 1), file TEXT, offset INTEGER, header TEXT);
    CREATE TABLE period (kind TEXT NOT NULL, start_s INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (kind, start_s));
    CREATE TABLE event (time_s REAL NOT NULL, device TEXT NOT NULL, mode TEXT NOT NULL, power_w REAL, confidence REAL);
    CREATE INDEX event_time ON event (time_s);
    CREATE TABLE start (device TEXT NOT NULL, time_s REAL NOT NULL, body BLOB NOT NULL);
    CREATE INDEX start_device ON start (device, time_s);
    CREATE TABLE note (time_s REAL NOT NULL, device TEXT NOT NULL, kind TEXT NOT NULL, since_s REAL, usual_s REAL);
    CREATE TABLE refused (reason TEXT NOT NULL, point TEXT NOT NULL);
    CREATE TABLE outbox (
        id INTEGER PRIMARY KEY, sink TEXT NOT NULL, kind TEXT NOT NULL, time_s REAL NOT NULL,
        shift_s REAL NOT NULL, points INTEGER NOT NULL, body BLOB NOT NULL
    );
    CREATE TABLE backlog (
        sink TEXT PRIMARY KEY, points INTEGER DEFAULT 0, bytes INTEGER DEFAULT 0,
        dropped INTEGER DEFAULT 0, refused INTEGER DEFAULT 0
    ) WITHOUT ROWID;
    INSERT INTO backlog (sink) VALUES ('influxdb'), ('mqtt');
    CREATE TRIGGER posted AFTER INSERT ON outbox BEGIN
        UPDATE backlog SET points = points + new.points, bytes = bytes + length(new.body) + 50 WHERE sink = new.sink;
    END;
    CREATE TRIGGER removed AFTER DELETE ON outbox BEGIN
        UPDATE backlog SET points = points - old.points, bytes = bytes - length(old.body) - 50 WHERE sink = old.sink;
    END;
    """,
    """
    CREATE TABLE quarters (
        day INTEGER NOT NULL, source INTEGER NOT NULL, outline TEXT NOT NULL, detail TEXT NOT NULL, body BLOB NOT NULL,
        UNIQUE (day, source)
    );
    CREATE TABLE signal (block INTEGER NOT NULL, source INTEGER NOT NULL, body BLOB NOT NULL, UNIQUE (block, source));
    ALTER TABLE event ADD COLUMN source INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE import (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, first_s REAL, last_s REAL, filled_s REAL, house_kwh REAL,
        plugs TEXT, whole INTEGER NOT NULL
    );
    CREATE TABLE unsent (id INTEGER PRIMARY KEY AUTOINCREMENT, day INTEGER NOT NULL UNIQUE, vacated INTEGER NOT NULL);
    """,
    """
    CREATE TABLE price (
        origin TEXT NOT NULL, quarter INTEGER NOT NULL, price_per_kwh REAL, export_per_kwh REAL,
        UNIQUE (origin, quarter)
    );
    """,
]
CONVERSIONS: dict[int, Callable[[sqlite3.Connection], None]] = {2: periods_to_quarters}  # after that version's script


def as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def unpack(body: bytes) -> Any:
    """Compressed JSON. zlib's checksum also shows up damage that SQLite cannot see."""
    return json.loads(zlib.decompress(body))


def read_state(connection: sqlite3.Connection) -> SavedState:
    row = connection.execute("SELECT state_base.body, state.body FROM state_base, state").fetchone()
    if not row:
        return {}
    decompressor = zlib.decompressobj(zdict=zlib.decompress(row[0]))
    text = decompressor.decompress(row[1])
    if not decompressor.eof:
        raise zlib.error("the state is cut short")
    return upgraded(json.loads(text))


def write_state(connection: sqlite3.Connection, text: bytes, *, rebase: bool = True) -> None:
    """Most of the state is as it was minutes ago, so it is compressed against an earlier one, its base."""
    base = None if rebase else connection.execute("SELECT body FROM state_base").fetchone()
    if not base:
        connection.execute("REPLACE INTO state_base VALUES (1, ?)", base := (zlib.compress(text),))
    compressor = zlib.compressobj(zdict=zlib.decompress(base[0]))
    connection.execute("REPLACE INTO state VALUES (1, ?)", (compressor.compress(text) + compressor.flush(),))


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, zlib.error) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise InputError(f"{path}: written by a newer edged (schema {version}; this one reads {len(MIGRATIONS)})")
    return version


def open_for_writing(path: Path, version: int | None = None) -> sqlite3.Connection:
    """By default in today's format."""
    connection = sqlite3.connect(path, timeout=WAIT_S, isolation_level="IMMEDIATE")
    try:
        keep_owner(path, path.parent)
        version_of(connection, path)
        connection.executescript(f"""
            PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA wal_autocheckpoint = {WAL_BYTES // PAGE_BYTES}; PRAGMA journal_size_limit = {WAL_BYTES};
            PRAGMA secure_delete = OFF;
        """)
        migrate(connection, path, version)
    except BaseException:
        connection.close()
        raise
    return connection


def migrate(connection: sqlite3.Connection, path: Path, version: int | None = None) -> None:
    found = version_of(connection, path)
    for number, script in enumerate(MIGRATIONS[found:version], found + 1):
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number};")
            if number in CONVERSIONS:
                CONVERSIONS[number](connection)


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """No other writer comes between what is read in it and what is written."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def revising(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """For an import or a recompute, which take turns. The daemon may be running."""
    path = state_dir / DATABASE
    lock_path = state_dir / REVISER_LOCK
    state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    with lock_path.open("a") as lock:
        keep_owner(lock_path, state_dir)
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if is_in_use(state_dir) and _is_older(path):
                raise InputError(f"{state_dir}: an older edged is running on it; restart the service first")
            with closing(open_for_writing(path)) as connection:
                yield connection
        except (sqlite3.Error, zlib.error) as error:
            raise InputError(f"{path}: cannot be changed: {error}") from error


def _is_older(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as connection:
        return 0 < version_of(connection, path) < len(MIGRATIONS)


def set_aside(path: Path, why: str) -> Path:
    """Rename a file, and a database's log with it, to a name that nothing has yet."""
    number = 1
    while (aside := path.with_stem(f"{path.stem}.{why}-{number}")).exists():
        number += 1
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    return aside


@contextmanager
def sole_use(state_dir: Path) -> Iterator[None]:
    """Hold the state folder. The kernel lets go when the process ends, however it ends."""
    state_dir.mkdir(mode=0o750, parents=True, exist_ok=True)
    with (state_dir / LOCK).open("a") as lock:
        for _ in range(10):  # `is_in_use` holds it for an instant
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.02)
        else:
            raise InputError(f"{state_dir}: in use by a daemon that is already running; stop that one first")
        yield


def is_in_use(state_dir: Path) -> bool:
    try:
        with (state_dir / LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
