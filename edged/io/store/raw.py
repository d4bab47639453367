"""Raw frames: native CSV in files of appended gzip members. A new UTC day or a new column begins a new file."""

import gzip
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.base.files import sync
from edged.meter.frames import Frames
from edged.meter.house import Columns

NAME = "%Y-%m-%dT%H%M%S.%fZ.csv.gz"  # the first frame's time, so that names sort as frames do
PATTERN = "????-??-??T*Z.csv.gz"
TIME_DECIMALS = 5
DAY = slice(10)  # of a name
ALWAYS = ("time", "span_s", "power_w", "after_gap")
IF_NOT_ZERO = ("estimated", "supply_stale", "netted_w", "solar_w", "doubt_w")
IF_MEASURED = ("house_w", *IF_NOT_ZERO, "voltage_v", "current_a", "reactive_var", "outdoor_c")


class End(NamedTuple):
    """Where the recordings end."""

    file: str = ""
    offset: int = 0
    header: str = ""


def append(folder: Path, end: End, frames: Frames, clamps: Columns) -> End:
    """Durable on return. Given the same `end` again, as after a crash, it takes the place of its first try."""
    columns = {"time": frames.time_s, "span_s": frames.span_s, "power_w": frames.grid_w}
    columns["after_gap"] = frames.after_gap.astype(np.float64)
    columns |= {name: getattr(frames, name) for name in IF_MEASURED}
    columns |= {f"plug:{id}": watts for id, watts in frames.plugs_w.items()} | dict(clamps)
    needed = [name for name, column in columns.items() if name in ALWAYS or _is_needed(name, column, frames)]
    file = datetime.fromtimestamp(frames.time_s[0], UTC).strftime(NAME)
    names = end.header.split(",")
    text = ""
    same_day = file[DAY] == end.file[DAY]
    if not (same_day and set(needed) <= set(names) and _size(folder / end.file) >= end.offset):
        # A column stays for the rest of the day, so that a sensor that comes and goes begins only one new file.
        names = list(dict.fromkeys([*names, *needed])) if same_day else needed
        end = End(file, 0, ",".join(names))
        text = f"{end.header}\n"
    table = np.column_stack([columns.get(name, frames.time_s * np.nan) for name in names])
    text += (f"%.{TIME_DECIMALS}f" + ",%.7g" * (len(names) - 1) + "\n") * len(table) % tuple(table.ravel().tolist())
    folder.mkdir(exist_ok=True)
    with (folder / end.file).open("ab") as recording:
        recording.truncate(end.offset)
        written = recording.write(gzip.compress(text.encode(), compresslevel=6, mtime=0))
        recording.flush()
        os.fdatasync(recording)
    if not end.offset:
        sync(folder)
    return end._replace(offset=end.offset + written)


def _is_needed(name: str, column: Floats, frames: Frames) -> bool:
    """Whether a reader could not do without it."""
    if name == "house_w":
        return not np.allclose(column, np.maximum(frames.grid_w + frames.solar_w, 0), rtol=0, atol=0.01)
    return bool(column.any() if name in IF_NOT_ZERO else not np.isnan(column).all())


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def recordings_in(folder: Path) -> list[Path]:
    """Oldest first. Files of other names are the owner's."""
    return sorted(folder.glob(PATTERN))


def begins_s(path: Path) -> float:
    """The time of its first frame. A name that only looks like ours comes before all."""
    try:
        return datetime.strptime(path.name, NAME).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return 0.0


def keep_latest(folder: Path, days: int) -> None:
    """Keep this many recorded days beside the latest. No clock is read, so a wrong one cannot empty the folder."""
    paths = recordings_in(folder)
    kept = sorted({path.name[DAY] for path in paths})[-days - 1 :]
    for path in paths:
        if path.name[DAY] not in kept:
            path.unlink(missing_ok=True)
