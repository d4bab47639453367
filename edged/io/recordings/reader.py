"""Any number of files, in any order, as one stream of frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from edged.io.recordings import columns, timing
from edged.io.recordings.columns import AFTER_GAP, BATTERY, CURRENT, GRID, HOUSE, PLUG, SOLAR, SPAN
from edged.io.recordings.layout import find_layout
from edged.io.recordings.logs import Log, is_log
from edged.io.recordings.options import Options
from edged.io.recordings.quantities import AGE, native_rows
from edged.io.recordings.report import Report
from edged.io.recordings.rows import TIME, Rows, keep
from edged.io.recordings.scales import energy_unit
from edged.io.recordings.series import Series, is_series
from edged.io.recordings.tables import Table
from edged.io.recordings.text import Lines, read_lines
from edged.meter.alignment import HEARD, Aligner, Supply
from edged.meter.frames import Frames
from edged.meter.house import house_frames

HEAD_CHARS = 131_072
_ASSUMED = "assumed_s:"  # before a quantity's name: the span with which its energy was turned into power
_AS_THEY_ARE = (columns.VOLTAGE, CURRENT, columns.REACTIVE, columns.OUTDOOR)


def read_recordings(paths: Sequence[Path], options: Options | None = None) -> Iterator[Frames]:
    return Recordings(paths, options).frames()


class Recordings:
    """Opening looks at the start of each file, so that most mistakes are refused before any work is done."""

    def __init__(self, paths: Sequence[Path], options: Options | None = None) -> None:
        self.options = options or Options()
        self._files = sorted((_File(path, self.options) for path in paths), key=lambda file: file.form.opening.time_s)
        self.paths = [file.report.path for file in self._files]
        self.reports = [file.report for file in self._files]

    @property
    def plugs(self) -> list[str]:
        named = chain(self.options.columns, *(file.form.plan for file in self._files))
        return [name.removeprefix(PLUG) for name in dict.fromkeys(named) if name.startswith(PLUG)]

    @property
    def spacing_s(self) -> float:
        """Of the fastest file's frames, as it opens."""
        return min(timing.HELD_FRAME_S if f.form.stamps == "change" else f.form.opening.spacing_s for f in self._files)

    @property
    def is_slow(self) -> bool:
        """Whether the rows are too far apart to show appliances."""
        return self.spacing_s > timing.SLOW_S

    @property
    def is_stamped_at_start(self) -> bool:
        return all(file.form.stamps == "start" for file in self._files)

    def frames(self, advance: Callable[[int], object] = lambda _: None) -> Iterator[Frames]:
        """Read once. `advance` is told of each further number of bytes read from disk."""
        last_s = -np.inf
        for stamps, files in groupby(self._files, lambda file: file.form.stamps):
            blocks = _chained(files, advance)
            timed = (
                timing.on_change(blocks) if stamps == "change" else timing.periodic(blocks, at_start=stamps == "start")
            )
            for rows in self._aligned(map(_over_own_spans, timed), on_change=stamps != "end"):
                if len((rows := keep(rows, rows[TIME] > last_s))[TIME]):
                    yield _frames(rows, last_s)
                    last_s = rows[TIME][-1]

    def _aligned(self, blocks: Iterable[Rows], *, on_change: bool) -> Iterator[Rows]:
        """Slow supplies, and the plugs of the settings, put in step with the grid as the meter does it."""
        metered = self.options.channels.plugs if self.options.channels else ()
        supplies = [Supply(name, name == BATTERY, on_change) for name in (BATTERY, SOLAR)]
        aligner = Aligner(supplies, [PLUG + plug for plug in self.plugs if plug in metered])
        for rows in blocks:
            heard_s = {HEARD + name: rows[TIME] - rows[AGE + name] for name in (BATTERY, SOLAR) if AGE + name in rows}
            yield from filter(None, [aligner.feed(rows | heard_s)])
        yield from filter(None, [aligner.feed({}, last=True)])


class _File:
    def __init__(self, path: Path, options: Options) -> None:
        self.report, self._header_line = Report(path), 1
        with closing(read_lines(self.report, HEAD_CHARS)) as runs:
            head = next(runs)
        with self._explaining():
            if is_log(head):
                self.form: Log | Series | Table = Log(head, options, self.report)
            else:
                layout = find_layout(head, self.report)
                self._header_line = max(layout.header_line, 1)
                self.form = (Series if is_series(layout) else Table)(layout, options, self.report)
        if self.form.stamps != "change" and self.form.opening.spacing_s > timing.LONGEST_SPACING_S:
            raise self.report.refusal(
                self._header_line, "the rows are over a day apart; bills go to `edged gemello features --bill`"
            )

    def rows(self, after_s: float, advance: Callable[[int], object]) -> Iterator[Rows]:
        with self._explaining():
            given = self.form.rows(self._runs(advance), after_s)
            for rows in native_rows(given, self.form.plan, self.report, on_change=self.form.stamps == "change"):
                spacing_s = self.form.opening.spacing_s
                yield rows | {_ASSUMED + name: np.full(len(rows[TIME]), spacing_s) for name in self._ledger_energies()}
        self.report.refuse_if_unusable()

    def _ledger_energies(self) -> set[str]:
        """The powers that a meter gave as the energy of each interval."""
        form = self.form
        if form.stamps == "change" or form.opening.spacing_s <= timing.SLOW_S:
            return set()
        names = {name for name, terms in form.plan.items() if energy_unit(terms[0].column, name, form.options)}
        return names | {GRID} if HOUSE in names and GRID not in form.plan else names

    def _runs(self, advance: Callable[[int], object]) -> Iterator[Lines]:
        done = 0
        for lines in read_lines(self.report):
            yield lines
            advance(lines.bytes_read - done)
            done = lines.bytes_read

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except columns.UnclearError as error:
            raise self.report.refusal(self._header_line, str(error)) from error


def _chained(files: Iterable[_File], advance: Callable[[int], object]) -> Iterator[Rows]:
    last_s = -np.inf
    for file in files:
        for rows in file.rows(last_s, advance):
            if len(rows[TIME]):
                last_s = rows[TIME][-1]
                yield rows


def _over_own_spans(rows: Rows) -> Rows:
    """An interval's energy stands, though a meter changes its interval or a day has 23 hours."""
    spread = {}
    for name in rows:
        if (assumed_s := rows.get(_ASSUMED + name)) is not None:
            known = (assumed_s > 0) & (rows[SPAN] > 0)
            spread[name] = rows[name] * np.divide(assumed_s, rows[SPAN], out=np.ones(len(known)), where=known)
    return rows | spread


def _frames(rows: Rows, last_s: float) -> Frames:
    measured = {name: rows[name] for name in _AS_THEY_ARE if name in rows}
    if columns.DOUBT in rows:
        measured[columns.DOUBT] = np.nan_to_num(rows[columns.DOUBT])
    measured |= {name: np.nan_to_num(rows[name]) for name in (columns.NETTED, *columns.FLAGS) if name in rows}
    span_s = rows[SPAN]
    if span_s[0] > rows[TIME][0] - last_s + 1e-3:  # files of different kinds that overlap
        span_s = np.append(rows[TIME][0] - last_s, span_s[1:])
    frames = house_frames(
        rows[TIME],
        span_s,
        rows[GRID],
        rows.get(SOLAR, 0.0),
        rows.get(BATTERY, 0.0),
        {name.removeprefix(PLUG): watts for name, watts in rows.items() if name.startswith(PLUG)},
        after_gap=rows[AFTER_GAP] > 0,
        **measured,
    )
    if HOUSE in rows:
        return replace(frames, house_w=np.where(np.isnan(rows[HOUSE]), frames.house_w, np.maximum(rows[HOUSE], 0.0)))
    return frames
