"""The payloads that `benchmarks.home_assistant` shows a real Home Assistant to accept."""

import json
import re

import pytest

from edged.io.library import change_library
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.daemons import KETTLE_AND_TOASTER, Rig, write_settings
from rigs.programs import wait_for

DISCOVERY = "homeassistant/device/edged_flat7/config"
TOTALS = {"house", "import", "export", "solar", "always_on", "unexplained"}
BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.25, "standing_per_day": 0.96}]}
WITH_A_WASHER = {"channels": {"plugs": {"washer": "emontx.2"}}, "billing": BILLING}


class Heard:
    """What the daemon has published so far, with nothing still on its way."""

    def __init__(self, broker):
        self.listener, self._marks = broker.listen(), 0

    def json(self, rig, topic):
        publisher = rig.daemon.outputs._publisher
        wait_for(lambda: not publisher.problem)
        self._marks += 1
        publisher.retain("mark", str(self._marks))
        wait_for(lambda: str(self._marks) in self.listener.texts("edged/flat7/mark"))
        return self.listener.json(topic if topic == DISCOVERY else f"edged/flat7/{topic}")

    def entities(self, rig, number=-1):
        return {key: one for key, one in self.json(rig, DISCOVERY)[number]["components"].items() if len(one) > 1}


@pytest.fixture
def heard(mosquitto):
    return Heard(mosquitto)


def edit(rig, change):
    change_library(rig.config.library_path, change)
    rig.feed([300] * 2)


def test_each_part_has_sensors_that_the_energy_dashboard_accepts_and_that_get_values(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto, billing=BILLING)) as rig:
        rig.feed([1000] * 100)
        entities = heard.entities(rig)
        assert set(entities) == {
            *(f"{id}_{kind}" for id in (*TOTALS, "kettle", "toaster") for kind in ("power", "energy")),
            *(f"{id}_{kind}" for id in ("kettle", "toaster") for kind in ("cost", "running", "finished")),
            *("house_bill", "house_problem", "house_note"),
        }
        assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
        for key, sensor in ((key, one) for key, one in entities.items() if one["platform"] == "sensor"):
            kind = sensor["device_class"], sensor["state_class"], sensor["unit_of_measurement"]
            assert kind in [
                ("power", "measurement", "W"),
                ("energy", "total_increasing", "kWh"),
                ("monetary", "total", "GBP"),
            ]
            value = heard.json(rig, sensor["state_topic"].removeprefix("edged/flat7/"))[-1]
            for name in re.findall(r"\w+", sensor["value_template"].replace("value_json", "").replace(".get", "")):
                value = value[name]
            assert value >= 0, key
        cost = heard.json(rig, "sensors/cost")[-1]
    assert (cost["since"], cost["bill"]) == ("2026-03-01T00:00:00+00:00", pytest.approx(0.07, abs=0.011))


def test_a_load_gets_entities_when_it_is_named_and_one_that_had_them_keeps_them(tmp_path, mosquitto, heard):
    def with_load(id, **fields):
        return lambda library: library.with_devices([Device.from_wattage(id, 1250).model_copy(update=fields)])

    with Rig(write_settings(tmp_path, with_load("load_2")(KETTLE_AND_TOASTER), broker=mosquitto)) as rig:
        edit(rig, with_load("load_1", discovered=True))
        edit(rig, with_load("load_2", discovered=True))
        assert [key for key in heard.entities(rig) if re.match(r"load_._power", key)] == ["load_2_power"]
        edit(rig, with_load("load_1", name="Dishwasher"))
        assert heard.entities(rig)["load_1_energy"]["name"] == "Dishwasher energy"


def test_a_removal_is_repeated_until_home_assistant_has_started_and_heard_it(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        before = heard.entities(rig)
        edit(rig, lambda library: library.revised(devices=library.devices[:1]))
        rig.stop()
        rig.start()
        count = len(heard.json(rig, DISCOVERY))
        wait_for(lambda: heard.listener.publish("homeassistant/status", "online") or heard.json(rig, DISCOVERY)[count:])
        assert heard.entities(rig, count)["toaster_energy"]["unique_id"] == before["toaster_energy"]["unique_id"]
        assert heard.json(rig, DISCOVERY)[count + 1]["components"]["toaster_finished"] == {"platform": "event"}
        rig.feed([300] * 2)
        assert "toaster" not in json.dumps(heard.json(rig, DISCOVERY)[-1])


def test_a_metered_appliance_s_energy_does_not_wait_and_never_falls(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto, **WITH_A_WASHER)) as rig:
        rig.feed([300] * 10, p2_w=0.0)
        rig.feed([2100] * 60, p2_w=1800.0)
        assert heard.json(rig, "energy")[-1]["washer"] == pytest.approx(0.3, abs=0.02)
        rig.kill()
        rig.start()
        rig.feed([300] * 20, p2_w=0.0)
        told = [energy["washer"] for energy in heard.json(rig, "energy")]
    assert told == sorted(told)
    assert told[-1] == pytest.approx(0.3, abs=0.006)


def test_the_house_is_always_the_grid_plus_solar(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto, channels={"solar": "emontx.2"})) as rig:
        heard.entities(rig)
        for step in range(40):
            rig.feed([-400 + 1222 * (step // 3 % 2)], p2_w=700.0 + step)
        pairs = [
            power | supply for power, supply in zip(heard.json(rig, "power"), heard.json(rig, "supply"), strict=True)
        ]
        told = pairs + heard.json(rig, "sensors/power")
    assert len(pairs) > 30
    assert all(abs(w["house"] - (w["import"] - w["export"] + w["solar"])) <= 1 for w in told)


def test_a_restart_leaves_the_input_online_unless_the_node_stays_silent(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        heard.entities(rig)
        rig.feed([300] * 10)
        for next_readings, last in (([300] * 10, "online"), ([], "offline")):
            heard.entities(rig)
            rig.stop()
            before = len(heard.listener.texts("edged/flat7/input"))
            rig.start()
            heard.entities(rig)
            rig.idle(5)
            rig.feed(next_readings)
            rig.idle(30 * (not next_readings))
            heard.entities(rig)
            told = heard.listener.texts("edged/flat7/input")[before:]
            assert list(dict.fromkeys(told)) == list(dict.fromkeys(["online", last]))


def test_steady_power_is_held_but_a_switch_is_not(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto), period_s=2.0) as rig:
        heard.entities(rig)
        rig.feed([300 + step % 7 for step in range(300)])
        assert len(heard.json(rig, "sensors/power")) <= 8 < 90 < len(heard.json(rig, "power"))
        assert len(heard.json(rig, "sensors/energy")) <= 8
        while not heard.json(rig, "power")[-1]["kettle"]:
            rig.feed([2300])
        assert heard.json(rig, "sensors/power")[-1]["kettle"] > 1500
        assert heard.json(rig, "sensors/running")[-1] == {"running": ["kettle"]}


def test_a_wash_with_a_soak_and_a_restart_in_it_finishes_once_with_its_energy_and_cost(tmp_path, mosquitto, heard):
    def wash(*phases):
        for power_w, minutes in phases:
            rig.feed([200 + power_w] * 6 * minutes, per_step=6, p2_w=float(power_w))

    with Rig(write_settings(tmp_path, broker=mosquitto, **WITH_A_WASHER)) as rig:
        heard.entities(rig)
        wash((0, 2), (60, 1), (0, 20), (2000, 15), (0, 10))
        assert heard.json(rig, "sensors/running")[-1] == {"running": ["washer"]}
        rig.stop()
        rig.start()
        wash((0, 1), (300, 20), (0, 17))
        rig.deliver()
        (finished,) = (one for one in heard.json(rig, "finished") if one["device"] == "washer")
        assert heard.json(rig, "sensors/running")[-1] == {"running": []}
    assert (finished["kwh"], finished["cost"]) == pytest.approx((0.6, 0.15), rel=0.02)
    assert finished["end"] - finished["start"] == pytest.approx(46 * 60, abs=20)


def test_the_problem_sensor_waits_a_minute_and_gives_the_cause(tmp_path, mosquitto, heard):
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        heard.entities(rig)
        rig.feed([300] * 10)
        for _ in range(15):
            rig.idle(10)
        rig.feed([300] * 3)
        told = [one["problems"] for one in heard.json(rig, "sensors/problems")]
    assert told == [[], ["no readings are arriving"], []]


def test_an_estimated_programme_runs_on_through_its_pause_and_finishes_once_soon_after_its_end(
    tmp_path, mosquitto, heard
):
    def run(*phases):
        for power_w, minutes in phases:
            rig.feed([200 + power_w] * 6 * minutes, per_step=6)
        rig.deliver()

    modes = {
        "off": {"power_w": 0, "next": {"heat": {"seen": 20}}},
        "heat": {"power_w": 2000, "next": {"pause": {"seen": 20, "after_s": [900]}}},
        "pause": {"power_w": 0, "next": {"rinse": {"seen": 20, "after_s": [1200]}}},
        "rinse": {"power_w": 1200, "next": {"off": {"seen": 20, "after_s": [600]}}},
    }
    library = Library().with_devices([Device(id="dishwasher", modes=modes)])
    with Rig(write_settings(tmp_path, library, broker=mosquitto, billing=BILLING)) as rig:
        heard.entities(rig)
        run((0, 10), (2000, 15), (0, 20))
        assert heard.json(rig, "sensors/running")[-1] == {"running": ["dishwasher"]}
        assert not heard.json(rig, "finished")
        run((1200, 10), (0, 8))  # without pause modes, a dishwasher would have to rest for 40 minutes
        (finished,) = heard.json(rig, "finished")
        assert heard.json(rig, "sensors/running")[-1] == {"running": []}
    assert finished["device"] == "dishwasher"
    assert (finished["kwh"], finished["cost"]) == pytest.approx((0.7, 0.175), rel=0.03)
    assert finished["end"] - finished["start"] == pytest.approx(45 * 60, abs=30)
