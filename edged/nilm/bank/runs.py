"""One device's stay in one mode. Hypotheses share the runs that they agree on, so each is aged and weighed once."""

import math

import cython

from edged.nilm.bank.models import AGE_BINS, LOG_AGE_BIN, YOUNGEST_S, ModeModel
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.tuning import Tuning

OLD_S = 3600.0  # runs that are older than this all have much the same future


def age_position(age_s: float) -> float:
    """Where an age lies in the tables by age. Whole numbers are the middles of bins."""
    if age_s <= YOUNGEST_S:
        return 0.0
    return min(math.log(age_s / YOUNGEST_S) / LOG_AGE_BIN, AGE_BINS - 1.000001)


OLD_POSITION = age_position(OLD_S)


@cython.no_gc
@cython.freelist(1024)
@cython.cclass
class Run:
    def __init__(self, mode: ModeModel, since_s: float, steady_w: float, rise_w: float) -> None:
        self.fill(mode, since_s, steady_w, rise_w)

    def fill(self, mode: ModeModel, since_s: float, steady_w: float, rise_w: float) -> None:
        self.mode = mode
        self.since_s = since_s
        self.steady_w = steady_w  # once its start has died away
        self.rise_w = rise_w  # the step that drives that start

        # As of the latest observation.
        self.aged: Observation | None = None
        self._cumulative_hazard = 0.0
        self.age_bin = 0
        self.survival = 1.0  # the chance that it lasted from the observation before
        self.key = 0  # equal for runs that have much the same future
        self.before_w = self.watts = steady_w  # before the edge, and after it
        self.least_w = steady_w  # what the house must draw for it
        self.variance = 0.0  # of that

        # The switches that it could make at that observation, alone and second, by their numbers in `Moves`.
        self.is_weighed = self.is_weighed_second = False
        self.first_move = self.end_move = 0
        self.first_second_move = self.end_second_move = 0

        self.support = 0.0  # the smoother's posterior

    def age(self, observation: Observation, tuning: Tuning) -> None:
        """Bring it up to this observation: equation (7) of docs/model.md."""
        if observation is self.aged:
            return
        mode = self.mode
        age_s = observation.time_s - self.since_s
        position = age_position(age_s)
        below = int(position)
        hazard = mode.cumulative_hazard[below]
        hazard += (position - below) * (mode.cumulative_hazard[below + 1] - hazard)
        self.survival = math.exp(self._cumulative_hazard - hazard) if hazard > self._cumulative_hazard else 1.0
        self._cumulative_hazard = hazard
        self.aged = observation
        self.is_weighed = self.is_weighed_second = False
        self.age_bin = int(position + 0.5)

        age_class = int(min(position, OLD_POSITION) * LOG_AGE_BIN / tuning.age_class)
        if mode.is_varying:
            power_class = int(8 * math.log(1 + self.steady_w / 200))
            age_class += 64 * power_class
        self.key = mode.key * (1 + 2 * age_class) >> 8
        self.before_w = self.watts_between(observation.start_s - observation.period_s, observation.start_s)
        self.watts = self.watts_between(observation.level_s, observation.end_s + observation.period_s)
        self.least_w = mode.min_w if mode.is_varying else self.watts
        self.variance = (tuning.level_spread * self.least_w) ** 2 + (0.0 if mode.is_varying else mode.wander_w**2)

    def watts_between(self, from_s: float, until_s: float) -> float:
        """Times are those of frames, so the first frame of a run lies between `since_s` and a period later."""
        if not self.rise_w or from_s - self.since_s >= self.mode.start.lasts_s:
            return self.steady_w
        from_s = max(from_s - self.since_s, 0.0)
        return self.steady_w + self.rise_w * self.mode.start.transient(from_s, max(until_s - self.since_s, from_s))


class Move:
    """A way for a run to end at this observation."""

    def fill(self, mode: ModeModel, since_s: float, steady_w: float, odds: float) -> None:
        self.odds = odds

        # The run that begins. Most moves are too unlikely for any hypothesis, so it is made only when one needs it.
        self.mode = mode
        self.since_s = since_s
        self.steady_w = steady_w
        self.rise_w = 0.0
        self.run: Run | None = None

        self.miss_w = 0.0  # what it leaves of the edge; of a second switch, its own step
        self.variance = 0.0  # of that
        self.density = 0.0  # which it was charged for that
        self.alone = 0.0  # the share of that density in which nothing else switched
        self.within_edge = 0.0  # the chance that it fell within the edge, beside its main cause
        self.within_unknown = 0.0  # and the odds of that, if the main cause is a new unknown load

    def begin(self, observation: Observation, tuning: Tuning) -> Run:
        if self.run is None:
            self.run = new_run(self.mode, self.since_s, self.steady_w, self.rise_w)
            self.run.age(observation, tuning)
        return self.run


class Moves:
    """Those of the latest observation, by number. Their objects are used again at the next."""

    def __init__(self) -> None:
        self.all: list[Move] = []
        self.count = 0

    def add(self, mode: ModeModel, since_s: float, steady_w: float, odds: float) -> Move:
        if self.count == len(self.all):
            self.all.append(Move())
        move = self.all[self.count]
        move.fill(mode, since_s, steady_w, odds)
        self.count += 1
        return move


def new_run(mode: ModeModel, since_s: float, steady_w: float, rise_w: float) -> Run:
    """As `Run`, whose arguments would each be made a Python object first."""
    run = Run.__new__(Run)
    run.fill(mode, since_s, steady_w, rise_w)
    return run
