"""Raw frames: native CSV in files of appended gzip members, a new file each UTC day and at each start."""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edged.meter.frames import Floats, Frames

DAY_S = 86_400
NAME = "%Y-%m-%dT%H%M%S.%fZ.csv.gz"  # the first frame's time, so that names sort as frames do
PATTERN = "????-??-??T*Z.csv.gz"
NATIVE = ("span_s", "after_gap", "house_w", "solar_w", "doubt_w", "voltage_v", "current_a", "reactive_var", "outdoor_c")

Clamps = Sequence[tuple[int, Mapping[str, Floats]]]
"""Runs of frames: how many, and each clamp's column as it came."""


class Piece(NamedTuple):
    """A gzip member and its place. Writing it a second time changes nothing."""

    file: str
    offset: int
    body: bytes


class Recorder:
    """Frames to pieces. A column that has once had a value stays, so that a sensor's silence begins no new file."""

    def __init__(self) -> None:
        self._file, self._offset, self._day, self._header = "", 0, 0.0, ""
        self._names = dict.fromkeys(("span_s", "after_gap", "power_w"))

    def piece(self, frames: Frames, clamps: Clamps) -> Piece:
        time_s, columns = frames.time_s, _columns(frames, clamps)
        self._names |= dict.fromkeys(name for name, column in columns.items() if _tells(name, column, frames))
        table = np.column_stack([time_s, *(columns.get(name, time_s * np.nan) for name in self._names)])
        header, day = ",".join(["time", *self._names]) + "\n", time_s[0] // DAY_S
        text = ("%.5f" + ",%.7g" * len(self._names) + "\n") * len(table) % tuple(table.ravel().tolist())
        if (header, day) != (self._header, self._day):
            self._file = datetime.fromtimestamp(time_s[0], UTC).strftime(NAME)
            self._offset, self._day, self._header, text = 0, day, header, header + text
        piece = Piece(self._file, self._offset, gzip.compress(text.encode(), compresslevel=6, mtime=0))
        self._offset += len(piece.body)
        return piece

    def start_afresh(self) -> None:
        """Pieces were lost, so the next must not follow them in the same file."""
        self._header = ""


def _columns(frames: Frames, clamps: Clamps) -> dict[str, Floats]:
    columns = {name: getattr(frames, name) for name in NATIVE} | {"power_w": frames.grid_w}
    columns |= {f"plug:{id}": watts for id, watts in frames.plugs_w.items()}
    for name in dict.fromkeys(name for _, block in clamps for name in block):
        columns[name] = np.concatenate([block[name] if name in block else [np.nan] * rows for rows, block in clamps])
    return columns


def _tells(name: str, column: Floats, frames: Frames) -> bool:
    """Whether a reader could not do without it."""
    if name == "house_w":
        return bool((column != np.maximum(frames.grid_w + frames.solar_w, 0)).any())
    return bool(column.any() if name in ("solar_w", "doubt_w") else not np.isnan(column).all())


def write(folder: Path, pieces: Iterable[Piece]) -> bool:
    """False if a piece was passed over because what should come before it has been removed."""
    folder.mkdir(exist_ok=True)
    whole = True
    for piece in pieces:
        path = folder / piece.file
        if (path.stat().st_size if path.exists() else 0) < piece.offset:
            whole = False
            continue
        with path.open("r+b" if path.exists() else "wb") as file:
            file.seek(piece.offset)
            file.write(piece.body)
    return whole


def recordings_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(PATTERN))


def keep_latest(folder: Path, days: int) -> None:
    """Keep this many recorded days beside the latest. No clock is read, so a wrong one cannot empty the folder."""
    paths = recordings_in(folder)
    kept = sorted({path.name[:10] for path in paths})[-days - 1 :]
    for path in paths:
        if path.name[:10] not in kept:
            path.unlink(missing_ok=True)
