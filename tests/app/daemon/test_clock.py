"""A wall clock that is stale, leaps or steps back."""

import numpy as np
import pytest

from tests.support.daemons import Rig, at, write_settings
from tests.support.mock_influx import MockInflux

HOUR_S, YEAR_S = 3600, 365 * 86_400


@pytest.fixture
def database():
    with MockInflux() as server:
        yield server


@pytest.fixture
def rig(tmp_path, database):
    rig = Rig(write_settings(tmp_path, database=database, influxdb={"every_s": 0}))
    yield rig
    rig.__exit__()


def times_s(database):
    return database.times_s("edged_power,device=house", "settled_w")


@pytest.mark.parametrize("leap_s", [10 * YEAR_S, 40 * 86_400, -10 * YEAR_S, -HOUR_S])
def test_a_brief_leap_leaves_no_point_in_another_time_and_closes_nothing(rig, database, leap_s):
    rig.start()
    start_s = rig.now_s
    for rig.clock_error_s in (0, leap_s, 0, 0):
        rig.feed([360])
    assert rig.totals_wh["house"] == pytest.approx(3)
    rig.feed([360] * 10)
    rig.stop()
    assert times_s(database) == (start_s + 10 * np.arange(2, 15)).tolist()
    assert start_s <= min(database.times_s("")) <= max(database.times_s("")) <= rig.now_s
    with rig.history() as history:
        assert not [period for kind in ("quarter_hour", "day", "month") for period in history.periods(kind)]


def test_points_that_wait_when_a_stale_clock_is_set_get_their_true_times(rig, database):
    database.status, rig.clock_error_s, start_s = 503, -5 * HOUR_S, rig.now_s
    rig.start()
    rig.feed([360] * 10 + [2360] * 20)
    rig.clock_error_s = 0
    rig.feed([2360] * 10)
    database.status = None
    assert rig.totals_wh["house"] == pytest.approx((9 * 360 + 30 * 2360) / 360)
    rig.stop()
    assert times_s(database) == (start_s + 10 * np.arange(2, 41)).tolist()
    with rig.history() as history:
        (event,) = history.events()
    assert database.times_s("edged_event") == [pytest.approx(event.time_s, abs=0.001)]
    assert event.time_s == pytest.approx(start_s + 110, abs=10)


def test_a_later_step_does_not_move_points_that_were_stamped_well(rig, database):
    database.status, rig.clock_error_s, start_s = 503, -HOUR_S, rig.now_s
    rig.start()
    for rig.clock_error_s in (-HOUR_S, 0, HOUR_S):
        rig.feed([360] * 10)
    database.status = None
    rig.stop()
    assert times_s(database)[:19] == (start_s + 10 * np.arange(2, 21)).tolist()


def test_a_boot_behind_the_last_frame_uses_no_time_twice_and_loses_no_energy(rig, database):
    rig.start()
    rig.feed([360] * 31)
    rig.stop()
    rig.now_s, rig.clock_error_s = rig.now_s + 600, -HOUR_S
    rig.start()
    rig.feed([360] * 11)
    rig.clock_error_s = 0
    rig.feed([360] * 10)
    assert rig.totals_wh["house"] == pytest.approx(50)
    rig.stop()
    assert len(times_s(database)) == 50
    assert (np.diff(times_s(database)) > 0).all()
    assert times_s(database)[-1] == rig.now_s


@pytest.mark.parametrize(("period_s", "per_step"), [(10, 1), (0.08, 25)])
def test_a_step_back_is_taken_slowly_and_loses_no_energy(rig, database, period_s, per_step):
    rig.period_s, count = period_s, round(160 / period_s)
    rig.start()
    rig.feed([360] * 2)
    rig.clock_error_s = -5
    rig.feed([360] * count, per_step)
    assert rig.totals_wh["house"] == pytest.approx((count + 1) * period_s / 10)
    rig.stop()
    assert times_s(database)[-1] == pytest.approx(rig.now_s - 5, abs=0.002)


def test_after_a_clock_that_stayed_years_ahead_the_totals_go_on_in_the_present(rig):
    rig.now_s = at("2026-03-02T12:00")
    rig.start()
    for rig.clock_error_s in (0, 10 * YEAR_S, 0):
        rig.feed([360] * 70, per_step=2)
    rig.feed([360] * 150, per_step=10)
    assert rig.totals_wh["house"] == pytest.approx(359, abs=1)
    assert rig.daemon.clock.time_s == rig.now_s
    with rig.history() as history:
        assert next(history.periods("quarter_hour", at("2026-03-02T12:30"))).label.startswith("2026-03-02T12:30")
