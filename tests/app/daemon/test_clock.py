"""A wall clock that is stale, leaps or steps back."""

from contextlib import nullcontext

import numpy as np
import pytest

from edged.io.recordings import read_recordings
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from rigs.daemons import Rig, at, no_room, write_settings
from rigs.histories import deliver_all
from rigs.mock_influx import MockInflux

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
    assert not [period for kind in ("quarter_hour", "day", "month") for period in rig.periods(kind)]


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


@pytest.mark.parametrize("trouble", ["full disk", "leap"])
def test_points_that_are_held_while_the_clock_is_being_set_go_out_only_with_their_true_times(rig, database, trouble):
    rig.clock_error_s, start_s = -HOUR_S, rig.now_s
    rig.start()
    rig.clock_error_s = 0
    rig.feed([360] * 3)
    rig.clock_error_s = -10 * YEAR_S if trouble == "leap" else 0
    with no_room() if trouble == "full disk" else nullcontext():
        rig.feed([360] * 3)
    rig.clock_error_s = 0
    rig.feed([360] * 10)
    rig.stop()
    assert database.times_s("edged_power,device=house", "live_w") == (start_s + 10 * np.arange(2, 17)).tolist()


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
    replayed = Frames.join(list(read_recordings(recordings_in(rig.config.recordings_dir))))
    assert replayed.house_w @ replayed.span_s / 3600 == pytest.approx((count + 1) * period_s / 10)


def test_after_a_clock_that_stayed_years_ahead_the_totals_go_on_in_the_present(rig):
    rig.now_s = at("2026-03-02T12:00")
    rig.start()
    for rig.clock_error_s in (0, 10 * YEAR_S, 0):
        rig.feed([360] * 70, per_step=2)
    rig.feed([360] * 150, per_step=10)
    assert rig.totals_wh["house"] == pytest.approx(359, abs=1)
    assert rig.daemon.clock.time_s == rig.now_s
    assert [quarter.label[11:16] for quarter in rig.periods("quarter_hour", closed=False)] == [
        "12:00",
        "12:15",
        "12:30",
        "12:45",
    ]


DAY_S = 86_400
NIGHT = {"name": "night", "start": "00:00", "end": "06:00", "price_per_kwh": 0.1}


@pytest.fixture
def month(tmp_path, influxd):
    """A house of 500 W that has been measured for three days, with a node that counts."""
    billing = {"tariffs": [{"price_per_kwh": 0.3, "bands": [NIGHT]}]}
    settings = write_settings(tmp_path, database=influxd, influxdb={"every_s": 900}, billing=billing)
    with Rig(settings, at("2026-03-16T23:59"), 60) as rig:
        rig.counts = True
        live(rig, 3 * DAY_S + 60)
        yield rig


def live(rig, length_s):
    rig.feed([500] * round(length_s / 60), per_step=1 if length_s < 2 * HOUR_S else 120)


def reboot(rig, off_s, wall_s):
    rig.stop()
    live(rig, off_s)
    rig.clock_error_s = wall_s - rig.now_s
    rig.start()


def assert_every_quarter_hour_is_right(rig, influxd):
    rig.clock_error_s = 0
    live(rig, HOUR_S)
    rig.daemon.settle()
    deliver_all(rig)
    assert rig.daemon.clock.time_s == pytest.approx(rig.now_s)
    quarters = rig.periods("quarter_hour")
    assert [quarter.start_s for quarter in quarters] == np.arange(at("2026-03-17T00:00"), rig.now_s - 899, 900).tolist()
    assert [quarter.kwh["house"] for quarter in quarters] == pytest.approx([0.125] * len(quarters), abs=0.01)
    (march,) = rig.periods("month", closed=False)
    assert march.kwh["house"] == pytest.approx(rig.totals_wh["house"] / 1000)
    assert march.kwh["house"] == pytest.approx((rig.now_s - at("2026-03-17T00:00")) / 7200, abs=0.02)
    for kind in ("quarter_hour", "day"):
        sent = influxd.query(f"SELECT kwh FROM edged_{kind} WHERE device = 'house' AND kwh > 0")
        assert {row["time"] / 1000: row["kwh"] for row in sent} == {
            p.start_s: p.kwh["house"] for p in rig.periods(kind)
        }
    with rig.history() as history:
        kept = Frames.join(list(history.signal(0, np.inf)))
    assert (kept.time_s[-1], kept.house_w.max()) == pytest.approx((rig.now_s, 500), abs=40)


@pytest.mark.parametrize("off_s", [300, 5 * HOUR_S])
@pytest.mark.parametrize("wall_s", [0, at("2026-03-18T00:00")])
def test_a_boot_far_behind_that_is_set_70_minutes_later_costs_the_month_nothing(month, influxd, wall_s, off_s):
    reboot(month, off_s, wall_s)
    live(month, 70 * 60)
    assert "clock" in month.daemon.warnings()
    assert_every_quarter_hour_is_right(month, influxd)


@pytest.mark.parametrize("ahead_for_s", [180, HOUR_S])
@pytest.mark.parametrize("ahead_s", [20 * DAY_S, 20 * HOUR_S])
def test_a_clock_that_is_ahead_for_a_while_leaves_no_mark(month, influxd, ahead_s, ahead_for_s):
    month.clock_error_s = ahead_s
    live(month, ahead_for_s)
    assert_every_quarter_hour_is_right(month, influxd)


@pytest.mark.parametrize("set_after_s", [60, 3 * HOUR_S])
def test_what_the_node_counted_in_three_days_off_is_spread_over_them_once_the_clock_is_set(month, influxd, set_after_s):
    reboot(month, 3 * DAY_S, month.now_s + 30)
    live(month, set_after_s)
    assert_every_quarter_hour_is_right(month, influxd)
    assert month.periods("day")[4].cost.bill == pytest.approx(3 * 0.1 + 9 * 0.3, abs=0.01)


def test_a_clock_that_was_right_for_days_and_then_steps_moves_nothing(month):
    month.feed([2500] * 5 + [500] * 60)
    month.daemon.settle()
    with month.history() as history:
        events, quarters = list(history.events()), month.periods("quarter_hour")
    month.clock_error_s = 8 * HOUR_S
    live(month, HOUR_S)
    month.daemon.settle()
    assert month.daemon.clock.time_s == month.now_s + 8 * HOUR_S
    with month.history() as history:
        assert list(history.events()) == events != []
    assert month.periods("quarter_hour")[: len(quarters)] == quarters
