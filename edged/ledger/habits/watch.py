"""Following one stream of estimates, for real starts and for departures from habit.

The bank takes a run that lasts far too long for a missed stop, and ends it. That is the very case to be noted here,
so a stop counts only once the mains bears it out: by a fall at that moment, or by a level too low to hold the load.
A mode too small to show in the mains, such as an oven's pause, ends when the bank says.
"""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.habits.habit import Habit
from edged.ledger.habits.remarks import Note, SeenStart, StartsAndNotes
from edged.nilm.bank.bank import BRIDGED_S
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.estimates import ALWAYS_ON, Estimates, Event
from edged.nilm.devices.device import OFF

LOOK_BACK_S = 28 * 86_400.0  # habits are those of the last four weeks
BEFORE_S, BEFORE_FRAMES = 1.5, 3  # a switch is looked at over the longer of each pair
AFTER_S = 10.0
AFTER_FRAMES = 6
SHOWN = 0.5  # the share of a load by which the mains must move
HELD = 0.7  # a house that draws less than this share of a load above its floor does not hold it
SURE = 0.5  # a run whose start has less confidence is never noted
EVERY_S = 30.0  # more often would only cost processor time


class _Running(NamedTuple):
    power_w: float
    floor_w: float  # what lay beneath it at its start
    stopped_s: float | None = None  # when the bank ended it, if the mains has not borne that out yet


def _fall_w(mains: SeenStart) -> float:
    """The deepest of the thirds after a switch, since another load may start within seconds and hide the rest."""
    after_w = np.array(mains.power_w)[np.array(mains.after_s) >= 0]
    return -min(float(np.median(third)) for third in np.array_split(after_w, 3) if len(third))


class Watch:
    def __init__(self, past: Iterable[Event] = (), until_s: float = -math.inf) -> None:
        """`past` are the events up to `until_s`, from which the habits begin."""
        self._habits: dict[str, Habit] = {}
        self._running: dict[str, _Running] = {}
        self._events: deque[Event] = deque()
        self._waiting: list[Estimates] = []
        self._mains = np.empty((3, 0))  # time, house and always-on
        self._fed_until_s = self._until_s = until_s
        for event in past:
            if (habit := self._habit(event.device)).on == (event.mode == OFF):
                habit.switch(event.time_s)

    def feed(self, estimates: Estimates, events: Iterable[Event]) -> StartsAndNotes:
        found = StartsAndNotes([], [])
        self._events.extend(events)
        if len(estimates):
            self._waiting.append(estimates)
            if abs(estimates.time_s[-1] - self._fed_until_s) >= EVERY_S:
                self._catch_up(found)
        return found

    def _catch_up(self, found: StartsAndNotes) -> None:
        parts = self._waiting[-1].parts
        self._habits = {id: habit for id, habit in self._habits.items() if id in parts}
        self._running = {id: running for id, running in self._running.items() if id in parts}
        mains = np.hstack([[block.time_s, block.house_w, block.of(ALWAYS_ON)] for block in self._waiting])
        time_s = mains[0]
        span_s = np.concatenate([block.span_s for block in self._waiting])
        self._waiting = []
        before_s = np.append(self._fed_until_s, time_s[:-1])
        gaps = np.flatnonzero((time_s - span_s - before_s > BRIDGED_S) | (time_s < before_s)).tolist()
        for first, end in zip([0, *gaps], [*gaps, len(time_s)], strict=True):
            if first < end:
                if first in gaps:
                    self._begin_anew(time_s.item(first), found)
                self._mains = np.hstack([self._mains, mains[:, first:end]])
                self._fed_until_s = time_s.item(end - 1)
                # An event is judged only once the mains after it has come.
                self._follow(self._fed_until_s - max(AFTER_S, AFTER_FRAMES * span_s.item(end - 1)), found)

    def _begin_anew(self, time_s: float, found: StartsAndNotes) -> None:
        """Nothing is known of a gap, so no run or rest is counted across it."""
        self._follow(self._fed_until_s, found)
        self._mains = self._mains[:, :0]
        self._until_s = time_s
        for habit in self._habits.values():
            if (running := self._running.get(habit.id)) and running.stopped_s:
                self._stop(habit, running.stopped_s)
            habit.begin(time_s)

    def _follow(self, until_s: float, found: StartsAndNotes) -> None:
        while self._events and self._events[0].time_s <= until_s:
            event = self._events.popleft()
            self._pass_time(event.time_s, found.notes)
            self._take(event, found.starts)
        self._pass_time(until_s, found.notes)
        self._mains = self._mains[:, self._window(until_s)[0] :].copy()

    def _pass_time(self, until_s: float, notes: list[Note]) -> None:
        since_s = self._until_s
        self._until_s = max(until_s, self._until_s)
        for habit in self._habits.values():
            if (running := self._running.get(habit.id)) and running.stopped_s:
                time_s, house_w, _ = self._mains[:, slice(*self._mains[0].searchsorted([since_s, until_s], "right"))]
                if len(low_s := time_s[house_w < running.floor_w + HELD * running.power_w]):
                    self._note(habit, low_s.item(0), notes)
                    self._stop(habit, running.stopped_s)
            self._note(habit, until_s, notes)

    def _note(self, habit: Habit, time_s: float, notes: list[Note]) -> None:
        if habit.due_s <= time_s:
            notes.append(habit.note())

    def _take(self, event: Event, starts: list[SeenStart]) -> None:
        habit = self._habit(event.device)
        running = self._running.get(event.device)
        start, floor_w = self._around(event, habit.cycles)
        if event.mode == OFF:
            if running and start and running.power_w > SMALLEST_W and _fall_w(start) < SHOWN * running.power_w:
                self._running[habit.id] = running._replace(stopped_s=event.time_s)
            elif habit.on:
                self._stop(habit, event.time_s)
            return
        shown = start and start.step_w > SHOWN * event.power_w
        if shown and running and running.stopped_s:
            self._stop(habit, running.stopped_s)
        if not habit.on:
            habit.switch(event.time_s)
            starts += [start] if start and shown else []
            if not shown or event.confidence < SURE:
                habit.due_s = math.inf  # it may not be running at all
        elif running:
            floor_w = min(floor_w, running.floor_w)
        self._running[habit.id] = _Running(event.power_w, floor_w)

    def _stop(self, habit: Habit, time_s: float) -> None:
        self._running.pop(habit.id, None)
        habit.switch(time_s)

    def _around(self, event: Event, cycles: bool) -> tuple[SeenStart | None, float]:
        """The mains at this event, unless a gap hides it, and what lay beneath.

        A thermostat's run outlasts whatever else was on, so only always-on is counted as beneath it.
        """
        first, at, end = self._window(event.time_s)
        time_s, house_w, always_on_w = self._mains
        if not first < at < end:
            return None, 0.0
        before_w = float(np.median(house_w[first:at]))
        above_w: Floats = house_w[first:end] - before_w
        after_s = (time_s[first:end] - event.time_s).round(2).tolist()
        start = SeenStart(event.time_s, event.device, after_s, above_w.round().tolist())
        return start, always_on_w.item(first) if cycles else before_w

    def _window(self, time_s: float) -> tuple[int, int, int]:
        """The columns of the mains around a switch: the first, that of the switch, and the one after the last."""
        first, at, end = self._mains[0].searchsorted([time_s - BEFORE_S, time_s, time_s + AFTER_S]).tolist()
        return max(min(first, at - BEFORE_FRAMES), 0), at, min(max(end, at + AFTER_FRAMES), self._mains.shape[1])

    def _habit(self, id: str) -> Habit:
        return self._habits.get(id) or self._habits.setdefault(id, Habit(id))
