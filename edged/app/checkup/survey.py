"""Every power that can be heard, for an owner who has yet to say which is the grid."""

import re
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edged.io.sources.broker import Broker
from edged.io.sources.home_assistant.follower import Follower
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.home_assistant.states import WATTS, EntityState
from edged.io.sources.inputs import Inputs
from edged.meter.house import key_of
from edged.meter.meter import Arrival
from edged.meter.settings import Node
from firmware_bridge.layouts import Layouts
from firmware_bridge.messages import Reading, Values
from firmware_bridge.topics import Regrouper, Timed

TOPICS = "emon/#"
MOST_TOPICS = 64

Link = Literal["serial", "mqtt", "entity"]  # the key of a node that says where it is


@dataclass(frozen=True, slots=True)
class Candidate:
    link: Link
    address: str  # the port, the topic or the entity
    clamp: int
    name: str
    power_w: float | None


class NodeSurvey:
    """Listens while it is entered. It writes nothing to stock firmware."""

    def __init__(
        self,
        bauds: Mapping[str, int] | None = None,  # of the ports to open
        broker: Broker | None = None,
        home_assistant: HomeAssistantSettings | None = None,
    ) -> None:
        self._broker, self._follower = broker, Follower(home_assistant) if home_assistant else None
        nodes = {port: Node(serial=port, baud=baud) for port, baud in (bauds or {}).items()}
        self._serial = Inputs(nodes, None, self._hear_port)
        self._latest: dict[tuple[Link, str], Values] = {}
        self._regroupers: dict[str, Regrouper] = {}
        self._problems: dict[str, str] = {}
        self._is_connected = False
        self._lock, self._stack = threading.Lock(), ExitStack()

    def __enter__(self) -> Self:
        if self._broker:
            client = self._broker.client()
            client.on_connect, client.on_message = self._on_connect, self._hear_topic
            client.on_connect_fail = lambda *_: self._problems.update(MQTT=f"cannot be reached: {sys.exception()}")
            client.loop_start()
            self._stack.callback(client.disconnect)
        if self._follower:
            self._follower.start()
            self._stack.callback(self._follower.stop)
        self._stack.enter_context(self._serial)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def candidates(self) -> list[Candidate]:
        with self._lock:
            for topic, regrouper in self._regroupers.items():
                self._keep(topic, regrouper.expire(time.monotonic()))
        clamps = [
            one for (link, at), values in sorted(self._latest.copy().items()) for one in _clamps(link, at, values)
        ]
        sensors = [
            Candidate("entity", state.entity, 1, state.name or state.entity, state.power_w)
            for state in self._states()
            if state.unit in WATTS and not state.entity.startswith("sensor.edged_")  # our own would feed on themselves
        ]
        return clamps + sensors

    def remarks(self) -> dict[str, str]:
        """Why a port or a server gives nothing."""
        ports = {
            port: health.problem or health.last_rejection or "nothing heard yet; an emonTx usually reports every 10 s"
            for port, health in self._serial.health().items()
            if not health.readings or health.problem
        }
        problem = self._follower and self._follower.problem
        is_waiting = self._is_connected and not any(link == "mqtt" for link, _ in self._latest.copy())
        broker = {"MQTT": "connected. Readings that emonHub sends to it will appear below"} if is_waiting else {}
        return ports | broker | self._problems | ({"Home Assistant": problem} if problem else {})

    def prices(self) -> list[EntityState]:
        return [state for state in self._states() if state.price_per_kwh is not None]

    def _states(self) -> list[EntityState]:
        states = (self._follower and self._follower.states) or {}
        return [state for _, state in sorted(states.copy().items())]

    def _hear_port(self, arrivals: list[Arrival]) -> None:
        self._latest["serial", arrivals[-1].node] = arrivals[-1].values

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object) -> None:
        if reason.is_failure:
            self._problems["MQTT"] = f"refuses the login ({reason}): check the user name and the password"
        else:
            self._problems.pop("MQTT", None)
            self._is_connected = True
            client.subscribe(TOPICS)

    def _hear_topic(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        levels = message.topic.split("/")
        topic, key = "/".join(levels[:2]), "/".join(levels[2:])
        with self._lock:
            if not message.retain and (topic in self._regroupers or len(self._regroupers) < MOST_TOPICS):
                regrouper = self._regroupers.setdefault(topic, Regrouper(Layouts(())))
                self._keep(topic, regrouper.feed(key, bytes(message.payload), time.monotonic()))

    def _keep(self, topic: str, messages: Sequence[Timed]) -> None:
        for _, message in messages:
            if isinstance(message, Reading):
                self._latest["mqtt", topic] = message.values


def described(candidates: Sequence[Candidate]) -> str:
    """For a terminal, so without the control characters that a topic may hold."""
    heard = ", ".join(
        f"{one.name} ({'no value' if one.power_w is None else f'{one.power_w:.0f} W'})" for one in candidates
    )
    return f"heard {re.sub(r'[^ -~]', '?', heard)}" if heard else f"no power was heard under {TOPICS} either"


def _clamps(link: Link, address: str, values: Values) -> Iterator[Candidate]:
    for clamp in range(1, 13):
        if key := key_of("power", clamp, values):
            yield Candidate(link, address, clamp, f"{address}, clamp {clamp}", values[key])
