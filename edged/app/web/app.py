"""The page's routes, as a WSGI application."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, Protocol, TypeVar

from bottle import Bottle, HTTPError, request, response
from pydantic import ValidationError

from edged.app.checkup.findings import Finding
from edged.app.child import Child
from edged.app.household import Household
from edged.app.teaching.changes import CHANGES, offered
from edged.app.teaching.teacher import Teacher
from edged.app.web.document import document
from edged.app.web.guard import COOKIE_S, Guard, RefusedError
from edged.app.web.recent import Recent
from edged.app.web.scene import Scene
from edged.app.web.uploads import Piece, Reading, Uploads
from edged.app.web.views import view
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.store import resplit
from edged.io.store.history import read_history
from edged.nilm.devices.library import Library

log = logging.getLogger(__name__)

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the rest of the policy is in the document
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

UNDO_WITHIN_S = 120.0

Body = TypeVar("Body", bound=Section)


class Live(Protocol):
    """A running home, as the server's threads may see it."""

    household: Household
    uploads: Uploads
    recent: Recent
    teacher: Teacher

    def time_s(self) -> float: ...
    def library(self) -> Library: ...
    def power(self) -> dict[str, float]: ...
    def findings(self) -> list[Finding]: ...


class _Login(Section):
    password: str


class _Upload(Section):
    text: str


class _Numbered(Section):
    id: int


class _Begin(Section):
    name: str
    again: bool = False


class App:
    def __init__(self, live: Live, guard: Guard) -> None:
        self._live, self._guard = live, guard
        self.wsgi = Bottle()
        self.wsgi.config["catchall"] = False  # so that the server logs a fault
        self.wsgi.install(self._guarded)
        self.wsgi.default_error_handler = lambda error: _refusal(error.status_code, "there is nothing here")
        self.wsgi.route("/", "GET", lambda: document())
        self.wsgi.route("/api/login", "POST", self._log_in)
        self.wsgi.route("/api/<path:path>", "GET", self._read)
        self.wsgi.route("/api/<path:path>", "POST", self._change)

    def _guarded(self, route: Callable[..., object]) -> Callable[..., object]:
        def guarded(**parts: str) -> object:
            response.headers.update(HEADERS)
            try:
                self._guard.check_request(request.method, request.headers)
                return route(**parts)
            except RefusedError as error:
                return _refusal(error.status, str(error))
            except InputError as error:
                return _refusal(400, str(error))
            except OSError as error:
                log.warning("The page could not read or save: %s", error)
                return _refusal(503, f"that could not be saved: {error.strerror}")

        return guarded

    def _log_in(self) -> dict[str, Any]:
        token = self._guard.token_for(_body(_Login).password, request.environ["REMOTE_ADDR"])
        response.set_cookie(self._guard.cookie, token, max_age=COOKIE_S, path="/", httponly=True, samesite="strict")
        return {}

    def _read(self, path: str) -> dict[str, Any]:
        self._guard.check_token(request.get_cookie(self._guard.cookie))
        live = self._live
        if path == "lesson":
            return live.teacher.state()
        if path == "health":
            return {"findings": [[f.level, f.subject, f.text] for f in live.findings()]}
        household, library = live.household, live.library()
        with read_history(household.state_dir) as history:
            if path == "history":
                return {
                    "days_left": len(resplit.outdated_days(history.connection, library.fingerprint(household.metered))),
                    "days_kept": len(resplit.days_with_signal(history.connection)),
                    "imports": [asdict(imported) for imported in history.imports()],
                    "upload": asdict(live.uploads.progress),
                }
            ledger = household.ledger(history, library)
            if path != "now":
                return view(Scene(household.id, ledger, live.time_s()), path)
            power = {name: watts for name, watts in live.power().items() if name != "time"}
            return {"power": ledger.gathered(power), "chart": live.recent.chart(live.time_s(), ledger.counted_as)}

    def _change(self, path: str) -> dict[str, Any]:
        self._guard.check_token(request.get_cookie(self._guard.cookie))
        live = self._live
        if path in CHANGES:
            return _body(CHANGES[path]).apply(live.household, live.time_s())
        match path:
            case "offered":
                return offered(_body(_Upload).text)
            case "history/piece":
                live.uploads.add(_body(Piece))
                return {}
            case "history/import":
                live.uploads.begin(_body(Reading))
                return {}
            case "history/undo":
                Child("edged.app.history.importing:undo", live.household, _body(_Numbered).id).result(UNDO_WITHIN_S)
                return {}
            case "lesson/begin":
                if not live.power():
                    raise InputError("no readings are arriving, so no switch could be seen")
                live.teacher.begin(live.library(), **dict(_body(_Begin)))
            case "lesson/finish":
                live.teacher.finish()
            case "lesson/cancel":
                live.teacher.cancel()
            case _:
                raise HTTPError(404)
        return live.teacher.state()


def _body(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.body.read())
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False)[0]
        raise InputError(f"{'.'.join(map(str, fault['loc'])) or 'the request'}: {fault['msg']}") from error


def _refusal(status: int, text: str) -> str:
    response.status, response.content_type = status, "application/json"
    response.headers.update(HEADERS)
    return json.dumps({"error": text})
