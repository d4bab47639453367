"""The changes that an owner can ask for, from the page or from `edged teach`. Each model is one request."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edged.app.teaching.teacher import verdict
from edged.app.web.ledger import read_ledger
from edged.app.web.place import Place
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.library import change_library, read_library
from edged.io.store.database import LIBRARY
from edged.nilm.devices.library import Correction, Library
from edged.nilm.edits import edits
from edged.nilm.edits.names import find, shown_name

NEAR_S = 120.0  # a time read from a clock may lie this far outside the run that is meant


class Change(Section):
    def apply(self, place: Place, now_s: float) -> dict[str, Any]:
        change_library(place.state_dir / LIBRARY, self.edit(place, now_s))
        return {}

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        raise NotImplementedError


class Addition(Change):
    def apply(self, place: Place, now_s: float) -> dict[str, Any]:
        library = change_library(place.state_dir / LIBRARY, self.edit(place, now_s))
        return verdict(library, library.devices[-1].id)


class Rename(Change):
    id: str
    name: str

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.rename(library, self.id, self.name)


class Merge(Change):
    id: str
    into: str

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.merge(library, _estimated(place, library, self.id), self.into)


class Forget(Change):
    id: str

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.forget(library, _estimated(place, library, self.id))


class Restore(Change):
    id: str

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.restore(library, self.id)


class Correct(Change):
    """The run that went on at `time_s`, or else the latest, was not this appliance's."""

    id: str
    time_s: float | None = None
    was: str | None = None

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        def corrected(library: Library) -> Library:
            id, time_s = _estimated(place, library, self.id), self.time_s
            with read_ledger(place, library, now_s) as ledger:
                runs, steps_w = ledger.runs(id), {start.time_s: start.step_w for start in ledger.starts(id)}
            if time_s is not None:
                near = (run for run in runs if run.start_s - NEAR_S <= time_s <= (run.end_s or now_s) + NEAR_S)
                runs = sorted(near, key=lambda run: -abs(run.start_s - time_s))
            if not runs:
                raise InputError(f"{ledger.names[id]} has no such run; a run may take half an hour to settle")
            run, correction = runs[-1], Correction(device=id, start_s=runs[-1].start_s)
            length_s = run.events[1].time_s - run.start_s if len(run.events) > 1 else None
            return edits.correct(
                library, correction, steps_w.get(run.start_s, run.events[0].power_w), length_s, self.was
            )

        return corrected


class Wattage(Addition):
    name: str
    power_w: float

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.add(library, edits.stated(self.power_w), self.name, place.metered)


class Import(Addition):
    """One appliance of another home's library."""

    id: str
    other: Library
    name: str | None = None

    def edit(self, place: Place, now_s: float) -> Callable[[Library], Library]:
        device = find(self.other.appliances, self.id)
        name = self.name or shown_name(device.id, device.name)
        return lambda library: edits.add(library, edits.adopted(device), name, place.metered)


CHANGES: dict[str, type[Change]] = {
    change.__name__.lower(): change for change in (Rename, Merge, Forget, Restore, Correct, Wattage, Import)
}


def offered(text: str) -> dict[str, Any]:
    """What can be imported from a library file that was sent to the page."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.yaml")
        path.write_text(text, "utf-8", "replace")
        try:
            other = read_library(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "that file")) from error
    return {
        "appliances": [
            {"id": device.id, "name": shown_name(device.id, device.name), "other": {"devices": [device.model_dump()]}}
            for device in other.appliances
        ]
    }


def _estimated(place: Place, library: Library, text: str) -> str:
    id = text if text in place.metered else find(library.appliances, text).id
    if id in place.metered:
        raise InputError(f"{id} has a meter of its own: remove it from channels.plugs first")
    return id
