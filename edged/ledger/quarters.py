"""Power over frames to energy by quarter-hour."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Floats
from edged.ledger.calendar import QUARTER_S

Integers = NDArray[np.int64]

MICRO = 1e6  # sums are in whole microjoules and microseconds: exact, so the same wherever blocks are cut
SLACK_S = 1e-4  # far above the rounding of Unix time in a float, far below a frame
RUN_FRAMES = 4096  # keeps the work in the processor's cache
LONG_GAP_S = 86_400  # not worth walking through by the quarter-hour


def quarter_at(time_s: float) -> int:
    """Quarter-hours are numbered from the epoch."""
    return int((time_s + SLACK_S) // QUARTER_S)


def integrate(
    time_s: Floats, span_s: Floats, rows: Sequence[Floats] | Floats, after_s: float = -np.inf
) -> Iterator[tuple[int, int, list[int]]]:
    """Yield quarter-hours, each with the microseconds measured in it and each row's integral over them.

    Frames up to `after_s` were counted before, and are passed over. A quarter-hour may come in several pieces.
    """
    cuts = [*range(time_s.searchsorted(after_s, "right"), len(time_s), RUN_FRAMES), len(time_s)]
    if len(cuts) > 1 and time_s[-1] - time_s[0] > LONG_GAP_S:
        cuts = sorted({*cuts, *(np.flatnonzero(np.diff(time_s[cuts[0] :]) > LONG_GAP_S) + cuts[0] + 1).tolist()})
    for first, last in pairwise(cuts):
        amounts, span_us = np.empty((1 + len(rows), last - first)), span_s[first:last] * MICRO
        amounts[0] = span_us
        run = rows[:, first:last] if isinstance(rows, np.ndarray) else [row[first:last] for row in rows]
        np.multiply(run, span_us, out=amounts[1:])
        quarters, sums = _share_out(time_s[first:last], span_s[first:last], np.rint(amounts, out=amounts), after_s)
        for quarter, (us, *integrals) in zip(quarters, sums.T.tolist(), strict=True):
            if us:
                yield quarter, us, integrals
        after_s = time_s[last - 1]


def _share_out(time_s: Floats, span_s: Floats, amounts: Floats, after_s: float) -> tuple[range, Integers]:
    """A frame that straddles an edge is shared by time. One that overlaps the frame before is squeezed, not cut."""
    first, last = quarter_at(max(time_s[0] - span_s[0], after_s)), quarter_at(time_s[-1])
    if first == last:
        return range(first, last + 1), amounts.sum(axis=1, keepdims=True).astype(np.int64)
    edge_s = np.arange(first + 1, last + 1) * float(QUARTER_S)
    frame = np.minimum(time_s.searchsorted(edge_s), len(time_s) - 1)
    start_s = np.maximum(time_s[frame] - span_s[frame], np.where(frame > 0, time_s[frame - 1], after_s))
    early_s, late_s = edge_s - start_s, time_s[frame] - edge_s
    share = np.where(late_s <= SLACK_S, 1.0, (early_s > SLACK_S) * early_s / np.maximum(early_s + late_s, SLACK_S))
    cuts = np.union1d(0, frame)
    pieces = np.add.reduceat(amounts, cuts, axis=1).astype(np.int64)
    running = pieces.cumsum(axis=1)
    at_edges = (running - pieces)[:, cuts.searchsorted(frame)] + np.rint(amounts[:, frame] * share).astype(np.int64)
    return range(first, last + 1), np.diff(at_edges, axis=1, prepend=0, append=running[:, -1:])
