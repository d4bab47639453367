"""Discovery on made-up mains, whose loads are known."""

import numpy as np
import pytest

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.device import OFF, Device
from edged.nilm.devices.library import Library
from edged.nilm.discover import survey
from edged.nilm.discover.search import find_loads
from edged.simulation import Home
from rigs.strays import strays

HOUR_S, DAY_S = 3600, 86_400
FRIDGE = [(start_s, 1000 + 60 * (start_s % 7), 90) for start_s in range(500, 3 * DAY_S, 3001)]
KETTLE = [(start_s, 120 + 10 * (start_s % 9), 2900) for start_s in range(7000, 3 * DAY_S, 19_001)]
DISHWASHER = [
    (start_s + after_s, lasts_s, watts)
    for start_s in range(30_000, 3 * DAY_S, 61_000)
    for after_s, lasts_s, watts in ((0, 4300, 160), (540, 840, 1900), (3200, 660, 1900))
]


def mains(runs, days=1, **measured):
    time_s = np.arange(10.0, days * DAY_S, 10)
    house_w = 120 + np.random.default_rng(0).standard_normal(len(time_s))
    for start_s, lasts_s, watts in runs:
        house_w += watts * ((time_s > start_s) & (time_s <= start_s + lasts_s))
    return Frames.of(time_s, house_w, 10, **measured)


def discovered(frames, library=None):
    library = library or Library()
    return find_loads([frames], library).added_to(library)


def sizes_w(device):
    return sorted({mode.power_w for mode in device.modes.values()} - {0})


def near(*watts):
    return pytest.approx(list(watts), rel=0.05)


@pytest.fixture(scope="module")
def first_day():
    return discovered(mains(FRIDGE + KETTLE))


def test_recurring_loads_become_unnamed_devices_and_the_rest_is_always_on(first_day):
    kettle, fridge = sorted(first_day.devices, key=sizes_w, reverse=True)
    assert (sizes_w(kettle), sizes_w(fridge)) == (near(2900), near(90))
    assert (kettle.suggestion, fridge.suggestion) == ("kettle", "fridge")
    assert {(device.discovered, device.name, device.type) for device in first_day.devices} == {(True, None, None)}
    assert np.array(kettle.last_runs) == pytest.approx(np.array(KETTLE)[:5, :2], abs=21)
    assert first_day.background.always_on_w == pytest.approx(120, abs=4)


def test_the_same_day_again_changes_nothing(first_day):
    assert discovered(mains(FRIDGE + KETTLE), first_day) is first_day


def test_more_days_sharpen_loads_under_their_ids_and_a_programme_is_one_appliance(first_day):
    *old, dishwasher = discovered(mains(FRIDGE + KETTLE + DISHWASHER, 3), first_day).devices
    for before, after in zip(first_day.devices, old, strict=True):
        assert (after.id, sizes_w(after)) == (before.id, near(*sizes_w(before)))
        assert after.modes[OFF].next["on"].seen > 2 * before.modes[OFF].next["on"].seen
    assert (dishwasher.id, dishwasher.suggestion, sizes_w(dishwasher)) == ("load_3", "dishwasher", near(160, 2060))


def test_what_is_known_or_was_forgotten_is_not_proposed_and_its_id_is_not_reused(first_day):
    forgotten = min(first_day.devices, key=sizes_w)
    library = Library(devices=(Device.from_wattage("kettle", 3000),), forgotten=(forgotten,))
    toaster = [(start_s, 150, 850) for start_s in range(3000, DAY_S, 17_000)]
    kettle, new = discovered(mains(FRIDGE + KETTLE + toaster), library).devices
    assert (kettle, sizes_w(new)) == (library.devices[0], near(850))
    assert new.id != forgotten.id


def test_a_load_that_was_named_or_forgotten_during_the_search_is_left_alone(first_day):
    findings = find_loads([mains(FRIDGE + KETTLE, 2)], first_day)
    named, forgotten = first_day.devices
    named = named.model_copy(update={"name": "Ours", "discovered": False})
    assert len(findings.devices) == 2
    assert findings.added_to(Library(devices=(named,), forgotten=(forgotten,))).devices == (named,)


def test_an_appliance_with_its_own_meter_is_taken_off_the_house():
    frames = mains(FRIDGE + KETTLE, plugs_w={"kettle": mains(KETTLE).house_w - mains([]).house_w})
    assert [sizes_w(device) for device in find_loads([frames], Library(), ["kettle"]).devices] == [near(90)]


@pytest.mark.parametrize("seed", [1, 2, 6])
def test_nothing_is_invented_from_noise_or_clouds(seed):
    found = {kind: discovered(frames).devices for kind, frames in strays(seed=seed, days=1).items()}
    assert found == dict.fromkeys(found, ())


def test_steps_that_a_stale_solar_reading_may_explain_make_no_load():
    assert not discovered(mains(FRIDGE, doubt_w=30)).devices


@pytest.mark.parametrize(
    "frames", [Frames.join([]), mains([])[:3], mains([]), mains([(7000, 300, 640), (30_000, 2000, 410)])]
)
def test_too_little_makes_no_load(frames):
    assert not discovered(frames).devices


def test_a_long_recording_is_searched_in_turns_wherever_its_blocks_are_cut(monkeypatch):
    monkeypatch.setattr(survey, "MOST_FRAMES", 5000)
    monkeypatch.setattr(survey, "BLOCK", 2500)
    frames = mains(FRIDGE + [(start_s, 150, 2900) for start_s in range(52_000, DAY_S, 7001)])
    findings = find_loads([frames], Library())
    assert [sizes_w(device) for device in findings.devices] == [near(90), near(2900)]
    assert find_loads((frames[first : first + 777] for first in range(0, len(frames), 777)), Library()) == findings


def test_at_12_hz_a_fridge_is_learnt_with_its_inrush_and_followed():
    home = Home(appliances=1, unknown_loads=False)
    (fridge,) = find_loads(home.frames(0, 6 * HOUR_S), Library()).devices
    start = fridge.modes["on"].start
    assert start.step_s == pytest.approx(0.08)
    assert start.response().max() > 4
    later, bank = Frames.join(list(home.frames(6 * HOUR_S, 8 * HOUR_S))), Bank(Library(devices=(fridge,)))
    estimate_w = np.concatenate([split.settled.of(fridge.id) for split in (bank.feed(later), bank.flush())])
    assert np.abs(estimate_w - later.plugs_w["fridge"]).sum() < 0.1 * later.plugs_w["fridge"].sum()


@pytest.mark.parametrize(
    ("case", "day", "fridge_w"), [("redd1", 0, 175), ("redd3", 0, 112), ("refit2", 0, 72), ("refit2", 6, 72)]
)
def test_a_real_fridge_is_found_in_a_first_day_even_a_busy_one(shared, case, day, fridge_w):
    frames = Frames.join(list(read_recordings(sorted(shared.glob(f"data/cases/{case}/*/*.gz")))))
    devices = discovered(frames[frames.span_s.cumsum() // DAY_S == day]).devices
    assert [sizes_w(device) for device in devices if device.suggestion == "fridge"] == [near(fridge_w)]


def test_a_load_that_runs_once_a_week_is_found():
    weekly = [(start_s, 5400, 2600) for start_s in range(40_000, 28 * DAY_S, 7 * DAY_S)]
    assert [max(sizes_w(device)) for device in discovered(mains(weekly, 28)).devices] == near(2600)


def test_a_frost_free_fridge_gets_its_heater():
    runs = [(start_s, 1200, 120) for start_s in range(500, 4 * DAY_S, 3000)]
    heaters = [(start_s + 1200, 900, 450) for start_s, _, _ in runs[5::14]]
    (fridge,) = discovered(mains(runs + heaters, 4)).devices
    assert (fridge.suggestion, sizes_w(fridge)) == ("fridge", near(120, 450))


def test_a_light_that_is_left_on_for_hours_is_found_and_is_no_fridge():
    nights = [(day * DAY_S + 60_000 + 900 * (day % 3), 14_000 + 2500 * (day % 4), 140) for day in range(6)]
    fridge = [(start_s, 1100, 90) for start_s in range(500, 6 * DAY_S, 3001)]
    devices = discovered(mains(fridge + nights, 6)).devices
    assert [(device.suggestion, sizes_w(device)) for device in devices] == [("fridge", near(90)), (None, near(140))]


def in_apparent_power(**measured):
    """A compressor of 85 W and 110 var, over electronics of 60 W and -100 var, with lights by day."""
    lights = [(start_s, 2500, 150 + start_s % 97) for start_s in range(20_000, 60_000, 4700)]
    running = mains([(start_s, 800, 1000) for start_s in range(500, DAY_S, 2900)]).house_w > 500
    real_w = mains(lights).house_w - 60 + 85 * running
    return Frames.of(mains([]).time_s, np.hypot(real_w, 110 * running - 100), 10, **measured)


def test_a_fridge_that_apparent_power_shows_far_too_small_draws_what_compressors_do():
    (fridge,) = (device for device in discovered(in_apparent_power()).devices if device.suggestion == "fridge")
    assert fridge.modes["on"].mains_w < 35
    assert fridge.modes["on"].power_w == 65


@pytest.mark.parametrize("every_s", [3100, 7000])
@pytest.mark.parametrize("measured", [{}, {"voltage_v": 230}])
def test_a_small_fridge_in_real_power_keeps_its_size(measured, every_s):
    small = [(start_s, 1500, 42) for start_s in range(500, DAY_S, every_s)]
    assert [sizes_w(device) for device in discovered(mains(small, **measured)).devices] == [near(42)]


def test_a_lone_burst_of_another_heater_is_not_learnt_as_a_way_of_the_dishwasher():
    grill = [(start_s, 780, 2060) for start_s in (12_000, 140_000)]
    devices = discovered(mains(FRIDGE + DISHWASHER + grill, 3)).devices
    (dishwasher,) = (device for device in devices if device.suggestion == "dishwasher")
    assert [start_s for start_s, _ in dishwasher.last_runs] == pytest.approx(
        [30_000, 91_000, 152_000, 213_000], abs=600
    )


def test_a_load_is_dropped_if_a_later_search_of_the_same_days_does_not_find_it(first_day):
    kettle = max(first_day.devices, key=sizes_w)
    mistaken = kettle.model_copy(update={"id": "load_9", "modes": Device.from_wattage("load_9", 5000).modes})
    library = first_day.with_devices([mistaken])
    assert "load_9" not in {device.id for device in discovered(mains(FRIDGE + KETTLE, 2), library).devices}
    later = mains(FRIDGE + KETTLE, 3)
    assert "load_9" in {device.id for device in discovered(later[later.time_s > DAY_S], library).devices}
