"""Recordings cut at their gaps, and the changes that the bank would see in them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edged.base.arrays import Flags, Floats, Indices
from edged.meter.frames import Frames
from edged.nilm.bank.cells import CELL_S, MOVE_TO_SIGMA
from edged.nilm.bank.changes import SLOWEST_S, SMALLEST_W, Detector
from edged.nilm.bank.looks import Change, Look
from edged.nilm.bank.starts import BEGUN

BLOCK = 20_000  # frames; bounds the detector's memory
SHORTEST = 6  # frames; fewer cannot hold a switch


@dataclass(frozen=True, eq=False)
class Trace:
    """An unbroken stretch of the mains, and what one appliance drew above its standby meanwhile."""

    frames: Frames
    power_w: Floats
    others_w: Floats  # what the other plugs drew
    resting_w: float = SMALLEST_W  # less than this is off

    @cached_property
    def period_s(self) -> float:
        return float(self.frames.time_s[-1] - self.frames.time_s[0]) / (len(self.frames) - 1)

    @cached_property
    def cell(self) -> int:
        """The frames in one of the detector's cells."""
        return max(round(CELL_S / self.period_s), 1)


def stretches(frames: Frames, usable: Floats) -> Iterator[Frames]:
    """The runs of frames that have no gap, are quick enough to show switches, and have a value in `usable`."""
    good = np.isfinite(usable) & (frames.span_s <= SLOWEST_S)
    cuts = np.flatnonzero(frames.after_gap[1:] | (good[1:] != good[:-1])) + 1
    for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True):
        if end - first >= SHORTEST and good[first]:
            yield frames[first:end]


def true_spans(flags: Flags) -> Indices:
    """A row for each run of true values: its first place, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def changes_in(frames: Frames, power_w: Floats) -> list[Look]:
    """The looks that have a change."""
    detector, frames = Detector(levels=False), replace(frames, plugs_w={})
    blocks = (slice(first, first + BLOCK) for first in range(0, len(frames), BLOCK))
    return [look for rows in blocks for look in detector.feed(frames[rows], power_w[rows])]


def onset(change: Change, resting_w: float) -> int:
    """The first frame of a rise that has begun, or of a fall that is half done."""
    frame = int(change.time_s.searchsorted(change.halfway_s))
    begun_w = change.before_w + max(BEGUN * change.step_w, resting_w)
    while change.step_w > 0 and frame > change.first and change.power_w[frame - 1] > begun_w:
        frame -= 1
    return frame


def noise_w(moves_w: Floats) -> float:
    """Of one value, from the differences between many."""
    return MOVE_TO_SIGMA * float(np.median(np.abs(moves_w))) if len(moves_w) else 0.0
