"""The library as one YAML file that a person can read and edit."""

import fcntl
import os
from collections.abc import Callable
from pathlib import Path

import yaml

from edged.base.documents import read_document
from edged.base.files import replacing
from edged.nilm.devices.library import FORMAT, Library

HEADER = "# The appliances that edged knows. Edit freely: docs/library.md explains each key.\n"


def read_library(path: Path) -> Library:
    return read_document(path, Library)


def write_library(path: Path, library: Library) -> None:
    content = {"format": FORMAT} | library.model_dump(exclude_defaults=True)
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)
    with replacing(path) as draft:
        draft.write_text(HEADER + text, encoding="utf-8")


def change_library(path: Path, change: Callable[[Library], Library]) -> Library:
    """Create or revise the file. Writers take turns, so that none loses another's revision."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        changed = change(read_library(path) if path.exists() else Library())
        write_library(path, changed)
        return changed
    finally:
        os.close(folder)
