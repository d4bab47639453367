"""Publishing to the broker.

Power is only worth having now, so it is sent or skipped. Standing facts are retained, and sent again at each
connection, since a broker may keep nothing. Settled events and closed periods come through the outbox.
"""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field, model_validator

from edged.io.sinks.discovery import Announcement
from edged.io.sinks.errors import UnavailableError
from edged.io.sources.broker import CHECK_ADDRESS, CHECK_LOGIN, Broker
from edged.io.store.outbox import Parcel, Receipt

ONLINE = "online"
OFFLINE = "offline"
IN_FLIGHT = 20  # messages that await the broker's acknowledgement at once
ANSWER_WITHIN_S = 10.0
NOT_RETAINED = ("event", "cycle", "finished")  # a new subscriber would take an old one for news
TIME_KEYS = ("time", "since", "start", "end")  # of an event's payload, which move when a wrong clock is set


class MqttSettings(Broker):
    discovery: str | None = Field("homeassistant", pattern=r"^[\w/-]+$")  # Home Assistant's prefix; null for none

    @model_validator(mode="after")
    def _has_a_user(self) -> Self:
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a `username`")
        return self


def outbox_line(topic: str, payload: dict[str, Any]) -> str:
    """A message as a line for the outbox."""
    return json.dumps([topic, payload])


class Publisher:
    def __init__(self, settings: MqttSettings, home: str) -> None:
        self._settings = settings
        self._home = home
        self._retained: dict[str, str] = {}
        self._discovery_topic = f"{settings.discovery}/device/edged_{home}/config"
        self._announcement: Announcement | None = None
        self.known_announcement: Announcement | None = None
        """The latest that Home Assistant is known to have had, since it was the answer to its birth message."""
        self._lock = threading.RLock()  # so that a resent fact cannot overtake a newer one
        self._connected = threading.Event()
        self._problem = "not connected yet"
        self._client = client = settings.client(f"edged-{home}")
        client.will_set(self._topic("status"), OFFLINE, qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_message = self._on_birth
        client.on_disconnect = client.on_connect_fail = self._on_loss

    def start(self) -> None:
        self._client.loop_start()

    def stop(self) -> None:
        """A clean goodbye sends no will, so say it ourselves."""
        if self._connected.is_set():
            with suppress(RuntimeError, ValueError):
                self._client.publish(self._topic("status"), OFFLINE, qos=1, retain=True).wait_for_publish(2)
        self._client.disconnect()

    @property
    def problem(self) -> str:
        return "" if self._connected.is_set() else f"{self._settings.host}:{self._settings.port}: {self._problem}"

    def publish(self, topic: str, payload: dict[str, Any]) -> None:
        """Now, or never if the broker is away."""
        self._send(self._topic(topic), json.dumps(payload), retain=False)

    def retain(self, topic: str, payload: dict[str, Any] | str) -> None:
        """Sent if it has changed, and again at each connection."""
        self._keep(self._topic(topic), payload if isinstance(payload, str) else json.dumps(payload))

    def announce(self, announcement: Announcement) -> None:
        with self._lock:
            self._announcement = announcement
            if self._settings.discovery:
                self._keep(self._discovery_topic, json.dumps(announcement.current))

    def deliver(self, parcels: Sequence[Parcel]) -> Receipt:
        """Returns once the broker has acknowledged every message."""
        lines = [(line, parcel.shift_s) for parcel in parcels for line in parcel.points]
        if not self._connected.wait(ANSWER_WITHIN_S):
            raise UnavailableError(self.problem)
        for first in range(0, len(lines), IN_FLIGHT):
            for sent in [self._post(*one) for one in lines[first : first + IN_FLIGHT]]:
                try:
                    sent.wait_for_publish(ANSWER_WITHIN_S)
                    acknowledged = sent.is_published()
                except (RuntimeError, ValueError):  # paho's words for not connected and queue full
                    acknowledged = False
                if not acknowledged:
                    raise UnavailableError(self.problem or "the broker does not confirm what it is sent: see its log")
        return Receipt()

    def _post(self, line: str, shift_s: float) -> MQTTMessageInfo:
        topic, payload = json.loads(line)
        if shift_s:
            payload |= {key: round(payload[key] + shift_s, 3) for key in TIME_KEYS if key in payload}
        return self._client.publish(self._topic(topic), json.dumps(payload), qos=1, retain=topic not in NOT_RETAINED)

    def _topic(self, name: str) -> str:
        return f"edged/{self._home}/{name}"

    def _keep(self, topic: str, text: str) -> None:
        with self._lock:
            if self._retained.get(topic) != text:
                self._retained[topic] = text
                self._send(topic, text, retain=True)

    def _send(self, topic: str, text: str, retain: bool) -> None:
        if self._connected.is_set():
            self._client.publish(topic, text, retain=retain)

    def _resend(self) -> None:
        with self._lock:
            if self._settings.discovery and self._announcement and self._announcement.with_departed:
                self._send(self._discovery_topic, json.dumps(self._announcement.with_departed), retain=False)
            for topic, text in self._retained.items():
                self._send(topic, text, retain=True)
            self._send(self._topic("status"), ONLINE, retain=True)  # last, so that no old `input` shows meanwhile

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object) -> None:
        self._problem = f"refused: {reason}. {CHECK_LOGIN}" if reason.is_failure else "the connection was lost"
        if not reason.is_failure:
            self._connected.set()
            self._resend()
            if self._settings.discovery:
                client.subscribe(f"{self._settings.discovery}/status")

    def _on_birth(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if message.payload == ONLINE.encode():
            with self._lock:
                self._resend()
                if not message.retain:
                    self.known_announcement = self._announcement

    def _on_loss(self, _client: Client, _data: object, *details: object) -> None:
        self._connected.clear()
        if not details:  # paho gives some for a connection that ended, and none for one that was never made
            self._problem = f"cannot connect. {CHECK_ADDRESS}"
