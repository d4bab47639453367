"""Which departures from habit the owner is told of, each once.

Settled estimates come up to `settle_s` late, and hindsight may give a very long run to an unknown load. So a load that
was left on is looked for in the live estimates too. Replay has none, and goes by the settled ones alone.
"""

import math
from collections.abc import Iterable, Sequence

from edged.ledger.habits.remarks import Note, StartsAndNotes
from edged.ledger.habits.watch import Watch
from edged.nilm.bank.estimates import Event, Split
from edged.nilm.devices.library import Library

SAME_START_S = 120.0  # hindsight may move a start a little


class NoteTaker:
    def __init__(self, past: Sequence[Event] = (), noted: Iterable[Note] = (), until_s: float = -math.inf) -> None:
        """To go on after a restart, give it the settled events and the notes up to `until_s`."""
        self._settled = Watch(past, until_s)
        self._live = Watch(past)
        self._first_live_s = math.inf
        self._noted_s: dict[str, list[float]] = {}  # by device: when each noted run or rest began
        for note in noted:
            self._remember(note)

    def feed(self, split: Split, library: Library) -> StartsAndNotes:
        settled = self._settled.feed(split.settled, split.events)
        live = self._live.feed(split.live, split.live_events)
        if len(split.live):
            self._first_live_s = min(self._first_live_s, split.live.time_s.item(0))
        # Of a run that was under way at the start, the live watch has seen no beginning, and may see no end.
        early = [note for note in live.notes if note.kind == "left_on" and note.since_s > self._first_live_s]
        notes = []
        for note in (*settled.notes, *early):
            if self._is_new(note) and _can_be_acted_on(note, library):
                self._remember(note)
                notes.append(note)
        return StartsAndNotes(settled.starts, notes)

    def _remember(self, note: Note) -> None:
        self._noted_s.setdefault(note.device, []).append(note.since_s)

    def _is_new(self, note: Note) -> bool:
        return all(abs(note.since_s - since_s) >= SAME_START_S for since_s in self._noted_s.get(note.device, ()))


def _can_be_acted_on(note: Note, library: Library) -> bool:
    """Nobody could go and switch off a load that has no name."""
    is_unnamed = any(device.id == note.device and device.discovered for device in library.devices)
    return not (note.kind == "left_on" and is_unnamed)
