import logging
import struct
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from edged.app.checkup.nodes import judge_node
from edged.io.sources import ports, serial
from edged.io.sources.inputs import Inputs
from edged.io.sources.ports import find_ports
from edged.meter.settings import Channels, Node
from firmware_bridge.lines import checksum
from rigs.nodes import Wire
from rigs.programs import wait_for


@contextmanager
def listening(tmp_path, **nodes):
    nodes = {name: Node(serial=str(tmp_path / "port"), **node) for name, node in (nodes or {"tx": {}}).items()}
    heard = []
    with Wire(tmp_path / "port") as wire, Inputs(nodes, None, heard.extend) as inputs:
        health = next(iter(inputs.health().values()))
        wait_for(lambda: health.connected)
        yield wire, heard, health


def test_boot_text_gives_no_reading_and_no_rejection(tmp_path):
    with listening(tmp_path) as (wire, heard, health):
        wire.send("describe:EmonTX3CM\r\nCT1 detected, i1Cal:90.90\r\nvCal = 268.97\r\n")
        wire.send("MSG:1,Vrms:240.10,P1:300,E1:0,pulse:0\r\n")
        wait_for(lambda: heard)
        assert [arrival.values for arrival in heard] == [
            {"seq": 1, "v1_v": 240.1, "p1_w": 300, "e1_wh": 0, "pulse1": 0}
        ]
        assert health.rejected == 0
        wire.send("MSG:2,P1:3\r\nOpenEnergyMonitor.org\r\nMSG:1,P1:3\r\nMSG:2,P1:3\r\nMSG:1,P1:3\r\n")
        wait_for(lambda: len(heard) == 5)
        assert health.rejected == 0
        assert wire.received() == b""  # stock firmware is never written to


def test_a_replugged_node_comes_back_quietly_and_fragments_are_not_joined(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with listening(tmp_path) as (wire, heard, health):
        wire.send("MSG:4,P1:7\r\nMSG:5,P1:12")
        wait_for(lambda: heard)
        wire.pull()
        wait_for(lambda: "not there" in (health.problem or ""))
        with Wire(tmp_path / "takes_the_old_number"):
            wire.plug_in()
            wait_for(lambda: health.connected)
            wire.send("00\r\nMSG:9,P1:400\r\n")
            wait_for(lambda: len(heard) == 2)
    assert [arrival.values["p1_w"] for arrival in heard] == [7, 400]
    assert health.rejected == 1
    assert len(caplog.records) <= 4


def test_a_line_that_lost_a_stretch_is_rejected_but_a_new_form_is_taken_up(tmp_path):
    with listening(tmp_path) as (wire, heard, health):
        wire.send("MSG:1,P1:1200,E1:48211,T1:5.00,pulse:0\r\nMSG:2,P1:1200,E1:48214,T1:304.00,pulse:0\r\n")
        wire.send("MSG:3,P1:128217,T1:5.00,pulse:0\r\nMSG:4,P1:1200,E1:48220,T1:5.00,pulse:0\r\n")
        wire.send("MSG:5,P1:12\r\nMSG:6,P1:1200\r\n")
        wait_for(lambda: health.readings + health.rejected == 6)
    assert [arrival.values["seq"] for arrival in heard] == [1, 2, 4, 6]


def test_the_first_line_of_columns_may_be_cut_and_is_dropped(tmp_path):
    with listening(tmp_path, tx={"columns": "P1 Vrms"}) as (wire, heard, _):
        wire.send("00 230\r\n1200 230\r\n")
        assert wait_for(lambda: heard)[0].values["p1_w"] == 1200


def radio(node_id, watts):
    return f"OK {node_id} {' '.join(map(str, struct.pack('<11hL', watts, 0, 0, 0, 23000, *[0] * 7)))} (-50)\r\n"


def test_radio_nodes_on_one_port_are_told_apart_from_each_other_and_the_neighbour_s(tmp_path):
    with listening(tmp_path, house={"radio_id": 7}, shed={"radio_id": 8}) as (wire, heard, _):
        wire.send(radio(8, 80) + radio(9, 90) + radio(7, 70))
        wait_for(lambda: len(heard) == 2)
    assert [(arrival.node, arrival.values["p1_w"]) for arrival in heard] == [("shed", 80), ("house", 70)]


def test_radio_senders_are_not_mixed_into_a_node_without_an_id(tmp_path):
    with listening(tmp_path) as (wire, heard, health):
        wire.send(radio(8, 80))
        wait_for(lambda: health.rejected)
    assert (heard, health.last_rejection) == ([], "from radio node 8: give each its `radio_id`")


def test_frames_of_our_firmware_count_only_once_it_has_its_calibration(tmp_path):
    def frame(cal):
        return f"{(text := f'MSG:1,AC:1,cal:{cal},P1:5.0')}*{checksum(text):04X}\r\n"

    with listening(tmp_path, tx={"calibration": {"voltage": 130}}) as (wire, heard, _):
        wire.send(frame(0))
        command = wait_for(wire.received).decode().strip()
        assert command.startswith("k13000,9090,")
        wire.send(frame(taken := int(command[-4:], 16) + 1))
        assert [arrival.values["cal"] for arrival in wait_for(lambda: heard)] == [taken]


def test_each_port_is_found_once_by_its_lasting_name(tmp_path):
    (tmp_path / "serial/by-id").mkdir(parents=True)
    for name in ("ttyUSB0", "ttyAMA0", "tty1"):
        (tmp_path / name).touch()
    (tmp_path / "serial/by-id/usb-CP2102").symlink_to("../../ttyUSB0")
    assert find_ports(tmp_path) == [f"{tmp_path}/serial/by-id/usb-CP2102", f"{tmp_path}/ttyAMA0"]


@contextmanager
def emonhub(tmp_path):
    """A stand-in that holds the port, and prints the first line that it is asked to read from it."""
    script = tmp_path / "emonhub.py"
    script.write_text(
        "import os, sys; port = os.open(sys.argv[1], os.O_NOCTTY); print(flush=True); input()\n"
        "print(os.read(port, 99).decode(), flush=True); sys.stdin.read()"
    )
    command = [sys.executable, script, tmp_path / "port"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_a_port_is_left_to_emonhub_whichever_starts_first_and_taken_when_it_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(serial, "EMONHUB_EVERY_S", 0.1)
    heard = []
    inputs = Inputs({"tx": Node(serial=str(tmp_path / "port"))}, None, heard.extend)
    health = inputs.health()["tx"]
    with Wire(tmp_path / "port") as wire, ExitStack() as running:
        for first in (True, False):
            with emonhub(tmp_path) as hub:
                if first:
                    running.enter_context(inputs)
                wait_for(lambda: "emonHub holds" in (health.problem or ""))
                wire.send("MSG:1,P1:70\n")
                hub.stdin.write(b"\n")
                assert hub.stdout.readline() == b"MSG:1,P1:70\n"
            wait_for(lambda: health.connected)
    assert heard == []


def test_an_emonhub_of_another_user_is_judged_by_its_settings(tmp_path, monkeypatch):
    def iterdir(path, real=Path.iterdir):
        if path.name == "fd":
            raise PermissionError
        return real(path)

    (conf := tmp_path / "emonhub.conf").write_text(
        f"# com_port = {tmp_path}/other\n  com_port = '{tmp_path}/port' # usb\n"
    )
    monkeypatch.setattr(ports, "EMONHUB_CONF", conf)
    monkeypatch.setattr(Path, "iterdir", iterdir)
    with Wire(tmp_path / "port"), emonhub(tmp_path):
        ports.leave_to_emonhub(str(tmp_path / "other"))
        with pytest.raises(ports.PortError, match="emonHub holds"):
            ports.leave_to_emonhub(str(tmp_path / "port"))


def test_a_solar_node_that_falls_silent_is_a_problem_and_a_plug_is_not(tmp_path):
    ids, now_s, heard = {"tx": 7, "roof": 8, "dryer": 9}, [0.0], []
    nodes = {name: Node(serial=str(tmp_path / "port"), radio_id=id) for name, id in ids.items()}
    channels = Channels(grid="tx.1", solar="roof.1", plugs={"dryer": "dryer.1"})
    with Wire(tmp_path / "port") as wire, Inputs(nodes, None, heard.extend, lambda: now_s[0], channels) as inputs:
        wait_for(lambda: inputs.health()["tx"].connected)

        def problems(at_s, *senders):
            now_s[0], count = at_s, len(heard) + len(senders)
            wire.send("".join(radio(ids[name], 70) for name in senders))
            wait_for(lambda: len(heard) == count)
            return {name: health.problem for name, health in inputs.health().items() if health.problem}

        assert problems(0, *ids) == problems(100, "tx") == {}
        assert list(problems(86_400, "tx")) == ["roof"]
        [finding] = judge_node(inputs.health()["roof"], [], may_be_quiet=False)
        assert (finding.level, finding.kind) == ("problem", "silent")
        assert "no reading for 24 hours" in finding.text
        assert problems(86_410, "tx", "roof") == {}
