"""Episodes of unexplained use, ranked by how much their owner could explain by saying what one of them was."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.base.units import J_PER_KWH
from edged.ledger.calendar import QUARTER_S
from edged.ledger.ledger import Ledger
from edged.ledger.power import Power, power
from edged.nilm.bank.estimates import UNEXPLAINED

LOOK_BACK_S = 14 * 86_400  # an owner hardly remembers more
EVERY_S = 60
LEVELS_W = (800.0, 120.0)  # heaters are picked out first, so that an oven is not lost in a whole evening's lights
FLOOR_PERCENTILE = 25
LONGEST_REST_S = 300
LEAST_KWH = 0.05
SAME_POWER, SAME_LENGTH = 1.2, 3.0  # episodes within these ratios are taken for one appliance's
MOST_COMPARED = 300


@dataclass(frozen=True, slots=True)
class Episode:
    start_s: int
    end_s: int
    power_w: float  # while it was on
    kwh: float

    def is_like(self, other: "Episode") -> bool:
        lengths = (self.end_s - self.start_s) / (other.end_s - other.start_s)
        return 1 / SAME_POWER < self.power_w / other.power_w < SAME_POWER and 1 / SAME_LENGTH < lengths < SAME_LENGTH


@dataclass(frozen=True, slots=True)
class Question:
    episode: Episode  # the one to ask about
    alike: int  # with itself
    alike_kwh: float


def recent_power(ledger: Ledger, now_s: float) -> Power:
    until_s = int(now_s // QUARTER_S + 1) * QUARTER_S
    return power(ledger, until_s - LOOK_BACK_S, until_s, EVERY_S)


def questions(recent: Power, most: int = 4) -> list[Question]:
    """Each is about the latest of the larger episodes of its kind."""
    found = sorted(episodes(recent), key=lambda episode: -episode.kwh)[:MOST_COMPARED]
    kinds = [{other for other in found if episode.is_like(other)} for episode in found]
    asked: list[Question] = []
    while any(kinds) and len(asked) < most:
        alike = max(kinds, key=_kwh)
        usual_kwh = median(episode.kwh for episode in alike)
        latest = max((episode for episode in alike if episode.kwh >= usual_kwh), key=lambda episode: episode.start_s)
        asked.append(Question(latest, len(alike), _kwh(alike)))
        kinds = [kind - alike for kind in kinds]
    return asked


def episodes(recent: Power) -> Iterator[Episode]:
    measured = recent.known & ~recent.estimated
    if not measured.any():
        return
    unexplained_w = recent.parts_w[UNEXPLAINED]
    excess_w = (unexplained_w - np.percentile(unexplained_w[measured], FLOOR_PERCENTILE)) * measured
    for level_w in LEVELS_W:
        for first, end in _stretches(excess_w > level_w, LONGEST_REST_S // recent.every_s):
            own_w: Floats = np.maximum(excess_w[first:end], 0)
            excess_w[first:end] = 0
            if (kwh := float(own_w.sum()) * recent.every_s / J_PER_KWH) >= LEAST_KWH:
                start_s, end_s = (recent.since_s + column * recent.every_s for column in (first, end))
                yield Episode(start_s, end_s, float(np.percentile(own_w[own_w > level_w], 75)), kwh)


def _stretches(on: Flags, longest_rest: int) -> list[tuple[int, int]]:
    columns = np.flatnonzero(on)
    stretches = np.split(columns, np.flatnonzero(np.diff(columns) > longest_rest + 1) + 1)
    return [(int(stretch[0]), int(stretch[-1]) + 1) for stretch in stretches if len(stretch)]


def _kwh(alike: set[Episode]) -> float:
    return sum(episode.kwh for episode in alike)
