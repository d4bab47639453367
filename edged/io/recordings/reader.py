"""Any number of files, in any order, as one stream of frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings import columns, timing
from edged.io.recordings.arrays import Arrays
from edged.io.recordings.columns import AFTER_GAP, BATTERY, EXPORT, GRID, HOUSE, NETTED, PLUG, SOLAR, SPAN
from edged.io.recordings.files import File
from edged.io.recordings.folders import files_of
from edged.io.recordings.forms import Advance
from edged.io.recordings.measures import refuse_watts_that_may_be_wh
from edged.io.recordings.opening import open_form
from edged.io.recordings.options import Options
from edged.io.recordings.planning import Planned, explaining, plan_files
from edged.io.recordings.rows import TIME, Rows
from edged.io.recordings.summary import Summary, understood
from edged.io.recordings.tracks import FileTrack, side_by_side
from edged.meter.frames import Frames
from edged.meter.house import house_frames


def read_recordings(paths: Sequence[Path], options: Options | None = None) -> Iterator[Frames]:
    return Recordings(paths, options).frames()


class Recordings:
    """Opening looks at the start of each file, so that most mistakes are refused before any work is done."""

    def __init__(self, sources: Sequence[Path | Arrays], options: Options | None = None) -> None:
        paths, self.options = files_of([each for each in sources if isinstance(each, Path)], options or Options())
        forms = [open_form(path, self.options) for path in paths]
        planned = plan_files([*forms, *(each for each in sources if isinstance(each, Arrays))], self.options)
        self._files = sorted((File(each, self.options) for each in planned), key=lambda file: file.first_s)
        self._tracks = self._arranged()
        self._check_bare_mains()
        self._note_netting()
        self._summary = Summary(self.options.zone)
        self.paths = [file.report.path for file in self._files]
        self.reports = [file.report for file in self._files]

    @property
    def plugs(self) -> list[str]:
        named = chain(self.options.columns, *(file.plan for file in self._files))
        return [name.removeprefix(PLUG) for name in dict.fromkeys(named) if name.startswith(PLUG)]

    @property
    def spacing_s(self) -> float:
        """Of the fastest file's frames, as it opens."""
        return min(file.spacing_s for file in self._tracks[0].files)

    @property
    def is_slow(self) -> bool:
        """Whether the rows are too far apart to show appliances."""
        return self.spacing_s > timing.SLOW_S

    @property
    def is_stamped_at_start(self) -> bool:
        return all(file.stamps == "start" for file in self._tracks[0].files)

    def frames(self, advance: Advance = lambda _: None) -> Iterator[Frames]:
        """Read once. `advance` is told of each further number of bytes read from disk."""
        if not self._tracks:
            return
        for rows in side_by_side(self._tracks, advance):
            frames = _frames(rows)
            self._summary.add(frames)
            yield frames
        if not self._summary.seconds:
            cause = "the files share no time" if len(self._tracks) > 1 else "it takes two rows to span any time"
            raise self.reports[0].refusal(self._files[0].form.header_line, f"nothing was read, since {cause}")

    def understood(self) -> list[str]:
        """In a few lines, what the files were taken to hold and, once they have been read, their span and energy."""
        return [*understood(self._files), *self._summary.lines()]

    def _arranged(self) -> list[FileTrack]:
        """The track that sets the pace comes first."""
        roles: dict[frozenset[object], list[File]] = defaultdict(list)
        for file in self._files:
            roles[file.role].append(file)
        channels = self.options.channels
        metered = [PLUG + plug for plug in self.plugs if channels and plug in channels.plugs]
        tracks = [FileTrack(files, self._reopen, metered) for files in roles.values()]
        return sorted(tracks, key=lambda t: (not t.has_mains, EXPORT not in t.files[0].plan, t.files[0].spacing_s))

    def _check_bare_mains(self) -> None:
        """Files side by side are judged together, since one phase is not a house. Of each, the longest speaks."""
        tracks = [track for track in self._tracks if track.has_mains]
        files = [max(track.files, key=lambda file: len(file.form.columns[0].cells)) for track in tracks]
        if files and all(file.bare_mains for file in files):
            with explaining(files[0].form):
                refuse_watts_that_may_be_wh([column for file in files for column in file.bare_mains])

    def _note_netting(self) -> None:
        held = {quantity for file in self._files for quantity in file.plan}
        if {HOUSE, SOLAR} <= held and not held & {GRID, EXPORT} and self.spacing_s > timing.HOUR_S:
            self._files[0].report.notes.add("import and export may be too low, since they cancel within a row")

    def _reopen(self, file: File) -> File:
        return File(Planned(open_form(file.report.path, self.options), file.plan), self.options)


def _frames(rows: Rows) -> Frames:
    measured = {name: rows[name] for name in columns.CONDITIONS if name in rows}
    measured |= {name: np.nan_to_num(rows[name]) for name in (columns.DOUBT, NETTED, *columns.FLAGS) if name in rows}
    grid_w = _net_w(rows)
    if EXPORT in rows:
        measured[NETTED] = np.maximum(np.nan_to_num(rows[EXPORT]) - np.maximum(-grid_w, 0.0), 0.0)
    frames = house_frames(
        rows[TIME],
        rows[SPAN],
        grid_w,
        rows.get(SOLAR, 0.0),
        rows.get(BATTERY, 0.0),
        {name.removeprefix(PLUG): watts for name, watts in rows.items() if name.startswith(PLUG)},
        after_gap=rows[AFTER_GAP] > 0,
        **measured,
    )
    if EXPORT in rows and SOLAR not in rows:  # what was imported was used, whatever went out at another moment
        frames = replace(frames, house_w=np.maximum(frames.house_w, np.maximum(grid_w, 0.0) + frames.netted_w))
    if HOUSE in rows:
        frames = replace(frames, house_w=np.where(np.isnan(rows[HOUSE]), frames.house_w, np.maximum(rows[HOUSE], 0.0)))
    return frames


def _net_w(rows: Rows) -> Floats:
    """Import less export. Where the grid was not measured, it follows from the house and its supplies."""
    if GRID in rows and EXPORT not in rows and not (HOUSE in rows and np.isnan(rows[GRID]).any()):
        return rows[GRID]
    unknown = np.full(len(rows[TIME]), np.nan)
    export_w, solar_w, battery_w = (np.nan_to_num(rows.get(name, 0.0)) for name in (EXPORT, SOLAR, BATTERY))
    import_w, house_w = rows.get(GRID, unknown), rows.get(HOUSE, unknown)
    unmeasured_w = np.where(np.isnan(house_w), -export_w, house_w - solar_w - battery_w)
    return np.where(np.isnan(import_w), unmeasured_w, import_w - export_w)
