import json
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edged.base.errors import InputError
from edged.io.prices import prices_of_message, read_prices
from rigs.daemons import Rig, at, write_settings
from rigs.histories import command, exported, tables, total, write_recording
from rigs.programs import wait_for

LONDON = ZoneInfo("Europe/London")
NOON_S = at("2026-03-02T12:00")


def replayed(folder, tariff, hours=2, start_s=NOON_S, power_w=1000, status=0):
    settings = write_settings(folder, billing={"tariffs": [tariff]})
    time_s = start_s + np.arange(60, hours * 3600 + 1, 60)
    recording = write_recording(folder / "day.csv", time_s, np.full(len(time_s), power_w))
    said = command("replay", recording, "--out", folder / "out", "--config", settings, status=status)
    return said if status else tables(folder / "out")


def test_published_prices_hold_where_there_are_any_and_may_be_negative(tmp_path):
    rows = ["2026-03-02T12:00,0.4", "2026-03-02T12:30,-0.1", "2026-03-02T13:30,0.2", "2026-03-02T14:00,9"]
    (tmp_path / "agile.csv").write_text("\n".join(["start,price_per_kwh", *rows]))
    found = replayed(tmp_path, {"price_per_kwh": 0.3, "prices": "agile.csv"})
    bills = [float(row["bill"]) for row in found["quarter_hours"]]
    assert bills == pytest.approx(np.repeat([0.4, -0.1, 0.3, 0.2], 2) / 4)
    assert total(found["days"], "band_dynamic_kwh") == pytest.approx(1.5)
    assert total(found["days"], "band_standard_cost") == pytest.approx(0.15)


def test_a_published_export_price_sets_the_credit(tmp_path):
    (tmp_path / "agile.csv").write_text("start,export_per_kwh\n2026-03-02T12:00,0.2\n")
    found = replayed(tmp_path, {"price_per_kwh": 0.3, "export_per_kwh": 0.05, "prices": "agile.csv"}, 1, power_w=-1000)
    assert total(found["days"], "export_credit") == pytest.approx(0.5 * 0.2 + 0.5 * 0.05)


def test_a_tier_begins_within_a_quarter_hour_and_anew_in_each_billing_period(tmp_path):
    tiers = [{"above_kwh": 30, "price_per_kwh": 0.4}, {"above_kwh": 10.1, "price_per_kwh": 0.2}]
    found = replayed(tmp_path, {"price_per_kwh": 0.1, "tiers": tiers}, 60, at("2026-03-30T00:00"))
    bills = [10.1 * 0.1 + 19.9 * 0.2 + 18 * 0.4, 10.1 * 0.1 + 1.9 * 0.2]
    assert [float(row["bill"]) for row in found["billing_periods"]] == pytest.approx(bills)
    assert float(found["billing_periods"][0]["band_tier_2_kwh"]) == pytest.approx(19.9)
    with Rig(tmp_path / "config.yaml", at("2026-03-30T00:00"), 60) as rig:
        rig.feed([1000] * (48 * 60 + 1), per_step=720)
        rig.stop()
        (second_day,) = rig.periods("day", at("2026-03-31T00:00"), at("2026-04-01T00:00"))
    assert second_day.cost.bill == pytest.approx(6 * 0.2 + 18 * 0.4, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffStart;Price_per_kWh\r\n2026-10-25 01:00;0,1\r\n2026-10-25 01:30;0,2\r\n;\r\n2026-10-25 01:00;0,3\r\n",
        "Start,Price per kWh\n10/25/2026 1:00 AM,0.1\n10/25/2026 1:30 AM,0.2\n10/25/2026 1:00 AM,0.3\n",
        "Prices\nstart,price_per_kwh\n2026-10-25T01:00Z,0.3\n2026-10-25T00:30Z,0.2\n2026-10-25T00:00Z,0.1",
    ],
)
def test_a_file_is_read_as_people_save_it_and_through_a_repeated_hour(tmp_path, text):
    (tmp_path / "prices.csv").write_text(text)
    prices = read_prices(tmp_path / "prices.csv", LONDON)
    assert prices.numbers[0] * 900 == at("2026-10-25T00:00")
    assert prices.price_per_kwh.tolist() == [0.1, 0.1, 0.2, 0.2, 0.3, 0.3]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("02/03/2026 12:00,1", "either of two days"),
        ("noon,1", "is no time"),
        ("2026-03-02T12:05,1", "quarter-hour"),
        ("2026-03-02T12:00,0,3", "point"),
    ],
)
def test_a_row_that_cannot_be_read_stops_a_replay(tmp_path, row, cause):
    (tmp_path / "agile.csv").write_text(f"start,price_per_kwh\n{row}\n")
    said = replayed(tmp_path, {"price_per_kwh": 0.3, "prices": "agile.csv"}, status=2)
    assert "line 2" in said and cause in said


def test_a_bare_number_is_the_present_price_unless_it_was_retained():
    assert prices_of_message(b"-0.02", LONDON, NOON_S + 5).rows()[0][:2] == (NOON_S // 900, -0.02)
    assert not len(prices_of_message(b"0.3", LONDON, None))
    with pytest.raises(InputError, match="neither a number"):
        prices_of_message(b"unavailable", LONDON, NOON_S)


def test_a_file_that_holds_only_the_latest_prices_loses_none(tmp_path):
    settings = write_settings(tmp_path, billing={"tariffs": [{"price_per_kwh": 9, "prices": "agile.csv"}]})
    with Rig(settings, NOON_S - 10) as rig:
        rig.step()
        assert "agile.csv: No such file" in rig.daemon.warnings()["prices"]
        for hour, price in ((12, 0.1), (13, 0.2)):
            rows = "".join(f"2026-03-02T{hour}:{minute},{price}\n" for minute in ("00", "30"))
            (tmp_path / "agile.csv").write_text(f"start,price_per_kwh\n{rows}")
            rig.feed([1000] * (360 + (hour == 12)), per_step=60)
        assert not rig.daemon.warnings()
        rig.stop()
    assert total(exported(settings)["days"], "band_dynamic_cost") == pytest.approx(0.3, rel=0.01)


def test_prices_that_come_late_over_mqtt_reprice_their_time(tmp_path, mosquitto):
    billing = {"tariffs": [{"price_per_kwh": 0.3, "prices_topic": "energy/prices"}]}
    with Rig(write_settings(tmp_path, broker=mosquitto, billing=billing), NOON_S) as rig:
        rig.feed([1000] * 361, per_step=60)

        def bill():
            rig.step()
            rig.daemon.commit()
            return rig.periods("day", closed=False)[0].cost.bill

        assert bill() == pytest.approx(0.3, rel=0.01)
        rows = [{"start": "2026-03-02T12:00Z", "end": "2026-03-02T14:00Z", "price_per_kwh": -0.05}]
        mosquitto.listen("none").publish("energy/prices", json.dumps(rows), retain=True)
        wait_for(lambda: bill() == pytest.approx(-0.05, rel=0.01), "the new price")
        with rig.history() as history:
            assert [mark.day for mark in history.unsent_days()] == [NOON_S // 86_400]
