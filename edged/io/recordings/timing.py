"""Which stretch of time each row speaks for. Rows come out as means over the `span_s` that ends at their time."""

from collections.abc import Iterable, Iterator

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.io.recordings.columns import AFTER_GAP, SPAN
from edged.io.recordings.rows import BLOCK_ROWS, TIME, Rows, join, keep, medians_around, take
from edged.meter.pace import SHORTEST_GAP_S, SLOWEST_S, is_gap

QUARTER_S, HOUR_S, DAY_S = 900, 3600, 86_400
ASSUMED = "assumed_s:"  # before a quantity's name: the span with which its energy was turned into power
SLOW_S = 90.0  # rows further apart than this come from a meter's table, not from a sensor
SLOW_GAP_SPACINGS = 1.5  # a meter's table has no jitter, so any missing row is a gap
LONGEST_SPACING_S = 90_000.0  # a day with a clock change
NEIGHBOURS = 10  # rows on each side that say what the usual spacing is, since it may change within a file
BURST_ROWS = 3
HELD_FRAME_S = 10.0  # a value that holds is repeated this often, so that the bank sees time pass
LONGEST_HOLD_S = 31 * 86_400.0


def periodic(blocks: Iterable[Rows], *, at_start: bool) -> Iterator[Rows]:
    """Rows from a source that reports at a steady rate, so that silence is a gap."""
    held, done = None, 0
    for block in blocks:
        rows = join(held, block)
        if (ready := len(rows[TIME]) - NEIGHBOURS - 1) > done:
            yield take(_spanned(rows, at_start), slice(done, ready))
            dropped = max(ready - NEIGHBOURS - 2, 0)
            rows, done = take(rows, slice(dropped, None)), ready - dropped
        held = rows
    if held:
        yield take(_spanned(held, at_start), slice(done, None))


def _spanned(rows: Rows, at_start: bool) -> Rows:
    time_s = rows[TIME]
    # Step n leads to row n. The first and the last lie beyond the rows, and are gaps.
    steps_s = np.diff(time_s, prepend=np.nan, append=np.nan)
    surely_no_gap_s = np.clip(SLOW_GAP_SPACINGS * np.fmin.reduce(steps_s), SHORTEST_GAP_S, LONGEST_SPACING_S)
    long = np.flatnonzero(~(steps_s <= surely_no_gap_s))
    usual_s = np.nan_to_num(medians_around(steps_s, long, NEIGHBOURS))
    usual_s[usual_s > LONGEST_SPACING_S] = 0.0
    # Some loggers write a few rows at once. The wait between such bursts is then their pace.
    pace_s = np.nan_to_num(medians_around(_longest_of_few(steps_s), long, NEIGHBOURS - BURST_ROWS + 1))
    is_silence = is_gap(steps_s[long], np.clip(pace_s, usual_s, np.maximum(usual_s, SLOW_S / BURST_ROWS)))
    silent = np.where(usual_s > SLOW_S, steps_s[long] > SLOW_GAP_SPACINGS * usual_s, is_silence)
    silent |= np.isnan(steps_s[long])
    gaps, usual_s = long[silent], usual_s[silent]
    after_gap = np.zeros(len(steps_s))
    after_gap[gaps] = 1
    if at_start:
        steps_s[gaps] = usual_s
        return rows | {TIME: time_s + steps_s[1:], SPAN: steps_s[1:], AFTER_GAP: after_gap[:-1]}
    # How far back the first row reaches is a guess, on which no earlier quarter-hour or month should be opened.
    # A meter's interval is no guess.
    reach_s = np.where(usual_s[:-1] > SLOW_S, np.inf, time_s[gaps[:-1]] % QUARTER_S)
    steps_s[gaps[:-1]] = np.minimum(usual_s[:-1], reach_s)
    span_s, after_gap = steps_s[:-1], after_gap[:-1]
    if SPAN in rows:  # the daemon's own recordings
        given, since_s = ~np.isnan(rows[SPAN]), np.diff(time_s, prepend=-np.inf)
        # Its spans give the energy, so they stand though they overlap where its times were rounded or slowed.
        longest_s = since_s + SLOWEST_S if AFTER_GAP in rows else since_s
        span_s = np.where(given, np.minimum(rows[SPAN], longest_s), span_s)
        after_gap = np.where(given, (since_s - span_s > SHORTEST_GAP_S) | (rows.get(AFTER_GAP, 0) > 0), after_gap)
    return rows | {SPAN: span_s, AFTER_GAP: after_gap}


def _longest_of_few(steps_s: Floats) -> Floats:
    longest_s = steps_s.copy()
    for back in range(1, BURST_ROWS):
        np.fmax(longest_s[back:], steps_s[:-back], out=longest_s[back:])
    return longest_s


def on_change(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """Rows that hold until the next. Only a row without a reading, or the end, starts a gap."""
    last, was_known = None, False
    for block in blocks:
        rows = join(last, block)
        last, holds_s = take(rows, slice(-1, None)), np.diff(rows[TIME])
        is_unread = np.all([np.isnan(column[:-1]) for name, column in rows.items() if name != TIME], axis=0)
        known = ~is_unread & (holds_s <= LONGEST_HOLD_S)
        follows = np.concatenate([[was_known], known])
        was_known = follows[-1]
        holds = take(rows, slice(-1)) | {SPAN: holds_s, AFTER_GAP: 1.0 - follows[:-1]}
        yield from _repeated(keep(holds, known))


def _repeated(holds: Rows) -> Iterator[Rows]:
    counts = np.maximum(np.rint(holds[SPAN] / HELD_FRAME_S), 1).astype(np.intp)
    counts[_is_hourly_mean(holds[TIME], holds[SPAN])] = 1
    ends = np.cumsum(counts)
    for first in range(0, counts.sum(), BLOCK_ROWS):
        frames = np.arange(first, min(first + BLOCK_ROWS, ends[-1]))
        hold = np.searchsorted(ends, frames, "right")
        nth = frames - (ends - counts)[hold] + 1
        rows = take(holds, hold)
        span_s = rows[SPAN] / counts[hold]
        yield rows | {TIME: rows[TIME] + nth * span_s, SPAN: span_s, AFTER_GAP: rows[AFTER_GAP] * (nth == 1)}


def are_hourly_means(time_s: Floats) -> bool:
    return len(time_s) > 2 and bool(_is_hourly_mean(time_s[:-1], np.diff(time_s)).mean() > 0.9)


def _is_hourly_mean(start_s: Floats, span_s: Floats) -> Flags:
    """Home Assistant keeps only these of its older history. They are not a power that held."""
    is_hour: Flags = (start_s % QUARTER_S == 0) & (span_s == HOUR_S)
    return is_hour


def over_own_spans(rows: Rows) -> Rows:
    """An interval's energy stands, though a meter changes its interval or a day has 23 hours."""
    spread = {}
    for name in rows:
        if (assumed_s := rows.get(ASSUMED + name)) is not None:
            known = (assumed_s > 0) & (rows[SPAN] > 0)
            spread[name] = rows[name] * np.divide(assumed_s, rows[SPAN], out=np.ones(len(known)), where=known)
    return rows | spread


def means_over(wanted: Rows, given: Rows, names: Iterable[str]) -> Rows:
    """Columns of the given rows as means over the wanted rows' spans: NaN where most of a span is not covered."""
    edges_s = np.maximum.accumulate(np.column_stack([given[TIME] - given[SPAN], given[TIME]]).ravel())

    def within_spans(amounts: Floats) -> Floats:
        sums = np.repeat(np.append(0.0, np.cumsum(amounts)), 2)[1:-1]
        before, after = (np.interp(at_s, edges_s, sums) for at_s in (wanted[TIME] - wanted[SPAN], wanted[TIME]))
        within: Floats = after - before
        return within

    means = {name: np.full(len(wanted[TIME]), np.nan) for name in names}
    for name in means.keys() & given.keys() if len(edges_s) else ():
        covered_s = within_spans(given[SPAN] * ~np.isnan(given[name]))
        sums = within_spans(given[SPAN] * np.nan_to_num(given[name]))
        np.divide(sums, covered_s, out=means[name], where=covered_s > wanted[SPAN] / 2)
    return means
