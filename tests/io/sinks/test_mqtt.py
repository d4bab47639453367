"""What the broker, and Home Assistant behind it, get from the daemon."""

import pytest

from edged.app.config import read_config
from edged.app.web.client import Client
from edged.io.library import change_library
from rigs.daemons import Rig, Running, write_settings
from rigs.programs import wait_for
from rigs.servers import Mosquitto, make_certificate

DISCOVERY = "homeassistant/device/edged_flat7/config"


def test_a_rename_keeps_ids_and_a_forgotten_appliance_is_removed(tmp_path, mosquitto):
    heard, name = mosquitto.listen(DISCOVERY), 'Mum\'s "kettle" {{ 1 }}/#\n'
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        before = wait_for(lambda: heard.json(DISCOVERY))[0]["components"]
        change_library(
            rig.config.library_path,
            lambda library: library.model_copy(
                update={"devices": (library.devices[0].model_copy(update={"name": name}),)}
            ),
        )
        rig.feed([300] * 2)
        after = wait_for(lambda: heard.json(DISCOVERY)[1:])[0]["components"]
    assert after["kettle_energy"] == before["kettle_energy"] | {"name": f"{name} energy"}
    assert after["toaster_energy"] == after["toaster_power"] == {"platform": "sensor"}


def test_a_silent_node_makes_the_sensors_unavailable_and_no_power_is_repeated(tmp_path, mosquitto):
    heard = mosquitto.listen()
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        discovery = wait_for(lambda: heard.json(DISCOVERY))[0]

        def available():
            return all(heard.texts(entry["topic"])[-1:] == ["online"] for entry in discovery["availability"])

        assert not available()
        rig.feed([300] * 6)
        wait_for(available)
        rig.idle(60)
        wait_for(lambda: not available())
        told = len(heard.json("edged/flat7/power"))
        rig.idle(60)
        rig.stop()
        wait_for(lambda: heard.texts("edged/flat7/status")[-1] == "offline")
    assert len(heard.json("edged/flat7/power")) == told
    assert discovery["availability_mode"] == "all"


def test_standing_facts_are_sent_again_when_the_broker_or_home_assistant_restarts(tmp_path, mosquitto):
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        wait_for(lambda: not rig.daemon.outputs.problems()["mqtt"])
        rig.feed([300] * 6)
        mosquitto.stop()
        mosquitto.start()
        heard = mosquitto.listen()
        wait_for(lambda: heard.json(DISCOVERY) and heard.json("edged/flat7/energy"))
        wait_for(lambda: heard.publish("homeassistant/status", "online") or len(heard.json(DISCOVERY)) > 1)


@pytest.mark.parametrize("password", ["hunter2", "guess"])
def test_login_and_tls_with_the_password_in_a_credential(tmp_path, monkeypatch, password):
    tls = make_certificate(tmp_path)
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/broker").write_text(f"{password}\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    login = {"username": "owner", "password_file": "broker", "ca_file": tls[0].name}
    with Mosquitto(tmp_path, ("owner", "hunter2"), tls) as broker:
        heard = broker.listen()
        with Rig(write_settings(tmp_path, broker=broker, mqtt=login)) as rig:
            if password == "guess":
                wait_for(lambda: "refused: Not authorized" in rig.daemon.outputs.problems()["mqtt"])
            else:
                wait_for(lambda: heard.texts("edged/flat7/status") == ["online"])


def test_a_dead_node_s_retained_message_leaves_the_sensors_unavailable_over_three_connections(tmp_path, mosquitto):
    heard = mosquitto.listen()
    heard.publish("emon/tx/P1", "3000", retain=True)
    settings = write_settings(tmp_path, broker=mosquitto, nodes={"emontx": {"mqtt": "emon/tx"}})
    for count in (1, 2, 3):
        with Running(settings) as daemon:
            wait_for(lambda: "retained" in str(Client(read_config(settings).web).ask("health")))
            wait_for(lambda count=count: len(heard.texts("edged/flat7/input")) >= count)
            daemon.stop()
    discovery = heard.json(DISCOVERY)[-1]
    assert any(set(heard.texts(entry["topic"])) == {"offline"} for entry in discovery["availability"])
    assert discovery["availability_mode"] == "all"
    assert not any(heard.texts(f"edged/flat7/sensors/{kind}") for kind in ("power", "energy", "running"))
