"""The daemon on simulated time, when nothing goes wrong."""

import csv

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.app.demo.node import in_steps
from edged.io.store.raw import recordings_in
from edged.nilm.bank.track import LOOKAHEAD_S
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.simulation import Home
from rigs.daemons import Rig, at, write_settings
from rigs.programs import wait_for


def test_live_and_a_replay_of_its_recording_agree(tmp_path, influxd):
    library = Library().with_devices(Device.from_wattage(*load) for load in [("fridge", 95), ("kettle", 2800)])
    settings = write_settings(tmp_path, library, database=influxd)
    with Rig(settings) as rig:
        home, start_s = Home(3, appliances=2, switches_per_day=2000), rig.now_s
        for frames in in_steps(home.frames(start_s, start_s + 1000), 3):
            rig.hear(frames)
        rig.stop()
    for field, options in {"settled_w": [], "live_w": ["--settle", "0"]}.items():
        files = [*recordings_in(rig.config.recordings_dir), "--library", rig.config.library_path]
        result = CliRunner().invoke(main, ["replay", *map(str, files), "--out", str(tmp_path / field), *options])
        assert result.exit_code == 0, result.output
        rows = list(csv.DictReader((tmp_path / field / "estimates.csv").read_text().splitlines()))
        replayed = {(device, float(row["time"])): float(row[device]) for row in rows for device in list(row)[1:]}
        points = influxd.query(f"SELECT {field} FROM edged_power GROUP BY device")
        assert {(p["device"], p["time"] / 1000): p[field] for p in points} == pytest.approx(replayed, abs=0.11)
        assert max(float(row["kettle"]) for row in rows) > 1500
    with rig.history() as history:
        quarter, events = rig.periods("quarter_hour")[0], list(history.events())
    row = next(csv.DictReader((tmp_path / "settled_w/quarter_hours.csv").read_text().splitlines()))
    assert quarter.kwh == pytest.approx({name: float(row[f"{name}_kwh"]) for name in quarter.kwh}, abs=1e-6)
    rows = csv.DictReader((tmp_path / "settled_w/events.csv").read_text().splitlines())
    assert [(event.device, event.mode) for event in events] == [(row["device"], row["mode"]) for row in rows]


def test_readings_wait_about_a_second_but_a_switch_is_told_within_the_lookahead(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/power")
    with Rig(write_settings(tmp_path, broker=mosquitto), period_s=0.08) as rig:
        wait_for(lambda: not rig.daemon.outputs.problems()["mqtt"])
        step, waiting, steps_s = rig.step, [], []

        def step_when_due(arrivals):
            waiting.extend(arrivals)
            if arrivals[-1].at_s >= rig.daemon.feed_at_s:
                step(waiting)
                waiting.clear()
                steps_s.append(rig.now_s)
            return []

        rig.step = step_when_due
        rig.feed([150] * 770)
        assert len(steps_s) < 100
        rig.feed([2150] * int(1 + LOOKAHEAD_S / 0.08))
        wait_for(lambda: any(power["kettle"] > 1900 for power in heard.json("edged/flat7/power")))


def test_a_hand_edit_of_the_library_is_taken_up_and_a_bad_one_is_not(tmp_path, caplog):
    with Rig(write_settings(tmp_path)) as rig:
        path, a_run = rig.config.library_path, [100] * 10 + [2100] * 9 + [100] * 10
        text = path.read_text()
        rig.feed(a_run)
        path.write_text(text.replace("id: kettle", "id: urn"))
        rig.feed(a_run)
        path.write_text(text + "colour: red\n")
        rig.feed(a_run)
        rig.daemon.settle()
        assert rig.totals_wh["kettle"] == pytest.approx(50, rel=0.03)
        assert rig.totals_wh["urn"] == pytest.approx(100, rel=0.03)
    assert caplog.text.count("colour: unknown key") == 1


def test_days_bills_and_costs_reach_the_store_and_influxdb(tmp_path, influxd):
    billing = {"day": 3, "tariffs": [{"price_per_kwh": 0.25, "standing_per_day": 0.5}]}
    with Rig(
        write_settings(tmp_path, database=influxd, billing=billing, influxdb={"every_s": 3600}),
        at("2026-03-02T11:59"),
        60,
    ) as rig:
        rig.feed([1000] * 730, per_step=100)
        rig.stop()
    (day,), (bill,) = rig.periods("day"), rig.periods("billing")
    assert (day.coverage, day.kwh["house"], day.cost.bill) == pytest.approx((0.5, 12, 3.25))
    assert bill.label == "2026-02-03"
    (point,) = influxd.query("SELECT * FROM edged_day WHERE device = 'house'")
    assert (point["time"], point["coverage"], point["kwh"], point["cost"]) == (
        day.start_s * 1000,
        0.5,
        day.kwh["house"],
        day.cost.bill,
    )
    assert influxd.query("SELECT cost FROM edged_billing WHERE device = 'house'")[0]["cost"] == bill.cost.bill
    assert influxd.query("SELECT * FROM edged_health")[-1]["frame_rate_hz"] == 0.017


def test_old_recordings_go_and_other_files_stay(tmp_path):
    with Rig(write_settings(tmp_path, storage={"recordings_days": 2}), period_s=600) as rig:
        rig.config.recordings_dir.mkdir()
        (mine := rig.config.recordings_dir / "2020-01-01.csv.gz").write_bytes(b"")
        rig.feed([300] * 144 * 5, per_step=2)
        rig.stop()
    days = [path.name[:10] for path in recordings_in(rig.config.recordings_dir)]
    assert days == ["2026-03-05", "2026-03-06", "2026-03-07"]
    assert mine.exists()
