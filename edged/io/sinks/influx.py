"""Delivery to InfluxDB 1, 2 and 3, which all have the `/write` endpoint.

The client's own `write_api` is not used: it batches in memory, gives up on its own, and misses 1.6's endpoint.
"""

import re
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from edged.io.login import Login
from edged.io.sinks.errors import UnavailableError
from edged.io.store.outbox import Parcel, Receipt

TIMEOUT_MS = 10_000  # for each wait on the socket
DEADLINE_S = 30.0  # for a whole request, since a server that trickles its answer never meets the timeout
BATCH_LINES = 5000  # what InfluxDB's documentation advises
STORED = 204
TOO_LARGE = 413
REFUSALS = (400, 422)
ADVICE = {
    401: "the login was refused: check username and password under `influxdb` in the settings, and restart edged "
    "(on InfluxDB 2 and 3, the password is the token)",
    403: "this login may not write to the database: grant it that, or give another under `influxdb` in the settings",
    404: "there is no such database or bucket: create it",
}
HUNG = "InfluxDB may be overloaded or hung: see its log, or restart it"
CHECK_URL = "Check `influxdb.url` in the settings, and the network"
UNREACHED = {  # by a sign in the library's message
    "refused": "the connection was refused. Start InfluxDB (sudo systemctl start influxdb), or check `influxdb.url`",
    "Read timed out": f"it does not answer. {HUNG}",
}


class InfluxSettings(Login):
    url: str
    database: str = Field("edged", min_length=1)  # or bucket
    org: str | None = Field(None, min_length=1)  # only where /write is missing: 2.0 to 2.3, and hosted products
    every_s: float = Field(5.0, ge=0, le=3600)  # power is written as means over this time; 0 writes every frame

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        if "@" in url or "?" in url:
            raise ValueError("give the login as `username` and `password`, not in the address")
        with suppress(ValueError):  # whose message would quote the address
            parts = urlsplit(url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
                return url.rstrip("/")
        raise ValueError("give an address such as http://localhost:8086")


class _WriteResult(NamedTuple):
    status: int
    reason: str  # in words, why the status is not 204
    expired: int = 0  # points older than the retention policy; the others were stored


class InfluxWriter:
    def __init__(self, settings: InfluxSettings) -> None:
        self._settings = settings
        self._secret = settings.secret()
        self._trust = settings.trust() if settings.url.startswith("https") else None
        self._socket: socket.socket | None = None

    def deliver(self, parcels: Sequence[Parcel]) -> Receipt:
        return self.write([_shifted(line, parcel.shift_s) for parcel in parcels for line in parcel.points])

    def write(self, lines: Sequence[str]) -> Receipt:
        """Store every line that the server will have. Raises UnavailableError if it is worth sending them again."""
        receipt = Receipt()
        probed = False
        batches = [lines[first : first + BATCH_LINES] for first in range(0, len(lines), BATCH_LINES)][::-1]
        while batches:
            status, reason, expired = self._post(batch := batches.pop())
            if status == STORED:
                continue
            if status not in (*REFUSALS, TOO_LARGE):
                raise UnavailableError(reason)
            if expired:
                receipt.expired += expired
            elif len(batch) > 1:  # some versions store nothing of a batch with one bad line
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                probed = probed or self.probe()  # a server that refuses everything must not empty the outbox
                receipt.refused.append((reason, batch[0]))
        return receipt

    def probe(self) -> bool:
        """Write one harmless point. A ping would prove neither the login nor the database."""
        status, reason, _ = self._post([f"edged_probe ok=1.0 {time.time_ns() // 1_000_000}"])
        if status != STORED:
            raise UnavailableError(reason)
        return True

    @cached_property
    def _client(self) -> Any:
        from influxdb_client import InfluxDBClient  # a third of a second, spent after the daemon is ready

        settings = self._settings
        login: dict[str, object] = {}
        if self._secret and settings.org:
            login = {"token": self._secret}
        elif self._secret:
            login = {"token": f"{settings.username or 'edged'}:{self._secret}", "auth_basic": True}
        client = InfluxDBClient(settings.url, org="-", timeout=TIMEOUT_MS, ssl_context=self._trust, **login)
        self._keep_sockets_of(client.api_client.rest_client.pool_manager.connection_from_url(settings.url))
        return client

    def _keep_sockets_of(self, pool: Any) -> None:
        """urllib3 has no deadline, and only shutting the socket ends a read from another thread."""
        writer = self

        class Connection(pool.ConnectionCls):  # type: ignore[misc]
            def connect(self) -> None:
                super().connect()
                writer._socket = self.sock

        pool.ConnectionCls = Connection

    def _post(self, lines: Sequence[str]) -> _WriteResult:
        late = threading.Event()

        def hang_up() -> None:
            late.set()
            if self._socket:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

        client = self._client
        timer = threading.Timer(DEADLINE_S, hang_up)
        timer.daemon = True
        timer.start()
        try:
            answer = self._ask(client, lines)
        finally:
            timer.cancel()
        return (
            _WriteResult(0, f"{self._settings.url} took over {DEADLINE_S:g} s to answer. {HUNG}")
            if late.is_set()
            else answer
        )

    def _ask(self, client: Any, lines: Sequence[str]) -> _WriteResult:
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        settings = self._settings
        path = "/write"
        query = [("db", settings.database)]
        if settings.org:
            path = "/api/v2/write"
            query = [("org", settings.org), ("bucket", settings.database)]
        try:
            status = client.api_client.call_api(
                path,
                "POST",
                query_params=[*query, ("precision", "ms")],
                header_params={"Content-Type": "text/plain; charset=utf-8"},
                body="\n".join(lines),
            )[1]
        except ApiException as error:
            words = ADVICE.get(error.status) or str(error.body or error.reason)
            expired = re.search(r"(?s)partial write: [^=]*retention policy.*\bdropped=(\d{1,9})", words)
            reason = self._tidied(f"{settings.url} answered {error.status}: {words}")
            return _WriteResult(error.status, reason, int(expired[1]) if expired else 0)
        except (HTTPError, OSError, ValueError) as error:
            cause = re.sub(r"^.*(Failed to establish a new connection|\)): |\[Errno -?\d+\] ", "", str(error))
            known = (words for sign, words in UNREACHED.items() if re.search(sign, str(error)))
            return _WriteResult(
                0, self._tidied(f"{settings.url} cannot be reached: {next(known, f'{cause}. {CHECK_URL}')}")
            )
        return _WriteResult(status, f"{settings.url} answered {status}, so it is no InfluxDB")

    def _tidied(self, reason: str) -> str:
        """A server may echo anything, at any length."""
        return " ".join((reason.replace(self._secret, "***") if self._secret else reason).split())[:600]


def _shifted(line: str, shift_s: float) -> str:
    if not shift_s:
        return line
    point, _, time_ms = line.rpartition(" ")
    return f"{point} {int(time_ms) + round(shift_s * 1000)}"
