"""A backup is one SQLite file: the database as of one commit, with the kept signal, and the library.

Settings and secrets are not in it.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from edged.base.errors import InputError
from edged.base.files import keep_owner, replacing
from edged.io.store import database, journal, signal
from edged.io.store.database import DATABASE, LIBRARY, LOCK, SPARE, set_aside, sole_use, version_of
from edged.io.store.history import read_history

APPLICATION_ID = int.from_bytes(b"edgd")  # marks the file as a backup; its version is the schema's


def back_up(state_dir: Path, target: Path, keeps_signal: bool = True) -> None:
    if target.exists() and not _is_backup(target):
        raise InputError(f"{target}: exists and is no backup of edged, so it is left as it is; choose another name")
    library = state_dir / LIBRARY
    with read_history(state_dir) as history, replacing(target) as draft:
        draft.touch(0o600)  # power data shows when people are home
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            try:
                history.connection.backup(copy)
            except sqlite3.Error as error:
                raise InputError(f"{target}: cannot be written: {error}") from error
            if keeps_signal:
                signal.keep(copy, journal.unrecorded(copy))
            copy.executescript(f"""
                PRAGMA journal_mode = DELETE; PRAGMA application_id = {APPLICATION_ID};
                DELETE FROM recording; UPDATE journal SET recorded = 1; -- the recordings are no part of it
                CREATE TABLE library (text BLOB NOT NULL);
            """)
            if library.exists():
                copy.execute("INSERT INTO library VALUES (?)", (library.read_bytes(),))
            _check(copy, state_dir / DATABASE)


def restore(source: Path, state_dir: Path) -> list[Path]:
    """Returns the files that were in the way, under their new names. Nothing is overwritten."""
    if not _is_backup(source):
        raise InputError(f"{source}: not a backup made by `edged backup`")
    with sole_use(state_dir), tempfile.TemporaryDirectory(dir=state_dir) as scratch:
        checked = Path(shutil.copyfile(source, Path(scratch, DATABASE)))
        try:
            with closing(sqlite3.connect(checked, isolation_level=None)) as copy:
                _check(copy, source)
                library = copy.execute("SELECT text FROM library").fetchone()
                copy.executescript("DROP TABLE library; PRAGMA application_id = 0;")
                if state := database.read_state(copy):  # so that the daemon knows that InfluxDB may know better
                    database.write_state(copy, database.as_json(state | {"restored": True}))
        except sqlite3.Error as error:
            raise InputError(f"{source}: damaged: {error}") from error
        in_the_way = (path for name in (DATABASE, SPARE, LIBRARY) if (path := state_dir / name).exists())
        kept = [set_aside(path, "replaced") for path in in_the_way]
        with replacing(state_dir / DATABASE) as draft:
            checked.rename(draft)
        if library:
            with replacing(state_dir / LIBRARY) as draft:
                draft.write_bytes(library[0])
        keep_owner(state_dir / LOCK, state_dir)
    return kept


def _is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) == APPLICATION_ID


def _check(connection: sqlite3.Connection, path: Path) -> None:
    version_of(connection, path)
    if (finding := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise InputError(f"{path}: damaged: {' '.join(finding.split())}")
