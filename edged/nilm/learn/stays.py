"""A device's history as stays in its modes: all that is kept of a recording, and all that a model is fitted to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.observations import Observation
from edged.nilm.learn.figures import weighted_median
from edged.nilm.learn.signals import cell_s


class Level(NamedTuple):
    """A time without an edge."""

    lasts_s: float
    watts: float  # above standby
    wander_w: float = 0.0  # the mean distance from that


@dataclass(slots=True, eq=False)
class Stay:
    """Mode 0 is off, and the others rise in power."""

    mode: int
    start_s: float
    end_s: float
    period_s: float  # of the frames
    levels: list[Level]
    follows: bool = True  # the stay before it, with no gap between
    edge: Observation | None = None  # with which it began, if the mains showed that alone
    response_w: Floats | None = None  # how it began, at the points of `response_bins`

    # Where there is a plug: the step there, and the edges of the mains that it could be.
    plug_step_w: float = 0.0
    is_gradual: bool = False
    nearby: Sequence[Observation] = field(default_factory=list)

    @property
    def lasts_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def cells(self) -> float:
        return self.lasts_s / cell_s(self.period_s)

    @property
    def level_w(self) -> float:
        return self.levels[0].watts if len(self.levels) == 1 else typical_w([self])


def typical_w(stays: Iterable[Stay]) -> float:
    lasts_s, watts, _ = np.array([level for stay in stays for level in stay.levels]).T
    return weighted_median(watts, lasts_s)


def switches(stays: Sequence[Stay]) -> Iterator[tuple[Stay, Stay]]:
    """The stays before and after each."""
    return ((before, after) for before, after in pairwise(stays) if after.follows)


def joined(stays: Sequence[Stay], modes: Iterable[int]) -> list[Stay]:
    """In these modes, with neighbours of one mode made one."""
    result: list[Stay] = []
    for stay, mode in zip(stays, modes, strict=True):
        if result and stay.follows and result[-1].mode == mode:
            result[-1].end_s = stay.end_s
            result[-1].levels += stay.levels
        else:
            result.append(replace(stay, mode=int(mode), levels=list(stay.levels)))
    return result


def renumbered(stays: Sequence[Stay]) -> list[Stay]:
    used = sorted({0, *(stay.mode for stay in stays)})
    return joined(stays, [used.index(stay.mode) for stay in stays])
