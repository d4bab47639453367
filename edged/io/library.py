"""The library as one YAML file that a person can read and edit, and its earlier revisions."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from edged.base.documents import read_document
from edged.base.errors import InputError
from edged.base.files import keep_owner, replacing
from edged.nilm.devices.library import FORMAT, Library

HEADER = "# The appliances that edged knows. Edit freely: docs/reference/library.md explains each key.\n"
KEPT_REVISIONS = 200
UNDONE = ".undone"


def read_library(path: Path) -> Library:
    return read_document(path, Library)


def write_library(path: Path, library: Library) -> None:
    content = {"format": FORMAT} | library.model_dump(mode="json", exclude_defaults=True)
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    with replacing(path) as draft:
        draft.write_text(HEADER + text, encoding="utf-8")


def change_library(path: Path, change: Callable[[Library], Library], *, undoable: bool = False) -> Library:
    """Create or revise the file. Writers take turns, so that none loses another's revision."""
    with _locked(path):
        if undoable and not path.exists():
            write_library(path, Library())
        library = read_library(path) if path.exists() else Library()
        if undoable:
            _keep_revision(path)
        if (changed := change(library)) is not library or not path.exists():
            write_library(path, changed)
        if undoable:
            _keep_revision(path)
        return changed


def read_and_keep(path: Path) -> Library:
    """A file that can be read is kept among the revisions, if there is room."""
    with _locked(path):
        library = read_library(path)
        with suppress(OSError):
            _keep_revision(path)
        return library


def last_good_library(path: Path) -> Library:
    """The file's, or if that cannot be read, the latest revision that can. With neither it is empty."""
    for candidate in (path, *reversed(revisions(path))):
        with suppress(InputError):
            return read_library(candidate)
    return Library()


def revisions(path: Path) -> list[Path]:
    """Oldest first."""
    return sorted(_folder(path).glob("[0-9]" * 8 + ".yaml"))


def undo(path: Path) -> Library:
    """Go back one revision, or from a file that cannot be read to the last that could. What is undone is kept."""
    with _locked(path):
        if path.exists():
            _keep_revision(path)
        if len(kept := revisions(path)) < 2:
            raise InputError("there is no earlier revision of the library")
        earlier = read_library(kept[-2])
        with replacing(path) as draft:
            draft.write_bytes(kept[-2].read_bytes())
        kept[-1].rename(kept[-1].with_suffix(UNDONE))
        return earlier


def _folder(path: Path) -> Path:
    return path.with_suffix(".revisions")


def _keep_revision(path: Path) -> None:
    text = path.read_bytes()
    folder = _folder(path)
    kept = revisions(path)
    if kept and kept[-1].read_bytes() == text:
        return
    folder.mkdir(exist_ok=True)
    keep_owner(folder, path.parent)
    numbered = sorted(folder.glob("[0-9]" * 8 + ".*"))
    with replacing(folder / f"{int(numbered[-1].name[:8]) + 1 if numbered else 1:08}.yaml") as draft:
        draft.write_bytes(text)
    for old in numbered[:-KEPT_REVISIONS]:
        old.unlink()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
