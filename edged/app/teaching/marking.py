"""Marks from the page, one at a time. Learning from one takes a while, so it goes on behind the request."""

import threading
from dataclasses import dataclass
from typing import Literal

from edged.app.child import Child
from edged.app.household import Household
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.nilm.devices.library import Library
from edged.nilm.edits.names import find, shown_name

SHORTEST_S, LONGEST_S = 10.0, 2 * 86_400.0  # of a mark
LEARNING_S = 1800.0


class Mark(Section):
    """The owner says what ran in this time: a known appliance, by its id or name, or a new one."""

    name: str
    start_s: float
    end_s: float

    def begin(self, household: Household) -> Child:
        if not SHORTEST_S <= self.end_s - self.start_s <= LONGEST_S:
            raise InputError(f"a mark ends after it begins, and lasts from {SHORTEST_S:g} s to two days")
        return Child("edged.app.history.marks:learn_mark", household, self.name, self.start_s, self.end_s)


@dataclass(frozen=True, slots=True)
class Marking:
    state: Literal["idle", "working", "done", "failed"] = "idle"
    name: str = ""
    id: str | None = None
    revision: int | None = None  # of the library that it made
    remark: str = ""


def outcome(child: Child) -> Marking:
    """Waits for it."""
    library: Library
    library, id = child.result(LEARNING_S)
    return Marking("done", shown_name(id, find(library.devices, id).name), id, library.revision)


class Marker:
    def __init__(self, household: Household) -> None:
        self.marking = Marking()
        self._household = household
        self._lock = threading.Lock()
        self._child: Child | None = None

    def begin(self, mark: Mark) -> None:
        with self._lock:
            if self.marking.state == "working":
                raise InputError(f"{self.marking.name} is still being learnt: wait until that has ended")
            self._child = mark.begin(self._household)
            self.marking = Marking("working", mark.name)
            threading.Thread(target=self._wait, args=[self._child], name="mark", daemon=True).start()

    def dismiss(self) -> None:
        with self._lock:
            if self.marking.state != "working":
                self.marking = Marking()

    def stop(self) -> None:
        if self._child:
            self._child.kill()

    def _wait(self, child: Child) -> None:
        try:
            self.marking = outcome(child)
        except InputError as error:
            self.marking = Marking("failed", self.marking.name, remark=str(error))
