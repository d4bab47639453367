import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from scipy import stats

from edged.gemello.ami import ami_features
from edged.gemello.monthly import derived_features
from edged.gemello.profile import MonthOfUse, months_of, profile
from edged.gemello.series import QuarterSeries
from edged.gemello.settings import GemelloSettings
from edged.ledger import Period
from edged.meter.frames import Frames
from rigs.fleets import gemello, read_rows

LONDON = ZoneInfo("Europe/London")
MARCH_S = datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def series(days, watts, step_s=900, keep=lambda day: day >= 0, **columns):
    """From 1 March, across the change of the clocks. `watts` is given the local hour."""
    start_s = MARCH_S + np.arange(0, days * 86400, step_s)
    hour = np.array([datetime.fromtimestamp(time_s, LONDON).hour for time_s in start_s])
    frames = Frames.of(start_s + step_s, watts(hour), step_s, **{name: of(hour) for name, of in columns.items()})
    frames = frames[keep((start_s - MARCH_S) // 86400)]
    return QuarterSeries.of_frames([frames[:100], frames[100:]])


def evening_peak(hour):
    return np.where(hour == 18, 1400.0, np.where(hour == 7, 800.0, 200.0))


def test_the_derived_features_are_the_usual_statistics():
    bills = np.array([310.0, 280, 250, 240, 300, 520, 800, 760, 500, 300, 200, 330])
    features = derived_features(np.array([bills, [5.0] * 12]))
    expected = [bills.var(), 0.25, 600, 0.75, stats.skew(bills), stats.kurtosis(bills), 272.5, 305, 505]
    assert np.column_stack([*features.values()]) == pytest.approx(np.array([expected, [0, 1, 0, 0, 0, 0, 5, 5, 5]]))


@pytest.mark.parametrize(("step_s", "suffix"), [(900, ""), (1800, "_30min"), (3600, "_60min")])
def test_a_daily_habit_gives_its_own_features_at_any_interval_and_across_gaps_and_a_clock_change(step_s, suffix):
    habit = series(
        70, evening_peak, step_s, lambda day: day % 17 != 3, outdoor_c=lambda hour: -evening_peak(hour) / 100
    )
    features = ami_features(habit, LONDON, [4, 12])
    amplitude_w = 2 * abs(np.fft.rfft(evening_peak(np.arange(96) // 4))[1]) / 96
    expected = {
        "seasonal_max_w": 1125,
        "trend_max_w": 275,
        "fourier_1d_w": amplitude_w,
        "seasonal_kwh_4": 1.8 * 30,
        "temperature_correlation": -1,
        "autocorrelation": 1,
        "hour_18_share": 1400 / 6600,
        "night_share": 1200 / 6600,
        "wed_share": 1 / 7,
        f"large_step_share{suffix}": 2 * step_s / 86400,
        f"large_step_w{suffix}": 1200,
        f"medium_step_w{suffix}": 600,
    }
    assert {name: features[f"ami_{name}"] for name in expected} == pytest.approx(expected, rel=0.01)
    assert features["ami_seasonal_kwh_12"] == "needs readings for 80% of that month"


def test_a_feature_that_lacks_data_is_missing_with_the_reason():
    three_weeks = ami_features(series(21, evening_peak), LONDON, [])
    assert three_weeks["ami_trend_max_w"] == "needs 4 weeks of readings, and has 3"
    assert three_weeks["ami_temperature_correlation"] == "needs 14 days of outdoor temperature"
    assert set(ami_features(series(5, evening_peak), LONDON, []).values()) == {"needs 14 days of readings, and has 5"}
    assert ami_features(series(20, lambda hour: 100), LONDON, [])["ami_autocorrelation"] == "the readings do not vary"
    assert "every hour" in ami_features(series(60, lambda hour: 100, 86400), LONDON, [])["ami_night_share"]


def test_a_partial_month_is_never_passed_off_as_whole_and_bills_fill_in():
    measured = series(100, lambda hour: 1000, keep=lambda day: (day != 40) & ((day < 70) | (day > 80)))
    settings = GemelloSettings(bills={"2026-03": 1, "2026-05": 700, "2025-01": 2, "2026-01": 400}, area_m2=100)
    row = profile("flat7", LONDON, settings, measured, months_of(measured, LONDON))
    assert {n: (figure.kwh, figure.coverage, figure.source) for n, figure in row.total.items()} == {
        1: (400, 1, "bill"),
        3: (743, 1, "metered"),
        4: (720, 0.9667, "metered"),
        5: (700, 1, "bill"),
    }
    assert row.missing["total_6"] == "2026-06 is 26% measured, and 95% is needed"
    assert (row.missing["skew"], row.missing["rooms"]) == ("needs 12 months, and has 4", "not given")
    assert row.features["area_sqft"] == 1076


def test_an_export_adds_up_appliances_by_type_and_marks_how_they_are_known():
    coverage = {"old": 0.5, "new": 0.5, "laundry": 1, "late": 0.3, "annas_lamp": 1}
    kwh = dict.fromkeys(coverage, 10.0) | {"house": 300.0}
    month = Period("month", "2026-02", 0, 1, True, 1.0, 0.0, kwh, 0.0, coverage, None, None)
    types = {"old": "fridge", "new": "fridge", "laundry": "washer", "late": "dryer"}
    sources = dict.fromkeys(types, "estimated") | {"laundry": "metered"}
    row = profile(
        "flat7", UTC, GemelloSettings(), QuarterSeries.of_periods([]), [MonthOfUse.of_period(month, types, sources)]
    )
    assert {name: (months[2].kwh, months[2].source) for name, months in row.appliances.items()} == {
        "fridge": (20, "estimated"),
        "washer": (10, "metered"),
    }
    assert "annas_lamp" not in row.model_dump_json()


def test_bills_alone_make_a_row_that_can_be_matched(tmp_path):
    bills = [word for month in range(1, 13) for word in ("--bill", f"2025-{month:02}={400 + 10 * month}")]
    assert "missing: needs 14 days" in gemello("features", *bills, "--home", "a", "--out", tmp_path / "home.csv").output
    assert "national medians" in gemello("match", tmp_path / "home.csv", "--out", tmp_path / "out.csv").stdout
    [row] = read_rows(tmp_path / "out.csv")
    assert (row["home"], row["hvac_12"], row["fridge_1"], row["flags"]) == ("a", "100", "48.16", "no_fleet")
    assert "--bill 2025-13: write a month as 2025-11" in gemello("features", "--bill", "2025-13=4", status=2).output


def test_the_real_year_gives_the_check_values(shared):
    year = shared / "data/years/smartstar_apt1_2015.csv.gz"
    row = json.loads(gemello("export", year, "--timezone", "America/New_York").stdout)
    assert sum(month["kwh"] for month in row["total"].values()) == pytest.approx(7544, abs=2)
    assert row["features"]["ami_temperature_correlation"] == pytest.approx(-0.735, abs=0.002)
    assert row["features"]["ami_autocorrelation"] == pytest.approx(0.500, abs=0.002)
    assert row["features"]["ami_seasonal_max_w"] == pytest.approx(4707, abs=10)
    assert set(row["missing"]) == {"area_sqft", "rooms", "occupants"}
