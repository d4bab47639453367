"""The set-up page's routes."""

import threading
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Self, TypeVar
from zoneinfo import available_timezones

from pydantic import ValidationError

from edged.app.checkup.survey import NodeSurvey
from edged.app.config import Unfinished, keys_in
from edged.app.onboarding.choices import BrokerLogin, Choices, HomeAssistantLogin, Listening, append
from edged.app.onboarding.document import document
from edged.app.web.guard import Guard
from edged.app.web.site import body_as, guarded_site
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.sinks.mqtt import MqttSettings
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.ports import find_ports

Server = TypeVar("Server", MqttSettings, HomeAssistantSettings)


class Wizard:
    """Listens while it is entered. A port is opened only when the owner asks, since it may be a Zigbee stick's."""

    def __init__(self, path: Path, settings: Unfinished) -> None:
        self.saved = threading.Event()
        self._path, self._given = path, keys_in(path) & {"home", "mqtt", "home_assistant", "billing"}
        self._broker, self._home_assistant = settings.mqtt, settings.home_assistant
        self._bauds: dict[str, int] = {}
        self._logins: dict[str, object] = {}
        self._survey, self._listening, self._lock = NodeSurvey(), ExitStack(), threading.Lock()
        self.wsgi = guarded_site(Guard(settings.web))
        self.wsgi.route("/", "GET", lambda: document())
        self.wsgi.route("/api/setup", "GET", self._state)
        self.wsgi.route("/api/setup/zones", "GET", lambda: {"zones": sorted(available_timezones())})
        self.wsgi.route("/api/setup/port", "POST", self._open_port)
        self.wsgi.route("/api/setup/mqtt", "POST", self._join_broker)
        self.wsgi.route("/api/setup/home_assistant", "POST", self._join_home_assistant)
        self.wsgi.route("/api/setup/save", "POST", self._save)

    def __enter__(self) -> Self:
        self._listen_anew()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._listening.close()

    def _state(self) -> dict[str, object]:
        return {
            "given": sorted(self._given),
            "ports": find_ports(),
            "candidates": [asdict(candidate) for candidate in self._survey.candidates()],
            "prices": [{"entity": state.entity, "name": state.name or state.entity} for state in self._survey.prices()],
            "remarks": self._survey.remarks(),
        }

    def _open_port(self) -> dict[str, object]:
        listening = body_as(Listening)
        if listening.port not in find_ports():
            raise InputError("that port is not there: is the emonTx plugged in?")
        self._bauds[listening.port] = listening.baud
        return self._listen_anew()

    def _join_broker(self) -> dict[str, object]:
        self._broker = self._checked("mqtt", body_as(BrokerLogin), MqttSettings)
        return self._listen_anew()

    def _join_home_assistant(self) -> dict[str, object]:
        self._home_assistant = self._checked("home_assistant", body_as(HomeAssistantLogin), HomeAssistantSettings)
        return self._listen_anew()

    def _checked(self, key: str, login: Section, model: type[Server]) -> Server:
        if key in self._given:
            raise InputError(f"the settings have `{key}` already: change it there")
        fields = login.model_dump(exclude_defaults=True)
        try:
            server = model(**fields)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error
        self._logins[key] = fields
        return server

    def _listen_anew(self) -> dict[str, object]:
        with self._lock:
            self._listening.close()
            self._survey = self._listening.enter_context(NodeSurvey(self._bauds, self._broker, self._home_assistant))
        return {}

    def _save(self) -> dict[str, object]:
        sections = body_as(Choices).sections(self._bauds) | self._logins
        with self._lock:
            append(self._path, {key: section for key, section in sections.items() if key not in self._given})
        self.saved.set()
        return {}
