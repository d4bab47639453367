"""The rest of the house, from what the appliances leave of the mains."""

from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.unknown import SAME_LOAD
from edged.nilm.devices.background import Background
from edged.nilm.learn.figures import rounded
from edged.nilm.learn.signals import period_s

FLOOR_QUANTILE = 0.06  # not the least, since plugs and mains disagree around each switch
IDLE_W = 25.0  # the rest of the house is idle within this of its floor
LEAST_IDLE_W = 3.0  # the floor itself moves about this much from day to day
WORTH_WATCHING_S = 3600.0  # less says nothing about it
SAMPLE_S, SAMPLES = 20.0, 100_000  # of its level: the latest weeks


class Rest:
    def __init__(self) -> None:
        self._steps: Counter[float] = Counter()
        self._levels_w: deque[float] = deque(maxlen=SAMPLES)
        self._watched_s = 0.0

    def add(self, stretch: Frames, rest_w: Floats, edges: Iterable[Observation]) -> None:
        self._steps.update(map(_size_w, edges))
        self._levels_w += rest_w[:: max(round(SAMPLE_S / period_s(stretch)), 1)].tolist()
        self._watched_s += float(stretch.span_s.sum())

    def claim(self, edges: Iterable[Observation]) -> None:
        """These were an appliance's."""
        self._steps -= Counter(map(_size_w, edges))

    def background(self) -> Background | None:
        if self._watched_s < WORTH_WATCHING_S:
            return None
        levels_w = np.array(self._levels_w)
        floor_w = max(float(np.quantile(levels_w, FLOOR_QUANTILE)), 0.0)
        idle_w = levels_w[levels_w < floor_w + IDLE_W] - floor_w
        return Background(
            always_on_w=round(floor_w, 1),
            idle=rounded(len(idle_w) / len(levels_w)),
            idle_w=rounded(LEAST_IDLE_W + float(np.median(np.abs(np.append(idle_w, 0)))) * 2, 2),
            days=rounded(self._watched_s / 86400),
            steps=dict(sorted(self._steps.items())),
        )


def _size_w(edge: Observation) -> float:
    return rounded(np.exp(round(np.log(max(abs(edge.step_w), 1)) / SAME_LOAD) * SAME_LOAD))
