"""Runs that the owner marked, roughly and with other loads inside them. They name a load, or seed a search for one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.nilm.bank.observations import Observation
from edged.nilm.devices.types import type_of
from edged.nilm.discover.loads import Load
from edged.nilm.discover.pulses import Pulse, size_of
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import SAME_SIZE, Train

MarkSpan = tuple[float, float]
Marks = Mapping[str, Sequence[MarkSpan]]
"""By device id: the start and end of each run."""

SLACK_S = 120.0  # by which a mark may miss either end of its run
MATCHED = 0.35  # the share of their time that marks and a load's runs must have in common
WELL_MATCHED = 0.85
SEVERAL_SIZES = ("hvac", "oven", "ev_charger")  # one such appliance may show as several loads
FALL_PER_RISE = (0.5, 1.4)  # a motor draws less as it runs
LEAST_FILLED = 0.3  # of the marks' time, by trains that look nothing like the marked type
UNLIKE = 0.02  # the weight left to a train that looks nothing like the marked type


def within(survey: Survey, marks: Marks) -> dict[str, list[MarkSpan]]:
    inside = {id: [span for span in spans if len(survey.house_w(*span))] for id, spans in marks.items()}
    return {id: spans for id, spans in inside.items() if spans}


def slack_s(survey: Survey) -> float:
    return SLACK_S + 2 * survey.period_s


def match(survey: Survey, load: Load, spans: Sequence[MarkSpan]) -> float:
    """From 0 to 1: whether the load was running through each mark, and had one run that began and ended with it."""
    shares = []
    for start_s, end_s in spans:
        runs = [stay for stay in load.stays if stay.mode and stay.start_s < end_s and stay.end_s > start_s]
        common_s = np.array([min(run.end_s, end_s) - max(run.start_s, start_s) for run in runs])
        either_s = end_s - start_s + np.array([run.lasts_s for run in runs]) - common_s
        shares.append(min((common_s / np.maximum(either_s - slack_s(survey), 1)).max(initial=0), 1))
    return float(np.sqrt(np.mean(shares) * _covered(survey, load, spans)))


def marked_by_type(survey: Survey, loads: Sequence[Load], marks: Marks) -> list[Load]:
    """A load of a marked type is that appliance, if such a one has several sizes or its marks showed nothing else."""
    ids: dict[Load, str] = {}
    for id, spans in marks.items():
        type = type_of(id)
        alike = [load for load in loads if type and load.device.suggestion == type and not load.marked]
        if type in SEVERAL_SIZES or all(load.marked != id for load in loads):
            # A home may have several fridges, so that one must at least have been running.
            ids |= {load: id for load in alike if type != "fridge" or _covered(survey, load, spans) > WELL_MATCHED}
    return [replace(load, marked=ids.get(load, load.marked)) for load in loads]


def _covered(survey: Survey, load: Load, spans: Sequence[MarkSpan]) -> float:
    power_w = load.power_w(survey)
    return float(
        np.mean([power_w[survey.row(start_s) : survey.row(end_s)].astype(bool).mean() for start_s, end_s in spans])
    )


def filling(survey: Survey, spans: Sequence[MarkSpan]) -> list[Pulse]:
    """For each mark, the rise near its start and the fall near its end that are most alike, if any are."""

    def near(time_s: float) -> list[Observation]:
        return survey.edges_between(time_s - slack_s(survey), time_s + slack_s(survey))

    found = []
    for start_s, end_s in spans:
        pairs = [
            (rise, fall)
            for rise, fall in product(near(start_s), near(end_s))
            if rise.time_s < fall.time_s
            and rise.step_w > 0
            and FALL_PER_RISE[0] < -fall.step_w / rise.step_w < FALL_PER_RISE[1]
        ]
        if pairs:
            rise, fall = min(pairs, key=lambda pair: abs(1 + pair[1].step_w / pair[0].step_w))
            found.append(Pulse(rise.time_s, fall.time_s, size_of(rise, fall), rise, fall))
    return found


def marked_trains(survey: Survey, trains: Sequence[Train], spans: Sequence[MarkSpan], chances: Floats) -> Flags:
    """The trains inside the marks that are of the one size which does most to fill them all.

    `chances` says how much each looks like the marked type. A larger appliance often runs within a mark.
    """
    figures = [(train.start_s, train.end_s, np.log(train.size_w), train.energy_j) for train in trains]
    start_s, end_s, sizes, energies = np.reshape(figures, (-1, 4)).T
    slack = slack_s(survey)
    inside = np.array([(start_s > from_s - slack) & (end_s < until_s + slack) for from_s, until_s in spans])
    weights = np.sqrt(energies) * (chances + UNLIKE)
    best, best_fill = np.zeros(inside.shape, bool), 0.0
    for size in sizes[inside.any(axis=0)]:
        own = inside & (np.abs(sizes - size) < 1.25 * SAME_SIZE)
        if (fill := np.sqrt(own @ weights**2).sum() * own.any(axis=1).sum()) > best_fill:
            best, best_fill = own, fill
    is_marked = np.asarray(best.any(axis=0))
    marked_s = sum(until_s - from_s for from_s, until_s in spans)
    filled = float((end_s - start_s)[is_marked].sum()) / max(marked_s - 2 * slack * len(spans), 1)
    if filled < LEAST_FILLED and chances[is_marked].max(initial=0) < UNLIKE:
        return np.zeros(len(trains), bool)
    # If most marks show nothing, the rest may show only a neighbour. Then the runs that look right are believed.
    is_doubtful = best.any(axis=1).mean() < 0.5 and chances[is_marked].max(initial=0) < 5 * UNLIKE
    return np.zeros(len(trains), bool) if is_doubtful and chances.max() > 0.5 else is_marked
