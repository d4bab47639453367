"""Asking a running daemon, as its page does."""

import json
from contextlib import suppress
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from edged.app.web.settings import WebSettings
from edged.base.errors import InputError

ANSWER_S = 20.0


class Client:
    def __init__(self, settings: WebSettings) -> None:
        self._url, self._opener = settings.url, build_opener(ProxyHandler({}), HTTPCookieProcessor())
        if password := settings.checked_secret():
            self.ask("login", {"password": password})

    def ask(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """With a body it is a change."""
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self._url}/api/{path}", data, {"Content-Type": "application/json"})
        try:
            with self._opener.open(request, timeout=ANSWER_S) as answer:
                return json.load(answer)
        except (OSError, ValueError) as error:
            cause = f"{self._url}: edged's page does not answer ({getattr(error, 'reason', error)}); see its log"
            if isinstance(error, HTTPError):
                with suppress(ValueError, KeyError):
                    cause = json.load(error)["error"]
            raise InputError(cause) from error
