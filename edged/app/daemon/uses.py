"""Whether each appliance is in use now, and when a use is over. From live estimates, since settled ones come late."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from edged.base.arrays import Floats
from edged.base.units import J_PER_KWH
from edged.ledger.calendar import QUARTER_S
from edged.ledger.cycles import LONGEST_PAUSE_S, pause_s
from edged.ledger.runs import PAUSE_S
from edged.ledger.switching import START_W, STOP_W
from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.devices.device import Device
from edged.nilm.devices.types import type_of

PAUSE = "pause"  # begins the name of a programme's mode that draws nothing
SHORTEST_S = {"washer": 600.0, "dryer": 600.0, "dishwasher": 600.0}  # less is a wrong first guess, or a door


@dataclass(frozen=True, slots=True)
class UsePattern:
    """How an appliance's uses begin and end."""

    standby_w: float
    rest_s: float  # after so long without drawing, a use is over
    shortest_s: float

    @classmethod
    def of(cls, name: str, device: Device | None, is_metered: bool) -> "UsePattern":
        type = (device and (device.type or device.suggestion)) or type_of(name)
        knows_its_pauses = device and not is_metered and any(mode.startswith(PAUSE) for mode in device.modes)
        rest_s = PAUSE_S if knows_its_pauses else pause_s(type)
        return cls(device.standby_w if device else 0.0, rest_s, SHORTEST_S.get(type or "", 0.0))


@dataclass(slots=True)
class LiveUse:
    start_s: float
    end_s: float  # so far
    is_drawing: bool = True
    is_paused: bool = False
    kwh: list[float] = field(default_factory=list)  # in each quarter-hour from the first

    def count(self, time_s: Floats, energy_j: Floats) -> None:
        quarters = np.maximum(time_s // QUARTER_S - self.start_s // QUARTER_S, 0).astype(np.intp)
        kwh = np.bincount(quarters, energy_j / J_PER_KWH, len(self.kwh)).astype(np.float64)
        kwh[: len(self.kwh)] += self.kwh
        self.kwh = kwh.tolist()


class Uses:
    def __init__(self, open: Mapping[str, LiveUse]) -> None:
        self.open = dict(open)
        self._patterns: Mapping[str, UsePattern] = {}

    def follow(self, patterns: Mapping[str, UsePattern]) -> None:
        self._patterns = patterns
        self.open = {id: use for id, use in self.open.items() if id in patterns}

    def running(self) -> list[str]:
        """A type that rests within a use, as a washer does, runs until the use is over."""
        return sorted(
            id
            for id, use in self.open.items()
            if use.is_drawing or use.is_paused or self._patterns[id].shortest_s or self._patterns[id].rest_s > PAUSE_S
        )

    def feed(self, live: Estimates, events: Iterable[Event]) -> Iterator[tuple[str, LiveUse]]:
        """The uses that these estimates show to be over."""
        modes = {event.device: event.mode for event in events}
        for id, peak_w in zip(live.parts, live.watts.max(axis=1).tolist(), strict=True):
            if (pattern := self._patterns.get(id)) and (id in self.open or peak_w > pattern.standby_w + START_W):
                for use in self._advance(id, pattern, live, modes.get(id)):
                    if use.end_s - use.start_s >= pattern.shortest_s:
                        yield id, use

    def _advance(self, id: str, pattern: UsePattern, live: Estimates, mode: str | None) -> Iterator[LiveUse]:
        watts = live.of(id)
        drawing = np.flatnonzero(watts > pattern.standby_w + STOP_W)
        rests = np.flatnonzero(np.diff(live.time_s[drawing]) > pattern.rest_s)
        for frames in filter(len, np.split(drawing, rests + 1)):
            start_s = live.time_s.item(frames[0]) - live.span_s.item(frames[0])
            yield from self._close_if_rested(id, pattern, start_s)
            use = self.open.setdefault(id, LiveUse(start_s, start_s))
            use.end_s = live.time_s.item(frames[-1])
            use.count(live.time_s[frames], watts[frames] * live.span_s[frames])
        now_s = live.time_s.item(-1)
        if current := self.open.get(id):
            current.is_drawing = current.end_s == now_s
            current.is_paused = current.is_paused if mode is None else mode.startswith(PAUSE)
        yield from self._close_if_rested(id, pattern, now_s)

    def _close_if_rested(self, id: str, pattern: UsePattern, time_s: float) -> Iterator[LiveUse]:
        if (use := self.open.get(id)) and time_s - use.end_s > (LONGEST_PAUSE_S if use.is_paused else pattern.rest_s):
            yield self.open.pop(id)
