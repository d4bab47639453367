"""Recordings become the home's history: their signal is kept, searched for loads, and split."""

import math
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import pairwise
from pathlib import Path

import numpy as np

from edged.app.history.options import ImportOptions
from edged.app.history.recompute import Advance, recompute, unwatched
from edged.app.history.vacancy import vacant_part
from edged.app.household import Household
from edged.base.errors import InputError
from edged.base.units import DAY_S
from edged.io.recordings import Options, Recordings, columns
from edged.io.recordings.zones import file_zone_named
from edged.io.store import imports, signal, tables
from edged.io.store.database import revising, transaction
from edged.io.store.history import History
from edged.io.store.imports import Imported
from edged.io.store.tables import NOT_SPLIT
from edged.ledger import HOUSE, Quarters
from edged.ledger.quarters import IMPORTED_US, MEASURED_US, PART
from edged.meter.frames import Frames
from edged.meter.settings import RESERVED_IDS
from edged.nilm.bank.estimates import UNEXPLAINED

PIECE_S = 8 * DAY_S  # saved at a time, so that the daemon never waits long for its turn
UNSAVED_S = 60.0  # the daemon may have measured this much that it has not saved yet


@dataclass(frozen=True, slots=True)
class ImportResult:
    """What came of reading the files."""

    read_s: float
    imported: Imported | None  # None if they had nothing new

    def told(self, zone: tzinfo) -> Iterator[str]:
        filled_s = self.imported.filled_s if self.imported else 0.0
        yield (
            f"Imported {described(self.imported, zone)}." if self.imported else "Nothing new: the history is unchanged."
        )
        if self.read_s - filled_s > UNSAVED_S:
            yield f"Left out {_length(self.read_s - filled_s)} that the history has already, or that lie in the future."


def described(imported: Imported, zone: tzinfo) -> str:
    first, last = (
        f"{datetime.fromtimestamp(at_s, zone):%Y-%m-%d %H:%M}" for at_s in (imported.first_s, imported.last_s)
    )
    plugs = f", with plugs for {', '.join(imported.plugs)}" if imported.plugs else ""
    return f"{imported.house_kwh:,.1f} kWh over {_length(imported.filled_s)}, from {first} to {last}{plugs}"


def take_in(household: Household, blocks: Iterable[Frames], paths: Sequence[Path]) -> ImportResult:
    """All of it is unexplained until `split`. If the files cannot be read to the end, none of it stays."""
    name = paths[0].name + f" and {len(paths) - 1} more" * (len(paths) > 1)
    with revising(household.state_dir) as db:
        with transaction(db):
            source = imports.begin(db)
        try:
            reading = _fill(db, Imported(source, name, math.inf, -math.inf, 0.0, 0.0, []), blocks)
            if reading.imported:
                with transaction(db):
                    imports.finish(db, reading.imported)
            return reading
        finally:
            with transaction(db):
                imports.clear_unfinished(db)


def split(household: Household, imported: Imported, search: bool, advance: Advance = unwatched) -> list[str]:
    """Returns the ids of the loads that were discovered."""
    known = household.library().used_ids
    if search:
        from edged.app.history.learning import discover  # a smart meter's rows need none of its libraries

        household.change_library(discover(household, imported.id).added_to)
    recompute(household, advance=advance)
    if not household.keeps_signal:
        with revising(household.state_dir) as db, transaction(db):
            signal.drop(db, imported.id)
    return [device.id for device in household.library().devices if device.id not in known]


def import_files(household: Household, paths: Sequence[Path], options: ImportOptions) -> list[str]:
    """The whole of an import, and what there is to say of it."""
    recordings = Recordings(paths, _for_reader(options, household.zone))
    reading = take_in(household, recordings.frames(), paths)
    found = split(household, reading.imported, not recordings.is_slow) if reading.imported else []
    said = [*recordings.understood(), *(message for report in recordings.reports for message in report.messages())]
    return [*said, *reading.told(household.zone), *conclusion(recordings, reading, found)]


def conclusion(recordings: Recordings, reading: ImportResult, found: Sequence[str]) -> Iterator[str]:
    if reading.imported and recordings.is_slow:
        yield f"Rows are {recordings.spacing_s:g} s apart: too slow to show appliances, so they give totals and cost."
    if found:
        yield f"Found {len(found)} load{'s' * (len(found) > 1)}. Give each a name on the page, under “What is this?”."


def undo(household: Household, id: int) -> Imported:
    """Loads that were discovered in it stay in the library."""
    with revising(household.state_dir) as db, transaction(db):
        if not (imported := next((one for one in imports.listed(db) if one.id == id), None)):
            raise InputError(f"there is no import {id}; `edged import --list` shows them")
        imports.remove(db, id)
        return imported


def _for_reader(given: ImportOptions, home_zone: tzinfo) -> Options:
    named = {
        columns.GRID: given.grid,
        columns.HOUSE: given.house,
        columns.SOLAR: given.solar,
        columns.IMPORT: given.import_,
        columns.EXPORT: given.export,
    }
    try:
        file_zone = file_zone_named(given.file_timezone) if given.file_timezone else None
    except ValueError as error:
        raise InputError(str(error)) from error
    return Options(
        columns={name: text for name, text in named.items() if text},
        unit=given.unit,
        totals=given.totals,
        timezone=home_zone,
        file_timezone=file_zone,
        stamps=given.stamps,
        day_first=given.dates == "day-first" if given.dates else None,
        decimal=given.decimal,
    )


def _fill(db: sqlite3.Connection, imported: Imported, blocks: Iterable[Frames]) -> ImportResult:
    read_s, until_s = 0.0, time.time() - UNSAVED_S
    for frames in _pieces(blocks):
        read_s += float(frames.span_s.sum())
        with transaction(db):
            if not len(frames := vacant_part(frames, History(db), until_s)):
                continue
            frames = replace(frames, plugs_w={id: w for id, w in frames.plugs_w.items() if id not in RESERVED_IDS})
            measured = Quarters.of_frames(frames)
            unsplit = {IMPORTED_US: measured.of(MEASURED_US), PART + UNEXPLAINED: measured.of(HOUSE)}
            tables.add_quarters(db, Quarters(measured.numbers, {**measured.columns, **unsplit}), NOT_SPLIT, imported.id)
            signal.keep(db, frames, imported.id)
        imported = replace(
            imported,
            first_s=min(imported.first_s, frames.time_s.item(0) - frames.span_s.item(0)),
            last_s=frames.time_s.item(-1),
            filled_s=imported.filled_s + float(frames.span_s.sum()),
            house_kwh=imported.house_kwh + float(frames.house_w @ frames.span_s) / 3.6e6,
            plugs=list(dict.fromkeys([*imported.plugs, *frames.plugs_w])),
        )
    return ImportResult(read_s, imported if imported.filled_s else None)


def _pieces(blocks: Iterable[Frames]) -> Iterator[Frames]:
    for frames in filter(len, blocks):
        cuts = 1 + np.flatnonzero(np.diff(frames.time_s // PIECE_S))
        yield from (frames[first:end] for first, end in pairwise([0, *cuts, len(frames)]))


def _length(length_s: float) -> str:
    return f"{length_s / DAY_S:,.1f} days" if length_s >= 2 * DAY_S else f"{length_s / 3600:.1f} hours"
