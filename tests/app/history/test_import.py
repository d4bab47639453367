import base64

import numpy as np
import pytest

from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.simulation import Home
from rigs.daemons import Rig, at, write_settings
from rigs.histories import BILLING, command, deliver_all, exported, total, write_recording
from rigs.pages import site
from rigs.programs import wait_for

START_S = at("2026-03-01T00:00")


def two_days(path, power_w=1000):
    return write_recording(path, time_s := START_S + np.arange(30, 172_801, 30), np.full(len(time_s), power_w))


@pytest.mark.parametrize("recordings_days", [30, 0])
def test_an_import_fills_only_what_was_not_measured_once_and_can_be_undone(tmp_path, recordings_days):
    settings = write_settings(tmp_path, billing=BILLING, storage={"recordings_days": recordings_days})
    with Rig(settings, at("2026-03-02T11:59:50")) as rig:
        rig.feed([400] * 361, per_step=50)
        rig.daemon.commit()
        before, totals_wh = exported(settings), rig.totals_wh
        said = command("import", two_days(tmp_path / "old.csv"), "--config", settings)
        assert "Imported 47.0 kWh" in said
        assert "Left out 1.0 hours" in said
        after = exported(settings)
        assert total(after["days"], "house_kwh") == pytest.approx(47.4)
        assert total(after["months"], "bill") == pytest.approx(47.4 * 0.3 + 2 * 0.48, abs=1e-4)
        assert "Nothing new" in command("import", tmp_path / "old.csv", "--config", settings)
        assert exported(settings) == after
        assert command("import", "--list", "--config", settings).count("old.csv") == 1
        command("import", "--undo", "--config", settings)
        assert exported(settings) == before
        assert rig.totals_wh == totals_wh


def test_an_outage_is_filled_to_the_second_and_what_the_counters_estimated_makes_way(tmp_path, influxd):
    settings = write_settings(tmp_path, database=influxd, influxdb={"every_s": 3600})

    def in_influxdb():
        deliver_all(rig)
        return influxd.query("SELECT sum(kwh) FROM edged_quarter_hour WHERE device = 'house'")[0]["sum"]

    with Rig(settings, at("2026-03-02T22:00")) as rig:
        rig.counts = True
        rig.feed([1000] * 100)
        rig.stop()
        rig.feed([1000] * 400)
        rig.start()
        rig.feed([1000] * 220)
        rig.daemon.settle()
        assert total(exported(settings)["days"], "estimated_kwh") > 1
        command("import", two_days(tmp_path / "old.csv"), "--config", settings)
        days = exported(settings)["days"]
        assert (total(days, "house_kwh"), total(days, "estimated_kwh")) == pytest.approx((48, 0), abs=0.002)
        assert in_influxdb() == pytest.approx(48, abs=0.002)
        command("import", "--undo", 1, "--config", settings)
        assert in_influxdb() == pytest.approx(2, abs=0.01)


def test_a_smart_meter_s_rows_give_totals_and_cost_with_no_daemon(tmp_path):
    settings = write_settings(tmp_path, None, billing=BILLING)
    rows = "".join(f"2026-03-{1 + n // 48:02} {n % 48 // 2:02}:{n % 2 * 30:02},0.25\n" for n in range(48 * 31))
    (tmp_path / "meter.csv").write_text("start,consumption (kWh)\n" + rows)
    assert "totals and cost" in command("import", tmp_path / "meter.csv", "--config", settings)
    (march,) = exported(settings)["months"]
    assert (float(march["house_kwh"]), float(march["bill"])) == pytest.approx((372, 372 * 0.3 + 31 * 0.48))


def test_loads_are_discovered_in_an_import_and_its_plugs_are_appliances(tmp_path):
    settings = write_settings(tmp_path, None)
    frames = Frames.join(list(Home(appliances=2).frames(START_S, START_S + 86_400, 0.1)))
    path = write_recording(tmp_path / "old.csv", frames.time_s, frames.house_w, kettle=frames.plugs_w["kettle"])
    assert "Give each a name" in command("import", path, "--config", settings)
    days = exported(settings)["days"]
    assert total(days, "kettle_kwh") == pytest.approx(frames.plugs_w["kettle"].sum() / 360_000, rel=0.01)
    found_kwh = [total(days, column) for column in days[0] if column.endswith("_kwh")]
    assert any(kwh == pytest.approx(frames.plugs_w["fridge"].sum() / 360_000, rel=0.2) for kwh in found_kwh)


def test_a_file_that_cannot_be_read_leaves_nothing(tmp_path):
    settings, path = write_settings(tmp_path), two_days(tmp_path / "old.csv")
    path.write_text(path.read_text() + "".join(f"{START_S + 172_830 + 30 * n},what\n" for n in range(9000)))
    assert "old.csv, line" in command("import", path, "--config", settings, status=2)
    assert "Nothing has been imported" in command("import", "--list", "--config", settings)
    assert "no import 7" in command("import", "--undo", 7, "--config", settings, status=2)


def test_an_upload_arrives_in_pieces_stays_in_its_folder_and_is_cleared_away(tmp_path):
    def send(name, data):
        for offset in range(0, len(data), 50_000):
            piece = base64.b64encode(data[offset : offset + 50_000]).decode()
            home.post("history/piece", name=name, number=0, offset=offset, data=piece)
        assert all(path.is_relative_to(tmp_path / "state/uploads") for path in tmp_path.rglob("*sent*"))
        home.post("history/import")
        return wait_for(
            lambda: (upload := home.get("history")["upload"])["state"] != "working" and upload, "the import"
        )

    with site(tmp_path, Library(), start_s=at("2026-03-05T12:00")) as home:
        failed = send("sent.csv", b"a letter, and no recording\n")
        assert (failed["state"], failed["lines"][0][:8]) == ("failed", "sent.csv")
        assert send("../../sent.csv", two_days(tmp_path / "old.csv").read_bytes())["state"] == "done"
        assert home.get("usage/day/2026-03-01")["total"]["supplies"]["house"] == 24
        assert not (tmp_path / "state/uploads").exists()
        missing = {"name": "a", "number": 0, "offset": 5, "data": ""}
        assert home.request("POST", "/api/history/piece", missing).status == 400
        home.post("history/undo", id=home.get("history")["imports"][0]["id"])
        assert home.get("usage/day/2026-03-01")["total"]["supplies"]["house"] == 0


def test_a_file_for_each_feed_is_one_import(tmp_path):
    settings, paths = write_settings(tmp_path, None), (tmp_path / "use.csv", tmp_path / "solar.csv")
    for path, power_w in zip(paths, (900, 400), strict=True):
        path.write_text("".join(f"{START_S + 1800 * n:.0f},{power_w}\n" for n in range(48)))
    command("import", *paths, "--column", "house_w=use.csv", "--solar", "solar.csv", "--config", settings)
    days = exported(settings)["days"]
    assert [total(days, f"{name}_kwh") for name in ("house", "solar", "import")] == pytest.approx([21.6, 9.6, 12])
