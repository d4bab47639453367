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
