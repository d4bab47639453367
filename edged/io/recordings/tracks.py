"""Several files as one stream: those of one role follow one another in a track, and tracks stand side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from edged.base.arrays import Flags
from edged.io.recordings import timing
from edged.io.recordings.columns import (
    AFTER_GAP,
    BATTERY,
    EXPORT,
    FLAGS,
    GRID,
    HOUSE,
    OUTDOOR,
    POWERS,
    SOLAR,
    SPAN,
    VOLTAGE,
    is_power,
    summed,
)
from edged.io.recordings.files import File
from edged.io.recordings.forms import Advance
from edged.io.recordings.quantities import AGE
from edged.io.recordings.rows import TIME, Rows, join, keep, take
from edged.io.recordings.totals import RunningTotals
from edged.meter.alignment import HEARD, Aligner, Supply

TOUCHING_ROWS = 2  # files that share no more than these meet, and one may have revised them


@dataclass
class FileTrack:
    files: Sequence[File]  # oldest first
    reopen: Callable[[File], File]  # gives a file afresh, to be read without a word in its report
    metered: Sequence[str] = ()  # the columns of plugs that the meter would put in step
    seconds: float = field(default=0.0, init=False)

    @property
    def has_mains(self) -> bool:
        return self.files[0].has_mains

    def rows(self, advance: Advance) -> Iterator[Rows]:
        """Means over spans that follow one another."""
        last_s, chained = -np.inf, self._chained(advance)
        for stamps, stamped in groupby(chained, lambda block: block[0].stamps):
            blocks = (rows for _, rows in stamped)
            at_start, earlier_kind_s = stamps == "start", last_s
            timed = timing.on_change(blocks) if stamps == "change" else timing.periodic(blocks, at_start=at_start)
            for rows in self._aligned(map(timing.over_own_spans, timed), on_change=stamps != "end"):
                if len((rows := keep(rows, rows[TIME] > last_s))[TIME]):
                    if rows[SPAN][0] > rows[TIME][0] - earlier_kind_s + 1e-3:  # files of different kinds that overlap
                        rows[SPAN] = np.append(rows[TIME][0] - earlier_kind_s, rows[SPAN][1:])
                    last_s = rows[TIME][-1]
                    self.seconds += rows[SPAN].sum()
                    yield rows

    def _aligned(self, blocks: Iterable[Rows], *, on_change: bool) -> Iterator[Rows]:
        """Slow supplies, and the plugs of the settings, put in step with the grid as the meter does it."""
        if not any(GRID in file.plan for file in self.files):
            yield from blocks
            return
        aligner = Aligner([Supply(name, name == BATTERY, on_change) for name in (BATTERY, SOLAR)], self.metered)
        for rows in blocks:
            heard_s = {HEARD + name: rows[TIME] - rows[AGE + name] for name in (BATTERY, SOLAR) if AGE + name in rows}
            yield from filter(None, [aligner.feed(rows | heard_s)])
        yield from filter(None, [aligner.feed({}, last=True)])

    def _chained(self, advance: Advance) -> Iterator[tuple[File, Rows]]:
        last_s, latest, totals = -np.inf, self.files[0], RunningTotals()
        for file in self.files:
            if file.first_s <= last_s:
                self._refuse_unless_repeated(latest, file, last_s)
            if _registers(file) != _registers(latest):
                totals = RunningTotals()
            for rows in file.rows(last_s, advance, totals):
                if len(rows[TIME]):
                    last_s, latest = rows[TIME][-1], file
                    yield file, rows

    def _refuse_unless_repeated(self, earlier: File, later: File, until_s: float) -> None:
        """Two exports of one meter agree where they overlap, and the second's rows can be skipped. Phases do not."""
        one, other = (self._opening(file, later.first_s, until_s) for file in (earlier, later))
        if other is None or len(other[TIME]) <= TOUCHING_ROWS:
            return
        name = next(name for name in (*POWERS, *other) if name in other and is_power(name))
        if one is not None and name in one:
            shared = keep(other, other[TIME] <= one[TIME][-1])
            watts, expected_w = shared[name], np.interp(shared[TIME], one[TIME], one[name])
            telling = (watts != 0) | (expected_w != 0)
            if 2 * np.isclose(watts, expected_w, rtol=1e-3)[telling].sum() >= telling.sum():
                return
        paths = [file.report.path for file in self.files if file.first_s <= until_s]
        names = [path.name for path in paths] if len({path.name for path in paths}) == len(paths) else paths
        raise later.report.refusal(
            later.form.header_line,
            f"has other readings than {earlier.report.path} for the same time. If the files are the phases or legs "
            f"of one supply, give --grid {summed(names)}. Otherwise name each with --grid, --export, --solar or "
            "--column, or leave one out",
        )

    def _opening(self, file: File, from_s: float, until_s: float) -> Rows | None:
        """Its first rows within that time."""
        found = None
        for rows in self.reopen(file).rows(-np.inf, lambda _: None, RunningTotals()):
            if len((rows := keep(rows, (rows[TIME] >= from_s) & (rows[TIME] <= until_s)))[TIME]):
                found = join(found, rows)
            if found and len(found[TIME]) > 1000:
                break
        return found


def _registers(file: File) -> set[tuple[int, str]]:
    return {(column.number, column.name) for column in file.totals}


def side_by_side(tracks: Sequence[FileTrack], advance: Advance) -> Iterator[Rows]:
    """The first track's rows, with the others' means over the same spans added."""
    pacing, sides = tracks[0], [_Side(track, advance) for track in tracks[1:]]
    if not sides:
        yield from pacing.rows(advance)
        return
    seconds, was_whole = 0.0, True
    for rows in pacing.rows(advance):
        whole = np.ones(len(rows[TIME]), np.bool_)
        for side in sides:
            whole &= side.add_to(rows)
        rows[AFTER_GAP] = np.maximum(rows[AFTER_GAP], ~np.append(was_whole, whole[:-1]))
        was_whole, rows = whole[-1], keep(rows, whole)
        seconds += rows[SPAN].sum()
        if whole.any():
            yield rows
    for side in sides:
        side.finish()
    for track in tracks:
        if track.has_mains and (lost_s := track.seconds - seconds) > max(timing.SLOW_S, 0.001 * seconds):
            hours = f"{lost_s / timing.HOUR_S:,.2f} hours"
            track.files[0].report.notes.add(f"left out {hours}, for which another of the files has no readings")


class _Side:
    def __init__(self, track: FileTrack, advance: Advance) -> None:
        self._track, self._blocks = track, track.rows(advance)
        self._names = {name for file in track.files for name in file.plan} - {SPAN, AFTER_GAP, *FLAGS}
        self._held: Rows | None = None
        self._uncovered_s = 0.0

    def add_to(self, rows: Rows) -> Flags:
        """Returns which rows are whole: those for which it has its share of the mains."""
        means = timing.means_over(rows, self._around(rows), self._names)
        whole = np.ones(len(rows[TIME]), np.bool_)
        for name, values in means.items():
            missing = np.isnan(values)
            if name in (GRID, HOUSE):
                whole &= ~missing
            elif name in (SOLAR, BATTERY, EXPORT):  # its file may have no rows at night
                self._uncovered_s += rows[SPAN][missing].sum()
            if name not in rows:
                rows[name] = values
            elif name in (SOLAR, BATTERY, EXPORT):
                rows[name] = np.where(np.isnan(rows[name]), values, rows[name] + np.nan_to_num(values))
            elif name not in (VOLTAGE, OUTDOOR):
                rows[name] = rows[name] + values
        return whole

    def finish(self) -> None:
        for _ in self._blocks:  # so that its report is complete
            pass
        if self._uncovered_s > timing.SLOW_S and not self._track.has_mains:
            hours = f"{self._uncovered_s / timing.HOUR_S:,.2f} hours"
            self._track.files[0].report.notes.add(f"has no readings for {hours} of the mains")

    def _around(self, rows: Rows) -> Rows:
        start_s, held = rows[TIME][0] - rows[SPAN][0], self._held or {TIME: np.empty(0), SPAN: np.empty(0)}
        while True:
            held = take(held, slice(np.searchsorted(held[TIME], start_s, "right"), None))
            if (len(held[TIME]) and held[TIME][-1] >= rows[TIME][-1]) or not (block := next(self._blocks, None)):
                self._held = held
                return held
            held = join(held, block)
