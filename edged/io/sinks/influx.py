"""Delivery to InfluxDB 1, 2 and 3, which all have the `/write` endpoint.

The client's own `write_api` is not used: it batches in memory, gives up on its own, and misses 1.6's endpoint.
"""

import re
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from edged.io.login import Login
from edged.io.sinks.errors import UnavailableError
from edged.io.store.outbox import Parcel, Receipt

TIMEOUT_MS = 10_000
BATCH_LINES = 5000  # what InfluxDB's documentation advises
STORED, TOO_LARGE, REFUSALS = 204, 413, (400, 422)
ADVICE = {
    401: "the login was refused: check username and password (on InfluxDB 2 and 3, the password is the token)",
    403: "this login may not write to the database",
    404: "there is no such database or bucket: create it",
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
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"\s", url):
            raise ValueError("give an address such as http://localhost:8086")
        return url.rstrip("/")


class InfluxWriter:
    def __init__(self, settings: InfluxSettings) -> None:
        self._settings, self._secret = settings, settings.secret()
        self._trust = settings.trust() if settings.url.startswith("https") else None

    def deliver(self, parcels: Sequence[Parcel]) -> Receipt:
        return self.write([_shifted(line, parcel.shift_s) for parcel in parcels for line in parcel.points])

    def write(self, lines: Sequence[str]) -> Receipt:
        """Store every line that the server will have. Raises UnavailableError if it is worth sending them again."""
        receipt, probed = Receipt(), False
        batches = [lines[first : first + BATCH_LINES] for first in range(0, len(lines), BATCH_LINES)][::-1]
        while batches:
            status, reason = self._post(batch := batches.pop())
            if status == STORED:
                continue
            if status not in (*REFUSALS, TOO_LARGE):
                raise UnavailableError(reason)
            if expired := re.search(r"partial write: [^=]*retention policy.*?dropped=(\d+)", reason):
                receipt.expired += int(expired[1])  # the others were stored
            elif len(batch) > 1:  # some versions store nothing of a batch with one bad line
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                probed = probed or self.probe()  # a server that refuses everything must not empty the outbox
                receipt.refused.append((reason, batch[0]))
        return receipt

    def probe(self) -> bool:
        """Write one harmless point. A ping would prove neither the login nor the database."""
        status, reason = self._post([f"edged_probe ok=1.0 {time.time_ns() // 1_000_000}"])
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
        return InfluxDBClient(settings.url, org="-", timeout=TIMEOUT_MS, ssl_context=self._trust, **login)

    def _post(self, lines: Sequence[str]) -> tuple[int, str]:
        """The status, and in words why it is not 204."""
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        settings = self._settings
        path, query = "/write", [("db", settings.database)]
        if settings.org:
            path, query = "/api/v2/write", [("org", settings.org), ("bucket", settings.database)]
        try:
            status = self._client.api_client.call_api(
                path,
                "POST",
                query_params=[*query, ("precision", "ms")],
                header_params={"Content-Type": "text/plain; charset=utf-8"},
                body="\n".join(lines),
            )[1]
        except ApiException as error:
            words = ADVICE.get(error.status) or str(error.body or error.reason)
            return error.status, self._tidied(f"{settings.url} answered {error.status}: {words}")
        except (HTTPError, OSError, ValueError) as error:
            cause = re.sub(r"^.*(Failed to establish a new connection|\)): ", "", str(error))
            return 0, self._tidied(f"{settings.url} cannot be reached: {cause}")
        return status, f"{settings.url} answered {status}, so it is no InfluxDB"

    def _tidied(self, reason: str) -> str:
        """A server may echo anything, at any length."""
        return " ".join((reason.replace(self._secret, "***") if self._secret else reason).split())[:600]


def _shifted(line: str, shift_s: float) -> str:
    if not shift_s:
        return line
    point, _, time_ms = line.rpartition(" ")
    return f"{point} {int(time_ms) + round(shift_s * 1000)}"
