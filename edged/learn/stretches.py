"""Recordings cut at their gaps, and the changes that the bank would see in them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edged.bank.changes import SLOWEST_S, Detector, Look
from edged.meter.frames import Floats, Frames

BLOCK = 100_000  # frames; bounds the detector's memory
SHORTEST = 6  # frames; fewer cannot hold a switch


def stretches(frames: Frames, usable: Floats) -> Iterator[Frames]:
    """The runs of frames that have no gap, are quick enough to show switches, and have a value in `usable`."""
    good = np.isfinite(usable) & (frames.span_s <= SLOWEST_S)
    cuts = np.flatnonzero(frames.after_gap[1:] | (good[1:] != good[:-1])) + 1
    for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True):
        if end - first >= SHORTEST and good[first]:
            yield frames[first:end]


def looks_at(frames: Frames, power_w: Floats) -> list[Look]:
    detector = Detector()
    blocks = (slice(first, first + BLOCK) for first in range(0, len(frames), BLOCK))
    return [look for rows in blocks for look in detector.feed(replace(frames[rows], plugs_w={}), power_w[rows])]
