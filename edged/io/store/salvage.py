"""Taking what can still be read from a damaged database. The damaged file is only read."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from edged.io.store.database import as_json, read_state, write_state

TABLES = ("period", "event", "start", "note", "journal", "recording", "outbox")


def salvage(damaged: Path, fresh: sqlite3.Connection) -> int:
    """Returns the number of rows saved."""
    saved = 0
    with closing(sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)) as source, fresh:
        with suppress(sqlite3.Error, zlib.error, TypeError):
            write_state(fresh, as_json(read_state(source)))
        for table in TABLES:
            names = [column[1] for column in fresh.execute(f"PRAGMA table_info({table})") if column[1] != "id"]
            insert = f"INSERT OR IGNORE INTO {table} (rowid, {', '.join(names)}) VALUES (?{', ?' * len(names)})"
            saved += fresh.executemany(insert, _sound_rows(source, table, names)).rowcount
    return saved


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
