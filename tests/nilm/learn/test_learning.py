from dataclasses import replace

import control
import numpy as np
import pytest

from edged.meter.frames import Frames
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Library
from edged.nilm.learn.alone import learn_alone
from edged.nilm.learn.arx import fit_start
from edged.nilm.learn.lesson import Lesson
from edged.nilm.learn.plugs import learn_from_plugs
from rigs.homes import error, house, plain_library, split


def motor_w(age_s):
    return 200 + 600 * np.exp(-age_s / 0.3)


def every(period_s, id, lasts_s, watts, count=8, from_s=100):
    return [(id, from_s + run * period_s, from_s + run * period_s + lasts_s, watts) for run in range(count)]


def test_the_fitted_system_has_unit_gain_and_follows_both_an_inrush_and_a_warm_up():
    steps = np.arange(3000)
    true = 1 + 3 * 0.6**steps + 0.2 * 0.998**steps
    start, gain = fit_start(1.1 * true + np.random.default_rng(0).normal(0, 0.005, len(steps)), 0.08)
    system = control.ss(start.a, np.array([start.b]).T, [start.c], start.d, start.step_s)
    simulated = control.step_response(system, steps * 0.08).outputs
    assert control.dcgain(system) == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(gain * simulated, 1.1 * true, rtol=0.03)
    np.testing.assert_allclose(start.response(), simulated[: len(start.response())], atol=2e-3)


def test_a_plain_step_gets_no_dynamics():
    assert fit_start(1 + np.random.default_rng(0).normal(0, 0.01, 200), 0.08)[0] is None


@pytest.mark.parametrize(("base_w", "noise_w"), [(0, 0.2), (1300, 15)], ids=["at the plug", "on a live background"])
@pytest.mark.parametrize("until_s", [20, 30], ids=["with a stop", "without"])
def test_an_appliance_is_learnt_from_being_switched_alone(base_w, noise_w, until_s):
    takes = [house(30, (None, 10, until_s, motor_w), base_w=base_w, noise_w=noise_w, seed=seed) for seed in range(3)]
    fit = learn_alone("blender", takes)
    on = fit.device.modes["on"]
    assert (on.power_w, fit.device.standby_w) == (pytest.approx(200, rel=0.04), 0)
    assert on.min_w < 200 < on.max_w
    assert on.start.response()[0] == pytest.approx(4, rel=0.1)
    assert fit.explained > 0.9
    frames = house(60, ("blender", 20, 45, motor_w))
    assert error(split(Library(devices=[fit.device]), frames).settled, frames) < 0.05


def test_a_programme_is_learnt_as_modes_with_their_times():
    runs = [*every(4000, "dishwasher", 2000, 120), *every(4000, "dishwasher", 600, 2000, from_s=700)]
    device = learn_from_plugs([house(32_000, *runs, period_s=2)]).fits[0].device
    assert list(device.modes) == [OFF, "on_120w", "on_2120w"]
    assert set(device.modes["on_2120w"].next["on_120w"].after_s) == {600}
    assert set(device.modes["on_120w"].next) == {OFF, "on_2120w"}


def test_it_detects_with_the_mains_figures_and_reports_the_plugs():
    both_legs = house(8000, *every(1000, "dryer", 300, 5000), period_s=2)
    late_leg_w = np.roll(both_legs.plugs_w["dryer"], 2) / 2 + 3
    library = learn_from_plugs([replace(both_legs, plugs_w={"dryer": late_leg_w})]).added_to(Library())
    dryer_w = split(library, both_legs).settled["dryer"]
    assert (dryer_w[10], dryer_w[100]) == (pytest.approx(3), pytest.approx(2503, rel=0.02))


def test_the_rest_of_the_house_is_learnt_too():
    frames = house(8000, *every(1000, "kettle", 120, 2000), *every(1000, None, 60, 700, from_s=500), period_s=2)
    background = learn_from_plugs([frames]).background
    assert background.always_on_w == pytest.approx(150, abs=5)
    assert sum(count for size_w, count in background.steps.items() if 650 < size_w < 750) == 16


def test_a_glitch_of_the_plug_is_no_mode():
    frames = house(8000, *every(1000, "kettle", 120, 2000), period_s=2)
    frames.plugs_w["kettle"][1777] = 32_767
    assert list(learn_from_plugs([frames]).fits[0].device.modes) == [OFF, "on"]


@pytest.mark.parametrize(
    ("plug_w", "cause"),
    [
        (lambda time_s: 0 * time_s, "never switched on"),
        (lambda time_s: np.nan * time_s, "no readings"),
        (lambda time_s: 900.0 * (time_s % 1000 < 200), "mains shows none"),
    ],
)
def test_data_that_cannot_support_a_model_is_named(plug_w, cause):
    frames = house(8000, period_s=2)
    fit = learn_from_plugs([replace(frames, plugs_w={"iron": plug_w(frames.time_s)})]).fits[0]
    assert fit.device is None
    assert cause in fit.note


def test_noise_alone_teaches_nothing():
    assert learn_alone("ghost", [house(60, noise_w=30, base_w=1300), Frames.join([])]).device is None


def test_one_start_gives_a_model_and_a_caution():
    fit = learn_alone("kettle", [house(30, (None, 10, 20, 2000))])
    assert fit.device
    assert "few starts" in fit.note


def test_learning_again_keeps_the_owners_name_and_the_other_devices():
    known = plain_library(kettle=1800, toaster=800)
    known = known.with_devices([known.devices[0].model_copy(update={"name": "Big kettle"})])
    library = Lesson([learn_alone("kettle", [house(30, (None, 10, 20, 2000))])]).added_to(known)
    assert [(device.id, device.name) for device in library.devices] == [("kettle", "Big kettle"), ("toaster", None)]
    assert library.devices[0].modes["on"].power_w == pytest.approx(2000, abs=5)
    assert library.revision == known.revision + 1
