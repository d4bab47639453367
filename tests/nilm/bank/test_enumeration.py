"""The filter and the smoother against a sum over every history of a tiny house, written from docs/model.md.

The tables of (2) and (3) and the fit (5) are taken from the bank, and have tests of their own.
"""

from dataclasses import replace
from functools import cache
from math import exp, log
from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.bank.dwell import LOG_AGES, dwell
from edged.nilm.bank.edges import Detector
from edged.nilm.bank.starts import GenericStarts
from edged.nilm.bank.tuning import Tuning
from edged.nilm.bank.unknown import UnknownLoads
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import OFF, Device, Mode, Switch
from edged.nilm.devices.library import Library

PERIOD_S, FLOOR_W, SPREAD_W, MISSED, IDLE_SINCE_S = 30.0, 100.0, 25.0, 0.3, -600.0
SIZES_W = {"brief": 1000.0, "long": 1030.0}
# Nothing is pruned, only equal ages are merged, all runs are of one size, and no estimate is shared by hypotheses.
EXACT = Tuning(
    hypotheses=10**6, least_weight=0, age_class=0.01, loose=0, ageing=0, supply=0, excitation=0, check_s=120, hidden=0.2
)


def heater(id, lasts_s):
    def way(after_s):
        return Switch(seen=2, after_s=(after_s,), spread_w=SPREAD_W, missed=MISSED)

    on = Mode(power_w=SIZES_W[id], spread_w=0, next={OFF: way(lasts_s)})
    return Device(id=id, modes={OFF: Mode(power_w=0, next={"on": way(800)}), "on": on})


DEVICES = {"brief": heater("brief", 150), "long": heater("long", 300)}
BACKGROUND = Background(always_on_w=FLOOR_W, days=1, steps={1015: 150})


class History(NamedTuple):
    weight: float
    runs: dict  # by device: its mode, and since when
    open_loads: tuple = ()  # the watts of each, and since when
    modes: tuple = ()  # after each observation so far


@cache
def student(miss, variance):
    return stats.t.pdf(miss, 3, scale=variance**0.5)


def at_least(surplus, variance):
    return exp(-(min(surplus, 0) ** 2) / (2 * variance))


@cache
def table(id, mode):
    return dwell(DEVICES[id], mode, EXACT)


def other(mode):
    return "on" if mode == OFF else OFF


def step_of(id, mode):
    return SIZES_W[id] if mode == OFF else -SIZES_W[id]


class Enumeration:
    def __init__(self, tuning):
        self.tuning = tuning
        self.rate = UnknownLoads(BACKGROUND, tuning).rate
        self.starts = GenericStarts(tuning.start_weight)
        self.histories = [History(1.0, dict.fromkeys(DEVICES, (OFF, IDLE_SINCE_S)))]
        self.seen = None

    def observe(self, seen):
        before, self.seen = self.seen, seen
        self.elapsed_s = seen.end_s - (before.end_s if before else 0.0)
        assert self.elapsed_s >= self.tuning.check_s and np.isnan(seen.flutter_w)
        self.histories = [
            self.closed_unseen(self.weighed(child))
            for history in self.histories
            for main in self.main_causes(self.survived(history, before.time_s) if before else history)
            for child in self.second_switches(*main)
        ]

    def survived(self, history, from_s):
        """(7)"""
        now_s, weight = self.seen.time_s, history.weight
        for id, (mode, since_s) in history.runs.items():
            ages_s = np.maximum([from_s - since_s, now_s - since_s], 0.25)
            earlier, later = np.interp(np.log(ages_s), LOG_AGES, table(id, mode).cumulative)
            weight *= exp(earlier - later)
        scale_s = self.tuning.unknown_s
        for size_w, since_s in history.open_loads:
            weight *= exp(-size_w * (now_s - from_s) / 3600 / self.tuning.unknown_wh)
            weight *= ((scale_s + from_s - since_s) / (scale_s + now_s - since_s)) ** self.tuning.unknown_shape
        return history._replace(weight=weight)

    def hazard(self, id, mode, since_s):
        nearest = np.abs(LOG_AGES - log(self.seen.time_s - since_s)).argmin()
        return table(id, mode).hazards[other(mode)][nearest]

    def switched(self, history, id, odds):
        runs = history.runs | {id: (other(history.runs[id][0]), self.seen.time_s)}
        return history._replace(weight=history.weight * odds, runs=runs)

    def main_causes(self, history):
        """(8): each branch, and the device that switched in it with the terms of (6)."""
        if not self.seen.is_edge:
            yield history, None, None
            return
        yield self.unknown_step(history), None, None
        for id, (mode, since_s) in history.runs.items():
            if step_of(id, mode) * self.seen.step_w > 0:
                terms = self.edge_terms(step_of(id, mode))
                yield self.switched(history, id, self.hazard(id, mode, since_s) * terms[0]), id, terms

    def unknown_step(self, history):
        """(3)"""
        edge, tuning, loads = self.seen, self.tuning, history.open_loads
        rate = self.rate(edge.step_w, edge.error_w)
        if edge.step_w > 0:
            return history._replace(weight=history.weight * rate, open_loads=(*loads, (edge.step_w, edge.time_s)))
        variance = 2 * edge.error_w**2 + (tuning.unknown_spread * edge.step_w) ** 2 + 4
        closing = {
            (size_w, since_s): student(size_w + edge.step_w, variance)
            * (tuning.unknown_shape / (tuning.unknown_s + edge.time_s - since_s) + size_w / 3600 / tuning.unknown_wh)
            for size_w, since_s in loads
        }
        if loads:
            likeliest = max(closing, key=closing.get)
            loads = tuple(set(loads) - {likeliest}) if closing[likeliest] > rate else lessened(loads, -edge.step_w)
        return history._replace(weight=history.weight * (rate + sum(closing.values())), open_loads=loads)

    def edge_terms(self, step_w):
        """(6): the density, what the switch leaves of the edge, and the variance of that."""
        edge, tuning = self.seen, self.tuning
        alone, input_w, error_w = 1 - MISSED, edge.step_w, edge.error_w
        if step_w > 0:
            start = self.starts.plain
            log_ratio = min(self.starts.log_ratio(start, edge), tuning.surest_start)
            alone *= (1 - start.odd) * exp(log_ratio) + start.odd
            input_w, error_w = start.input_w, max(start.error_w, error_w * start.input_w / edge.step_w)
        variance = SPREAD_W**2 + error_w**2 + (tuning.sag_per_w * min(edge.before_w, edge.level_w) * step_w) ** 2
        company = student(edge.step_w - step_w, tuning.company_w**2)
        company += (abs(edge.step_w) > abs(step_w)) * 0.05 / (abs(edge.step_w) + tuning.company_w)
        density = alone * (1 + tuning.loose_share) * student(input_w - step_w, variance) + MISSED * company
        return density, input_w - step_w, variance + (0.02 * step_w) ** 2

    def second_switches(self, history, mover, terms):
        """(9)"""
        seen, tuning = self.seen, self.tuning
        yield history
        for id, (mode, since_s) in history.runs.items():
            if id == mover:
                continue
            hazard, step_w = self.hazard(id, mode, since_s), step_of(id, mode)
            odds = min(hazard * self.elapsed_s, 3) * (tuning.hidden * MISSED + MISSED**8)
            within = seen.is_edge * tuning.together * hazard * (3 + seen.level_s - seen.start_s + PERIOD_S)
            if mover:
                density, miss_w, variance = terms
                odds += within * student(miss_w - step_w, variance + SPREAD_W**2) / density
            elif within and abs(seen.step_w - step_w) > tuning.company_w:
                odds += (
                    2 * within * self.rate(seen.step_w - step_w, seen.error_w) / self.rate(seen.step_w, seen.error_w)
                )
            yield self.switched(history, id, odds)

    def weighed(self, history):
        """(10)"""
        seen, tuning = self.seen, self.tuning
        drawn_w = running_w(history)
        variance = sum((tuning.level_spread * watts) ** 2 for watts in drawn_w) + seen.noise_w**2
        possible = at_least(seen.level_w - sum(drawn_w), variance + 9) + 1e-4
        rest_w, variance = seen.level_w - FLOOR_W - sum(drawn_w), variance + BACKGROUND.idle_w**2
        open_w = sum(
            size_w / (1 + ((seen.time_s - at_s) / tuning.open_s / (1 + (size_w / tuning.lasting_w) ** 2)) ** 2)
            for size_w, at_s in history.open_loads
        )
        busy = (1 + max(rest_w - open_w, 0) / tuning.busy_w) ** -3 / tuning.busy_w
        idle = student(rest_w, variance)
        if open_w > tuning.lasting_w:
            idle += tuning.idle_beneath * student(rest_w - open_w, variance + (tuning.level_spread * open_w) ** 2)
        level = BACKGROUND.idle * idle + (1 - BACKGROUND.idle) * busy
        above = (at_least(rest_w, variance) + 0.01) / 1.01
        likelihood = level ** (self.elapsed_s / tuning.level_s) * above ** (self.elapsed_s / tuning.below_floor_s)
        modes = {id: mode for id, (mode, _) in history.runs.items()}
        return history._replace(weight=history.weight * possible * likelihood, modes=(*history.modes, modes))

    def closed_unseen(self, history):
        total_w = sum(size_w for size_w, _ in history.open_loads)
        excess_w = total_w - max(self.seen.level_w - FLOOR_W - sum(running_w(history)), 0)
        if excess_w > 0.1 * total_w + 10 + 2 * self.seen.noise_w:
            return history._replace(open_loads=lessened(history.open_loads, excess_w))
        return history

    def chances_on(self, observation):
        """(15), with all that has been observed so far."""
        total = sum(history.weight for history in self.histories)
        return {
            id: sum(history.weight for history in self.histories if history.modes[observation][id] == "on") / total
            for id in DEVICES
        }


def running_w(history):
    return [SIZES_W[id] for id, (mode, _) in history.runs.items() if mode == "on"]


def lessened(loads, fall_w):
    """Here they are all of about one size, so a fall takes whole ones."""
    nearest = min(loads, key=lambda load: abs(log(load[0] / fall_w)))
    rest = tuple(set(loads) - {nearest})
    return lessened(rest, fall_w - nearest[0]) if rest and fall_w > 1.3 * nearest[0] else rest


def events_of(observations, chances):
    """The time, device and mode of each event, and its confidence."""
    events = {}
    for seen, before, after in zip(observations, [dict.fromkeys(DEVICES, 0.0), *chances], chances, strict=False):
        for id in DEVICES:
            if (before[id] > 0.5) != (after[id] > 0.5):
                events[seen.time_s, id, "on" if after[id] > 0.5 else OFF] = abs(after[id] - before[id])
    return events


@pytest.mark.parametrize(
    ("steps_w", "together"),
    # Which open load a fall ended is lost in a merge, so a second switch within a fall is not exact.
    [((1012, 1020, -1012, -1020), 0), ((1018, -1018, 1008), 0), ((1012, 1020), 3)],
    ids=["overlapping", "in turn", "with switches that share an edge"],
)
def test_the_filter_and_the_smoother_agree_with_a_sum_over_every_history(steps_w, together):
    tuning = replace(EXACT, together=together)
    house_w = np.repeat(FLOOR_W + np.cumsum([0, *steps_w]), [5, *[4] * (len(steps_w) - 1), 7])
    frames = Frames.of(PERIOD_S * (np.arange(len(house_w)) - 3), house_w, PERIOD_S)
    observations = [seen for _, seen in Detector(tuning).feed(frames, frames.house_w) if seen.end_s > 0]
    assert [seen.is_edge for seen in observations] == [True] * len(steps_w) + [False]

    enumeration, filtered = Enumeration(tuning), []
    for seen in observations:
        enumeration.observe(seen)
        filtered.append(enumeration.chances_on(-1))
    smoothed = [enumeration.chances_on(index) for index in range(len(observations))]

    memory = {"frame": [0.0, PERIOD_S, FLOOR_W], "runs": {id: [OFF, IDLE_SINCE_S, 0, 0] for id in DEVICES}}
    bank = Bank(Library(devices=DEVICES.values(), background=BACKGROUND), tuning=tuning, memory=memory)
    splits = bank.feed(frames[frames.time_s > 0]), bank.flush()
    live, settled = (
        {(event.time_s, event.device, event.mode): event.confidence for each in splits for event in getattr(each, kind)}
        for kind in ("live_events", "events")
    )
    assert bank.log_likelihood == pytest.approx(log(sum(history.weight for history in enumeration.histories)), abs=1e-4)
    assert live == pytest.approx(events_of(observations, filtered), abs=1e-5)
    # The smoother does not trace the slightest branches back.
    assert settled == pytest.approx(events_of(observations, smoothed), abs=0.003)
    assert live != pytest.approx(settled, abs=0.02)
    assert any(0.1 < confidence < 0.9 for confidence in settled.values())
