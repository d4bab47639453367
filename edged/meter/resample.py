"""The one resampler: frames to slower frames, and power over frames to energy by interval. Neither loses energy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats, Integers
from edged.meter.frames import FLAGS, QUANTITIES, Frames

MICRO = 1e6  # integrals are in whole microjoules and microseconds: exact, so the same wherever blocks are cut
SLACK_S = 1e-4  # far above the rounding of Unix time in a float, far below a frame
CACHED_FRAMES = 16_384  # keeps the work in the processor's cache
SLOW = 0.6  # a frame this share of the wanted spacing, or longer, is left as it is


def downsample(frames: Frames, every_s: float) -> Frames:
    """Means of the frames that end in each interval of `every_s`, counted from the epoch.

    No mean crosses a gap or a change of a flag. A quantity is averaged over the time in which it was measured.
    """
    slow = frames.span_s >= SLOW * every_s
    if slow.all():
        return frames
    interval = interval_at(frames.time_s - 2 * SLACK_S, every_s)
    begins = frames.after_gap | slow
    begins[0] = True
    begins[1:] |= slow[:-1] | (interval[1:] != interval[:-1])
    for flag in (getattr(frames, name) for name in FLAGS if name != "after_gap"):
        begins[1:] |= flag[1:] != flag[:-1]
    firsts = np.flatnonzero(begins)
    weight_s = np.maximum(frames.span_s, 1 / MICRO)

    def mean(column: Floats) -> Floats:
        known = ~np.isnan(column)
        known_s = np.add.reduceat(weight_s * known, firsts)
        sums = np.add.reduceat(np.where(known, column * weight_s, 0.0), firsts)
        return sums / np.where(known_s > 0, known_s, np.nan)

    return Frames.of(
        frames.time_s[np.append(firsts[1:], len(frames)) - 1],
        span_s=np.add.reduceat(frames.span_s, firsts),
        plugs_w={id: mean(watts) for id, watts in frames.plugs_w.items()},
        **{name: getattr(frames, name)[firsts] for name in FLAGS},
        **{name: mean(getattr(frames, name)) for name in QUANTITIES},
    )


def interval_at(time_s: Floats, every_s: float) -> Integers:
    """Intervals are numbered from the epoch. An edge belongs to the interval that it begins."""
    return np.floor((time_s + SLACK_S) / every_s).astype(np.int64)


class Integrals(NamedTuple):
    intervals: Integers  # rising; those that no frame reaches into are left out
    covered_us: Integers
    sums: Integers  # a row for each row that was given: watts become microjoules


def integrate(
    time_s: Floats, span_s: Floats, rows: Sequence[Floats] | Floats, every_s: float, after_s: float = -np.inf
) -> Integrals:
    """Each row's integral over each interval. Frames up to `after_s` were counted before, and are passed over."""
    intervals = [np.empty(0, np.int64)]
    sums = [np.empty((1 + len(rows), 0), np.int64)]
    for first in range(time_s.searchsorted(after_s, "right"), len(time_s), CACHED_FRAMES):
        run = slice(first, first + CACHED_FRAMES)
        span_us = span_s[run] * MICRO
        amounts = np.empty((1 + len(rows), len(span_us)))
        amounts[0] = span_us
        np.multiply(rows[:, run] if isinstance(rows, np.ndarray) else [r[run] for r in rows], span_us, out=amounts[1:])
        reached, shares = _share_out(time_s[run], span_s[run], np.rint(amounts, out=amounts), every_s, after_s)
        intervals.append(reached)
        sums.append(shares)
        after_s = time_s[run][-1]
    if len(sums) > 2:
        reached, shares = _sum_runs(np.concatenate(intervals), np.hstack(sums))
    else:
        reached = intervals[-1]
        shares = sums[-1]
    covered = shares[0] > 0
    return Integrals(reached[covered], shares[0, covered], shares[1:, covered])


def _share_out(
    time_s: Floats, span_s: Floats, amounts: Floats, every_s: float, after_s: float
) -> tuple[Integers, Integers]:
    """A frame that straddles an edge is shared by time. One that overlaps the frame before is squeezed, not cut."""
    only = (max(time_s.item(0) - span_s.item(0), after_s) + SLACK_S) // every_s
    if only == (time_s.item(-1) + SLACK_S) // every_s:  # all lie in one interval, as is usual for live frames
        return np.array([only], np.int64), amounts.sum(axis=1, keepdims=True).astype(np.int64)
    start_s = np.maximum(time_s - span_s, np.append(after_s, time_s[:-1]))
    first = interval_at(start_s, every_s)
    counts = 1 + np.maximum(interval_at(time_s - 2 * SLACK_S, every_s) - first, 0)
    if counts.max() == 1:
        return _sum_runs(first, amounts)
    # Each frame is put in its last interval. Then, at each edge that it crosses, what came before is moved back.
    lasts, sums = _sum_runs(first + counts - 1, amounts)
    straddling = np.flatnonzero(counts > 1)
    edges = counts[straddling] - 1
    frame = np.repeat(straddling, edges)
    ended = first[frame] + np.arange(len(frame)) - np.repeat(edges.cumsum() - edges, edges)
    passed = ((ended + 1) * every_s - start_s[frame]) / (time_s[frame] - start_s[frame])
    so_far = np.rint(amounts.take(frame, axis=1) * passed).astype(np.int64)
    intervals = np.concatenate([lasts, ended, ended + 1])
    order = intervals.argsort(kind="stable")
    return _sum_runs(intervals[order], np.hstack([sums, so_far, -so_far]).take(order, axis=1))


def _sum_runs(keys: Integers, columns: Floats | Integers) -> tuple[Integers, Integers]:
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    return keys[firsts], np.add.reduceat(columns, firsts, axis=1).astype(np.int64)
