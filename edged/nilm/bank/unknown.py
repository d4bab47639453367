"""The unknown-load process: the steps of everything that is in no library. Equation (3) of docs/model.md."""

import math
from math import inf

import cython
import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.densities import student
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.background import Background

SIZE_BIN = 0.03  # of log watts
SIZES = 300  # from 5 W to 40 kW
SMALLEST_W = 5.0
SAME_LOAD = 0.04  # how far one load's steps spread, in log watts
SIMILAR_LOAD = 0.5  # and those of loads that are used together
TYPICAL_STEPS = ((210, 40.0, 1.0), (90, 600.0, 1.2))  # a day, watts and log width: lights and gadgets, then heaters
TYPICAL_DAYS = 0.3  # what that guess is worth beside days of watching
FALSE_ALARMS_PER_S = 1e-4  # noise makes steps too, even where every load is known
DISTINCT_W = 300.0  # hypotheses that differ only in smaller open loads are merged
MOST_OPEN = 6
SCRAMBLE = 2654435761  # spreads the times at which loads opened over the bits of a key


@cython.no_gc
@cython.freelist(1024)
@cython.cclass
class OpenLoad:
    """An unknown load that came on and has not gone off, in a linked list from the latest."""

    def __init__(self, size_w: float, since_s: float, earlier: "OpenLoad | None") -> None:
        self.fill(size_w, since_s, earlier)

    def fill(self, size_w: float, since_s: float, earlier: "OpenLoad | None") -> None:
        self.size_w = size_w
        self.since_s = since_s
        self.earlier = earlier
        self.count: int = 1 if earlier is None else earlier.count + 1
        self.total_w: float = size_w if earlier is None else earlier.total_w + size_w
        self._aged: Observation | None = None
        self._cumulative_hazard = 0.0
        tick = int(since_s * 16)
        self._own_key = (tick & 0xFFFFFFF) * SCRAMBLE if size_w > DISTINCT_W else 0

        # As of the latest observation, for this load and the earlier ones together.
        self.survival = 1.0
        self.watts = size_w
        self.briefly_held_w = size_w  # faded as if it were small, so that a varying load can take it over
        self.key = 0
        self.closing = 0.0  # the rate at which one of them makes this very edge
        self.own_closing = 0.0

    def age(self, observation: Observation, tuning: Tuning) -> None:
        if observation is self._aged:
            return
        age_s = max(observation.time_s - self.since_s, 0.0)
        log_age = math.log(1 + age_s / tuning.unknown_s)
        energy_hazard = self.size_w / (3600 * tuning.unknown_wh)
        hazard = tuning.unknown_shape * log_age + energy_hazard * age_s
        self.survival = 1.0 if self._aged is None else math.exp(self._cumulative_hazard - hazard)
        self._cumulative_hazard = hazard
        self._aged = observation
        fading_s = tuning.open_s * (1 + (self.size_w / tuning.lasting_w) ** 2)
        self.watts = self.size_w / (1 + (age_s / fading_s) ** 2)
        self.briefly_held_w = self.size_w / (1 + (age_s / tuning.open_s) ** 2)
        self.key = self._own_key
        self.own_closing = 0.0
        if observation.step_w < 0:
            density = student(self.size_w + observation.step_w, closing_variance(observation, tuning))
            self.own_closing = (tuning.unknown_shape / (tuning.unknown_s + age_s) + energy_hazard) * density
        self.closing = self.own_closing
        if self.earlier is not None:
            self.earlier.age(observation, tuning)
            self.survival *= self.earlier.survival
            self.watts += self.earlier.watts
            self.briefly_held_w += self.earlier.briefly_held_w
            self.key ^= self.earlier.key
            self.closing += self.earlier.closing

    def likeliest_closed(self) -> "OpenLoad":
        if self.earlier is None:
            return self
        other = self.earlier.likeliest_closed()
        return self if self.own_closing >= other.own_closing else other

    def slightest(self, time_s: float) -> "OpenLoad":
        """The smallest for its age."""
        if self.earlier is None:
            return self
        other = self.earlier.slightest(time_s)
        is_slighter = self.size_w * (60 + time_s - other.since_s) < other.size_w * (60 + time_s - self.since_s)
        return self if is_slighter else other

    def nearest(self, size_w: float) -> "OpenLoad":
        """By ratio."""
        if self.earlier is None:
            return self
        other = self.earlier.nearest(size_w)
        is_nearer = max(self.size_w / size_w, size_w / self.size_w) < max(other.size_w / size_w, size_w / other.size_w)
        return self if is_nearer else other

    def lessened(self, fall_w: float) -> "OpenLoad | None":
        """After a fall that closes none of them exactly, and so may be part of one, or several."""
        load = self.nearest(fall_w)
        if load.size_w > 4 * fall_w:
            return self
        rest = self.without(load)
        if load.size_w > 1.3 * fall_w:
            return new_load(load.size_w - fall_w, load.since_s, rest)
        if rest is not None and fall_w > 1.3 * load.size_w:
            return rest.lessened(fall_w - load.size_w)
        return rest

    def without(self, load: "OpenLoad") -> "OpenLoad | None":
        if load is self or self.earlier is None:
            return self.earlier
        return new_load(self.size_w, self.since_s, self.earlier.without(load))


def new_load(size_w: float, since_s: float, earlier: OpenLoad | None) -> OpenLoad:
    load = OpenLoad.__new__(OpenLoad)
    load.fill(size_w, since_s, earlier)
    return load


def closing_variance(edge: Observation, tuning: Tuning) -> float:
    return 2 * edge.error_w**2 + (tuning.unknown_spread * edge.step_w) ** 2 + 4


class UnknownLoads:
    """How often this home's other loads make a step of each size. Each step makes more like it likelier for a while."""

    def __init__(self, background: Background, tuning: Tuning) -> None:
        self._tuning = tuning
        sizes = math.log(SMALLEST_W) + SIZE_BIN * np.arange(SIZES)
        steps = np.zeros(SIZES)
        for per_day, watts, width in TYPICAL_STEPS:
            steps += TYPICAL_DAYS * per_day * _kernel(sizes - math.log(watts), width)
        for watts, count in background.steps.items():
            steps += count * _spread(sizes - math.log(watts), 0.7)
        # Per second and log watt.
        self._usual: list[float] = (tuning.spontaneous * steps / ((TYPICAL_DAYS + background.days) * 86400)).tolist()
        echo = _spread(SIZE_BIN * np.arange(-SIZES, SIZES, dtype=np.float64), 0.3)
        self._echo = (tuning.excitation / tuning.excitation_s * echo).tolist()
        self._excited = [0.0 for _ in range(SIZES)]
        self._excited_s = -inf
        self._fading = 0.0
        self.edge_rate = 0.0  # of further steps like the latest edge

    def advance(self, time_s: float) -> None:
        self._fading = math.exp(min(self._excited_s - time_s, 0.0) / self._tuning.excitation_s)

    def rate(self, step_w: float, error_w: float) -> float:
        """Of new steps like this one, per second and watt."""
        size_w = max(abs(step_w), SMALLEST_W)
        size = _size_bin(size_w)
        rate = (self._usual[size] + self._excited[size] * self._fading) / (2 * size_w)
        if step_w < 0:
            rate *= self._tuning.unpaired
        if size_w < 40 * error_w:
            rate += FALSE_ALARMS_PER_S * math.exp(-size_w / (4 * error_w)) / (error_w + 1)
        return rate

    def note(self, edge: Observation, chance: float) -> None:
        """`chance` is how likely this edge is to have been an unknown load's."""
        offset = SIZES - _size_bin(max(abs(edge.step_w), SMALLEST_W))
        fading = self._fading
        for size in range(SIZES):
            self._excited[size] = fading * self._excited[size] + chance * self._echo[offset + size]
        self._excited_s = edge.time_s
        self._fading = 1.0
        self.edge_rate = self.rate(edge.step_w, edge.error_w)


def _size_bin(size_w: float) -> int:
    size = int(math.log(size_w / SMALLEST_W) / SIZE_BIN + 0.5)
    return min(size, SIZES - 1)


def _spread(apart: Floats, same_share: float) -> Floats:
    return same_share * _kernel(apart, SAME_LOAD) + (1 - same_share) * _kernel(apart, SIMILAR_LOAD)


def _kernel(apart: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (apart / width) ** 2) / (width * 2.5066)
