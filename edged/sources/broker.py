"""How to reach the MQTT broker, for reading and for publishing."""

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pydantic import Field, FilePath, SecretStr

from edged.documents import Section

KEEPALIVE_S = 30
MAX_RETRY_S = 15


class Broker(Section):
    host: str = Field("localhost", min_length=1)
    port: int = Field(1883, ge=1, le=65535)
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: FilePath | None = None  # by default the system's authorities

    def secret(self) -> str | None:
        return self.password.get_secret_value() if self.password else None

    def client(self, client_id: str = "") -> Client:
        """A client that connects, and keeps reconnecting, once its loop is started."""
        client = Client(CallbackAPIVersion.VERSION2, client_id)
        client.suppress_exceptions = True  # or a fault in a callback ends the network thread unnoticed
        client.enable_logger()
        if self.username:
            client.username_pw_set(self.username, self.secret())
        if self.tls or self.ca_file:
            client.tls_set(str(self.ca_file) if self.ca_file else None)
        client.reconnect_delay_set(1, MAX_RETRY_S)
        client.connect_async(self.host, self.port, KEEPALIVE_S)
        return client
