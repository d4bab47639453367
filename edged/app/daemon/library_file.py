"""Watching the library file, so that a change by an editor, a command or a job needs no restart."""

import logging
from pathlib import Path

from edged.base.errors import InputError
from edged.io.library import last_good_library, read_and_keep

log = logging.getLogger(__name__)


class LibraryFile:
    def __init__(self, path: Path) -> None:
        self.problem = ""
        self._path = path
        self._read_stamp = self._seen_stamp = self._stamp()
        self.library = last_good_library(path)
        if self._read_stamp:
            self._read()

    def refresh(self) -> None:
        """A change is read once it has stood from one call to the next, since an editor may be halfway through."""
        before = self._seen_stamp
        self._seen_stamp = self._stamp()
        if before == self._seen_stamp != self._read_stamp:
            self._read_stamp = before
            self._read()

    def _read(self) -> None:
        """A typo must not stop the metering."""
        try:
            self.library = read_and_keep(self._path)
            self.problem = ""
        except InputError as error:
            self.problem = str(error)
            log.error("%s. The library from before stays in use", error)

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_size, status.st_ctime_ns
