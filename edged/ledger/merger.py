"""From devices, which the bank looks for, to appliances, which the owner sees: merges and corrected runs.

A device's `whole` is the appliance that it has been merged into, or else itself.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Event
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Correction, Library

MARGIN_S = 30.0  # a new split may begin a corrected run a frame or two earlier


class Merger:
    def __init__(self, library: Library, metered: Collection[str] = ()) -> None:
        own = (*metered, ALWAYS_ON, UNEXPLAINED)
        self.wholes = {id: whole for id, whole in library.wholes.items() if id not in own} | {id: id for id in own}
        self.parts = tuple(id for id, whole in self.wholes.items() if id == whole)
        self.corrections: dict[str, list[Correction]] = {}
        """Those that move a run, by each device that the run may be stored under."""
        for correction in (correction for correction in library.corrections if correction.to):
            for id in library.members(correction.device):
                self.corrections.setdefault(id, []).append(correction)

    def whole(self, id: str) -> str:
        """A device that was forgotten, or is in no library, is unexplained."""
        return self.wholes.get(id, UNEXPLAINED)

    def estimates(self, estimates: Estimates) -> Estimates:
        if estimates.parts == self.parts and not self.corrections:
            return estimates
        watts = np.zeros((len(self.parts), len(estimates)))
        for id, device_w in zip(estimates.parts, estimates.watts, strict=True):
            row = self.parts.index(self.whole(id))
            watts[row] += device_w
            for correction in self.corrections.get(id, ()):
                run = slice(*estimates.time_s.searchsorted(_window_s(correction)))
                watts[row, run] -= device_w[run]
                watts[self.parts.index(self.whole(correction.to or id)), run] += device_w[run]
        return replace(estimates, parts=self.parts, watts=np.maximum(watts, 0.0))

    def owners(self, events: Iterable[Event], running: dict[str, str]) -> Iterator[tuple[Event, str]]:
        """Each event with the device whose run it is. `running` carries the corrected runs that have not ended."""
        for event in events:
            for correction in self.corrections.get(event.device, ()) if event.mode != OFF else ():
                since_s, until_s = _window_s(correction)
                if correction.to and since_s <= event.time_s < until_s - MARGIN_S:
                    running[event.device] = correction.to
            yield event, running.get(event.device, event.device)
            if event.mode == OFF:
                running.pop(event.device, None)


class EventMerger:
    """Follows one stream of events. Merged devices may run together: the appliance is off only when all are."""

    def __init__(self, merger: Merger, running: Iterable[Event] = ()) -> None:
        self._merger = merger
        self._corrected: dict[str, str] = {}
        self._running: dict[str, dict[str, Event]] = {}  # by appliance, then by device
        self.feed(running)

    def feed(self, events: Iterable[Event]) -> tuple[Event, ...]:
        merged = []
        for event, owner in self._merger.owners(events, self._corrected):
            if (whole := self._merger.whole(owner)) == UNEXPLAINED:
                continue
            running = self._running.setdefault(whole, {})
            running.pop(event.device, None)
            if event.mode != OFF:
                running[event.device] = event
            is_alone = whole == event.device and running.keys() <= {event.device}
            merged.append(event if is_alone else _sum(event, whole, running))
        return tuple(merged)

    def follow(self, merger: Merger, time_s: float) -> tuple[Event, ...]:
        """Go on under another library. Returns an end for each run of what is no longer an appliance."""
        before = self._running
        self._merger = merger
        self._running = {}
        self.feed(event for running in before.values() for event in running.values())
        gone = {whole: running for whole, running in before.items() if running and not self._running.get(whole)}
        return tuple(Event(time_s, whole, OFF, 0.0, 1.0) for whole in gone)


def _sum(event: Event, whole: str, running: Mapping[str, Event]) -> Event:
    on = list(running.values()) or [event]
    return replace(event, device=whole, mode=on[-1].mode, power_w=sum(latest.power_w for latest in on))


def _window_s(correction: Correction) -> tuple[float, float]:
    return correction.start_s - MARGIN_S, (correction.end_s or correction.start_s) + MARGIN_S
