"""What the bank says."""

from dataclasses import dataclass

from edged.base.arrays import Floats

ALWAYS_ON = "always_on"
UNEXPLAINED = "unexplained"


@dataclass(frozen=True, slots=True)
class Estimates:
    """Watts by part for a run of frames. The parts are never negative, and add up to the house."""

    time_s: Floats
    span_s: Floats
    house_w: Floats
    parts: tuple[str, ...]  # the device ids, then always_on and unexplained
    watts: Floats  # a row a part, a column a frame

    def __len__(self) -> int:
        return len(self.time_s)

    def of(self, part: str) -> Floats:
        watts: Floats = self.watts[self.parts.index(part)]
        return watts


@dataclass(frozen=True, slots=True)
class Event:
    """A device entered a mode, which may be `off`."""

    time_s: float
    device: str
    mode: str
    power_w: float
    confidence: float  # the chance that this is right


@dataclass(frozen=True, slots=True)
class Split:
    """What became known from one block. Each frame appears once in `live` and, later, once in `settled`."""

    live: Estimates
    settled: Estimates
    live_events: tuple[Event, ...]  # first guesses, for publishing a switch at once
    events: tuple[Event, ...]  # settled
