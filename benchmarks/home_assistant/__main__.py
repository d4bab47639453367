"""A real Home Assistant, a real broker and the daemon, in a network namespace of their own. See `make home-assistant`.

The home `live` is `edged run`, in real time. The others are the same daemon on simulated time, for speed.
"""

import json
import re
import sys
import tempfile
import time
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from benchmarks.home_assistant.hass import Hass
from benchmarks.home_assistant.rows import play_a_day
from edged.io.library import change_library
from edged.nilm.devices.device import Device
from rigs.daemons import KETTLE_AND_TOASTER, Rig, Running, edged, write_settings
from rigs.programs import wait_for
from rigs.servers import Mosquitto

BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.25, "standing_per_day": 0.5}]}
CHANNELS = {"solar": "emontx.2", "plugs": {"washer": "emontx.3"}}
FLAT = "edged_flat7"


def seen(condition, what, timeout_s=90):
    """Slowly, since each look is a request."""
    return wait_for(lambda: condition() or time.sleep(0.5), what, timeout_s)


def run(rig, minutes, washer_w=0.0, other_w=0.0, solar_w=0.0):
    rig.feed([200 + washer_w + other_w - solar_w] * 6 * minutes, p2_w=float(solar_w), p3_w=float(washer_w))
    rig.deliver()


def names_and_removals(hass, rig):
    load = Device.from_wattage("load_1", 1250).model_copy(update={"discovered": True})
    for device in (load, load.model_copy(update={"name": "Dishwasher", "discovered": False})):
        assert not [entity for entity in hass.states() if "load_1" in entity or "dishwasher" in entity]
        change_library(rig.config.library_path, lambda library, device=device: library.with_devices([device]))
        run(rig, 1)
        time.sleep(2)
    seen(lambda: hass.state(f"sensor.{FLAT}_dishwasher_energy") == "0.0", "the named load")
    yield f"An unnamed load has no entities, and once named it is sensor.{FLAT}_dishwasher_energy"

    assert hass.state(f"sensor.{FLAT}_toaster_power") == "0"
    hass.stop()
    change_library(
        rig.config.library_path, lambda old: old.revised(devices=[d for d in old.devices if d.id != "toaster"])
    )
    run(rig, 1)
    rig.stop()
    rig.start()
    run(rig, 1)
    hass.start()
    seen(lambda: "toaster" not in json.dumps([hass.ask("config/entity_registry/list"), hass.states()]), "the removal")
    yield "An appliance that was forgotten while Home Assistant was stopped has left its states and its registry"


def a_wash(hass, rig):
    def number(name):
        return float(hass.state(f"sensor.{FLAT}_{name}"))

    run(rig, 15, washer_w=2000, solar_w=0)
    seen(lambda: number("washing_machine_energy") > 0.43, "the plug's energy")
    yield f"After 15 minutes at 2 kW, a metered appliance's counter shows {number('washing_machine_energy')} of 0.5 kWh"
    run(rig, 10)
    assert hass.state(f"binary_sensor.{FLAT}_washing_machine_running") == "on"
    run(rig, 20, washer_w=300)
    run(rig, 17)
    seen(lambda: hass.ask("persistent_notification/get"), "the blueprint")
    rig.stop()
    rig.start()
    worst_w = 0.0
    for step in range(12):
        rig.feed([1222 * (step % 3) - 500], p2_w=700.0 + 40 * step, p3_w=0.0)
        time.sleep(0.5)
        states = hass.states()
        texts = [
            states[f"sensor.{FLAT}_{name}_power"]["state"] for name in ("house", "grid_import", "grid_export", "solar")
        ]
        if "unavailable" not in texts:
            house_w, import_w, export_w, solar_w = map(float, texts)
            worst_w = max(worst_w, abs(house_w - import_w + export_w - solar_w))
    assert house_w > 0 and worst_w <= 1
    yield f"The house differs from grid plus solar by at most {worst_w:.0f} W"
    (notification,) = hass.ask("persistent_notification/get")
    assert notification["message"] == "Washing machine has finished: 0.60 kWh, 0.15 GBP.", notification
    yield f"The blueprint fired once, through a soak and a restart: {notification['message']}"
    rig.daemon.outputs.post_message(
        "event", {"time": rig.now_s, "device": "kettle", "note": "long", "text": "A note"}, rig.now_s
    )
    run(rig, 15)
    seen(lambda: hass.states()[f"event.{FLAT}_house_note"]["attributes"].get("text") == "A note", "the note")
    assert hass.state(f"binary_sensor.{FLAT}_house_problem") == "off"
    yield f"A note came, the bill is {number('house_bill')}, and the washer's cost {number('washing_machine_cost')}"


def an_entity_as_the_grid(hass, broker, folder):
    def report(power_kw):
        hass.post("/api/states/sensor.p1_power", {"state": power_kw, "attributes": {"unit_of_measurement": "kW"}})

    for step in range(40):
        report(0.3 + step % 2 / 100)
        time.sleep(0.5)
    hass.post("/api/states/sensor.price", {"state": 31, "attributes": {"unit_of_measurement": "p/kWh"}})
    sections = {
        "home": {"id": "live"},
        "home_assistant": hass.settings,
        "nodes": {"emontx": {"entity": "sensor.p1_power"}},
        "billing": {"tariffs": [{"price_per_kwh": 1, "prices_entity": "sensor.price"}]},
    }
    settings = write_settings(folder, broker=broker, **sections)
    with Running(settings) as daemon:
        seen(lambda: hass.state("sensor.edged_live_house_power") == "310", "the house")
        report(2.31)
        began_s = time.monotonic()
        seen(lambda: hass.state("binary_sensor.edged_live_kettle_running") == "on", "the kettle")
        yield f"With an entity as the grid, one report of a kettle shows after {time.monotonic() - began_s:.0f} s"
        daemon.stop()
    since = datetime.fromtimestamp(time.time() - 10, UTC).isoformat()
    with Running(settings) as daemon:
        time.sleep(45)
        entity = "sensor.edged_live_house_energy"
        rows = hass.ask("history/history_during_period", start_time=since, entity_ids=[entity])[entity]
        away_s = [later["lu"] - row["lu"] for row, later in pairwise(rows) if row["s"] == "unavailable"]
        assert rows[-1]["s"] != "unavailable" and len(away_s) == 1
        yield f"A restart of the daemon leaves the sensors unavailable for {away_s[0]:.1f} s"
        assert "prices" not in daemon.log and "sensor.price" not in daemon.log, daemon.log
        daemon.stop()

    hour_s = time.time() // 3600 * 3600
    hours = [
        {"start": datetime.fromtimestamp(hour_s - 3600 * n, UTC).isoformat(), "mean": 0.5} for n in range(48, 24, -1)
    ]
    about = {"statistic_id": "sensor.p1_power", "source": "recorder", "name": None, "unit_of_measurement": "kW"}
    hass.ask(
        "recorder/import_statistics",
        metadata=about | {"mean_type": 1, "has_sum": False, "unit_class": "power"},
        stats=hours,
    )
    time.sleep(3)
    imported = edged("import", "--config", write_settings(folder / "past", **sections), "--home-assistant")
    told = re.findall(r"Imported ([\d.]+ kWh over [\d.]+ hours)", imported.stdout)
    assert told[1:] == ["12.0 kWh over 24.0 hours"], imported.stdout + imported.stderr
    yield f"The recorder's history gave {told[0]}, and its statistics {told[1]}"


def the_energy_dashboard(hass):
    grid = {
        "type": "grid",
        "stat_energy_from": f"sensor.{FLAT}_grid_import_energy",
        "stat_energy_to": f"sensor.{FLAT}_grid_export_energy",
        "cost_adjustment_day": 0,
    }
    solar = {
        "type": "solar",
        "stat_energy_from": f"sensor.{FLAT}_solar_energy",
        "stat_rate": f"sensor.{FLAT}_solar_power",
    }
    devices = [
        {"stat_consumption": f"sensor.{FLAT}_{name}_energy", "stat_rate": f"sensor.{FLAT}_{name}_power"}
        for name in ("kettle", "washing_machine", "dishwasher", "always_on", "unexplained")
    ]
    hass.ask("energy/save_prefs", energy_sources=[grid, solar], device_consumption=devices)
    seen(lambda: not any(issues for part in hass.ask("energy/validate").values() for issues in part), "statistics", 420)
    issues = {id: issue for id, issue in hass.ask("recorder/validate_statistics").items() if ".edged_" in id}
    assert not issues, issues
    yield f"energy/validate is clean: {json.dumps(hass.ask('energy/validate'))}"


def recorder_rows(hass, broker, folder):
    play_a_day(folder, broker, pace=lambda: hass.ask("get_config"))
    time.sleep(10)
    rows = hass.rows("edged_day_")
    yield f"A day on a stock node, ten appliances and solar: {sum(rows.values()):,} rows of {len(rows)} entities"


def findings(environment, folder):
    with Mosquitto(folder / "mosquitto") as broker, Hass(environment, folder / "hass") as hass:
        yield f"Home Assistant {hass.ask('get_config')['version']}"
        hass.join(broker)
        with Rig(
            write_settings(folder / "flat7", KETTLE_AND_TOASTER, broker=broker, billing=BILLING, channels=CHANNELS)
        ) as rig:
            seen(lambda: run(rig, 1) or hass.state(f"sensor.{FLAT}_house_power") == "200", "discovery")
            yield from names_and_removals(hass, rig)
            yield from a_wash(hass, rig)
            yield from an_entity_as_the_grid(hass, broker, folder / "live")
            yield from recorder_rows(hass, broker, folder / "day")
            yield from the_energy_dashboard(hass)
    log = (folder / "hass/output").read_text().splitlines()
    complaints = [line for line in log if re.search(r"(WARNING|ERROR).*(mqtt|template|sensor|automation|edged)", line)]
    assert not complaints, "\n".join(complaints[:20])
    yield "Its log has no warning on MQTT, sensors, templates or automations"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for finding in findings(Path(sys.argv[1]).absolute(), Path(name)):
            print(finding, flush=True)
