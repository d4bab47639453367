"""The kept signal at its best: at the full rate where the recordings still have it, and otherwise compact."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from edged.app.household import Household
from edged.base.errors import InputError
from edged.io.recordings import read_recordings
from edged.io.store import raw, signal
from edged.io.store.database import transaction
from edged.io.store.tables import OWN
from edged.meter.frames import Frames

AGREES = 1e-3  # recordings stand for a compact block if they match its time and its energy this closely
ROUNDING_W = 0.5


def at_full_rate(compact: Iterable[Frames], folder: Path) -> Iterator[Frames]:
    """The compact signal is the record. Recordings may have expired, be damaged, or bear a wrong clock's times."""
    recorded = _Recorded(folder)
    for block in compact:
        fine = recorded.take(block.time_s.item(0) - block.span_s.item(0), block.time_s.item(-1))
        length_s, energy_j = block.span_s.sum(), block.house_w @ block.span_s
        same_time = abs(fine.span_s.sum() - length_s) <= AGREES * length_s
        if (
            len(fine)
            and same_time
            and abs(fine.house_w @ fine.span_s - energy_j) <= AGREES * energy_j + ROUNDING_W * length_s
        ):
            silent_w = np.full(len(fine), np.nan)
            yield replace(fine, plugs_w={id: fine.plugs_w.get(id, silent_w) for id in block.plugs_w})
        else:
            yield block


def measured(blocks: Iterable[Frames]) -> Iterator[Frames]:
    """Without what was only estimated, from which nothing can be learnt."""
    return filter(len, (frames[~frames.estimated] if frames.estimated.any() else frames for frames in blocks))


def adopt_recordings(db: sqlite3.Connection, household: Household) -> None:
    """Recordings from before the signal began, as an upgrade finds them, become part of it."""
    for path in reversed(raw.recordings_in(household.recordings_dir)) if household.keeps_signal else ():
        if raw.begins_s(path) < (first_s := signal.first_s(db, OWN)):
            earlier = Frames.join(
                [signal.compact(frames[frames.time_s <= first_s + 0.01]) for frames in _readable(path)]
            )
            with transaction(db):
                signal.keep(db, earlier)


class _Recorded:
    """Reads forwards only, and opens no file that ends before it is needed."""

    def __init__(self, folder: Path) -> None:
        self._paths = raw.recordings_in(folder)
        self._blocks: Iterator[Frames] = iter(())
        self._rest = Frames.join([])

    def take(self, since_s: float, until_s: float) -> Frames:
        taken, last_s = [], since_s + 0.01  # a compact span is rounded
        while len(frames := self._rest if len(self._rest) else self._next(since_s, until_s)):
            first, end = frames.time_s.searchsorted([last_s, until_s + 1e-4], "right")
            if first < end:
                taken.append(frames[first:end])
                last_s = frames.time_s.item(end - 1)
            self._rest = frames[end:]
            if len(self._rest):
                break
        return Frames.join(taken)

    def _next(self, since_s: float, until_s: float) -> Frames:
        while (frames := next(self._blocks, None)) is None:
            if not self._paths or raw.begins_s(self._paths[0]) > until_s:
                return Frames.join([])
            path = self._paths.pop(0)
            if (raw.begins_s(self._paths[0]) if self._paths else math.inf) > since_s:
                self._blocks = _readable(path)
        return frames


def _readable(path: Path) -> Iterator[Frames]:
    """One damaged or expired file must not hold up the rest."""
    with suppress(InputError, FileNotFoundError):
        yield from filter(len, read_recordings([path]))
