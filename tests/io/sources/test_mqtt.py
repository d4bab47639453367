import pytest

from edged.io.sources import broker as broker_module
from edged.io.sources.broker import Broker
from edged.io.sources.inputs import Inputs
from edged.meter.settings import Node
from firmware_bridge.topics import MAX_PAYLOAD_BYTES
from rigs.programs import wait_for


@pytest.fixture
def source(mosquitto, monkeypatch):
    monkeypatch.setattr(broker_module, "RETRY_S", (0.05, 0.1))
    nodes, heard = {"tx": Node(mqtt="emon/tx"), "tx2": Node(mqtt="emon/tx2/")}, []
    return Inputs(nodes, Broker(host=mosquitto.host, port=mosquitto.port), heard.extend), heard


def test_each_node_gets_its_own_frames_in_either_form(mosquitto, source):
    (inputs, heard), hub = source, mosquitto.listen("none")
    with inputs:
        wait_for(lambda: inputs.health()["tx"].connected)
        hub.publish("emon/tx2", '{"MSG": 8, "P1": 5}')
        hub.publish("emon/tx/P1", "70")
        wait_for(lambda: len(heard) == 2)
    assert [(a.node, a.values) for a in heard] == [("tx2", {"seq": 8, "p1_w": 5}), ("tx", {"p1_w": 70})]


def test_a_retained_message_is_never_a_reading_however_often_it_comes(mosquitto):
    mosquitto.listen("none").publish("emon/tx/P1", "3000", retain=True)
    heard, broker = [], Broker(host=mosquitto.host, port=mosquitto.port)
    for _ in range(3):
        with Inputs({"tx": Node(mqtt="emon/tx")}, broker, heard.extend) as inputs:
            wait_for(lambda: inputs.health()["tx"].retained)
        assert inputs.health()["tx"].readings == 0
    assert heard == []


def test_it_waits_for_a_broker_and_subscribes_again_after_losing_it(mosquitto, source):
    inputs, heard = source
    health = inputs.health()["tx"]
    mosquitto.stop()
    with inputs:
        wait_for(lambda: "cannot reach" in (health.problem or ""))
        for watts in (70, 80):
            mosquitto.start()
            wait_for(lambda: health.connected)
            mosquitto.listen("none").publish("emon/tx", f'{{"P1": {watts}}}')
            wait_for(lambda watts=watts: heard and heard[-1].values == {"p1_w": watts})
            mosquitto.stop()
            wait_for(lambda: heard[-1].values == {})  # so that held values are dropped


def test_a_fault_in_a_callback_is_logged_and_paho_s_own_retries_are_not(mosquitto, caplog):
    client = Broker(host=mosquitto.host, port=mosquitto.port).client()
    client.reconnect_delay_set(0.02, 0.05)
    tries = []
    client.on_connect_fail, client.on_connect = lambda *_: tries.append(1), lambda *_: 1 / 0
    mosquitto.stop()
    client.loop_start()
    wait_for(lambda: len(tries) >= 3)
    mosquitto.start()
    wait_for(lambda: caplog.messages)
    client.disconnect()
    client.loop_stop()
    assert caplog.messages == ["Caught exception in on_connect: division by zero"]


def test_a_long_message_is_rejected_a_huge_one_is_not_even_read_and_readings_go_on(mosquitto, source, caplog):
    (inputs, heard), hub = source, mosquitto.listen("none")
    health = inputs.health()["tx"]
    with inputs:
        wait_for(lambda: health.connected)
        hub.publish("emon/tx", '{"P1": 5}'.ljust(MAX_PAYLOAD_BYTES + 1))
        wait_for(lambda: health.last_rejection == "longer than 8192 bytes")
        hub.publish("emon/tx", bytes(broker_module.MAX_PACKET_BYTES))
        wait_for(lambda: heard and health.connected, "a new connection")
        hub.publish("emon/tx", '{"P1": 70}'.ljust(MAX_PAYLOAD_BYTES))
        wait_for(lambda: heard[-1].values == {"p1_w": 70})
    assert health.rejected == 1
    assert "limit of 16,000,000 bytes" in caplog.text


@pytest.mark.parametrize(
    ("topic", "presence", "online", "offline"),
    [
        ("tele/tv/SENSOR", "tele/tv/LWT", "Online", "Offline"),
        ("zigbee2mqtt/tv", "zigbee2mqtt/tv/availability", '{"state":"online"}', '{"state":"offline"}'),
        ("zigbee2mqtt/den/tv", "zigbee2mqtt/bridge/state", "online", "offline"),
        ("shellies/tv/relay/0/power", "shellies/tv/online", "true", "false"),
        ("tv/sensor/power/state", "tv/status", "online", "offline"),
    ],
)
def test_a_plug_that_goes_offline_holds_nothing(mosquitto, topic, presence, online, offline):
    heard, hub = [], mosquitto.listen("none")
    nodes = {"tv": Node(mqtt=topic), "other": Node(mqtt="tele/other/SENSOR")}
    with Inputs(nodes, Broker(host=mosquitto.host, port=mosquitto.port), heard.extend) as inputs:
        wait_for(lambda: inputs.health()["tv"].connected)
        for message in ((topic, "2000"), (presence, online), (presence, offline), (topic, "5")):
            hub.publish(*message)
        wait_for(lambda: heard and heard[-1].values == {"value": 5})
    assert [(a.node, a.values) for a in heard] == [("tv", {"value": 2000}), ("tv", {}), ("tv", {"value": 5})]
