"""The nodes that publish to the broker."""

import sys
import threading
from collections.abc import Iterable, Mapping

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edged.io.sources.broker import CHECK_ADDRESS, CHECK_LOGIN, Broker
from edged.io.sources.health import NodeHealth
from edged.io.sources.serial import Deliver, MonotonicClock
from edged.meter.meter import Arrival
from edged.meter.settings import Node
from firmware_bridge.messages import Reading
from firmware_bridge.topics import QUIET_S, Regrouper, Timed, is_offline, presence_topics


class MqttSource:
    def __init__(self, nodes: Mapping[str, Node], broker: Broker, deliver: Deliver, clock: MonotonicClock) -> None:
        self.health = {name: NodeHealth(name) for name in nodes}
        self._deliver = deliver
        self._clock = clock
        self._topics = {name: str(node.mqtt) for name, node in nodes.items()}
        self._presence = {name: presence_topics(topic) for name, topic in self._topics.items()}
        self._regroupers = {name: Regrouper(node.layouts, node.field) for name, node in nodes.items()}
        self._broker_name = f"the broker at {broker.host}:{broker.port}"
        self._lock = threading.Lock()  # keeps a node's readings in order between the two threads
        self._frame_open = threading.Event()
        self._stopping = threading.Event()
        self._sweeper = threading.Thread(target=self._close_quiet_frames, name="mqtt frames", daemon=True)
        self._client = client = broker.client()
        client.on_connect = lambda client, _, flags, reason, properties: self._subscribe(reason)
        client.on_subscribe = lambda client, _, mid, reasons, properties: self._subscribed(reasons)
        client.on_disconnect = lambda *_: self._lost()
        client.on_connect_fail = lambda *_: self._note_link(
            f"cannot reach {self._broker_name}: {sys.exception()}. {CHECK_ADDRESS}"
        )
        client.on_message = self._hear

    def start(self) -> None:
        self._sweeper.start()
        self._client.loop_start()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            self._frame_open.set()
        self._client.disconnect()
        self._client.loop_stop()
        self._sweeper.join()

    def _subscribe(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._note_link(f"{self._broker_name} refused the login: {reason}. {CHECK_LOGIN}")
        else:  # subscriptions do not outlast a connection; `/#` takes in the topic itself
            own = sorted(set(self._topics.values()))
            presence = {topic for topics in self._presence.values() for topic in topics}
            beside = {topic for topic in presence if not any(_is_within(topic, branch) for branch in own)}
            self._client.subscribe([(topic, 0) for topic in (*(f"{topic}/#" for topic in own), *beside)])

    def _subscribed(self, reasons: list[ReasonCode]) -> None:
        of_readings = reasons[: len(set(self._topics.values()))]  # the presence topics follow, and can be done without
        refused = any(reason.is_failure for reason in of_readings)
        self._note_link(
            f"{self._broker_name} refused a subscription: let this login read the nodes' topics" if refused else None
        )

    def _lost(self) -> None:
        if not self._stopping.is_set() and any(health.connected for health in self.health.values()):
            self._note_link(f"lost {self._broker_name}, and is connecting again")
            with self._lock:
                self._deliver([Arrival(name, self._clock(), {}) for name in self._topics])

    def _hear(self, client: Client, userdata: object, message: MQTTMessage) -> None:
        heard = message.topic
        at_s = self._clock()
        for name, topic in self._topics.items():
            if heard in self._presence[name]:
                if is_offline(bytes(message.payload)) and not message.retain:
                    with self._lock:
                        self._pass_on(name, [(at_s, Reading({}))])
                continue
            if not _is_within(heard, topic):
                continue
            if message.retain:  # of unknown age, and its publisher may be dead
                self.health[name].retained += 1
                continue
            with self._lock:
                self._pass_on(name, self._regroupers[name].feed(heard[len(topic) + 1 :], bytes(message.payload), at_s))
                if self._regroupers[name].waiting:
                    self._frame_open.set()

    def _close_quiet_frames(self) -> None:
        while self._frame_open.wait() and not self._stopping.wait(QUIET_S):
            with self._lock:
                for name, regrouper in self._regroupers.items():
                    self._pass_on(name, regrouper.expire(self._clock()))
                if not self._stopping.is_set() and not any(r.waiting for r in self._regroupers.values()):
                    self._frame_open.clear()

    def _pass_on(self, name: str, messages: Iterable[Timed]) -> None:
        for at_s, message in messages:
            self.health[name].count(message, at_s)
            if isinstance(message, Reading):
                self._deliver([Arrival(name, at_s, message.values)])

    def _note_link(self, problem: str | None) -> None:
        for health in self.health.values():
            health.note_link(problem)


def _is_within(topic: str, branch: str) -> bool:
    return topic == branch or topic.startswith(f"{branch}/")
