"""The changes that an owner can ask for, from the page or from `edged teach`. Each model is one request."""

import re
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

from edged.app.household import Household
from edged.app.teaching.answers import Changed, Importable, added
from edged.base.documents import MAX_BYTES, Section
from edged.base.errors import InputError
from edged.io.library import read_library, undo
from edged.io.store.history import has_history
from edged.ledger.habits.watch import LOOK_BACK_S
from edged.nilm.devices.library import Correction, Library
from edged.nilm.edits import edits
from edged.nilm.edits.names import find, is_called, shown_name

NEAR_S = 120.0  # a time read from a clock may lie this far outside the run that is meant


class Change(Section):
    def apply(self, household: Household, now_s: float) -> Changed:
        return {"revision": household.change_library(self.edit(household, now_s)).revision}

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        raise NotImplementedError


class Addition(Change):
    def apply(self, household: Household, now_s: float) -> Changed:
        library = household.change_library(self.edit(household, now_s))
        return added(library, library.devices[-1].id)


class Rename(Change):
    id: str
    name: str
    was: str | None = None  # the name that the page showed

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        def renamed(library: Library) -> Library:
            for id in _metered(household):
                if self.id == id or is_called(shown_name(id), self.id):
                    library = edits.with_entry(library, id)
            device = find(library.appliances, self.id)
            if self.was is not None and self.was != (name := shown_name(device.id, device.name)):
                raise InputError(f"{self.was} has been named {name} meanwhile")
            return edits.rename(library, device.id, self.name)

        return renamed


class Merge(Change):
    id: str
    into: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.merge(library, _unmetered_id(household, library, self.id), self.into)


class Forget(Change):
    id: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.forget(library, _unmetered_id(household, library, self.id))


class Retire(Change):
    id: str
    day: date
    successor: str | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.retire(
            library, _unmetered_id(household, library, self.id), self.day, self.successor
        )


class Undo(Change):
    """Of the last change to the library, whoever made it, or only of the one that made `revision`."""

    revision: int | None = None

    def apply(self, household: Household, now_s: float) -> Changed:
        if self.revision not in (None, household.library().revision):
            raise InputError("the appliances have changed again since: go back step by step, under Appliances")
        undo(household.library_path)
        return {}


class Restore(Change):
    id: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.restore(library, self.id)


class Correct(Change):
    """The run that went on at `time_s`, or else the latest, was not this appliance's."""

    id: str
    time_s: float | None = None
    was: str | None = None  # whose run it was

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        def corrected(library: Library) -> Library:
            id = _unmetered_id(household, library, self.id)
            time_s = self.time_s
            with household.read_ledger(library) as ledger:
                near_s = now_s if time_s is None else time_s
                runs = ledger.runs(id, near_s - LOOK_BACK_S, near_s + LOOK_BACK_S)
                steps_w = {start.time_s: start.step_w for start in ledger.starts(id)}
            if time_s is not None:
                near = (run for run in runs if run.start_s - NEAR_S <= time_s <= (run.end_s or now_s) + NEAR_S)
                runs = sorted(near, key=lambda run: -abs(run.start_s - time_s))
            if not runs:
                waits = f"a run may take {household.settle_s / 60:.0f} minutes to settle"
                raise InputError(f"{ledger.names[id]} has no such run; {waits}")
            run = runs[-1]  # the nearest, or the latest
            correction = Correction(device=id, start_s=run.start_s, end_s=run.end_s or now_s)
            length_s = run.events[1].time_s - run.start_s if len(run.events) > 1 else None
            step_w = steps_w.get(run.start_s, run.events[0].power_w)
            return edits.correct(library, correction, step_w, length_s, self.was)

        return corrected


class Uncorrect(Change):
    """The run at `time_s`, or else the one that was corrected last, was this appliance's after all."""

    id: str
    time_s: float | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        def uncorrected(library: Library) -> Library:
            members = library.members(find(library.appliances, self.id).id)
            time_s = self.time_s
            made = [correction for correction in library.corrections if correction.device in members]
            if time_s is not None:
                near = (one for one in made if one.start_s - NEAR_S <= time_s <= (one.end_s or one.start_s) + NEAR_S)
                made = sorted(near, key=lambda one: -abs(one.start_s - time_s))
            if not made:
                raise InputError("no such run has been corrected")
            return edits.uncorrect(library, made[-1])

        return uncorrected


class Wattage(Addition):
    name: str
    power_w: float

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.add(library, edits.stated(self.power_w), self.name, household.metered)


class Import(Addition):
    """One appliance of another home's library."""

    id: str
    other: Library
    name: str | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        device = find(self.other.appliances, self.id)
        name = self.name or shown_name(device.id, device.name)
        return lambda library: edits.adopt(library, self.other, device.id, name, household.metered)


CHANGES: dict[str, type[Change]] = {
    change.__name__.lower(): change
    for change in (Rename, Merge, Forget, Retire, Restore, Correct, Uncorrect, Undo, Wattage, Import)
}


def importable(text: str) -> list[Importable]:
    """What can be imported from a library file that was sent to the page."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "library.yaml")
        path.write_text(text, "utf-8", "replace")
        try:
            other = read_other_library(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "that file")) from error
    return [
        Importable(id=device.id, name=shown_name(device.id, device.name), other=_only(other, device.id).model_dump())
        for device in other.appliances
        if len(device.modes) > 1
    ]


def read_other_library(path: Path) -> Library:
    try:
        return read_library(path)
    except InputError as error:
        if path.is_file() and not re.search(rb"\b(devices|format)\W? *:", _head(path)):
            raise InputError(f"{path} is no library: take library.yaml from the other home's state folder") from error
        raise


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES)


def _only(library: Library, id: str) -> Library:
    members = library.members(id)
    devices = tuple(device for device in library.devices if device.id in members)
    return Library(devices=devices, merged=dict.fromkeys(members[1:], id))


def _metered(household: Household) -> tuple[str, ...]:
    """The appliances with a meter of their own, in the settings or in an import."""
    if not has_history(household.state_dir):
        return household.metered
    with household.read_ledger() as ledger:
        return ledger.metered


def _unmetered_id(household: Household, library: Library, text: str) -> str:
    """The id of the appliance that `text` names. One with its own meter is refused."""
    id = text if text in household.metered else find(library.appliances, text).id
    if id in household.metered:
        raise InputError(f"{id} has a meter of its own: remove it from channels.plugs first")
    return id
