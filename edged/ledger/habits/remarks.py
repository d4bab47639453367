"""What is found by watching appliances: their real starts, and departures from their habits."""

from dataclasses import dataclass
from statistics import median
from typing import Literal

KEPT_STARTS = 20  # of each appliance

NoteKind = Literal["left_on", "never_stops", "silent"]


@dataclass(frozen=True, slots=True)
class SeenStart:
    """The mains around one real start, less what the house drew before it."""

    time_s: float
    device: str
    after_s: list[float]
    power_w: list[float]

    @property
    def step_w(self) -> float:
        return median(self.power_w[-max(len(self.power_w) // 3, 1) :])


@dataclass(frozen=True, slots=True)
class Note:
    """An appliance has run, or rested, for far longer than it does."""

    time_s: float
    device: str
    kind: NoteKind
    since_s: float
    usual_s: float

    def text(self, label: str) -> str:
        length = _spoken(self.time_s - self.since_s)
        usual = _spoken(self.usual_s)
        return {
            "left_on": f"{label} has been on for {length}, and usually runs for {usual}. Was it left on?",
            "never_stops": f"{label} has not stopped for {length}, and usually does after {usual}. Is a door open?",
            "silent": f"{label} has not been seen to run for {length}, and usually rests for {usual}. Has it failed?",
        }[self.kind]


@dataclass(frozen=True, slots=True)
class StartsAndNotes:
    starts: list[SeenStart]
    notes: list[Note]


def _spoken(length_s: float) -> str:
    if length_s < 90:
        return f"{length_s:.0f} s"
    return f"{length_s / 60:.0f} min" if length_s < 5400 else f"{length_s / 3600:.1f} h"
