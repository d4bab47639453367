import numpy as np
import pytest

from edged.app.daemon.findings import findings
from edged.io.library import read_library, write_library
from edged.io.sources.health import NodeHealth
from edged.io.store.database import sole_use
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.edits import edits
from firmware_bridge.messages import Damage
from rigs.daemons import KETTLE_AND_TOASTER, Rig, at, write_settings
from rigs.histories import command, exported, total, write_recording
from rigs.pages import site


def test_a_merged_appliance_is_imported_with_its_parts(tmp_path):
    write_library(tmp_path / "other.yaml", edits.merge(KETTLE_AND_TOASTER, "toaster", "kettle"))
    with site(tmp_path, Library()) as home:
        (offer,) = home.post("offered", text=(tmp_path / "other.yaml").read_text())["appliances"]
        assert home.post("import", id="kettle", other=offer["other"])["id"] == "kettle"
        assert home.library.wholes == {"kettle_part": "kettle", "kettle": "kettle"}
        refusal = home.request("POST", "/api/offered", {"text": (tmp_path / "config.yaml").read_text()})
        assert "that file is no library" in refusal.json["error"]


def test_a_forgotten_appliance_comes_back_beside_a_new_one_of_its_name(tmp_path):
    with site(tmp_path) as home:
        home.post("forget", id="toaster")
        revision = home.post("wattage", name="Toaster", power_w=1100)["revision"]
        home.post("restore", id="toaster")
        assert [one["name"] for one in home.get("home")["appliances"]] == ["Kettle", "Toaster", "Toaster 2"]
        assert home.request("POST", "/api/undo", {"revision": revision}).status == 400


def test_damaged_lines_are_a_problem_only_while_they_come(tmp_path):
    health = NodeHealth("emontx")
    with Rig(write_settings(tmp_path), node_health=lambda: {"emontx": health}) as rig:
        rig.feed([100] * 5)
        for _ in range(50):
            health.count(Damage("noise"), rig.now_s - rig.booted_s)
        assert "damaged" in [finding.kind for finding in findings(rig.daemon)]
        rig.feed([100] * 13)
        assert "problem" not in [finding.level for finding in findings(rig.daemon)]


@pytest.mark.parametrize(("solar_w", "is_reversed"), [(-3.0, True), (2000.0, False)])
def test_a_small_export_with_no_sun_is_a_reversed_clamp(tmp_path, solar_w, is_reversed):
    with Rig(write_settings(tmp_path, channels={"solar": ["emontx.2"]})) as rig:
        rig.feed([-120] * 5, p2_w=solar_w)
        assert ("reversed" in [finding.kind for finding in findings(rig.daemon)]) == is_reversed


def test_teach_takes_a_mark_by_its_times_and_keeps_it(tmp_path):
    settings = write_settings(tmp_path, Library())
    time_s = at("2026-03-01T00:00") + np.arange(10, 86_401, 10)
    power_w = 100 + 2400 * (np.arange(8640) // 120 == 54)  # once, from 18:00 to 18:20
    command("import", write_recording(tmp_path / "day.csv", time_s, power_w), "--config", settings)

    def mark(start, end, status=0):
        return command("teach", "Oven", "--mark", start, end, "--config", settings, status=status)

    assert "no readings are kept" in mark("2025-03-01T17:57", "18:24", 2)
    assert "no run could be made out" in mark("2026-03-01T03:00", "03:30", 2)
    assert "Oven is learnt" in mark("2026-03-01T17:57", "18:24")
    (oven,) = read_library(tmp_path / "state/library.yaml").appliances
    assert (oven.type, oven.marks) == ("oven", ((at("2026-03-01T17:57"), at("2026-03-01T18:24")),))
    command("recompute", "--config", settings)
    assert total(exported(settings)["cycles"], "kwh") == pytest.approx(0.8, rel=0.03)


def test_teach_strikes_no_earlier_run_while_the_last_has_not_settled(tmp_path, monkeypatch):
    with site(tmp_path) as home, sole_use(tmp_path / "state"):
        home.run(2000, 180)
        monkeypatch.setattr(home.rig.daemon, "commit", lambda **_: None)  # however soon the bank is sure
        home.rig.feed([2100] * 18 + [100] * 12)
        said = command("teach", "Kettle", "--not-at", "last", "--config", tmp_path / "config.yaml", status=2)
        assert "its last run has not settled" in said
        assert not home.library.corrections


def test_a_part_with_no_name_is_called_by_its_watts(tmp_path):
    part = Device.from_wattage("load_4", 1800).model_copy(update={"name": None, "discovered": True})
    library = edits.merge(edits.merge(KETTLE_AND_TOASTER.with_devices([part]), "load_4", "kettle"), "toaster", "kettle")
    with site(tmp_path, library) as home:
        assert {part["name"] for part in home.get("appliance/kettle")["parts"]} == {"A load of 1,800 W", "Toaster"}
