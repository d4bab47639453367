"""Whether the broker and the database accept edged's login."""

import queue
import sys

from edged.app.checkup.findings import Finding
from edged.io.sinks.errors import UnavailableError
from edged.io.sinks.influx import InfluxSettings, InfluxWriter
from edged.io.sources.broker import Broker

ANSWER_S = 10.0


def try_broker(broker: Broker) -> Finding:
    answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    client = broker.client()
    client.on_connect = lambda _, __, flags, reason, properties: answers.put(
        f"refuses the login ({reason}): check `username` and `password`" if reason.is_failure else None
    )
    client.on_connect_fail = lambda *_: answers.put(f"cannot be reached: {sys.exception()}")
    client.on_disconnect = lambda *_: answers.put("hangs up: check `port` and `tls`")
    client.loop_start()
    try:
        problem = answers.get(timeout=ANSWER_S)
    except queue.Empty:
        problem = "does not answer"
    client.disconnect()
    client.loop_stop()
    text = f"{broker.host}:{broker.port} {problem or 'accepts the login'}"
    return Finding("problem" if problem else "ok", "broker", "mqtt", text)


def try_database(settings: InfluxSettings) -> Finding:
    try:
        InfluxWriter(settings).probe()
    except UnavailableError as error:
        return Finding("problem", "database", "influxdb", str(error))
    return Finding("ok", "database", "influxdb", f"{settings.url} stores points in {settings.database}")
