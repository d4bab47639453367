"""What tells a fridge from other small loads: its size, and a rhythm that it keeps day and night."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from edged.nilm.devices.catalogue import type_taken_for
from edged.nilm.discover.loads import Load
from edged.nilm.learn.stays import Stay

# The means and the deviations of the logs of watts, minutes on and minutes off: as the plugs of 38 fridges and freezers
# show them, and broadly for other small loads.
FRIDGE = np.array([[4.65, 3.15, 3.7], [0.42, 0.62, 0.75]])
OTHERS = np.array([[4.6, 2.9, 4.6], [1.0, 1.3, 1.6]])
SHOWN_W = 55.0  # a meter that gives apparent power may show far less, so a smaller step says nothing against a fridge
HARD_WORKED, HARD_WORKED_W = 0.6, (70.0, 220.0)  # the share of the time that a hard-worked one runs, and its size
SAME_LENGTH = 0.15  # in log time
FEWEST_REGULAR, REGULAR_SHARE = 6, 0.55
REST_WIDTH = 0.25  # in log time
RESTS = (0.4, 1.9)  # as shares of the usual rest: the shortest and the longest that are believed
MENDED_RESTS = (0.75, 1.4)  # and what shorter and longer ones are taken to have been


class Rhythm(NamedTuple):
    """Medians."""

    watts: float
    on_s: float
    off_s: float


def rhythm_of(load: Load) -> Rhythm:
    runs = [stay for stay in load.stays if stay.mode]
    rests_s = [stay.lasts_s for stay in load.stays if not stay.mode]
    figures = [run.level_w for run in runs], [run.lasts_s for run in runs], rests_s
    return Rhythm(*(float(np.median(values or [1])) for values in figures))


def fridge_probability(load: Load) -> float:
    watts, on_s, off_s = rhythm_of(load)
    traits = np.log([max(watts, SHOWN_W), on_s / 60, off_s / 60])
    fridge, other = (
        -0.5 * (((traits - mean) / deviation) ** 2).sum() - np.log(deviation).sum()
        for mean, deviation in (FRIDGE, OTHERS)
    )
    idle_s = sum(stay.lasts_s for stay in load.stays if not stay.mode and stay.lasts_s > 3 * off_s + 1800)
    idle = idle_s / sum(stay.lasts_s for stay in load.stays)
    return float(1 / (1 + np.exp(other - fridge + 10 * (idle - 0.15))))


def is_fridge(load: Load) -> bool:
    return fridge_probability(load) > 0.5


def is_regular(load: Load) -> bool:
    """Whether most of its runs last just its usual time, from one edge to another. Chance seldom does that."""
    on_s = rhythm_of(load).on_s
    runs = [run for run, rest in pairwise(load.stays) if run.mode and run.edge and rest.edge]
    regular = sum(abs(log(run.lasts_s / on_s)) < SAME_LENGTH for run in runs)
    return regular >= max(FEWEST_REGULAR, REGULAR_SHARE * load.runs)


def with_suggestions(loads: Sequence[Load], known: Sequence[Load]) -> list[Load]:
    """Nearly every home has a fridge. Where none keeps a rhythm, it may be one that hardly ever stops."""
    loads = [load.suggested("fridge" if is_fridge(load) else None, fridge_probability(load)) for load in loads]
    if any(type_taken_for(load.device) in ("fridge", "freezer") for load in (*known, *loads)):
        return loads
    busiest = max(
        (load for load in loads if HARD_WORKED_W[0] < load.largest_w < HARD_WORKED_W[1]), key=_share_on, default=None
    )
    return [
        load.suggested("fridge", 0.5) if load is busiest and _share_on(load) > HARD_WORKED else load for load in loads
    ]


def _share_on(load: Load) -> float:
    return sum(stay.lasts_s for stay in load.stays if stay.mode) / sum(stay.lasts_s for stay in load.stays)


def in_rhythm(stays: Sequence[Stay]) -> list[Stay]:
    """To learn a thermostat from. A long rest most likely hides runs, and a short one ends in another load's."""
    rests = np.log([stay.lasts_s for stay in stays if not stay.mode])
    density = np.exp(-0.5 * ((rests[:, None] - rests) / REST_WIDTH) ** 2).sum(axis=1)
    prior = np.exp(-0.5 * ((rests - np.log(60) - FRIDGE[0, 2]) / FRIDGE[1, 2]) ** 2)
    usual_s = np.exp(rests[(density * prior).argmax()])
    return [
        stay
        if stay.mode or RESTS[0] < stay.lasts_s / usual_s < RESTS[1]
        else replace(stay, end_s=stay.start_s + usual_s * MENDED_RESTS[int(stay.lasts_s > usual_s)])
        for stay in stays
    ]
