"""The library: a home's devices in one YAML file that a person can read and edit."""

import fcntl
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import yaml
from pydantic import Field, NonNegativeInt, field_validator

from edged.devices.background import Background
from edged.devices.device import Device
from edged.documents import Section, read_document
from edged.files import replacing

FORMAT = 1
MAX_DEVICES = 200
HEADER = "# The appliances that edged knows. Edit freely: docs/library.md explains each key.\n"


class Library(Section):
    format: int = FORMAT
    revision: NonNegativeInt = 0
    devices: tuple[Device, ...] = Field((), max_length=MAX_DEVICES)
    background: Background = Field(default_factory=Background)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this edged reads format {FORMAT}, not {version}; upgrade edged")
        return version

    @field_validator("devices")
    @classmethod
    def _ids_differ(cls, devices: tuple[Device, ...]) -> tuple[Device, ...]:
        ids = [device.id for device in devices]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ValueError(f"two devices have the id {repeated[0]}")
        return devices

    def with_devices(self, devices: Iterable[Device]) -> Self:
        """The next revision, with these added, or in the place of those with the same ids."""
        by_id = {device.id: device for device in (*self.devices, *devices)}
        return type(self)(revision=self.revision + 1, devices=tuple(by_id.values()), background=self.background)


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
