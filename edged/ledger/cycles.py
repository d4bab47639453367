"""Cycles: whole uses of an appliance, such as one wash, each with its energy and cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.calendar import QUARTER_S
from edged.ledger.pricing import Priced
from edged.ledger.runs import PAUSE_S, ApplianceRun

# The longest that each type rests within one use: to soak, to dry, or on its thermostat.
PAUSES_S = {"washer": 900.0, "dryer": 600.0, "dishwasher": 2400.0, "oven": 900.0, "hob": 600.0, "ev_charger": 1800.0}
LONGEST_PAUSE_S = max(PAUSES_S.values())
LEAST_KWH = 0.02  # for these types, less is a door, a display or a drain, and no use


@dataclass(frozen=True, slots=True)
class Cycle:
    device: str
    start_s: float
    end_s: float | None  # None while it goes on
    kwh: float
    cost: float | None  # None without a tariff for its time
    run: ApplianceRun


def pause_s(type: str | None) -> float:
    return PAUSES_S.get(type or "", PAUSE_S)


def cycles_of(id: str, type: str | None, runs: Sequence[ApplianceRun], priced: Priced) -> list[Cycle]:
    """A cycle has the appliance's energy and cost in the quarter-hours that it touches, so the two always agree.

    Cycles in the same quarter-hour share it as their events say. `priced` must hold the time of all the runs.
    """
    firsts = [int((run.start_s - priced.since_s) // QUARTER_S) for run in runs]
    drawn = [
        _drawn_j(run, priced.since_s + first * QUARTER_S, priced.until_s)
        for run, first in zip(runs, firsts, strict=True)
    ]
    all_j = np.full(len(priced), 1e-9)  # of all the runs; never 0, since it divides
    for first, energy_j in zip(firsts, drawn, strict=True):
        all_j[first : first + len(energy_j)] += energy_j
    kwh_per_j = priced.kwh[id] / all_j
    cost_per_j = priced.part_costs[id] / all_j
    cycles = []
    for run, first, energy_j in zip(runs, firsts, drawn, strict=True):
        rows = slice(first, first + len(energy_j))
        cost = float(energy_j @ cost_per_j[rows]) if priced.has_tariff[rows].any() else None
        cycles.append(Cycle(id, run.start_s, run.end_s, float(energy_j @ kwh_per_j[rows]), cost, run))
    return [cycle for cycle in cycles if cycle.end_s is None or type not in PAUSES_S or cycle.kwh >= LEAST_KWH]


def _drawn_j(run: ApplianceRun, since_s: float, until_s: float) -> Floats:
    """By its events, in each quarter-hour from `since_s` to its end."""
    end_s = min(run.end_s or until_s, until_s)
    times_s = [*(min(event.time_s, end_s) for event in run.events), end_s]
    so_far_j = [0.0]
    for event, begin_s, next_s in zip(run.events, times_s, times_s[1:], strict=False):
        so_far_j.append(so_far_j[-1] + event.power_w * (next_s - begin_s))
    at_edges_j = np.interp(np.arange(since_s, end_s + QUARTER_S, QUARTER_S), times_s, so_far_j)
    energy_j: Floats = at_edges_j[1:] - at_edges_j[:-1]
    return energy_j
