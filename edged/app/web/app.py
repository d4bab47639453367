"""The page's routes, as a WSGI application."""

from dataclasses import asdict
from typing import Any, Protocol

from bottle import HTTPError

from edged.app.checkup.findings import Finding
from edged.app.child import Child
from edged.app.household import Household
from edged.app.teaching.changes import CHANGES, offered
from edged.app.teaching.teacher import Teacher
from edged.app.web.document import document
from edged.app.web.guard import Guard
from edged.app.web.recent import Recent
from edged.app.web.scene import Scene
from edged.app.web.site import body_as, guarded_site
from edged.app.web.uploads import Piece, Reading, Uploads
from edged.app.web.views import view
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.store import resplit
from edged.io.store.history import read_history
from edged.nilm.devices.library import Library

UNDO_WITHIN_S = 120.0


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


class _Upload(Section):
    text: str


class _Numbered(Section):
    id: int


class _Begin(Section):
    name: str
    again: bool = False


class App:
    def __init__(self, live: Live, guard: Guard) -> None:
        self._live, self.wsgi = live, guarded_site(guard)
        self.wsgi.route("/", "GET", lambda: document())
        self.wsgi.route("/api/<path:path>", "GET", self._read)
        self.wsgi.route("/api/<path:path>", "POST", self._change)

    def _read(self, path: str) -> dict[str, Any]:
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
        live = self._live
        if path in CHANGES:
            return body_as(CHANGES[path]).apply(live.household, live.time_s())
        match path:
            case "offered":
                return offered(body_as(_Upload).text)
            case "history/piece":
                live.uploads.add(body_as(Piece))
                return {}
            case "history/import":
                live.uploads.begin(body_as(Reading))
                return {}
            case "history/undo":
                Child("edged.app.history.importing:undo", live.household, body_as(_Numbered).id).result(UNDO_WITHIN_S)
                return {}
            case "lesson/begin":
                if not live.power():
                    raise InputError("no readings are arriving, so no switch could be seen")
                live.teacher.begin(live.library(), **dict(body_as(_Begin)))
            case "lesson/finish":
                live.teacher.finish()
            case "lesson/cancel":
                live.teacher.cancel()
            case _:
                raise HTTPError(404)
        return live.teacher.state()
