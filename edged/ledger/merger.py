"""Devices that the owner has merged are looked for apart and reported as one, so that they may also run together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from edged.nilm.bank.estimates import Estimates, Event, Split
from edged.nilm.devices.device import OFF


class Merger:
    def __init__(self, parts: Sequence[str], wholes: Mapping[str, str]) -> None:
        self._wholes = {part: wholes.get(part, part) for part in parts}
        self.parts = tuple(part for part, whole in self._wholes.items() if part == whole)
        self._sums = np.array([[whole == part for whole in self._wholes.values()] for part in self.parts], np.float64)
        self._live_running: dict[str, Event] = {}
        self._running: dict[str, Event] = {}

    def merged(self, split: Split) -> Split:
        if len(self.parts) == len(self._wholes):
            return split
        live_events = tuple(self._events(split.live_events, self._live_running))
        events = tuple(self._events(split.events, self._running))
        return Split(self._summed(split.live), self._summed(split.settled), live_events, events)

    def _summed(self, estimates: Estimates) -> Estimates:
        return replace(estimates, parts=self.parts, watts=self._sums @ estimates.watts)

    def _events(self, events: Sequence[Event], running: dict[str, Event]) -> Iterator[Event]:
        """An appliance is off only when all its devices are."""
        for event in events:
            whole = self._wholes[event.device]
            running.pop(event.device, None)
            if event.mode != OFF:
                running[event.device] = event
            on = [latest for id, latest in running.items() if self._wholes[id] == whole] or [event]
            yield replace(event, device=whole, mode=on[-1].mode, power_w=sum(latest.power_w for latest in on))
