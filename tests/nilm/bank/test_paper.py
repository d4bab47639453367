"""The claims of Dong et al.: their simulation (section IV) and their experiment (section V)."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.nilm.devices.device import OFF, Device, Mode
from edged.nilm.devices.dynamics import Dynamics
from edged.nilm.devices.library import Library
from edged.nilm.learn.alone import learn_alone
from rigs import paper
from rigs.homes import house, split


def test_the_simulation_is_recovered_in_95_percent_of_draws():
    outcomes = Counter(map(paper.outcome, range(paper.DRAWS)))
    assert outcomes["right"] >= 0.95 * 200, outcomes


def scaled_to_30_w(path):
    """Real power alone, and of one size, so that nothing is left to go by but the start."""
    frames = Frames.join(list(read_recordings([path])))
    return Frames.of(frames.time_s, frames.house_w * 30 / np.median(frames.house_w[-25:]), frames.span_s)


@pytest.mark.parametrize("left_out", range(3))
def test_a_real_bulb_and_fan_of_equal_power_are_told_apart_by_their_starts(shared, left_out):
    folder = shared / "data/cases/office/teach"
    starts = {
        "bulb": [scaled_to_30_w(path) for path in sorted(folder.glob("bulb/*"))],
        "fan": [scaled_to_30_w(path) for path in sorted(folder.glob("fan/fan1_*"))],
    }
    tests = {id: recordings.pop(left_out) for id, recordings in starts.items()}
    library = Library(devices=[learn_alone(id, recordings).device for id, recordings in starts.items()])
    for id, frames in tests.items():
        said = split(library, replace(frames, house_w=frames.house_w + 100))
        assert [(event.device, event.mode) for event in said.events] == [(id, "on")]


def test_of_two_with_the_same_dynamics_the_maximum_power_picks_the_right_one():
    start = Dynamics(step_s=1 / 12, a=[[0.7]], b=[0.3], c=[0.7], d=0.3)

    def library(monitor_max_w):
        sizes = {"monitor": {"power_w": 1000, "max_w": monitor_max_w}, "microwave": {"power_w": 2400, "max_w": 5000}}
        modes = {id: Mode(**size, min_w=0, spread_w=800, start=start) for id, size in sizes.items()}
        return Library(devices=[Device(id=id, modes={OFF: Mode(power_w=0), "on": on}) for id, on in modes.items()])

    frames = house(60, (None, 10, 40, lambda age_s: 1400 * (1 - 0.7 ** (12 * age_s + 1))))
    assert split(library(monitor_max_w=5000), frames).switches[0] == ("monitor", "on", 10)
    assert split(library(monitor_max_w=1200), frames).switches == [("microwave", "on", 10), ("microwave", OFF, 40)]
