"""Homes that are easy to get wrong, from learning to the split. The error of reporting nothing is 1."""

from dataclasses import replace

import numpy as np
import pytest

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Library
from edged.nilm.discover.rivals import learn_with_rivals
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.alone import learn_alone
from edged.simulation import Home
from rigs.homes import DAY_S, START_S, appliance_errors, house, plain_library, simulated, split

HOUR_S = 3600


def daily(id, hour, lasts_s, watts, days=7):
    starts_s = hour * HOUR_S + DAY_S * np.arange(days) + np.random.default_rng(round(hour)).uniform(0, 1200, days)
    return [(id, start_s, start_s + lasts_s, watts) for start_s in starts_s]


def learnt(frames):
    return learn_with_rivals([frames]).added_to(Library())


@pytest.mark.parametrize("heater_w", [1500, 3000])
@pytest.mark.parametrize("taught", ["by wattage", "by switching"])
def test_a_kettle_is_not_given_the_nights_of_an_unknown_heater(taught, heater_w):
    switched = Library(devices=[learn_alone("kettle", [house(30, (None, 10, 20, 2000))] * 3).device])
    library = plain_library(kettle=2000) if taught == "by wattage" else switched
    boils = *daily("kettle", 10, 180, 2000), *daily("kettle", 18, 180, 2000)
    frames = house(7 * DAY_S, *boils, *daily(None, 0.5, 8 * HOUR_S, heater_w), period_s=10)
    assert appliance_errors(library, frames)["kettle"] < 0.1


def furnace(seed=0, standby_w=29):
    burns = [("furnace", start_s, start_s + 600, 400) for start_s in range(2000, 4 * DAY_S, 7000)]
    lights = daily(None, 18, 3 * HOUR_S, 150, 4)
    return house(4 * DAY_S, ("furnace", 0, 4 * DAY_S, standby_w), *burns, *lights, period_s=10, seed=seed)


@pytest.mark.parametrize(
    ("rows", "read_w"),
    [
        (np.r_[50, 9000:9003, 20_000, 31_000:31_002], 1),
        (np.r_[50, 9000:9002, 20_000], 30_000),
        (np.r_[9000:17_640], 0),
        (np.r_[9000:17_640], np.nan),
    ],
    ids=["dropouts", "spikes", "a day at zero", "a day of silence"],
)
def test_the_faults_of_a_plug_do_not_shape_a_model(rows, read_w):
    frames = furnace()
    frames.plugs_w["furnace"][rows] = read_w
    library = learnt(frames)
    sizes_w = {name: mode.power_w for name, mode in library.devices[0].modes.items()}
    assert sizes_w == pytest.approx({OFF: 29, "on": 429}, abs=2)
    assert appliance_errors(library, furnace(seed=1))["furnace"] < 0.03


def test_an_appliance_with_no_standby_is_not_its_own_rival_after_a_day_at_zero():
    frames = furnace(standby_w=0)
    frames.plugs_w["furnace"][9000:17_640] = 0
    assert appliance_errors(learnt(frames), furnace(seed=1, standby_w=0))["furnace"] < 0.03


def wash(id, hour, days, *phases):
    return [run for after_s, lasts_s, watts in phases for run in after(daily(id, hour, lasts_s, watts, days), after_s)]


def after(runs, delay_s):
    return [(id, start_s + delay_s, end_s + delay_s, watts) for id, start_s, end_s, watts in runs]


DISHWASHER = (0, 4300, 70), (540, 840, 2000), (3200, 660, 2000)
WASHER = (0, 3600, 70), (200, 1300, 2000)
OVEN = (0, 700, 2030), *((950 + 330 * burst, 100, 2030) for burst in range(8))


@pytest.mark.parametrize("period_s", [10, 60])
def test_programmes_are_told_by_their_phases_from_each_other_and_from_other_heaters_of_their_size(period_s):
    def home(days, washer_h, dishwasher_h, oven_h, heater_h):
        runs = *wash("washer", washer_h, days, *WASHER), *wash("dishwasher", dishwasher_h, days, *DISHWASHER)
        others = *wash(None, oven_h, days, *OVEN), *daily(None, heater_h, 2400, 2050, days)
        return house(days * DAY_S, *runs, *others, period_s=period_s)

    library = learnt(home(7, 9, 20, 17, 6))
    assert {device.id: len(device.modes) for device in library.devices} == {"washer": 4, "dishwasher": 6}
    assert max(appliance_errors(library, home(4, 19, 7, 12, 15)).values()) < 0.1


def test_an_appliance_that_stops_between_its_bursts_has_a_pause_mode():
    library = learnt(house(7 * DAY_S, *wash("oven", 17, 7, *OVEN), period_s=10))
    modes = library.devices[0].modes
    assert set(modes) == {OFF, "on", "pause", "on_2", "pause_2"}
    assert modes["on"].next["pause"].after_s == pytest.approx([700] * 7, abs=10)


def test_at_a_row_a_minute_no_appliance_does_worse_than_reporting_nothing():
    home = Home(1)
    frames = simulated(home, -10 * DAY_S, 0, 1 / 60)
    plugged = replace(frames, plugs_w={id: frames.plugs_w[id] for id in ("washer", "dishwasher", "fridge")})
    errors = appliance_errors(learnt(plugged), simulated(home, 0, 7 * DAY_S, 1 / 60))
    assert max(errors[id] for id in plugged.plugs_w) < 0.5, errors


def error_by_type(library, frames, type, plug):
    settled, plug_w = split(library, frames).settled, frames.plugs_w[plug]
    said_w = sum(settled[device.id] for device in library.devices if device.suggestion == type)
    return np.abs(said_w - plug_w).sum() / plug_w.sum()


def earlier_and_later(**options):
    home = Home(appliances=2, **options)
    return simulated(home, -5 * DAY_S, 0, 1 / 20), simulated(home, 0, 3 * DAY_S, 1 / 20)


@pytest.mark.parametrize("charger", ["tapering", "solar"])
def test_a_charger_is_learnt_from_its_plug_and_does_not_hide_the_fridge(charger):
    earlier, later = earlier_and_later(charger=charger)
    library = learnt(earlier)
    assert any(mode.varying for mode in library.devices[-1].modes.values())
    errors = appliance_errors(library, later)
    assert errors["ev_charger"] < 0.1 and errors["fridge"] < 0.15


def test_a_heat_pump_is_learnt_from_its_plug_and_followed_through_its_defrosts_and_speeds_in_the_cold():
    earlier, later = earlier_and_later(heat_pump=True)
    library = learnt(earlier)
    varying = library.devices[-1].modes["on"].varying
    assert varying.jump_w == pytest.approx(350, rel=0.15)  # its stops are no jumps
    settled, is_cold = split(library, later).settled, later.outdoor_c < 6
    for id in ("heat_pump", "fridge"):
        assert np.abs(settled[id] - later.plugs_w[id])[is_cold].sum() < 0.1 * later.plugs_w[id][is_cold].sum()


def test_a_heat_pump_with_defrosts_and_speeds_is_discovered_and_followed_on_mild_days_too():
    earlier, later = earlier_and_later(heat_pump=True)
    library = find_loads([earlier], Library()).added_to(Library())
    pump, defrosts = [device for device in library.devices if device.suggestion == "hvac"]
    assert pump.modes["on"].varying
    assert defrosts.modes["on"].power_w == pytest.approx(2450, rel=0.03)
    assert error_by_type(library, later, "hvac", "heat_pump") < 0.3
    assert error_by_type(library, later, "kettle", "kettle") < 0.3
    assert library.background.always_on_w > 30
    assert appliance_errors(learnt(earlier), later)["heat_pump"] < 0.2


def test_a_car_is_told_from_the_heat_pump_that_runs_beside_it():
    earlier, later = earlier_and_later(heat_pump=True, charger="tapering")
    library = find_loads([earlier], Library()).added_to(Library())
    assert error_by_type(library, later, "ev_charger", "ev_charger") < 0.1
    assert error_by_type(library, later, "hvac", "heat_pump") < 0.4


def test_a_drum_is_still_evidence_of_a_washer_in_a_home_with_a_car():
    home = Home(1, charger="solar")
    library = learnt(simulated(home, -8 * DAY_S, 0, 1 / 10))
    later = simulated(home, 0, 5 * DAY_S, 1 / 10)
    assert appliance_errors(library, replace(later, plugs_w={"washer": later.plugs_w["washer"]}))["washer"] < 0.2


@pytest.mark.parametrize("period_s", [30, 60])
def test_a_dryer_whose_thermostat_switches_every_few_rows_is_followed(period_s):
    runs = [("dryer", day * DAY_S + 32_400 + 227 * burst, 140) for day in range(4) for burst in range(18)]
    frames = house(4 * DAY_S, *[(id, at_s, at_s + lasts_s, 4600) for id, at_s, lasts_s in runs], period_s=2)
    means = downsample(frames, period_s)
    assert appliance_errors(learnt(means), means)["dryer"] < 0.15


def test_an_unknown_load_of_a_dishwashers_size_that_lasts_for_hours_is_soon_told_from_it():
    washes = daily("dishwasher", 9, 900, 2900) + daily("dishwasher", 9.7, 900, 2900)
    others = [run for hour in range(11, 20) for run in daily(None, hour, 200, 400 * (hour - 10), days=2)]
    library = learnt(house(7 * DAY_S, *washes, *others, period_s=10))
    hob = [(None, at_s, at_s + 40, 1700) for at_s in range(7000, 8500, 100)]
    said = split(library, house(30_000, (None, 3000, 20_000, 3000), *hob, period_s=10))
    assert np.count_nonzero(said.settled["dishwasher"]) * 10 < 1800


def test_a_charger_that_follows_the_sun_is_taken_for_a_charger():
    devices = find_loads([earlier_and_later(charger="solar")[0]], Library()).devices
    assert [device.suggestion for device in devices if "varying" in device.sizes] == ["ev_charger"]


def test_a_heater_of_the_kettles_very_size_is_too_long_to_be_the_kettle():
    said = split(plain_library(kettle=2000), house(32_400, (None, 1800, 30_600, 2000), period_s=10))
    assert not said.settled["kettle"].any()


@pytest.mark.parametrize("charger", ["tapering", "solar"])
def test_a_charger_is_discovered_as_one_varying_device(charger):
    earlier, later = earlier_and_later(charger=charger)
    library = find_loads([replace(earlier, plugs_w={})], Library()).added_to(Library())
    (found,) = (device for device in library.devices if any(mode.varying for mode in device.modes.values()))
    assert appliance_errors(library, replace(later, plugs_w={found.id: later.plugs_w["ev_charger"]}))[found.id] < 0.2


def test_home_assistants_hourly_rows_give_totals_and_no_runs(tmp_path):
    hours = np.arange(72)
    watts = 150 + 2000 * (hours % 24 == 8) + 90 * (hours % 3 == 0)
    times = (np.datetime64(round(START_S), "s") + HOUR_S * hours).astype(str)
    rows = (f"sensor.house_power,{state},{time}.000Z\n" for state, time in zip(watts, times, strict=True))
    (tmp_path / "history.csv").write_text("entity_id,state,last_changed\n" + "".join(rows))
    frames = Frames.join(list(read_recordings([tmp_path / "history.csv"])))
    said = split(plain_library(heater=2000, fridge=90), frames)
    assert (said.events, said.settled["heater"].any(), said.settled["fridge"].any()) == ([], False, False)
    assert (said.settled["always_on"] + said.settled["unexplained"]) @ frames.span_s == HOUR_S * watts[:-1].sum()
    assert not find_loads([frames], Library()).devices
