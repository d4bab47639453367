"""Who has signed in. It outlasts a restart, but not a change of the password."""

import hashlib
import logging
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from edged.base.errors import InputError
from edged.base.files import replacing

log = logging.getLogger(__name__)

FILE = "sessions.json"
LASTS_S = 90 * 86_400
MOST = 500  # the oldest make way
_Expiries = TypeAdapter(dict[str, float])


class Sessions:
    """The file holds only digests, which let nobody in."""

    def __init__(self, state_dir: Path | None, password: str) -> None:
        self._path, self._password = state_dir and state_dir / FILE, password
        self._lock = threading.Lock()
        self._expiries_s: dict[str, float] = {}
        if self._path:
            with suppress(OSError, ValidationError):
                self._expiries_s = _Expiries.validate_json(self._path.read_bytes())

    def begin(self) -> str:
        token = secrets.token_urlsafe(32)
        with self._lock:
            self._save(dict([*self._expiries_s.items(), (self._digest(token), time.time() + LASTS_S)][-MOST:]))
        return token

    def end(self, token: str) -> None:
        with self._lock:
            if (ended := self._digest(token)) in self._expiries_s:
                self._save({digest: until_s for digest, until_s in self._expiries_s.items() if digest != ended})

    def holds(self, token: str) -> bool:
        return self._expiries_s.get(self._digest(token), 0) > time.time()

    def _digest(self, token: str) -> str:
        return hashlib.sha256(f"{token}\n{self._password}".encode(errors="replace")).hexdigest()

    def _save(self, expiries_s: dict[str, float]) -> None:
        """A full disk must not lock the owner out of Health."""
        self._expiries_s = expiries_s
        if not self._path:
            return
        try:
            with replacing(self._path) as draft:
                draft.write_bytes(_Expiries.dump_json(expiries_s))
        except (OSError, InputError) as error:
            log.warning("Who has signed in could not be saved, and is known only until a restart: %s", error)
