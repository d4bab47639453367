"""Taking what can still be read from a damaged database. The damaged file is only read."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from edged.base.errors import InputError
from edged.io.store.database import as_json, migrate, open_for_writing, read_state, version_of, write_state

NOT_COPIED = ("state", "state_base", "backlog", "refused", "sqlite_sequence")


def salvage(damaged: Path, path: Path) -> int:
    """Into a new database at `path`. Returns the number of rows saved."""
    saved = 0
    version = None
    with closing(sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)) as source:
        with suppress(sqlite3.Error, InputError):
            version = version_of(source, damaged) or None
        with closing(open_for_writing(path, version)) as fresh:
            with fresh:
                with suppress(sqlite3.Error, zlib.error, TypeError):
                    write_state(fresh, as_json(read_state(source)))
                for (table,) in fresh.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    saved += 0 if table in NOT_COPIED else _copy(source, fresh, table)
            migrate(fresh, path)
    return saved


def _copy(source: sqlite3.Connection, fresh: sqlite3.Connection, table: str) -> int:
    names = [column[1] for column in fresh.execute(f"PRAGMA table_info({table})") if column[1] != "id"]
    insert = f"INSERT OR IGNORE INTO {table} (rowid, {', '.join(names)}) VALUES (?{', ?' * len(names)})"
    return fresh.executemany(insert, _sound_rows(source, table, names)).rowcount


def _sound_rows(source: sqlite3.Connection, table: str, names: list[str]) -> Iterator[Any]:
    """From each end up to the damage."""
    for order in ("ASC", "DESC"):
        with suppress(sqlite3.Error):
            for row in source.execute(f"SELECT rowid, {', '.join(names)} FROM {table} ORDER BY rowid {order}"):
                with suppress(zlib.error, TypeError):
                    if names[-1] == "body":
                        zlib.decompress(row[-1])
                    yield row
            return
