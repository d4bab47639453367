"""Events, gathered into runs."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from edged.base.units import J_PER_KWH
from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.devices.device import OFF

PAUSE_S = 240.0  # a thermostat or a programme that rests for less is still in the same run
STILL_ON = 0.5  # the share of its power that a device must be given, to be in its run still


@dataclass(frozen=True, slots=True)
class ApplianceRun:
    events: list[Event]

    @property
    def start_s(self) -> float:
        return self.events[0].time_s

    @property
    def end_s(self) -> float | None:
        """None while it goes on."""
        return self.events[-1].time_s if self.events[-1].mode == OFF else None

    @property
    def length_s(self) -> float:
        """Up to its latest event."""
        return self.events[-1].time_s - self.start_s

    @property
    def peak_w(self) -> float:
        return max(event.power_w for event in self.events)

    @property
    def kwh(self) -> float:
        energy_j = sum(event.power_w * (later.time_s - event.time_s) for event, later in pairwise(self.events))
        return energy_j / J_PER_KWH


def runs_of(events: Iterable[Event], pause_s: float = PAUSE_S) -> list[ApplianceRun]:
    """From one appliance's events, in order."""
    runs: list[ApplianceRun] = []
    for event in events:
        ended_s = runs[-1].end_s if runs else None
        if runs and (ended_s is None or (event.mode != OFF and event.time_s - ended_s < pause_s)):
            runs[-1].events.append(event)
        elif event.mode != OFF:
            runs.append(ApplianceRun([event]))
    return runs


class OpenRuns:
    """Sees to it that every run ends: none is stretched over an outage, or outlives the bank that began it."""

    def __init__(self, snapshot: Mapping[str, Any] | None = None) -> None:
        saved = snapshot or {}
        self.running = {event.device: event for event in (Event(*fields) for fields in saved.get("running", ()))}
        self.until_s: float | None = saved.get("until_s")
        self._has_new_bank = False

    def snapshot(self) -> dict[str, Any]:
        return {"running": [astuple(event) for event in self.running.values()], "until_s": self.until_s}

    def note_new_bank(self) -> None:
        """A new bank may not know of the runs, so its first estimates must show which of them go on."""
        self._has_new_bank = True

    def end_all_but(self, devices: Container[str]) -> list[Event]:
        return [self._end(id, self.until_s or 0.0) for id in list(self.running) if id not in devices]

    def follow(self, settled: Estimates, events: Sequence[Event]) -> tuple[Event, ...]:
        """The bank's events, with an end before each outage and a start after it for what still runs."""
        if not len(settled):
            return self._note(events)
        start_s = settled.time_s - settled.span_s
        before_s = np.append(start_s[0] if self.until_s is None else self.until_s, settled.time_s[:-1])
        outage = start_s - before_s > PAUSE_S
        followed: list[Event] = []
        checked = set(outage.nonzero()[0].tolist())  # the frames at which each run must be shown to go on
        if self._has_new_bank:
            checked.add(0)
        for frame in sorted(checked):
            earlier = sum(event.time_s <= before_s[frame] for event in events)
            followed += self._note(events[:earlier])
            events = events[earlier:]
            switched = {event.device for event in events if event.time_s <= settled.time_s[frame]}
            for id, latest in list(self.running.items()):
                still_on = id in settled.parts and settled.of(id)[frame] > STILL_ON * latest.power_w
                if outage[frame] or not (still_on or id in switched):
                    followed.append(self._end(id, before_s.item(frame)))
                if outage[frame] and still_on and id not in switched:
                    followed += self._note([replace(latest, time_s=start_s.item(frame))])
        self.until_s = settled.time_s.item(-1)
        self._has_new_bank = False
        return tuple(sorted((*followed, *self._note(events)), key=lambda event: event.time_s))

    def _note(self, events: Iterable[Event]) -> tuple[Event, ...]:
        """Keep track of what is running. Returns the events, without the stops of what was not."""
        noted = []
        for event in events:
            if event.mode != OFF:
                self.running[event.device] = event
            elif self.running.pop(event.device, None) is None:
                continue
            noted.append(event)
        return tuple(noted)

    def _end(self, id: str, time_s: float) -> Event:
        return replace(self.running.pop(id), time_s=time_s, mode=OFF, power_w=0.0)
