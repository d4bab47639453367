"""A picture of a result."""

import math
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED

MOST_POINTS = 2000  # about one to a pixel
SHADES = (0, 2, 4, 6, 8, 10, 12, 16, 18, 1, 3, 5, 7, 9, 11, 13, 17, 19)  # of tab20: the dark ones first, and no grey
GREYS = {ALWAYS_ON: "0.55", UNEXPLAINED: "0.85"}


def plot(parts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw what `disaggregate` gave, or a slice of it, as a stack whose top is the house. Gaps stay empty."""
    ax = ax or plt.subplots(figsize=(11, 4), layout="constrained")[1]
    parts = _thinned(parts.sort_index())
    appliances = list(parts.mean().drop(list(GREYS), errors="ignore").sort_values(ascending=False).index)
    names = [name for name in (ALWAYS_ON, *appliances, UNEXPLAINED) if name in parts]
    palette = map(plt.get_cmap("tab20"), SHADES)
    colours = GREYS | dict(zip(appliances, cycle(palette), strict=False))
    times = pd.DatetimeIndex(parts.index)
    watts = parts[names].to_numpy().T
    ax.stackplot(times, watts, labels=names, colors=[colours[name] for name in names], step="pre", linewidth=0)
    locator = AutoDateLocator(tz=times.tz)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=times.tz))  # type: ignore[no-untyped-call]
    ax.set_ylabel("Power (W)")
    ax.margins(x=0)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True)
    return ax


def _thinned(parts: pd.DataFrame) -> pd.DataFrame:
    """Means over equal steps, which are longer than the rows' own so that only a real gap leaves one empty."""
    if len(parts) < 2:
        return parts
    steps_s = np.diff(parts.index.to_numpy("datetime64[us]")) / np.timedelta64(1, "s")
    step_s = math.ceil(max(float(steps_s.sum()) / MOST_POINTS, float(np.quantile(steps_s, 0.99))))
    return parts.resample(f"{step_s}s", label="right", closed="right").mean()
