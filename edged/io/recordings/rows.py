"""Rows on their way to being frames: named columns, among them `time` and the `line` that each came from."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np

from edged.base.arrays import Flags, Floats, Indices
from edged.io.recordings.report import DUPLICATE, OUT_OF_ORDER, Report

Rows = dict[str, Floats]
TIME, LINE = "time", "line"
SILENT = -np.inf  # a series said that it does not know, which ends a hold; NaN would be filled

BLOCK_ROWS = 32_768
SORTED_ROWS = 2000  # how far a row may be out of place and still be put back
LEAP_S = 86_400.0  # a time so far from those of the rows on both sides is a fault of the clock


def take(rows: Rows, which: slice | Flags | Indices) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def keep(rows: Rows, wanted: Flags) -> Rows:
    return rows if wanted.all() else take(rows, wanted)


def join(first: Rows | None, second: Rows) -> Rows:
    if first is None:
        return second
    return {
        name: np.concatenate([r[name] if name in r else np.full(len(r[TIME]), np.nan) for r in (first, second)])
        for name in first | second
    }


def in_order(blocks: Iterable[Rows], report: Report, after_s: float = -np.inf) -> Iterator[Rows]:
    """Blocks whose times rise strictly from `after_s`. None is empty."""
    for rows in _sorted(blocks, report):
        time_s = rows[TIME]
        before_s = np.maximum(np.concatenate([[after_s], time_s[:-1]]), after_s)
        report.skip(DUPLICATE, rows[LINE][time_s == before_s])
        report.skip(OUT_OF_ORDER, rows[LINE][time_s < before_s])
        if len((rows := keep(rows, time_s > before_s))[TIME]):
            after_s = rows[TIME][-1]
            yield rows


def _sorted(blocks: Iterable[Rows], report: Report) -> Iterator[Rows]:
    held = None
    for block in blocks:
        rows = join(held, block)
        if (late := rows[TIME][1:] < rows[TIME][:-1]).any():
            # A file with many steps back is merely unsorted: its neighbours say nothing of a row.
            if late.sum() <= 1 + len(late) // 10:
                leaps = np.abs(rows[TIME] - medians_around(rows[TIME], np.arange(len(late) + 1), 3)) > 2 * LEAP_S
                leaps &= np.append(late, False) | np.append(False, late)
                report.skip("the time is days away from those around it", rows[LINE][leaps])
                rows = keep(rows, ~leaps)
            report.unordered += int(np.count_nonzero(np.diff(rows[TIME]) < 0))
            rows = take(rows, np.argsort(rows[TIME], kind="stable"))
        held = take(rows, slice(-SORTED_ROWS, None))
        yield take(rows, slice(-SORTED_ROWS))
    if held:
        yield held


def medians_around(values: Floats, rows: Indices, reach: int) -> Floats:
    """The lower median of the values within `reach` of each of `rows`, leaving out NaN."""
    padded = np.pad(values, reach, constant_values=np.nan)
    around = np.sort(padded[rows[:, None] + np.arange(2 * reach + 1)])
    medians: Floats = around[np.arange(len(rows)), (np.count_nonzero(~np.isnan(around), axis=1) - 1) // 2]
    return medians


class Spool:
    """Rows parked in a temporary file, for inputs that must be read in another order than they were written."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
        self._count = 0

    def add(self, rows: Rows) -> None:
        self._names = self._names or list(rows)
        self._file.write(np.column_stack([rows[name] for name in self._names]).tobytes())
        self._count += len(rows[TIME])

    def blocks(self) -> Iterator[Rows]:
        """Oldest first, if the rows came oldest first or newest first."""
        starts = range(0, self._count, BLOCK_ROWS)
        if self._count and is_newest_first(self._block(0)[TIME]):
            yield from (take(self._block(start), slice(None, None, -1)) for start in reversed(starts))
        else:
            yield from map(self._block, starts)

    def close(self) -> None:
        self._file.close()

    def _block(self, start: int) -> Rows:
        row_bytes = 8 * len(self._names)
        self._file.seek(start * row_bytes)
        table = np.frombuffer(self._file.read(BLOCK_ROWS * row_bytes)).reshape(-1, len(self._names))
        return dict(zip(self._names, table.T.copy(), strict=True))


def oldest_first(blocks: Iterable[Rows]) -> Iterator[Rows]:
    with closing(Spool()) as spool:
        for rows in blocks:
            spool.add(rows)
        yield from spool.blocks()


def is_newest_first(time_s: Floats) -> bool:
    return bool(np.sign(np.diff(time_s)).sum() < 0)
