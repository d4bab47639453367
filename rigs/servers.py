"""The real broker and the real database, on loopback. Each can be stopped, and started again on the same port."""

import getpass
import json
import signal
import socket
import ssl
import subprocess
import threading
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress

import paho.mqtt.client as mqtt

from rigs.programs import free_port, program, wait_for

HOST = "127.0.0.1"


class Server:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.host, self.port, self._process = folder, HOST, free_port(), None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(self._command(), stdout=output, stderr=output)
        wait_for(lambda: self._process.poll() is not None or self._answers(), "the server to listen")
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def hung(self):
        """It takes connections, and answers none."""
        self._process.send_signal(signal.SIGSTOP)
        yield
        self._process.send_signal(signal.SIGCONT)

    def _answers(self):
        with suppress(OSError), socket.create_connection((HOST, self.port), 1):
            return True


class Mosquitto(Server):
    """`login` is a user and a password. `tls` is a certificate and its key."""

    def __init__(self, folder, login=None, tls=None):
        super().__init__(folder)
        self.login, self.tls, self._listeners = login, tls, []

    def __exit__(self, *_):
        self.stop()
        for listener in self._listeners:
            listener.client.disconnect()

    def _command(self):
        lines = [f"listener {self.port} {HOST}", "persistence false", "set_tcp_nodelay true"]
        lines += [f"user {getpass.getuser()}", f"allow_anonymous {str(not self.login).lower()}"]
        if self.login:
            passwords = self.folder / "passwords"
            subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, *self.login], check=True)
            lines.append(f"password_file {passwords}")
        if self.tls:
            lines += [f"certfile {self.tls[0]}", f"keyfile {self.tls[1]}"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        return [program("mosquitto"), "-c", self.folder / "mosquitto.conf"]

    def listen(self, topic="#"):
        """A client that is subscribed by the time it is returned, and that can publish too."""
        self._listeners.append(Listener(self, topic))
        return self._listeners[-1]


class Listener:
    def __init__(self, broker, topic):
        self.messages = []  # paho's, in order of arrival
        subscribed = threading.Event()
        self.client = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        client.reconnect_delay_set(0.05, 0.2)
        if broker.login:
            client.username_pw_set(*broker.login)
        if broker.tls:
            client.tls_set(str(broker.tls[0]))
        client.connect(HOST, broker.port)
        client.loop_start()
        wait_for(subscribed.is_set, "the subscription")

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def texts(self, topic):
        return [message.payload.decode() for message in list(self.messages) if message.topic == topic]

    def json(self, topic):
        return [json.loads(text) for text in self.texts(topic)]


class Influxd(Server):
    """Holds an empty database `edged`. `login` and `tls` are as for the broker."""

    def __init__(self, folder, login=None, tls=None):
        super().__init__(folder)
        self.login, self.tls = login, tls
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.port}"

    def __enter__(self):
        self.start()
        if self.login:
            self.query("CREATE USER {} WITH PASSWORD '{}' WITH ALL PRIVILEGES".format(*self.login))
        self.query("CREATE DATABASE edged")
        return self

    def _command(self):
        certificate, key = self.tls or ("", "")
        (self.folder / "influxdb.conf").write_text(f"""
            reporting-enabled = false
            reporting-disabled = true
            bind-address = "{HOST}:{free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [subscriber]
            enabled = false
            [http]
            bind-address = "{HOST}:{self.port}"
            log-enabled = false
            auth-enabled = {json.dumps(bool(self.login))}
            https-enabled = {json.dumps(bool(self.tls))}
            https-certificate = "{certificate}"
            https-private-key = "{key}"
        """)
        return [program("influxd"), "run", "-config", self.folder / "influxdb.conf"]

    def query(self, influxql, database="edged"):
        """Rows as dictionaries, tags included, with `time` in milliseconds."""
        fields = {"q": influxql, "db": database, "epoch": "ms"} | dict(zip("up", self.login or (), strict=False))
        trust = ssl.create_default_context(cafile=self.tls[0]) if self.tls else None
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        with direct.open(f"{self.url}/query?{urllib.parse.urlencode(fields)}", b"", 60) as answer:
            (result,) = json.load(answer)["results"]
        assert "error" not in result, result["error"]
        return [
            series.get("tags", {}) | dict(zip(series["columns"], values, strict=True))
            for series in result.get("series", [])
            for values in series.get("values", [])
        ]


def make_certificate(folder):
    """A self-signed certificate for loopback, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={HOST} -days 2"
    files = ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    return certificate, key
