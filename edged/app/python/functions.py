"""What the commands do, for DataFrames. Each goes the same way through the reader and the pipeline as its command."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Literal, TypeVar, cast

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError
from threadpoolctl import threadpool_limits

from edged.app.python.dataframes import frames_of, on_index, to_dataframe, to_recordings
from edged.app.replay import replay
from edged.app.scoring import scored
from edged.base.errors import InputError
from edged.io import library as library_files
from edged.io.recordings import Options, Recordings
from edged.io.recordings.columns import EXPORT, GRID, IMPORT, SOLAR
from edged.io.recordings.options import Stamps
from edged.io.recordings.zones import file_zone_named, home_zone_named
from edged.nilm.bank.bank import SETTLE_S
from edged.nilm.devices.device import DeviceId
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

FilePath = str | os.PathLike[str]
ALL_PLUGS = "all plugs"  # no id has a space
_Function = TypeVar("_Function", bound=Callable[..., object])


def _on_one_thread(function: _Function) -> _Function:
    """As the commands run. Our matrices are small, so a pool of BLAS threads would only spin."""
    return cast("_Function", threadpool_limits.wrap(limits=1, user_api="blas")(function))


@_on_one_thread
def read(
    paths: FilePath | Iterable[FilePath],
    *,
    timezone: str | tzinfo | None = None,
    file_timezone: str | tzinfo | None = None,
    grid: str | None = None,
    import_: str | None = None,
    export: str | None = None,
    solar: str | None = None,
    columns: Mapping[str, str] | None = None,
    time: str | None = None,
    label: str | None = None,
    unit: Literal["W", "kW", "Wh", "kWh"] | None = None,
    totals: bool | None = None,
    stamps: Stamps | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    decimal: Literal[".", ","] | None = None,
    start: datetime | None = None,
) -> pd.DataFrame:
    """Read files or folders into one frame: a DataFrame with a DatetimeIndex and the native columns.

    The keywords are the options of `edged replay`. `columns` stands for every `--column`, as in
    `{"plug:kettle": "Appliance8"}`. The frame's `attrs["understood"]` says how the files were read.

    Raises `InputError` where a file is in doubt, naming the option that settles it.
    """
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not files:
        raise InputError("no file was given")
    zone = home_zone_named(timezone) if isinstance(timezone, str) else timezone
    named = {GRID: grid, IMPORT: import_, EXPORT: export, SOLAR: solar}
    options = Options(
        columns={**(columns or {}), **{quantity: text for quantity, text in named.items() if text}},
        time=time,
        label=label,
        unit=unit,
        totals=totals,
        timezone=zone,
        file_timezone=file_zone_named(file_timezone) if isinstance(file_timezone, str) else file_timezone,
        stamps=stamps,
        day_first=None if dates is None else {"day-first": True, "month-first": False}[dates],
        decimal=decimal,
        start_s=start.replace(tzinfo=start.tzinfo or zone or UTC).timestamp() if start else None,
    )
    recordings = Recordings([path.expanduser() for path in files], options)
    frame = to_dataframe(recordings)
    frame.attrs["understood"] = "\n".join(recordings.understood())
    return frame


@_on_one_thread
def learn(frame: pd.DataFrame, library: Library | FilePath | None = None) -> Library:
    """Learn each appliance that has a `plug:<id>` column, and return them as a library, or added to a copy of one.

    An appliance for which the data supports no model is left out, with a warning.
    """
    from edged.nilm.discover.rivals import learn_with_rivals

    recordings = to_recordings(frame)
    if not recordings.plugs:
        raise InputError("the frame has no plug:<id> column to learn from; edged.discover needs none")
    for plug in recordings.plugs:
        try:
            TypeAdapter(DeviceId).validate_python(plug)
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"the frame's column plug:{plug}: {cause}") from error
    lesson = learn_with_rivals(frames_of(recordings))
    causes = "; ".join(f"{fit.id}: {fit.note}" for fit in lesson.fits if not fit.device)
    if not any(fit.device for fit in lesson.fits):
        raise InputError(f"the data supports no model ({causes})")
    if causes:
        warnings.warn(f"no model of {causes}", stacklevel=2)
    return lesson.added_to(_library(library))


@_on_one_thread
def discover(frame: pd.DataFrame, library: Library | FilePath | None = None) -> Library:
    """Find recurring loads in the mains alone, and return them as a library, or added to a copy of one."""
    from edged.nilm.discover.search import find_loads

    recordings, known = to_recordings(frame), _library(library)
    if recordings.is_slow:
        raise InputError(f"the frame's rows are {recordings.spacing_s:.0f} s apart; discovery needs one a minute")
    return find_loads(frames_of(recordings), known).added_to(known)


@_on_one_thread
def disaggregate(frame: pd.DataFrame, library: Library | FilePath, *, settle_s: float = SETTLE_S) -> pd.DataFrame:
    """Split the house into watts by part, on the frame's own index. Its `plug:` columns are not looked at.

    The parts are the library's appliances, `always_on` and `unexplained`, and they add up to the house. A row with no
    reading is NaN. `settle_s` is how long hindsight may take; 0 gives the live estimates.
    """
    recordings = to_recordings(frame)
    pipeline = Pipeline(_library(library), zone=recordings.options.zone, every_s=None, settle_s=settle_s, live=False)
    blocks = [records.settled for records in replay(frames_of(recordings), pipeline)]
    time_s = np.concatenate([block.time_s - block.span_s * recordings.is_stamped_at_start for block in blocks])
    return on_index(frame.index, time_s, pipeline.parts, np.hstack([block.watts for block in blocks]))


@_on_one_thread
def score(frame: pd.DataFrame, library: Library | FilePath) -> pd.DataFrame:
    """Split the mains, and compare the estimates with the `plug:<id>` columns.

    There is a row for each plug, with `mean_w`, `mae_w`, `f1`, `energy_ratio`, `error` and `live_error`. An error is
    the misassigned energy over the true energy, so reporting nothing scores 1. The last row, `all plugs`, has the
    errors of them all together.
    """
    recordings = to_recordings(frame)
    if not recordings.plugs:
        raise InputError("the frame has no plug:<id> column to compare with")
    settled, live = scored(frames_of(recordings), _library(library), recordings.options.zone)
    rows = {
        plug: {name: getattr(tally, name) for name in ("mean_w", "mae_w", "f1", "energy_ratio")}
        | {"error": tally.mae_w / (tally.mean_w or np.nan)}
        | {"live_error": live.tallies[plug].mae_w / (tally.mean_w or np.nan)}
        for plug, tally in settled.tallies.items()
    }
    rows[ALL_PLUGS] = {"error": settled.error, "live_error": live.error}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("appliance")


def read_library(path: FilePath) -> Library:
    """Open a library's YAML file, such as `edged learn` and the daemon write."""
    return library_files.read_library(Path(path))


def write_library(library: Library, path: FilePath) -> None:
    """Save a library as the YAML file that the commands and the daemon take."""
    library_files.write_library(Path(path), library)


def _library(library: Library | FilePath | None) -> Library:
    return Library() if library is None else library if isinstance(library, Library) else read_library(library)
