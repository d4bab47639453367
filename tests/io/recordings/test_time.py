"""Which time each row speaks for: order, spans, gaps, holds and clock changes."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edged.io.recordings.timing import on_change, periodic

START_S = 1_768_392_000  # 2026-01-14 12:00 UTC
BERLIN = ZoneInfo("Europe/Berlin")


def native(seconds, watts=360):
    return "time,power_w\n" + "".join(f"{START_S + s:.3f},{watts}\n" for s in seconds)


def energy_wh(frames):
    return (frames.house_w * frames.span_s).sum() / 3600


def history(*changes):
    return "entity_id,state,last_changed\n" + "".join(f"sensor.{e},{w},2026-01-14T{t}.000Z\n" for e, t, w in changes)


def test_a_plug_that_reports_on_change_holds_its_value(read):
    frames = read(history(("plug", "00:00:00", 0), ("plug", "08:00:00", 2000), ("plug", "08:03:00", 0)))
    assert energy_wh(frames) == pytest.approx(100)
    assert frames.span_s.sum() == pytest.approx(8 * 3600 + 180)
    assert frames.span_s.max() <= 10 and not frames.after_gap[1:].any()


def test_any_file_can_be_said_to_report_on_change(read):
    text = f"time,power_w\n{START_S},0\n{START_S + 28800},2000\n{START_S + 28980},0\n"
    assert energy_wh(read(text, stamps="change")) == pytest.approx(100)


def test_the_same_silence_from_a_periodic_node_is_a_gap(read):
    frames = read(native([*range(0, 60, 10), *range(28810, 28990, 10)], 2000))
    assert energy_wh(frames) == pytest.approx(2000 * (50 + 180) / 3600)
    assert np.flatnonzero(frames.after_gap).tolist() == [0, 6]


def test_unavailable_ends_a_hold(read):
    states = {"00:00:00": 60, "01:00:00": "unavailable", "05:00:00": 120, "06:00:00": 0}
    frames = read(history(*(("power", time, state) for time, state in states.items())))
    assert energy_wh(frames) == pytest.approx(180)
    assert frames.after_gap.sum() == 2


def test_entities_are_joined_at_each_change_of_either(read):
    grid = [("grid_power", "00:00:00", 1200), ("grid_power", "01:00:00", -2000), ("grid_power", "03:00:00", 0)]
    solar = [("solar_power", "01:00:00", 2500), ("solar_power", "02:00:00", 3000)]
    frames = read(history(*grid, *solar, ("hall_temperature", "00:00:00", 19)))
    assert energy_wh(frames) == pytest.approx(1200 + 500 + 1000)


def test_jitter_and_a_lost_row_are_no_gap(read):
    frames = read(native([0, 60.001, 120.002, 179, 300, 360.5]))
    assert not frames.after_gap[1:].any()
    assert energy_wh(frames) == pytest.approx(36.05)


def test_a_change_of_rate_is_no_gap(read):
    frames = read(native([*np.arange(0, 20, 0.08), *range(30, 400, 10)]))
    assert frames.after_gap[1:].sum() <= 1
    assert frames.span_s.sum() > 380


@pytest.mark.parametrize("first", [0, 1])
def test_the_first_row_reaches_back_but_not_into_an_earlier_quarter_hour(read, first):
    assert read(native(range(first, 901))).span_s.sum() == 900


def test_a_meters_rows_are_stamped_at_their_start_and_a_missing_one_is_a_gap(read):
    frames = read(native([0, 1800, 3600, 7200, 9000]))
    assert (frames.time_s - START_S).tolist() == [1800, 3600, 5400, 9000, 10800]
    assert frames.span_s.tolist() == [1800] * 5
    assert frames.after_gap.tolist() == [True, False, False, True, False]


@pytest.mark.parametrize("steps_s", [(3600, 900), (900, 3600)])
@pytest.mark.parametrize("time_name", ["Interval start", "Interval end"])
@pytest.mark.parametrize("options", [{}, {"columns": {"house_w": "2", "solar_w": "3"}}])
def test_every_intervals_energy_stands_when_a_meter_changes_its_interval(read, steps_s, time_name, options):
    times_s = START_S + np.cumsum(np.repeat(steps_s, 250))
    frames = read(f"{time_name},Use (Wh),PV (Wh)\n" + "".join(f"{s},100,0\n" for s in times_s), **options)
    assert_allclose(frames.house_w * frames.span_s / 3600, [100] * 500)
    assert_allclose(frames.grid_w, frames.house_w)
    assert frames.time_s[0] == times_s[0] + steps_s[0] * time_name.endswith("start")


def test_a_day_of_23_hours_keeps_its_energy(read):
    frames = read("date,kWh\n" + "".join(f"2026-03-{day},10\n" for day in range(27, 31)), timezone=BERLIN)
    assert energy_wh(frames) == pytest.approx(40_000)


def test_the_daemons_spans_and_gaps_are_kept(read):
    frames = read(f"time,span_s,after_gap,power_w\n{START_S},2,1,5\n{START_S + 2},2,0,5\n{START_S + 4},1,1,5\n")
    assert (frames.span_s.tolist(), frames.after_gap.tolist()) == ([2, 2, 1], [True, False, True])


def test_a_slow_solar_column_is_held_with_doubt_until_it_is_stale(read):
    solar = {0: 1000, 30: 1500}
    frames = read(
        "time,power_w,solar_w\n" + "".join(f"{START_S + s},0,{solar.get(s, '')}\n" for s in range(0, 600, 10))
    )
    assert frames.house_w[:5].tolist() == [1000, 1000, 1000, 1500, 1500]
    assert frames.doubt_w[3] >= 500
    assert frames.time_s[frames.supply_stale].tolist() == list(range(START_S + 370, START_S + 600, 10))
    assert "solar_w had no reading" in read.messages


def test_local_times_cross_both_clock_changes(read):
    autumn = "".join(f"25.10.2026 {time};100,5\n" for time in ("02:30", "02:45", "02:00", "02:30"))
    frames = read("time;P1\n29.03.2026 02:30;90,0\n" + autumn, timezone=BERLIN)
    starts = [f"{datetime.fromtimestamp(s, UTC):%d %H:%M}" for s in frames.time_s - frames.span_s]
    assert starts == ["25 00:30", "25 00:45", "25 01:00", "25 01:30"]
    assert frames.house_w.tolist() == [100.5] * 4
    assert "skipped 1 row (line 2): no such time in Europe/Berlin" in read.messages


@pytest.mark.parametrize("step_s", [10, 900, 1800, 3600])
@pytest.mark.parametrize("zone", ["Europe/London", "America/New_York", "Australia/Lord_Howe"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_repeated_hour_is_told_apart_by_the_order_of_rows(read, zone, step_s, order):
    change = {"Europe/London": "10-25T01", "America/New_York": "11-01T06", "Australia/Lord_Howe": "04-04T15"}[zone]
    times_s = datetime.fromisoformat(f"2026-{change}:00Z").timestamp() + np.arange(-4 * 3600, 4 * 3600, step_s)
    text = "".join(f"{datetime.fromtimestamp(s, ZoneInfo(zone)):%F %T},5\n" for s in times_s[::order])
    assert_array_equal(read(text, timezone=ZoneInfo(zone), stamps="end").time_s, times_s)


def test_dates_that_run_into_the_next_day_show_their_order(read):
    frames = read("time,power_w\n01/02/2026 23:59:50,1\n01/03/2026 00:00:00,1\n")
    assert datetime.fromtimestamp(frames.time_s[1], UTC).isoformat() == "2026-01-03T00:00:00+00:00"


def test_files_come_in_any_order_and_join_without_a_gap(read):
    frames = read(native(range(20, 30)), native(range(10)), native(range(8, 20)))
    assert (frames.time_s - START_S).tolist() == list(range(30))
    assert not frames.after_gap[1:].any()
    assert "file2.csv: skipped 1 row (line 2): out of order, or overlapping" in read.messages


def test_duplicate_unordered_and_impossible_rows_are_counted(read):
    lines = native([0, 10, 10, 30, 20, 40, 3e8, 50, 60, 70, 80, 90, 100]).splitlines()
    lines[-2], lines[-3] = f"{START_S + 90},2e9", f"{START_S + 80},oops"
    frames = read("\n".join([*lines, "Total,4"]))
    assert (frames.time_s - START_S).tolist() == [0, 10, 20, 30, 40, 50, 60, 70, 100]
    for message in (
        "(line 4): duplicate time",
        "sorted 1 row",
        "(line 8): the time is days away",
        "(line 12): column power_w is not a number",
        "(line 13): column power_w is past the limit",
        "(line 15): the time is not a date",
    ):
        assert message in read.messages


def test_a_damaged_first_row_is_not_taken_for_a_title(read):
    assert len(read(f"{START_S},oops\n{START_S + 1},5\n{START_S + 2},5\n")) == 2
    assert "(line 1): column 2 is not a number" in read.messages


@pytest.mark.parametrize("order", [1, -1])
def test_a_long_file_comes_whole_in_either_order_with_right_line_numbers(read, order):
    lines = native(np.arange(120_000)[::order] * 0.08).splitlines()
    lines[100_000] = lines[100_000].replace(",360", ",null")
    frames = read("\n".join(lines))
    assert len(frames) == 119_999 and frames.after_gap.sum() == 1
    assert frames.span_s.sum() == pytest.approx(119_999 * 0.08)
    assert read.messages.endswith("(line 100001): no reading")


@given(
    st.lists(st.sampled_from([0.08, 0.1, 1.0, 1.0, 2.0, 10.0, 900.0, 1e5]), min_size=1, max_size=80),
    st.integers(1, 30),
    st.sampled_from(["end", "start", "change"]),
)
def test_spans_never_overlap_nor_depend_on_where_blocks_are_cut(steps_s, size, stamps):
    time_s = START_S + np.cumsum(steps_s)

    def timed(size):
        blocks = [{"time": t, "power_w": t % 7} for t in np.split(time_s, range(size, len(time_s), size))]
        rows = list(on_change(blocks) if stamps == "change" else periodic(blocks, at_start=stamps == "start"))
        return np.hstack([np.empty((3, 0)), *([r["time"], r["span_s"], r["after_gap"]] for r in rows)])

    ends_s, spans_s, _ = whole = timed(len(time_s))
    assert_allclose(timed(size), whole, rtol=0, atol=1e-6)
    assert (np.diff(ends_s) > 0).all() and (spans_s >= 0).all()
    assert (spans_s[1:] <= np.diff(ends_s) + 1e-5).all()


def test_a_short_row_and_a_long_one_do_not_shift_the_rows_between_them(read):
    lines = native(np.arange(120_000) * 0.08).splitlines()
    lines[100_000], lines[100_010] = lines[100_000].replace(",360", ""), lines[100_010] + ",360"
    frames = read("\n".join(lines))
    assert len(frames) == 119_998 and (frames.house_w == 360).all()


@pytest.mark.parametrize("change", ["03-29", "10-25"])
def test_the_interval_that_ends_at_a_clock_change_may_be_stamped_by_the_old_clock(read, change):
    ends_s = datetime.fromisoformat(f"2026-{change}T01:00Z").timestamp() + 900 * np.arange(-12, 12)
    walls = [datetime.fromtimestamp(s - 1, BERLIN).replace(tzinfo=None) + timedelta(seconds=1) for s in ends_s]
    frames = read("End,kWh\n" + "".join(f"{wall},0.25\n" for wall in walls), timezone=BERLIN)
    assert_array_equal(frames.time_s, ends_s)
