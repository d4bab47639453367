"""The changes that an owner can ask for, from the page or from `edged teach`. Each model is one request."""

import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from edged.app.household import Household
from edged.app.teaching.teacher import verdict
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.io.library import read_library, undo
from edged.ledger.habits.watch import LOOK_BACK_S
from edged.nilm.devices.library import Correction, Library
from edged.nilm.edits import edits
from edged.nilm.edits.names import find, shown_name

NEAR_S = 120.0  # a time read from a clock may lie this far outside the run that is meant


class Change(Section):
    def apply(self, household: Household, now_s: float) -> dict[str, Any]:
        household.change_library(self.edit(household, now_s))
        return {}

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        raise NotImplementedError


class Addition(Change):
    def apply(self, household: Household, now_s: float) -> dict[str, Any]:
        library = household.change_library(self.edit(household, now_s))
        return verdict(library, library.devices[-1].id)


class Rename(Change):
    id: str
    name: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.rename(library, self.id, self.name)


class Merge(Change):
    id: str
    into: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.merge(library, _estimated(household, library, self.id), self.into)


class Forget(Change):
    id: str

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.forget(library, _estimated(household, library, self.id))


class Retire(Change):
    id: str
    day: date
    successor: str | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        return lambda library: edits.retire(library, _estimated(household, library, self.id), self.day, self.successor)


class Undo(Change):
    """Of the last change to the library, whoever made it."""

    def apply(self, household: Household, now_s: float) -> dict[str, Any]:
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
    was: str | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        def corrected(library: Library) -> Library:
            id, time_s = _estimated(household, library, self.id), self.time_s
            with household.read_ledger(library) as ledger:
                near_s = now_s if time_s is None else time_s
                runs, steps_w = (
                    ledger.runs(id, near_s - LOOK_BACK_S, near_s + LOOK_BACK_S),
                    {start.time_s: start.step_w for start in ledger.starts(id)},
                )
            if time_s is not None:
                near = (run for run in runs if run.start_s - NEAR_S <= time_s <= (run.end_s or now_s) + NEAR_S)
                runs = sorted(near, key=lambda run: -abs(run.start_s - time_s))
            if not runs:
                raise InputError(f"{ledger.names[id]} has no such run; a run may take an hour to settle")
            run, correction = runs[-1], Correction(device=id, start_s=runs[-1].start_s, end_s=runs[-1].end_s or now_s)
            length_s = run.events[1].time_s - run.start_s if len(run.events) > 1 else None
            return edits.correct(
                library, correction, steps_w.get(run.start_s, run.events[0].power_w), length_s, self.was
            )

        return corrected


class Uncorrect(Change):
    """The run at `time_s`, or else the one that was corrected last, was this appliance's after all."""

    id: str
    time_s: float | None = None

    def edit(self, household: Household, now_s: float) -> Callable[[Library], Library]:
        def uncorrected(library: Library) -> Library:
            members, time_s = library.members(find(library.appliances, self.id).id), self.time_s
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
        return lambda library: edits.add(library, edits.adopted(device), name, household.metered)


CHANGES: dict[str, type[Change]] = {
    change.__name__.lower(): change
    for change in (Rename, Merge, Forget, Retire, Restore, Correct, Uncorrect, Undo, Wattage, Import)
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


def _estimated(household: Household, library: Library, text: str) -> str:
    id = text if text in household.metered else find(library.appliances, text).id
    if id in household.metered:
        raise InputError(f"{id} has a meter of its own: remove it from channels.plugs first")
    return id
