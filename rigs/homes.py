"""Made-up house signals, and what the bank says of them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home

START_S = 1_767_225_600.0
DAY_S = 86_400


class Said(NamedTuple):
    live: dict
    settled: dict
    events: list

    @property
    def switches(self):
        return [(event.device, event.mode, round(event.time_s - START_S)) for event in self.events]


def split(library, frames, cuts=(), **options):
    bank = Bank(library, **options)
    blocks = [frames[first:end] for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True)]
    splits = [*map(bank.feed, blocks), bank.flush()]
    live, settled = (np.hstack([getattr(each, kind).watts for each in splits]) for kind in ("live", "settled"))
    events = [event for each in splits for event in each.events]
    return Said(dict(zip(bank.parts, live, strict=True)), dict(zip(bank.parts, settled, strict=True)), events)


def plain_library(**watts):
    return Library(devices=[Device.from_wattage(id, power_w) for id, power_w in watts.items()])


def house(seconds, *runs, period_s=1 / 12, base_w=150.0, noise_w=2.0, seed=0, start_s=START_S, **measured):
    """Each run is (id or None, from, until, watts or a function of its age). Those with an id have a plug."""
    age_s = np.arange(round(seconds / period_s)) * period_s
    house_w, plugs_w = base_w + np.random.default_rng(seed).normal(0, noise_w, len(age_s)), {}
    for id, from_s, until_s, watts in runs:
        on = (age_s > from_s - 1e-6) & (age_s < until_s - 1e-6)
        drawn_w = on * (watts(np.maximum(age_s - from_s, 0)) if callable(watts) else float(watts))
        house_w += drawn_w
        if id:
            plugs_w[id] = plugs_w.get(id, 0) + drawn_w
    return Frames.of(
        start_s + age_s, np.maximum(house_w, 0), period_s, after_gap=age_s == 0, plugs_w=plugs_w, **measured
    )


def simulated(home, from_s, until_s, rate_hz):
    return Frames.join(list(home.frames(START_S + from_s, START_S + until_s, rate_hz)))


@cache
def busy_home(rate_hz):
    """A simulated home in a hurry, and the library learnt from its last hours."""
    home = Home(switches_per_day=3000)
    return home, learn_from_plugs([simulated(home, -4 * 3600, 0, rate_hz)]).added_to(Library())


def error(estimates, frames):
    wrong_w = sum(np.abs(estimates.get(id, 0) - plug_w).sum() for id, plug_w in frames.plugs_w.items())
    return wrong_w / sum(plug_w.sum() for plug_w in frames.plugs_w.values())


def appliance_errors(library, frames):
    """Each plug's misassigned energy over its true energy, in the settled estimates."""
    settled = split(library, frames).settled
    return {id: np.abs(settled.get(id, 0) - plug_w).sum() / plug_w.sum() for id, plug_w in frames.plugs_w.items()}
