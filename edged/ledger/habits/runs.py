"""Events, gathered into runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from edged.nilm.bank.estimates import Event
from edged.nilm.devices.device import OFF

PAUSE_S = 240.0  # a thermostat or a programme that rests for less is still in the same run


@dataclass(frozen=True, slots=True)
class Run:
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
        return sum(event.power_w * (later.time_s - event.time_s) for event, later in pairwise(self.events)) / 3.6e6


def runs_of(events: Iterable[Event]) -> list[Run]:
    """From one appliance's events, in order."""
    runs: list[Run] = []
    for event in events:
        ended_s = runs[-1].end_s if runs else None
        if runs and (ended_s is None or (event.mode != OFF and event.time_s - ended_s < PAUSE_S)):
            runs[-1].events.append(event)
        elif event.mode != OFF:
            runs.append(Run([event]))
    return runs
