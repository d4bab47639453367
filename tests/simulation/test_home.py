import numpy as np
import pytest
from numpy.testing import assert_allclose

from edged.meter.frames import Frames
from edged.simulation import Home

START_S, DAY_S = 1_767_225_600, 86_400


def lived(home, from_s, to_s, rate_hz):
    return Frames.join(list(home.frames(START_S + from_s, START_S + to_s, rate_hz)))


def test_a_seed_is_one_home_wherever_its_life_is_cut():
    whole = lived(Home(3), 0, DAY_S, 0.5)
    pieces = Frames.join([lived(Home(3), 0, 30_001, 0.5), lived(Home(3), 30_001, DAY_S, 0.5)])
    assert_allclose(pieces.house_w, whole.house_w)
    assert_allclose(np.diff(pieces.time_s), pieces.span_s[1:])
    assert abs(lived(Home(4), 0, DAY_S, 0.5).house_w - whole.house_w).mean() > 50


def test_every_rate_gives_the_same_energy():
    fast, slow = (lived(Home(), 0, DAY_S, rate_hz).plugs_w for rate_hz in (2, 1 / 60))
    for id in ("fridge", "kettle", "oven"):
        assert slow[id].mean() == pytest.approx(fast[id].mean(), rel=0.01) and fast[id].any()


def test_the_house_is_the_appliances_and_the_always_on_load():
    home = Home(unknown_loads=False)
    frames = lived(home, 0, DAY_S, 1)
    rest_w = frames.house_w - sum(frames.plugs_w.values())
    assert rest_w.mean() == pytest.approx(home.always_on_w, abs=0.5) and 0.3 < rest_w.std() < 3
    assert lived(Home(), 0, DAY_S, 1).house_w.mean() > frames.house_w.mean() + 10


def test_a_fridge_starts_with_an_inrush():
    fridge_w = lived(Home(), 0, 2 * 3600, 12.5).plugs_w["fridge"]
    assert fridge_w.max() > 5 * np.median(fridge_w[fridge_w > 0])


def test_people_sleep_at_night():
    frames = lived(Home(), 0, 28 * DAY_S, 1 / 60)
    hours = frames.time_s[frames.plugs_w["kettle"] > 0] / 3600 % 24
    assert len(hours) > 100 and not ((hours > 1) & (hours < 3.5)).any()


@pytest.mark.parametrize("appliances", [5, 40])
def test_appliances_and_switches_can_be_set(appliances):
    home = Home(appliances=appliances, switches_per_day=3000)
    assert len(set(home.ids)) == appliances
    assert home.switches(START_S, START_S + DAY_S) == pytest.approx(3000, rel=0.08)


def test_one_appliance_can_drift():
    homes = Home(), Home(drift={"fridge": 0.15}, drift_from_s=START_S)
    steady, ageing = (lived(home, 30 * DAY_S, 30 * DAY_S + 7200, 0.1).plugs_w for home in homes)
    assert ageing["fridge"].sum() / steady["fridge"].sum() == pytest.approx(1.15, abs=0.001)
    assert_allclose(ageing["freezer"], steady["freezer"])


def test_varying_loads_are_added_to_the_same_home_wherever_its_life_is_cut():
    plain, large = Home(), Home(heat_pump=True, charger="tapering")
    assert large.ids == (*plain.ids, "heat_pump", "ev_charger")
    without, whole = lived(plain, 0, 3 * DAY_S, 0.1), lived(large, 0, 3 * DAY_S, 0.1)
    assert_allclose(whole.plugs_w["fridge"], without.plugs_w["fridge"])
    added_w = whole.plugs_w["heat_pump"] + whole.plugs_w["ev_charger"]
    assert (whole.house_w - without.house_w).mean() == pytest.approx(added_w.mean(), rel=0.02)
    assert_allclose(lived(large, 30_000, 3 * DAY_S, 0.1).house_w, whole.house_w[3000:])
    slow = lived(large, 0, 3 * DAY_S, 1 / 300).plugs_w
    assert (slow["heat_pump"] + slow["ev_charger"]).mean() == pytest.approx(added_w.mean(), rel=0.01)


def test_a_heat_pump_steps_drifts_and_defrosts_in_winter_and_mostly_rests_in_summer():
    home = Home(appliances=0, heat_pump=True)
    winter_w, summer_w = (lived(home, day * DAY_S, (day + 3) * DAY_S, 0.1).plugs_w["heat_pump"] for day in (0, 200))
    moves_w = np.abs(np.diff(winter_w))[(winter_w[1:] > 0) & (winter_w[:-1] > 0)]
    assert np.count_nonzero(moves_w > 250) > 10 and 0 < np.median(moves_w) < 5
    assert np.count_nonzero((winter_w[1:] == 2450) & (winter_w[:-1] == 0)) > 10
    assert summer_w.mean() < 0.3 * winter_w.mean()


def test_one_charger_tapers_at_night_and_the_other_follows_the_sun():
    tapering, solar = (lived(Home(appliances=0, charger=kind), 0, 7 * DAY_S, 1 / 60) for kind in ("tapering", "solar"))
    hours = solar.time_s / 3600 % 24
    tapering_w, solar_w = tapering.plugs_w["ev_charger"], solar.plugs_w["ev_charger"]
    assert not tapering_w[(hours > 7) & (hours < 19)].any()
    assert 0.1 < np.mean(tapering_w[tapering_w > 0] < 7000) < 0.3
    assert not solar_w[(hours < 7) | (hours > 17)].any()
    assert np.ptp(np.percentile(solar_w[solar_w > 0], [10, 90])) > 1000


def test_panels_follow_the_sun_and_leave_the_house_as_it_was():
    def day(start_s, solar):
        return Frames.join(list(Home(solar=solar).frames(start_s, start_s + 86_400, 1 / 60)))

    winter, summer = (day(86_400 * number, True) for number in (0, 180))
    assert not winter.solar_w[: 7 * 60].any()
    assert summer.solar_w.sum() > 3 * winter.solar_w.sum() > 0
    assert summer.grid_w.min() < 0
    assert summer.grid_w + summer.solar_w == pytest.approx(day(86_400 * 180, False).house_w)
