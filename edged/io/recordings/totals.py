"""Running totals to mean powers, across resets, changes of meter and missed readings."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.io.recordings.columns import AFTER_GAP, SPAN
from edged.io.recordings.report import NO_READING, Report
from edged.io.recordings.rows import LINE, TIME, Rows, join, keep, take
from edged.io.recordings.timing import LONGEST_HOLD_S
from edged.meter.limits import MAX_POWER_W

RESET_SHARE = 0.2  # a total that falls to this share of itself has begun anew, or missed a reading
CONTEXT_ROWS = 20_000  # how far a register's next reading is looked for
LONGEST_DIP_ROWS = 3
SHORTEST_S = 60.0  # a total moves in steps, so over less than this its rate says nothing of the limit


class RunningTotals:
    """Turns one meter's totals into the mean power between each row and the next, from one of its files to the next."""

    def __init__(self) -> None:
        self._last: Rows | None = None

    def powers(
        self, blocks: Iterable[Rows], joules: Mapping[str, float], report: Report, *, on_change: bool
    ) -> Iterator[Rows]:
        """`joules` says which columns are totals, and what one of each is."""
        held, done = self._last, 0
        for block in blocks:
            block = block | {name: block[name] * factor for name, factor in joules.items()}
            has_total = np.any([np.isfinite(block[name]) for name in joules], axis=0)
            if not on_change:
                report.skip(NO_READING, block[LINE][~has_total])
            held = join(held, keep(block, has_total))
            if (ready := len(held[TIME]) - CONTEXT_ROWS) > done + CONTEXT_ROWS:
                yield take(_between_rows(held, joules, on_change), slice(done, ready))
                held, done = _from_row(held, ready - CONTEXT_ROWS, joules), CONTEXT_ROWS
        if held and len(held[TIME]):
            self._last = _from_row(held, len(held[TIME]) - 1, joules)
            yield take(_between_rows(held, joules, on_change), slice(done, None))


def _from_row(rows: Rows, first: int, totals: Iterable[str]) -> Rows:
    """The rows from there on. A total that is silent in the first of them starts from its last reading."""
    rest = {name: column[first:].copy() for name, column in rows.items()}
    for name in totals:
        before = rows[name][: first + 1]
        rest[name][0] = np.append(np.nan, before[np.isfinite(before)])[-1]
    return rest


def _between_rows(rows: Rows, totals: Iterable[str], on_change: bool) -> Rows:
    time_s = rows[TIME]
    span_s = np.diff(time_s)
    between = take(rows, slice(-1) if on_change else slice(1, None))
    between |= {TIME: time_s[1:], LINE: rows[LINE][1:], SPAN: span_s, AFTER_GAP: np.zeros(len(span_s))}
    for name in totals:
        read_s, watts = _powers(time_s, rows[name])
        # Before its first reading and after its last, a register is taken to have stood still.
        between[name] = np.concatenate([[0.0], watts, [0.0]])[np.searchsorted(read_s, time_s[1:])]
    return between


def _powers(time_s: Floats, total_j: Floats) -> tuple[Floats, Floats]:
    """The times of the sound readings, and the mean power from each to the next: NaN where it is not known."""
    sound = np.isfinite(total_j)
    sound[sound] = ~_are_dips(time_s[sound], total_j[sound])
    time_s, total_j = time_s[sound], total_j[sound]
    steps_w = np.diff(total_j) / np.diff(time_s)
    if np.count_nonzero(steps_w > MAX_POWER_W) > np.count_nonzero(steps_w > 0) / 10:  # read more often than it moves
        first_of_minute = np.diff(time_s // SHORTEST_S, prepend=-1) > 0
        time_s, total_j = time_s[first_of_minute], total_j[first_of_minute]
    span_s, step_j = np.diff(time_s), np.diff(total_j)
    most_j = MAX_POWER_W * np.maximum(span_s, SHORTEST_S)
    began_anew = (total_j[1:] >= 0) & (total_j[1:] < RESET_SHARE * total_j[:-1])
    step_j = np.where(began_anew, total_j[1:], step_j)
    return time_s, np.where((np.abs(step_j) <= most_j) & (span_s <= LONGEST_HOLD_S), step_j / span_s, np.nan)


def _are_dips(time_s: Floats, total_j: Floats) -> Flags:
    """Readings that fall to nearly nothing, after which the total goes on from where it was."""
    dips = np.zeros(len(total_j), np.bool_)
    for last in np.flatnonzero((total_j[1:] < RESET_SHARE * total_j[:-1]) & (total_j[:-1] > 0)):
        after_j = total_j[last + 1 : last + CONTEXT_ROWS]
        rows = int(np.argmax(after_j > after_j[0]))
        if rows and after_j[rows] >= total_j[last]:
            leap_w = (after_j[rows] - after_j[0]) / (time_s[last + rows + 1] - time_s[last + rows])
            dips[last + 1 : last + 1 + rows] = rows <= LONGEST_DIP_ROWS or leap_w > MAX_POWER_W
    return dips
