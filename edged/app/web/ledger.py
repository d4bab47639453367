"""The stored history as the page reads it: under today's library, and with the periods that are still open."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from heapq import merge

from edged.app.web.place import Place
from edged.io.store.history import History, read_history
from edged.ledger import MEASURED, Kind, Period, Rollup
from edged.ledger.calendar import Calendar
from edged.ledger.habits.remarks import Note, Start
from edged.ledger.habits.runs import Run, runs_of
from edged.ledger.habits.watch import LOOK_BACK_S
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED
from edged.nilm.devices.library import Library
from edged.nilm.edits.names import shown_name


class Ledger:
    def __init__(self, place: Place, history: History, library: Library, now_s: float) -> None:
        self.place, self.history, self.library, self.now_s = place, history, library, now_s
        self.calendar = Calendar(place.zone)
        self.names = {id: shown_name(id) for id in place.metered}
        self.names |= {device.id: shown_name(device.id, device.name) for device in library.appliances}
        """Of the appliances, by id."""

    @cached_property
    def first_s(self) -> float:
        return next((day.start_s for day in self.history.periods("day")), self.calendar.day(self._open_s).start_s)

    @cached_property
    def recent_days(self) -> list[Period]:
        return self.periods("day", self.calendar.day(self.now_s - LOOK_BACK_S).start_s)

    def counted_as(self, id: str) -> str:
        """A merged device's past is its appliance's, and a forgotten one's is unexplained."""
        id = id if id in self.names else self.library.merged.get(id, id)
        return id if id in self.names or id == ALWAYS_ON or id in MEASURED else UNEXPLAINED

    def gathered(self, amounts: Mapping[str, float]) -> dict[str, float]:
        sums = defaultdict[str, float](float)
        for id, amount in amounts.items():
            sums[self.counted_as(id)] += amount
        return sums

    def periods(self, kind: Kind, since_s: float, until_s: float = math.inf) -> list[Period]:
        still_open = [period for period in self._open if period.kind == kind and since_s <= period.start_s < until_s]
        return [*self.history.periods(kind, since_s, until_s), *still_open]

    def runs(self, id: str) -> list[Run]:
        since_s = self.now_s - LOOK_BACK_S
        events = (self.history.events_of(member, since_s) for member in self._members(id))
        return runs_of(merge(*events, key=lambda event: event.time_s))

    def starts(self, id: str) -> list[Start]:
        return sorted((s for member in self._members(id) for s in self.history.starts(member)), key=lambda s: s.time_s)

    def notes(self, since_s: float) -> list[Note]:
        return [note for note in self.history.notes(since_s) if self.counted_as(note.device) in self.names]

    def _members(self, id: str) -> list[str]:
        return [id, *(part for part in self.library.merged if part != id and self.counted_as(part) == id)]

    @cached_property
    def _open(self) -> list[Period]:
        snapshot = self.history.state().get("pipeline", {}).get("rollup")
        return Rollup(self.place.zone, self.place.billing, snapshot).so_far()

    @property
    def _open_s(self) -> float:
        return min((period.start_s for period in self._open if period.kind == "day"), default=self.now_s)


@contextmanager
def read_ledger(place: Place, library: Library, now_s: float) -> Iterator[Ledger]:
    with read_history(place.state_dir) as history:
        yield Ledger(place, history, library, now_s)
