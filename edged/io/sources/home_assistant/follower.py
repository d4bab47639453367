"""Keeping up with entities, on a thread that reconnects by itself."""

import threading
from collections.abc import Callable, Collection

from edged.base.errors import InputError
from edged.io.sources.home_assistant.session import logged_in
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.home_assistant.states import EntityState

POLL_S = 0.25  # how soon a stop is noticed
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 10.0


class Follower:
    """With no `entities` it follows all. `notice` gets those that changed, a few times a second even if none has."""

    def __init__(
        self,
        settings: HomeAssistantSettings,
        entities: Collection[str] = (),
        notice: Callable[[Collection[str]], None] = lambda changed: None,
    ) -> None:
        self.states: dict[str, EntityState] | None = None  # None while there is no connection
        self.problem: str | None = None
        self._settings = settings
        self._entities = entities
        self._notice = notice
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="home assistant", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2)  # it may be waiting for a connection

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._stopping.is_set():
            try:
                with logged_in(self._settings) as session:
                    session.follow(self._entities)
                    self.states = session.states
                    self.problem = None
                    retry_s = FIRST_RETRY_S
                    self._notice(self._entities)
                    while not self._stopping.is_set():
                        self._notice(session.changes(POLL_S))
            except InputError as error:
                self.states = None
                self.problem = str(error)
                self._notice(self._entities)
                self._stopping.wait(retry_s)
                retry_s = min(2 * retry_s, LAST_RETRY_S)
