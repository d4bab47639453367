"""Simulated homes, their rollups, their exports, a fleet, and breakdowns for homes that were never submetered."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from edged.app.config import read_config
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.simulation import Home
from rigs import seeding
from rigs.daemons import write_settings
from rigs.fleets import gemello, read_rows

FEBRUARY_S = [datetime(2027, month, 1, tzinfo=UTC).timestamp() for month in (2, 3)]
PLUGGED = ("fridge", "washer", "dishwasher")


def february(seed):
    return Frames.join(list(Home(seed, appliances=5).frames(*FEBRUARY_S, rate_hz=1 / 900)))


def export_of_a_home_with_plugs(folder, seed):
    library = Library().with_devices([Device.from_wattage(id, 100).model_copy(update={"type": id}) for id in PLUGGED])
    plugs = {id: f"emontx.{clamp}" for clamp, id in enumerate(PLUGGED, 2)}
    config = write_settings(folder, library, home={"id": f"home{seed}"}, channels={"plugs": plugs})
    list(seeding.seed(read_config(config).household, [february(seed)]))
    return gemello("export", "--config", config).stdout


def test_from_simulated_homes_to_the_breakdown_of_a_home_with_bills_and_of_one_with_a_smart_meter(tmp_path):
    exports = [export_of_a_home_with_plugs(tmp_path / str(seed), seed) for seed in range(10)]
    (tmp_path / "fleet.jsonl").write_text("".join(exports))
    fridge = json.loads(exports[0])["appliances"]["fridge"]["2"]
    assert (fridge["kwh"], fridge["source"]) == (
        pytest.approx(february(0).plugs_w["fridge"].mean() * 0.672, 1e-3),
        "metered",
    )

    other, asked = february(99), tmp_path / "asked"
    asked.mkdir()
    readings = np.column_stack((other.time_s, other.house_w))
    np.savetxt(tmp_path / "meter.csv", readings, "%.1f", ",", header="time,power_w", comments="")
    gemello("export", tmp_path / "meter.csv", "--stamps", "end", "--out", asked / "meter.json")
    gemello(
        "export", "--bill", f"2027-02={other.house_w.mean() * 0.672}", "--home", "bill", "--out", asked / "bill.json"
    )
    assert "ami_seasonal_max_w" in json.loads((asked / "meter.json").read_text())["features"]

    gemello("match", asked, "--fleet", tmp_path / "fleet.jsonl", "--out", tmp_path / "out.csv")
    rows = read_rows(tmp_path / "out.csv")
    assert [(row["home"], row["flags"]) for row in rows] == [("bill", "months_missing"), ("meter", "months_missing")]
    for row in rows:
        for id in PLUGGED:
            assert float(row[f"{id}_2"]) == pytest.approx(other.plugs_w[id].mean() * 0.672, rel=0.4)
            assert set(row[f"{id}_twins"].split("|")) < {f"home{seed}" for seed in range(10)}


def test_a_home_whose_owner_named_nothing_exports_the_likely_types_marked_as_suggested(tmp_path):
    def load(id, power_w, suggestion, probability):
        guess = {"discovered": True, "suggestion": suggestion, "probability": probability}
        return Device.from_wattage(id, power_w).model_copy(update=guess)

    library = Library().with_devices([load("load_1", 120, "fridge", 0.7), load("load_2", 2000, "kettle", 0.69)])
    time_s = np.arange(FEBRUARY_S[0] - 3600, FEBRUARY_S[1] + 7200, 60)
    house_w = 100 + 120 * (time_s % 3600 < 1200) + 2000 * ((time_s - 1800) % 86_400 < 240)
    config = write_settings(tmp_path, library)
    list(seeding.seed(read_config(config).household, [Frames.of(time_s, house_w, 60)]))
    appliances = json.loads(gemello("export", "--config", config).stdout)["appliances"]
    assert list(appliances) == ["fridge"]
    assert appliances["fridge"]["2"]["source"] == "suggested"
    assert appliances["fridge"]["2"]["kwh"] == pytest.approx(40 * 0.672, rel=0.05)


def test_a_home_with_no_history_yet_exports_an_empty_row(tmp_path):
    row = json.loads(gemello("export", "--config", write_settings(tmp_path, None, gemello={"rooms": 4})).stdout)
    assert (row["version"], row["home"], row["total"], row["features"]) == (2, "flat7", {}, {"rooms": 4})
