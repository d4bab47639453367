"""Between pandas and frames."""

import warnings
from collections.abc import Iterator
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from edged.base.arrays import Floats
from edged.base.errors import InputError
from edged.io.recordings import Options, Recordings
from edged.io.recordings.arrays import Arrays
from edged.io.recordings.columns import AFTER_GAP, CONDITIONS, DOUBT, FLAGS, GRID, HOUSE, NETTED, PLUG, SOLAR, SPAN
from edged.meter.frames import Frames

SAME_TIME_S = 2e-6  # the rounding of Unix time in a float


def to_dataframe(recordings: Recordings) -> pd.DataFrame:
    """Only the columns that say something. A meter's rows that were stamped at their start keep those times."""
    blocks = list(frames_of(recordings))
    frames = Frames.join(blocks)
    blocks.clear()
    columns = {GRID: frames.grid_w}
    if not np.array_equal(frames.house_w, np.maximum(frames.grid_w, 0.0)):
        columns[HOUSE] = frames.house_w
    columns |= {name: values for name in (SOLAR, NETTED, DOUBT, *FLAGS) if (values := getattr(frames, name)).any()}
    columns |= {name: values for name in CONDITIONS if not np.isnan(values := getattr(frames, name)).all()}
    columns |= {PLUG + plug: watts for plug, watts in frames.plugs_w.items()}
    time_s = frames.time_s
    if recordings.is_slow and recordings.is_stamped_at_start:
        time_s = time_s - frames.span_s
    else:
        columns |= {SPAN: frames.span_s, AFTER_GAP: frames.after_gap}  # type: ignore[dict-item]
    times = np.rint(time_s * 1e6).astype(np.int64).view("datetime64[us]")
    index = pd.DatetimeIndex(times, name="time").tz_localize(UTC).tz_convert(recordings.options.zone)
    return pd.DataFrame(columns, index, copy=False)


def to_recordings(frame: pd.DataFrame) -> Recordings:
    if not isinstance(frame, pd.DataFrame) or not isinstance(frame.index, pd.DatetimeIndex):
        raise InputError("the frame must be a DataFrame with a DatetimeIndex, such as edged.read gives")
    if frame.empty:
        raise InputError("the frame is empty")
    if not frame.columns.is_unique:
        raise InputError(f"the frame has two columns called {frame.columns[frame.columns.duplicated()][0]}")
    columns = {}
    for name, values in frame.items():
        try:
            columns[str(name)] = values.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            if str(name).startswith(PLUG) or name in (GRID, HOUSE, SOLAR, *CONDITIONS):
                raise InputError(f"the frame's column {name} is not all numbers: {error}") from error
    zone: tzinfo = frame.index.tz or UTC
    return Recordings([Arrays("the frame", _seconds(frame.index), columns)], Options(timezone=zone))


def frames_of(recordings: Recordings) -> Iterator[Frames]:
    """What was skipped or taken for granted becomes a warning."""
    yield from recordings.frames()
    for report in recordings.reports:
        for message in report.messages():
            warnings.warn(message, stacklevel=2)


def on_index(index: pd.Index, time_s: Floats, parts: tuple[str, ...], watts: Floats) -> pd.DataFrame:
    """`watts` has a row for each part. A time that has no estimate gets NaN."""
    wanted_s = _seconds(pd.DatetimeIndex(index))
    if not np.array_equal(wanted_s, time_s):
        nearest = np.searchsorted(time_s, wanted_s - SAME_TIME_S).clip(max=len(time_s) - 1)
        watts = np.where(np.abs(time_s[nearest] - wanted_s) <= SAME_TIME_S, watts[:, nearest], np.nan)
    return pd.DataFrame(watts.T, index, list(parts), copy=False)


def _seconds(index: pd.DatetimeIndex) -> Floats:
    """An index with no zone is in UTC."""
    times = (index.tz_convert(None) if index.tz else index).to_numpy("datetime64[us]")
    return np.where(np.isnat(times), np.nan, times.view(np.int64) / 1e6)
