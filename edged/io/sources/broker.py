"""How to reach the MQTT broker, for reading and for publishing."""

import logging
import re

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import Field, field_validator

from edged.io.login import Login

log = logging.getLogger(__name__)

KEEPALIVE_S = 30
RETRY_S = (1, 15)  # the first wait, and the longest
QUEUED_MESSAGES = 200  # paho's own queue has no limit unless given one
MAX_PACKET_BYTES = 16_000_000  # paho holds several copies of a message before we see it, and MQTT allows 268 MB
CHECK_ADDRESS = "Check that the broker is running, and `host`, `port` and `tls` under `mqtt` in the settings"
CHECK_LOGIN = "Check `username` and `password` under `mqtt` in the settings"


class _CappedClient(Client):
    def _sock_recv(self, bufsize: int) -> bytes:
        """paho asks for the whole rest of a packet. MQTT 3.1.1 has no way to decline one but to hang up.

        This overrides a private method, since paho has no public limit on the size of what it receives.
        """
        if bufsize > MAX_PACKET_BYTES:
            log.error(
                "Hung up on the broker: a message is over the limit of %s bytes. If it is retained, remove it",
                f"{MAX_PACKET_BYTES:,}",
            )
            raise ConnectionAbortedError
        return super()._sock_recv(bufsize)


class Broker(Login):
    host: str = Field("localhost", min_length=1)
    port: int = Field(1883, ge=1, le=65535)
    tls: bool = False

    @field_validator("host")
    @classmethod
    def _name_alone(cls, host: str) -> str:
        """The host is shown in messages, so it must not carry a login."""
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F]{0,4}(:[\da-fA-F.]{0,15}){2,7}(%[\w.-]+)?", host):
            raise ValueError("give only a name or an address; `port`, `username`, `password` and `tls` are keys apart")
        return host

    def client(self, client_id: str = "") -> Client:
        """A client that connects, and keeps reconnecting, once its loop is started."""
        client = _CappedClient(CallbackAPIVersion.VERSION2, client_id)
        client.suppress_exceptions = True  # or a fault in a callback ends the network thread unnoticed
        client.on_log = _log_faults
        if self.username:
            client.username_pw_set(self.username, self.secret())
        if self.tls or self.ca_file:
            client.tls_set_context(self.trust())
        client.max_queued_messages_set(QUEUED_MESSAGES)
        client.reconnect_delay_set(*RETRY_S)
        client.connect_async(self.host, self.port, KEEPALIVE_S)
        return client


def _log_faults(_client: Client, _data: object, _level: int, text: str) -> None:
    """Only those of our callbacks. paho also reports each try to reconnect, which would fill the log in an outage."""
    if text.startswith("Caught exception"):
        log.error("%s", text)
