"""The page's routes, as a WSGI application."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Protocol

from bottle import HTTPError, request

from edged.app.checkup.findings import Finding
from edged.app.child import Child
from edged.app.history.options import ImportOptions
from edged.app.household import Household
from edged.app.teaching.changes import CHANGES, importable
from edged.app.teaching.marking import Mark, Marker
from edged.app.teaching.teacher import Teacher, lesson_length_s
from edged.app.web.document import document
from edged.app.web.guard import Guard
from edged.app.web.now import Input, Measured, Now
from edged.app.web.recent import Recent
from edged.app.web.savings import Offer, compare
from edged.app.web.scene import Scene
from edged.app.web.site import body_as, guarded_site
from edged.app.web.uploads import UploadPiece, Uploads
from edged.app.web.views import view
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.store import resplit
from edged.io.store.history import History, read_history
from edged.nilm.devices.library import Library

UNDO_WITHIN_S = 120.0


class Live(Protocol):
    """A running home, as the server's threads may see it."""

    household: Household
    uploads: Uploads
    recent: Recent
    teacher: Teacher
    marker: Marker

    def time_s(self) -> float: ...
    def library(self) -> Library: ...
    def power(self) -> dict[str, float]: ...
    def measured(self) -> Measured | None: ...
    def input(self) -> Input: ...
    def silent_s(self) -> float: ...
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
        self._live, self._guard, self.wsgi = live, guard, guarded_site(guard)
        self.wsgi.route("/", "GET", lambda: document())
        self.wsgi.route("/api/<path:path>", "GET", self._read)
        self.wsgi.route("/api/<path:path>", "POST", self._change)

    def _read(self, path: str) -> Mapping[str, object]:
        live = self._live
        if path == "lesson":
            live.teacher.note_silence(live.silent_s())
            measured = live.measured()
            return {**live.teacher.state(), "takes_s": lesson_length_s(measured.span_s if measured else 0.0)}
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
                    "marking": asdict(live.marker.marking),
                }
            scene = self._scene(history)
            if path != "now":
                return view(scene, path)
            power = scene.ledger.gathered(live.power())
            chart = live.recent.chart(scene.now_s, scene.ledger.counted_as)
            importing = live.uploads.progress.state == "working"
            return asdict(Now(live.input(), live.measured(), dict(power), chart, importing))

    def _scene(self, history: History) -> Scene:
        live = self._live
        ledger = live.household.ledger(history, live.library())
        has_password = self._guard.needs_password(request.environ["REMOTE_ADDR"])
        return Scene(live.household.id, ledger, live.time_s(), tuple(live.recent.events), has_password)

    def _change(self, path: str) -> Mapping[str, object]:
        live = self._live
        if path in CHANGES:
            return body_as(CHANGES[path]).apply(live.household, live.time_s())
        match path:
            case "offered":
                return {"appliances": importable(body_as(_Upload).text)}
            case "compare":
                with read_history(live.household.state_dir) as history:
                    return asdict(compare(self._scene(history), body_as(Offer)))
            case "mark":
                live.marker.begin(body_as(Mark))
                return {}
            case "mark/dismiss":
                live.marker.dismiss()
                return {}
            case "history/piece":
                live.uploads.add(body_as(UploadPiece))
                return {}
            case "history/import":
                live.uploads.begin(body_as(ImportOptions))
                return {}
            case "history/undo":
                Child("edged.app.history.importing:undo", live.household, body_as(_Numbered).id).result(UNDO_WITHIN_S)
                return {}
            case "lesson/begin":
                if not live.measured():
                    raise InputError("no readings are arriving, so no switch could be seen")
                live.teacher.begin(live.library(), **dict(body_as(_Begin)))
            case "lesson/finish":
                live.teacher.finish()
            case "lesson/confirm":
                live.teacher.confirm()
            case "lesson/cancel":
                live.teacher.cancel()
            case _:
                raise HTTPError(404)
        return live.teacher.state()
