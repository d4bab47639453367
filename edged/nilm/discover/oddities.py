"""A programme runs much alike at each use. A use that is like no other is most likely another appliance's."""

from collections.abc import Sequence
from math import log

import numpy as np

from edged.base.arrays import Flags
from edged.nilm.discover.trains import Train

TIMED_TYPES = ("dishwasher", "washer")
BETWEEN_BURSTS_S = {"dishwasher": 5400.0, "washer": 1500.0}
# In logs: how far two uses may differ in their size, their time of heating, its span, and their number of pulses.
WIDTHS = {"dishwasher": (0.08, 0.25, 0.3, 0.8), "washer": (0.08, 0.8, 1.2, 1.1)}


def odd_trains(trains: Sequence[Train], type: str) -> Flags:
    """Those of the odd uses. None is odd unless most of the others have their like."""
    uses = _uses(trains, BETWEEN_BURSTS_S[type])
    figures = np.reshape([_figures([trains[place] for place in use]) for use in uses], (-1, 4))
    has_like = (np.abs(figures[:, None] - figures) < WIDTHS[type]).all(axis=2).sum(axis=1) > 1
    if type == "dishwasher":  # it heats to wash, and again to rinse
        is_whole = figures[:, 2] > figures[:, 1] + 0.1
        if is_whole.any():
            has_like = has_like & is_whole if (has_like & is_whole).any() else is_whole
    odd = np.zeros(len(trains), bool)
    if has_like.sum() >= len(uses) / 3:
        odd[[place for use, is_usual in zip(uses, has_like, strict=True) if not is_usual for place in use]] = True
    return odd


def _uses(trains: Sequence[Train], longest_rest_s: float) -> list[list[int]]:
    uses: list[list[int]] = []
    for place in sorted(range(len(trains)), key=lambda place: trains[place].start_s):
        if not uses or trains[place].start_s > trains[uses[-1][-1]].end_s + longest_rest_s:
            uses.append([])
        uses[-1].append(place)
    return uses


def _figures(trains: Sequence[Train]) -> list[float]:
    size_w = max(trains, key=lambda train: train.energy_j).size_w
    on_s, span_s = sum(train.on_s for train in trains), trains[-1].end_s - trains[0].start_s
    return [log(size_w), log(on_s + 1), log(span_s + 1), log(sum(len(train.pulses) for train in trains))]
