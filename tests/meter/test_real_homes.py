"""The meter with the rest of the pipeline behind it."""

import pytest

from edged.meter.meter import Arrival
from rigs.daemons import Rig, at, write_settings
from rigs.sunny_home import simulate


@pytest.mark.parametrize("slow_battery", [False, True])
def test_passing_clouds_and_a_battery_keep_the_totals_and_start_no_appliance(slow_battery):
    outcome = simulate(seed=0, hours=4, slow_battery=slow_battery)
    assert max(map(abs, outcome.errors.values())) < 0.005
    assert outcome.false_runs == []
    assert outcome.found >= 0.8 * outcome.runs


def test_a_month_s_end_missed_while_off_is_shared_out_by_the_counters(tmp_path):
    with Rig(write_settings(tmp_path), at("2026-01-31T23:49")) as rig:
        rig.counts = True
        rig.feed([0] * 6)
        rig.stop()
        rig.feed([1200] * 180)
        rig.start()
        rig.feed([0])
        assert rig.totals_wh["house"] == rig.totals_wh["unexplained"] == pytest.approx(600)


def test_a_slow_jittery_node_shows_the_kettle_soon_after_a_restart(tmp_path):
    with Rig(write_settings(tmp_path), period_s=60.001) as rig:
        rig.feed([100] * 10)
        rig.stop()
        rig.feed([100] * 5)
        rig.start()
        rig.feed([100] * 3 + [2100] * 3 + [100] * 4)
        rig.stop()
        rig.start()
        assert rig.totals_wh["kettle"] == pytest.approx(100, rel=0.02)
        assert rig.totals_wh["house"] == pytest.approx(100 + 100 * 18 / 60, rel=0.001)


def test_a_spare_clamp_s_appliance_is_counted_once(tmp_path):
    with Rig(write_settings(tmp_path, channels={"plugs": {"car": "emontx.2"}})) as rig:
        for car_w in (0, 2000, 0):  # as much as the kettle
            rig.feed([100 + car_w] * 36, p2_w=car_w)
        rig.stop()
        rig.start()
        assert (rig.totals_wh["car"], rig.totals_wh["kettle"]) == pytest.approx((200, 0))


def with_a_roof(folder):
    return write_settings(folder, nodes={"roof": {"serial": "none"}}, channels={"solar": "roof.1"})


def test_the_kettle_is_found_while_the_solar_node_is_silent(tmp_path):
    with Rig(with_a_roof(tmp_path)) as rig:
        rig.feed([100] * 60 + [2100] * 18 + [100] * 60)
        rig.stop()
        rig.start()
        assert rig.totals_wh["kettle"] == pytest.approx(100, rel=0.02)


def test_a_stop_keeps_the_frames_that_were_waiting_for_solar(tmp_path):
    with Rig(with_a_roof(tmp_path), period_s=1.0) as rig:
        for _ in range(6):
            rig.step([Arrival("roof", rig.now_s - rig.booted_s + 0.001, {"p1_w": 3000.0})])
            rig.feed([600] * 10)
        rig.stop()
        rig.start()
        assert rig.totals_wh["house"] == pytest.approx(59)
