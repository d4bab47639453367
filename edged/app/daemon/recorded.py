"""The daemon's own raw recordings, as its child processes read them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edged.base.errors import InputError
from edged.io.recordings import read_recordings
from edged.meter.frames import Frames


def readable_blocks(path: Path) -> Iterator[Frames]:
    """One damaged or expired file must not hold up the rest."""
    with suppress(InputError, FileNotFoundError):
        yield from filter(len, read_recordings([path]))
