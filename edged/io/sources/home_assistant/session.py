"""One logged-in connection."""

import json
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from edged.base.errors import InputError
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.home_assistant.states import EntityState

CONNECT_S = 10.0
ANSWER_S = 120.0  # a Pi's recorder is slow
MAX_MESSAGE_BYTES = 32_000_000  # every state of a large home is a few MB, and so is a day of one entity
CHECK_URL = "Check that it is running, and `home_assistant.url` in the settings"


class HomeAssistantError(InputError):
    """The message says what to do about it."""


class Session:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._ids = count(1)
        self.states: dict[str, EntityState] = {}

    def ask(self, command: str, **arguments: object) -> Any:
        self._connection.send(json.dumps({"id": next(self._ids), "type": command, **arguments}))
        while (answer := self._receive(ANSWER_S))["type"] != "result":
            self._apply(answer)
        if not answer["success"]:
            raise HomeAssistantError(f"Home Assistant refused {command}: {answer['error']['message']}")
        return answer["result"]

    def follow(self, entities: Collection[str] = ()) -> None:
        """Fill `states` with these entities, or with all, and let `changes` keep them up."""
        self.ask("subscribe_entities", **({"entity_ids": sorted(entities)} if entities else {}))
        self._apply(self._receive(ANSWER_S))

    def changes(self, timeout_s: float) -> list[str]:
        """The entities that the next message changed; none if it did not come in time."""
        try:
            return self._apply(self._receive(timeout_s))
        except TimeoutError:
            return []

    def log_in(self, token: str) -> None:
        self._receive(CONNECT_S)
        self._connection.send(json.dumps({"type": "auth", "access_token": token}))
        if self._receive(CONNECT_S)["type"] != "auth_ok":
            raise HomeAssistantError("Home Assistant refuses the token: make a long-lived one in your profile there")

    def _receive(self, timeout_s: float) -> Any:
        return json.loads(self._connection.recv(timeout_s))

    def _apply(self, message: Any) -> list[str]:
        """An event has added (a), changed (c) and removed (r) entities, each with a state (s) and attributes (a)."""
        event = message.get("event", {})
        news = event.get("a", {}) | {entity: diff.get("+", {}) for entity, diff in event.get("c", {}).items()}
        for entity, new in news.items():
            state = self.states.get(entity, EntityState(entity, ""))
            attributes = new.get("a", {})
            self.states[entity] = replace(
                state,
                text=new.get("s", state.text),
                unit=str(attributes.get("unit_of_measurement") or state.unit),
                name=str(attributes.get("friendly_name") or state.name),
            )
        for entity in event.get("r", ()):
            self.states.pop(entity, None)
        return [*news, *event.get("r", ())]


@contextmanager
def logged_in(settings: HomeAssistantSettings) -> Iterator[Session]:
    """Whatever goes wrong on the connection, within the block too, becomes a HomeAssistantError."""
    address = f"ws{settings.url.removeprefix('http')}/api/websocket"
    try:
        token = (settings.secret() or "").strip()
    except OSError as error:
        raise HomeAssistantError(
            f"Home Assistant's token cannot be read: {error.filename}: {error.strerror}"
        ) from error
    with ExitStack() as stack:
        try:
            trust = settings.trust() if address.startswith("wss") else None
            opening = connect(
                address, ssl=trust, proxy=None, open_timeout=CONNECT_S, close_timeout=1, max_size=MAX_MESSAGE_BYTES
            )
            session = Session(stack.enter_context(opening))
            session.log_in(token)
            yield session
        except (OSError, WebSocketException) as error:
            raise HomeAssistantError(f"cannot reach Home Assistant at {settings.url}: {error}. {CHECK_URL}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise HomeAssistantError(f"{settings.url} does not answer as Home Assistant does. {CHECK_URL}") from error
