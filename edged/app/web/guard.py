"""Who may read the page and change things through it."""

import hmac
import math
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from edged.app.web.sessions import Sessions
from edged.app.web.settings import WebSettings

TRIES, TRIES_S = 5, 60.0  # wrong passwords from one address before it must wait, and for how long
THIS_MACHINE = ("127.0.0.1", "::1")
REMEMBERED = 256  # addresses; further ones wait too


class RefusedError(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


class Guard:
    def __init__(self, settings: WebSettings, state_dir: Path | None = None) -> None:
        """With a state folder, those who have signed in stay so after a restart."""
        self.cookie = f"edged_{settings.port}"  # browsers share cookies between the ports of a host
        self._password, self._local = settings.checked_secret(), settings.host.is_loopback
        self._supervisor = settings.ingress_from
        self.sessions = Sessions(state_dir if self._password else None, self._password or "")
        own = socket.gethostname().partition(".")[0]
        own_names = () if self._local else (own, *(f"{own}.{domain}" for domain in ("local", "lan", "home.arpa")))
        self._names = {name.lower() for name in ("localhost", *own_names, *settings.names)}
        self._failures: dict[str, tuple[int, float]] = {}
        self._lock = threading.Lock()

    def is_ingress(self, peer: str) -> bool:
        """By the connection's own address, since anyone can send a header."""
        return self._supervisor is not None and _address(peer) == self._supervisor

    def check_request(self, method: str, headers: Mapping[str, str], peer: str) -> None:
        """A foreign site may point a name of its own at us, or have the owner's browser post a form."""
        host = headers.get("Host", "")
        is_ingress = self.is_ingress(peer)
        if self._supervisor and not (is_ingress or self._password or str(_address(peer)) in THIS_MACHINE):
            raise RefusedError(403, "open this page from Home Assistant's sidebar")
        if not (is_ingress or self._is_ours(host)):
            raise RefusedError(403, "this page does not answer to that name; if it should, add it to web.names")
        if method in ("GET", "HEAD"):
            return
        origins = (None, f"http://{host}", f"https://{host}")
        site = headers.get("Sec-Fetch-Site")
        vouched = is_ingress and site == "same-origin"  # a proxy before Home Assistant may have changed the host
        if not vouched and (headers.get("Origin") not in origins or site not in (None, "same-origin")):
            raise RefusedError(403, "changes are taken only from the page itself")
        if headers.get("Content-Type", "").partition(";")[0] != "application/json":  # which no form can send
            raise RefusedError(415, "changes are taken only as application/json")

    def needs_password(self, peer: str) -> bool:
        return bool(self._password) and not self.is_ingress(peer)

    def check_token(self, token: str | None, peer: str) -> None:
        if self.needs_password(peer) and not self.sessions.holds(token or ""):
            raise RefusedError(401, "the password is needed")

    def token_for(self, password: str, address: str) -> str:
        with self._lock:
            now_s = time.monotonic()
            self._failures = {who: tried for who, tried in self._failures.items() if tried[1] > now_s - TRIES_S}
            count, _ = self._failures.get(address, (0, -math.inf))
            if count >= TRIES or len(self._failures) >= REMEMBERED:
                raise RefusedError(429, "too many wrong passwords: wait a minute")
            if self._password and not _same(password, self._password):
                self._failures[address] = count + 1, now_s
                raise RefusedError(401, "that is not the password")
            return self.sessions.begin()

    def _is_ours(self, host: str) -> bool:
        """An address cannot be pointed elsewhere, as a name can."""
        with suppress(ValueError):
            name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
            return name in self._names or ip_address(name).is_loopback or not self._local
        return False


def _address(peer: str) -> IPv4Address | IPv6Address:
    """A listener on both families sees an IPv4 peer as ::ffff:a.b.c.d."""
    address = ip_address(peer)
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
