"""Recordings in unbroken stretches of bounded length, and what the bank's edge detector sees in them."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from edged.base.arrays import Flags, Floats, Indices
from edged.meter.frames import Frames
from edged.nilm.bank.edges import Detector
from edged.nilm.bank.noise import MOVE_TO_SIGMA
from edged.nilm.bank.observations import BRIEF_GAP_S, CELL_S, SLOWEST_S, Observation
from edged.nilm.bank.tuning import Tuning

BLOCK = 100_000  # frames that are held at a time
SHORTEST = 6  # frames; fewer cannot hold a switch
LONGEST_START_S = 1200.0
RESPONSE_POINTS = 60  # a start is summed up at this many ages, spaced evenly in log time


def stretches(frames: Frames, usable: Floats) -> Iterator[Frames]:
    """The runs of frames that have no gap, can show switches, and have a value in `usable`."""
    good = np.isfinite(usable) & (frames.span_s <= SLOWEST_S) & ~frames.estimated
    is_broken = frames.after_gap[1:] & (np.diff(frames.time_s) - frames.span_s[1:] > BRIEF_GAP_S)
    cuts = np.flatnonzero(is_broken | (good[1:] != good[:-1])) + 1
    for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True):
        if end - first >= SHORTEST and good[first]:
            yield frames[first:end]


def regrouped(blocks: Iterable[Frames], length: int) -> Iterator[Frames]:
    """In blocks of this length, wherever they were cut before."""
    waiting: list[Frames] = []
    for block in blocks:
        waiting.append(block)
        while sum(map(len, waiting)) >= length:
            whole = Frames.join(waiting)
            waiting = [whole[length:]]
            yield whole[:length]
    if sum(map(len, waiting)):
        yield Frames.join(waiting)


def observe(stretch: Frames, power_w: Floats) -> list[Observation]:
    return [observation for _, observation in Detector(Tuning()).feed(stretch, power_w)]


def period_s(stretch: Frames) -> float:
    return float(stretch.time_s[-1] - stretch.time_s[0]) / (len(stretch) - 1)


def cell_s(period_s: float) -> float:
    """How long one of the detector's cells is."""
    return max(round(CELL_S / period_s), 1) * period_s


def true_spans(flags: Flags) -> Indices:
    """A row for each run of true values: its first place, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def onset_s(edge: Observation, resting_w: float) -> float:
    """The first frame of a rise that has begun, or of a fall that is half done."""
    if not edge.frames_s:
        return edge.time_s
    frame = edge.frames_s.index(edge.time_s)
    while frame > 1 and edge.frames_w[frame - 1] > max(0.1 * edge.step_w, resting_w):
        frame -= 1
    return edge.frames_s[frame]


def noise_w(moves_w: Floats) -> float:
    """Of one value, from the differences between many."""
    return MOVE_TO_SIGMA * float(np.median(np.abs(moves_w))) if len(moves_w) else 0.0


@cache
def response_bins(period_s: float) -> Indices:
    """The frames of a start at which each of its points begins, and at which the last ends."""
    frames = 2 ** np.ceil(np.log2(LONGEST_START_S / period_s))
    bins: Indices = np.unique(np.geomspace(1, frames + 1, RESPONSE_POINTS).astype(np.intp)) - 1
    return bins


def pooled(power_w: Floats, bins: Indices) -> Floats:
    """The mean in each whole bin."""
    bins = bins[bins <= len(power_w)]
    means: Floats = np.add.reduceat(power_w[: bins[-1]], bins[:-1]) / np.diff(bins)
    return means
