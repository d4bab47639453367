"""`edged run` as a process, in real time, between a pseudo-terminal and the real servers."""

import numpy as np
import pytest

from edged.app.config import read_config
from edged.app.web.client import Client
from edged.io.recordings import read_recordings
from edged.io.store.history import read_history
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from rigs.daemons import Cable, Running, at_pace, edged, write_settings
from rigs.programs import wait_for

A_KETTLE_COMES_ON = [150] * 18 + [2150] * 42


def assert_both_name_the_kettle(daemon, heard, influxd):
    power = wait_for(lambda: [power for power in heard.json("edged/flat7/power") if power["kettle"]])[0]
    assert power["house"] == 2150
    assert power["kettle"] == pytest.approx(2000, rel=0.03)
    assert power["toaster"] == 0
    daemon.stop()
    events = influxd.query("SELECT * FROM edged_event")
    assert [(event["home"], event["device"], event["mode"]) for event in events] == [("flat7", "kettle", "on")]
    last = influxd.query("SELECT last(live_w) AS live, last(settled_w) AS settled FROM edged_power GROUP BY device")
    last = {row["device"]: (row["live"], row["settled"]) for row in last}
    assert min(last["kettle"]) > 1300  # the last mean may hold the time before the switch too
    assert last["toaster"] == (0, 0)
    wait_for(lambda: heard.texts("edged/flat7/status")[-1] == "offline")
    assert heard.json("edged/flat7/energy")[-1]["kettle"] == pytest.approx(2000 * 3.5 / 3.6e6, rel=0.3)


def test_an_appliance_on_a_serial_node_is_named_in_mqtt_and_influxdb(tmp_path, mosquitto, influxd):
    heard = mosquitto.listen("edged/#")
    settings = write_settings(tmp_path, broker=mosquitto, database=influxd)
    with Cable(tmp_path / "port") as cable, Running(settings) as daemon:
        daemon.wait_for_node()
        at_pace(cable.send, A_KETTLE_COMES_ON)
        assert_both_name_the_kettle(daemon, heard, influxd)


def test_an_appliance_on_an_mqtt_node_is_named_in_mqtt_and_influxdb(tmp_path, mosquitto, influxd):
    heard = mosquitto.listen("edged/#")
    settings = write_settings(tmp_path, broker=mosquitto, database=influxd, nodes={"emontx": {"mqtt": "emon/emontx"}})
    with Running(settings) as daemon:
        daemon.wait_for_node()
        at_pace(lambda line: heard.client.publish("emon/emontx", line.strip()), A_KETTLE_COMES_ON)
        assert_both_name_the_kettle(daemon, heard, influxd)


def test_a_dead_node_s_retained_message_gives_no_energy_and_leaves_the_input_unavailable(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/#")
    heard.publish("emon/tx/P1", "3000", retain=True)
    settings = write_settings(tmp_path, broker=mosquitto, nodes={"emontx": {"mqtt": "emon/tx"}})
    with Running(settings) as daemon:
        health = Client(read_config(settings).web)
        wait_for(lambda: "retained" in str(health.ask("health")), "the retained message")
        wait_for(lambda: heard.texts("edged/flat7/input"))
        wait_for(lambda: heard.texts("edged/flat7/sensors/problems"), "the problem sensor, which needs no readings")
        daemon.stop()
    wait_for(lambda: heard.texts("edged/flat7/status")[-1] == "offline")
    assert set(heard.texts("edged/flat7/input")) == {"offline"}
    topics = {message.topic.removeprefix("edged/flat7/") for message in heard.messages}
    assert topics == {"input", "status", "sensors/problems"}
    with read_history(tmp_path / "state") as history:
        assert "no readings are arriving" in history.state["health"]["problems"]
        assert not any(history.state["pipeline"]["rollup"]["totals_uj"].values())


def test_a_service_is_ready_with_nothing_attached_feeds_the_watchdog_and_leaves_a_will(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/status")
    settings = write_settings(tmp_path, broker=mosquitto, influxdb={"url": f"http://127.0.0.1:{mosquitto.port}"})
    with Running(settings, WATCHDOG_USEC="200000") as daemon:
        second = edged("run", "--config", settings)
        assert second.returncode == 2
        assert "already running" in second.stderr
        wait_for(lambda: daemon.heard("WATCHDOG=1") >= 3)
        wait_for(lambda: heard.texts("edged/flat7/status") == ["online"])
        daemon.kill()
        wait_for(lambda: heard.texts("edged/flat7/status") == ["online", "offline"])


def test_a_port_that_vanishes_is_reopened_and_fragments_are_never_joined(tmp_path):
    settings = write_settings(tmp_path)
    with Cable(tmp_path / "port") as cable, Running(settings) as daemon:
        daemon.wait_for_node()
        at_pace(cable.send, [100] * 4)
        cable.send("MSG:5,P1:12")
        cable.pull()
        wait_for(lambda: "not there" in daemon.log)
        cable.plug_in()
        daemon.wait_for_node(times=2)
        cable.send("00\r\n")
        at_pace(cable.send, [400] * 6, first=9)
        daemon.stop()
        assert daemon.heard("STOPPING=1")
        assert len(daemon.log.splitlines()) < 12
    frames = Frames.join(list(read_recordings(recordings_in(tmp_path / "state/recordings"))))
    assert {400} <= set(frames.house_w) <= {100, 400}


def test_a_flood_of_frames_is_taken_without_loss(tmp_path):
    settings, powers_w = write_settings(tmp_path), 100 + np.arange(5000) % 7
    with Cable(tmp_path / "port") as cable, Running(settings) as daemon:
        daemon.wait_for_node()
        cable.send("".join(f"MSG:{index + 1},P1:{power_w}\r\n" for index, power_w in enumerate(powers_w)))
        cable.send("\r\n" * 20_000)  # more than the terminal holds, so all before it has been read
        daemon.stop()
    frames = Frames.join(list(read_recordings(recordings_in(tmp_path / "state/recordings"))))
    assert frames.house_w.tolist() == powers_w[1:].tolist()  # the first reading only starts the second's span
    with read_history(tmp_path / "state") as history:
        assert history.state["health"]["rejected_lines"] == 0
