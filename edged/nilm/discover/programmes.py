"""Which loads are parts of one appliance: those that are only ever used together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.runs import Run
from edged.nilm.discover.survey import Survey

PAUSE_S = 2400.0  # runs nearer than this are one use; a dishwasher's heater rests for less
MARGIN_S = 1200.0  # a programme's other parts lie within this of a use
FEWEST_USES = 3
INSIDE = 0.8  # this share of a part's uses fall within the appliance's
PRESENT = 0.6  # and it is there in this share of those
PUNCTUAL_S = 180.0  # a programme begins or ends its parts on time, unlike a person who is busy in the kitchen
BUSIEST = 0.3  # an appliance that is in use for more of the time would meet any other by chance
CHANCE = 0.01


@dataclass(eq=False)
class Load:
    runs: list[Run]
    id: str | None = None  # if it was found before
    parts: int = 1


def uses(survey: Survey, runs: Sequence[Run], pause_s: float = PAUSE_S) -> Floats:
    """When each began and ended."""
    rows = np.array(sorted((run.first, run.end - 1) for run in runs))
    begins_s, ends_s = survey.frames.time_s[rows].T
    ends_s = np.maximum.accumulate(ends_s)
    parted = begins_s[1:] > ends_s[:-1] + pause_s
    return np.array([begins_s[np.append(True, parted)], ends_s[np.append(parted, True)]]).T


def energy(runs: Sequence[Run]) -> float:
    return sum(float(run.power_w.sum()) for run in runs)


def grouped(survey: Survey, loads: Sequence[Load], fragments: Sequence[list[Run]]) -> list[Load]:
    """Each load takes in its lesser parts. Fragments count only as parts; a load with an id never does."""
    waiting = sorted(loads, key=lambda load: (load.id is None, -energy(load.runs)))
    parts, appliances = [Load(runs) for runs in fragments], []
    while waiting:
        appliances.append(whole := waiting.pop(0))
        for others in (waiting, parts, waiting):
            for part in [other for other in others if other.id is None and _belongs(survey, other.runs, whole.runs)]:
                others.remove(part)
                whole.runs, whole.parts = [*whole.runs, *part.runs], whole.parts + 1
    return appliances


def _belongs(survey: Survey, part: Sequence[Run], whole: Sequence[Run]) -> bool:
    own_s, whole_s = uses(survey, part), uses(survey, whole) + np.array([-MARGIN_S, MARGIN_S])
    meet = (own_s[:, :1] < whole_s[:, 1]) & (own_s[:, 1:] > whole_s[:, 0])
    busy = float(np.diff(whole_s).sum() + len(whole_s) * np.diff(own_s).mean()) / survey.watched_s
    together = int(min(meet.any(axis=0).sum(), meet.any(axis=1).sum()))
    if together < FEWEST_USES:
        return False
    own, others = meet.nonzero()
    offsets_s = own_s[own] - whole_s[others]
    return bool(
        np.median(np.abs(offsets_s - np.median(offsets_s, axis=0)), axis=0).min() < PUNCTUAL_S
        and meet.any(axis=1).mean() >= INSIDE
        and meet.any(axis=0).mean() >= PRESENT
        and busy < BUSIEST
        and busy**together < CHANCE
    )
