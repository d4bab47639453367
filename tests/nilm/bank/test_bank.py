import json
from dataclasses import replace

import numpy as np
import pytest

from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.device import OFF, Device, Mode, Switch
from edged.nilm.devices.library import Library
from edged.nilm.learn.alone import learn_alone
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home
from rigs.homes import DAY_S, START_S, busy_home, error, house, plain_library, simulated, split

KITCHEN = plain_library(kettle=2000, toaster=800, fridge=90)


@pytest.mark.parametrize("period_s", [1 / 12.5, 1 / 12, 0.5, 2, 10, 60])
def test_overlapping_appliances_are_found_at_any_rate(period_s):
    frames = house(
        1800, ("fridge", 240, 1440, 90), ("kettle", 480, 720, 2000), ("toaster", 960, 1200, 800), period_s=period_s
    )
    said = split(KITCHEN, frames)
    assert [switch[2] for switch in said.switches] == [240, 480, 720, 960, 1200, 1440]
    assert error(said.settled, frames) < 0.01
    assert error(said.live, frames) < 0.01
    assert np.median(said.settled["always_on"]) == pytest.approx(150, abs=5)


def test_a_load_that_is_in_no_library_is_unexplained():
    said = split(KITCHEN, house(600, (None, 200, 400, 1300)))
    assert not said.events
    assert said.settled["unexplained"][300 * 12] == pytest.approx(1300, abs=10)


def test_hindsight_corrects_a_first_guess():
    def heater(id, power_w, lasts_s):
        on = Mode(power_w=power_w, next={OFF: Switch(seen=30, after_s=[lasts_s])})
        return Device(id=id, modes={OFF: Mode(power_w=0), "on": on})

    library = Library(devices=[heater("kettle", 2000, 120), heater("dishwasher", 2030, 900)])
    said = split(library, house(1500, (None, 200, 1100, 2000), period_s=1))
    assert said.live["kettle"][210] > 1900
    assert said.switches == [("dishwasher", "on", 200), ("dishwasher", OFF, 1100)]


def test_two_that_stop_together_are_both_seen_to_stop():
    said = split(KITCHEN, house(300, ("kettle", 30, 150, 2000), ("toaster", 60, 150, 800)))
    assert sorted(said.switches[2:]) == [("kettle", OFF, 150), ("toaster", OFF, 150)]


@pytest.mark.parametrize("period_s", [1 / 12, 2])
def test_an_inrush_is_not_held_against_a_start_in_a_busy_house(period_s):
    def pump_w(age_s):
        return 300 * (1 + 5 * np.exp(-age_s / 0.5))

    lesson = house(120, (None, 40, 100, pump_w), period_s=period_s)
    library = Library(devices=[learn_alone("pump", [lesson] * 3).device])
    for start_s in range(200, 330, 10):  # wherever it falls between two checks of the level
        runs = (None, 10, 66, 40), (None, 146, 196, 70), ("pump", start_s, 380, pump_w)
        said = split(library, house(400, *runs, period_s=period_s))
        assert said.switches == [("pump", "on", start_s), ("pump", OFF, 380)]


def test_what_ran_before_a_long_gap_is_not_assumed_to_run_after_it():
    before, after = house(100, ("kettle", 50, 100, 2000)), house(100, start_s=START_S + 5000)
    said = split(KITCHEN, Frames.join([before, after]))
    assert said.switches == [("kettle", "on", 50), ("kettle", OFF, 5000)]


def test_frames_too_slow_to_show_appliances_pass_through():
    said = split(KITCHEN, house(DAY_S, (None, 9000, 18_000, 2000), period_s=900))
    assert not said.events
    assert said.settled["unexplained"][15] == pytest.approx(2000, abs=10)


def test_a_metered_appliance_is_counted_once():
    frames = house(300, ("heater", 50, 200, 2000), ("kettle", 100, 150, 2000))
    said = split(KITCHEN, frames, metered=["heater"])
    assert error(said.settled, frames) < 0.01


def test_reactive_power_tells_a_motor_from_a_heater_of_the_same_size():
    def running(var_per_w, seed=0):
        frames = house(40, (None, 10, 30, 500), seed=seed)
        return replace(frames, reactive_var=var_per_w * (frames.house_w - 150))

    kinds = {"motor": 0.7, "heater": 0.0}
    fits = [learn_alone(id, [running(var_per_w, seed) for seed in range(3)]) for id, var_per_w in kinds.items()]
    for id, var_per_w in kinds.items():
        assert split(Library(devices=[fit.device for fit in fits]), running(var_per_w, 9)).switches[0][0] == id


def test_a_heater_is_known_at_another_voltage():
    def running(rated_w, voltage_v):
        return house(40, (None, 10, 30, rated_w * (voltage_v / 245) ** 2), voltage_v=voltage_v, reactive_var=0)

    rated_w = {"kettle": 2200, "iron": 1900}
    library = Library(devices=[learn_alone(id, [running(watts, 245)] * 3).device for id, watts in rated_w.items()])
    first = split(library, running(2200, 228)).events[0]
    assert (first.device, first.power_w) == ("kettle", pytest.approx(1905, abs=10))


@pytest.mark.parametrize("learnt_hz", [12.5, 1.0])
@pytest.mark.parametrize("rate_hz", [12.5, 1.0])
def test_a_library_learnt_at_one_rate_works_at_another_on_real_power_alone(learnt_hz, rate_hz):
    home, library = busy_home(learnt_hz)
    full = simulated(home, 0, 2 * 3600, rate_hz)
    assert error(split(library, Frames.of(full.time_s, full.house_w, full.span_s)).settled, full) < 0.35


def test_an_appliance_whose_power_moves_15_percent_in_a_month_stays_found():
    home = Home(appliances=3, drift={"fridge": 0.15}, drift_from_s=START_S)
    library = learn_from_plugs([simulated(home, -3 * DAY_S, 0, 0.1)]).added_to(Library())
    bank, frames = Bank(library, live=False), simulated(home, 0, 30 * DAY_S, 0.1)
    fridge_w = np.append(bank.feed(frames).settled.of("fridge"), bank.flush().settled.of("fridge"))
    last_days = frames.time_s > START_S + 27 * DAY_S
    truth_w = frames.plugs_w["fridge"][last_days]
    assert np.abs(fridge_w[last_days] - truth_w).sum() < 0.15 * truth_w.sum()
    gains = {id: gain for id, (_, gain) in bank.memory()["drift"].items()}
    assert gains.pop("fridge") == pytest.approx(1.15, abs=0.03)
    assert all(gain == pytest.approx(1, abs=0.05) for gain in gains.values())


@pytest.mark.parametrize("stop_s", [59, 61, 100, 179.5, 250])
def test_a_new_bank_goes_on_from_the_memory_of_the_last(stop_s):
    frames = house(300, ("kettle", 60, 180, 2000))
    first = Bank(KITCHEN)
    before_w = first.feed(frames[frames.time_s < START_S + stop_s]).settled.of("kettle")
    after = split(KITCHEN, frames[len(before_w) :], memory=json.loads(json.dumps(first.memory())))
    assert error({"kettle": np.append(before_w, after.settled["kettle"])}, frames) < 0.01
