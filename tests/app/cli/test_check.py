import errno
import subprocess
import sys

import pytest
from click.testing import CliRunner

from edged.app.checkup import listening
from edged.app.cli import check as command
from edged.app.cli import configured
from edged.app.cli.main import main
from edged.io.sources import ports
from edged.io.store.database import sole_use
from rigs.daemons import write_settings
from rigs.nodes import ScriptedNode
from rigs.programs import free_port
from rigs.servers import Mosquitto


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(listening, "ENOUGH_S", 0.1)
    monkeypatch.setattr(command, "find_ports", lambda: ["/dev/serial/by-id/usb-CP2102"])


def check(*options):
    return CliRunner().invoke(main, ["check", *map(str, options)])


def node(tmp_path, fields="Vrms:231.40,P1:420,P2:-75"):
    return ScriptedNode(tmp_path / "port", lambda node: f"MSG:{node.seq},{fields}\r\n")


def test_a_sound_installation_shows_its_ports_channels_rate_and_servers(tmp_path, mosquitto, influxd):
    with node(tmp_path) as emontx:
        result = check("--config", write_settings(tmp_path, broker=mosquitto, database=influxd))
    assert result.exit_code == 0, result.output
    assert "emontx.1 grid 420 W" in " ".join(result.output.split())
    for text in ("usb-CP2102", "-75 W", "231.4 V", "readings a second", "accepts the login", "stores points in edged"):
        assert text in result.output
    assert emontx.commands == []


def test_before_there_are_settings_it_lists_ports_and_listens_to_one(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "DEFAULT_PATH", tmp_path / "none/config.yaml")
    assert "usb-CP2102" in check().output
    with node(tmp_path):
        assert "420 W" in check("--port", tmp_path / "port").output


@pytest.mark.parametrize("name", ["check", "status"])
def test_default_settings_that_cannot_be_read_point_to_sudo_and_to_the_option(tmp_path, monkeypatch, name):
    for module in (command, configured):
        monkeypatch.setattr(module, "DEFAULT_PATH", tmp_path / "config.yaml")
    result = CliRunner().invoke(main, [name, "--config", str(tmp_path / "config.yaml")])
    assert result.exit_code == 2
    assert "use sudo if the service is installed, and otherwise --config" in result.output


def test_a_smart_plug_and_a_thermometer_are_shown_with_their_units(tmp_path, mosquitto):
    nodes, hub = {"emontx": {"mqtt": "tx"}, "tv": {"mqtt": "tv"}, "sky": {"mqtt": "sky"}}, mosquitto.listen("none")

    def publish(_):
        for topic, payload in {"tx": '{"P1": 420}', "tv": "61", "sky": "7.5"}.items():
            hub.publish(topic, payload)
        return ""

    channels = {"plugs": {"tv": "tv"}, "outdoor": "sky"}
    with ScriptedNode(tmp_path / "unused", publish):
        output = check("--config", write_settings(tmp_path, broker=mosquitto, nodes=nodes, channels=channels)).output
    assert "61 W" in output
    assert "7.5 C" in output


def test_a_problem_gives_status_1(tmp_path):
    with node(tmp_path, "Vrms:231.40,P1:-420"):
        result = check("--config", write_settings(tmp_path))
    assert result.exit_code == 1
    assert "write -emontx.1" in result.output


def test_a_missing_port_a_refused_login_and_a_dead_database_are_each_explained(tmp_path):
    with Mosquitto(tmp_path / "broker", ("emonpi", "right")) as broker:
        sections = {"mqtt": {"username": "emonpi", "password": "mistyped"}}
        sections["influxdb"] = {"url": f"http://127.0.0.1:{free_port()}"}
        output = check("--config", write_settings(tmp_path, broker=broker, **sections)).output
    for text in ("is the node plugged in", "check `username` and `password`", "problem influxdb"):
        assert text in output
    assert "mistyped" not in output
    assert "cannot be reached" in check("--config", write_settings(tmp_path, broker=broker)).output


def test_a_permission_error_names_the_group(tmp_path, monkeypatch):
    def refuse(*_, **__):  # tests may run as root, whom no file refuses
        raise OSError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(ports, "Serial", refuse)
    assert "sudo adduser $USER dialout" in check("--port", tmp_path / "port").output


@pytest.mark.parametrize(("name", "text", "read"), [("emonhub", "emonHub holds", False), ("logger", "open too", True)])
def test_another_reader_is_named_and_emonhub_is_left_its_port(tmp_path, name, text, read):
    script = tmp_path / f"{name}.py"
    script.write_text("import os, sys; os.open(sys.argv[1], os.O_NOCTTY); print(flush=True); sys.stdin.read()")
    reader = [sys.executable, script, tmp_path / "port"]
    with node(tmp_path), subprocess.Popen(reader, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        output = check("--config", write_settings(tmp_path)).output
    assert text in output
    assert ("420 W" in output) == read


def test_beside_the_daemon_it_leaves_the_port_alone(tmp_path):
    settings = write_settings(tmp_path)
    with sole_use(tmp_path / "state"):
        result = check("--config", settings)
    assert result.exit_code == 0
    assert "see Health on its page" in result.output
