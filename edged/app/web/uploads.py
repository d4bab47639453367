"""Recordings that are sent to the page, in pieces that each fit a request, and then imported by a child."""

import re
import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Base64Bytes, Field

from edged.app.child import Child
from edged.app.history.options import ImportOptions
from edged.app.household import Household
from edged.base.documents import Section
from edged.base.errors import InputError

FOLDER = "uploads"
MOST_BYTES, MOST_FILES = 1_000_000_000, 100
SPARE_BYTES = 200_000_000  # of the card, which the daemon needs more
LONGEST_S = 6 * 3600.0


class UploadPiece(Section):
    name: str = Field(min_length=1, max_length=255)
    number: int = Field(ge=0, lt=MOST_FILES)  # of the file; the first piece of the first begins a new upload
    offset: int = Field(ge=0)
    data: Base64Bytes


@dataclass(frozen=True, slots=True)
class Progress:
    state: Literal["idle", "working", "done", "failed"] = "idle"
    lines: list[str] = field(default_factory=list)


class Uploads:
    def __init__(self, household: Household) -> None:
        self.progress = Progress()
        self._household, self._folder = household, household.state_dir / FOLDER
        self._lock = threading.RLock()
        self._child: Child | None = None
        self._clear()

    def add(self, piece: UploadPiece) -> None:
        with self._lock:
            self._refuse_if_working()
            if not (piece.number or piece.offset):
                self._clear()
            name = re.sub(r"[^\w .()+-]", "_", piece.name)[-60:].lstrip(".") or "file"
            path = self._folder / f"{piece.number:03}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if piece.offset != (path.stat().st_size if path.exists() else 0):
                raise InputError("a piece of the file went missing: send it again")
            if sum(file.stat().st_size for file in self._files()) + len(piece.data) > MOST_BYTES:
                raise InputError(f"an upload is at most {MOST_BYTES / 1e9:g} GB: use `edged import` for more")
            if shutil.disk_usage(self._folder).free < SPARE_BYTES:
                raise InputError("there is too little room left on the disk")
            with path.open("ab") as file:
                file.write(piece.data)

    def begin(self, options: ImportOptions) -> None:
        with self._lock:
            self._refuse_if_working()
            if not (paths := self._files()):
                raise InputError("no file has been sent")
            self.start(paths, options)

    def start(self, paths: Sequence[Path], options: ImportOptions) -> None:
        """Import files that are on this machine. `progress` tells how it goes."""
        with self._lock:
            self._refuse_if_working()
            self._child = Child("edged.app.history.importing:import_files", self._household, paths, options)
            self.progress = Progress("working")
            threading.Thread(target=self._wait, args=[self._child], name="import", daemon=True).start()

    def stop(self) -> None:
        if child := self._child:
            child.kill()

    def _wait(self, child: Child) -> None:
        try:
            ended = Progress("done", child.result(LONGEST_S))
        except InputError as error:
            ended = Progress("failed", [str(error)])
        self._clear()
        folder = re.compile(re.escape(str(self._folder)) + r"/\d+/")
        self._child, self.progress = None, Progress(ended.state, [folder.sub("", line) for line in ended.lines])

    def _refuse_if_working(self) -> None:
        if self._child:
            raise InputError("an import is under way: wait until it has ended")

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*/*"))

    def _clear(self) -> None:
        with suppress(OSError):
            shutil.rmtree(self._folder)
