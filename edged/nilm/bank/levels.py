"""What the level, the flutter and the drift of the house say of a hypothesis: (10) to (12) of docs/model.md."""

import math
from collections.abc import Sequence
from math import nan

from edged.nilm.bank.densities import at_least, logistic, student
from edged.nilm.bank.hypotheses import Hypothesis
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.background import Background

IMPOSSIBLE = 1e-4  # the weight left to a hypothesis that draws more than the house
BELOW_FLOOR = 0.01  # and to one that draws more than the house less its always-on
FLOOR_HOURS = 24
CALM_W = 2.0  # less flutter than this is all the same
FLUTTER_SHARE = 0.005  # most large loads are noisier
KNOWN_WIDTH = 0.3  # in log watts, of a known mode's flutter
REST_WIDTH = 0.45  # and of the rest of the house's
ODD_FLUTTER = 0.005


def _noisier_density(over_known: float, times_the_rest: float) -> float:
    """Of the larger of two logistic values, where the known devices' is below it with this chance."""
    over_rest = logistic(math.log(times_the_rest) / REST_WIDTH)
    return over_known * over_rest * ((1 - over_known) / KNOWN_WIDTH + (1 - over_rest) / REST_WIDTH)


class Levels:
    def __init__(
        self, background: Background, standby_w: float, least_w: float, lows_w: Sequence[float], tuning: Tuning
    ) -> None:
        """`least_w` is what the devices draw between them when the house is at its quietest."""
        self._tuning = tuning
        self._standby_w = standby_w
        self._least_w = least_w
        self._idle = min(background.idle, 0.998)
        self._idle_w = background.idle_w
        self.lows_w = list(lows_w or ([] if background.always_on_w is None else [background.always_on_w] * 3))
        """The lowest level of each of the last hours, less what the devices always draw."""
        self._hour = nan
        self._flutter_w = 1.5 * CALM_W  # a running median
        self.always_on_w = 0.0
        self._find_floor()

    def rest_w(self, observation: Observation, drawn_w: float) -> float:
        """What the house draws above its floor, beside this."""
        return observation.level_w - self._standby_w - self.always_on_w - drawn_w

    def possible(self, hypothesis: Hypothesis, observation: Observation) -> float:
        """A device cannot be on while the house draws less than it."""
        variance = hypothesis.variance + observation.noise_w**2 + 9
        return at_least(observation.level_w - hypothesis.least_w, variance) + IMPOSSIBLE

    def level_likelihood(self, hypothesis: Hypothesis, observation: Observation, elapsed_s: float) -> float:
        """The rest of the house is idle or busy, and seldom below its floor."""
        tuning = self._tuning
        variance = hypothesis.variance + observation.noise_w**2 + self._idle_w**2
        rest_w = self.rest_w(observation, hypothesis.watts)
        idle = student(rest_w, variance + max(hypothesis.spread_variance, 0.0))
        spread_w = math.sqrt(max(hypothesis.spread_variance, 0.0))
        open_w = 0.0 if hypothesis.open_loads is None else hypothesis.open_loads.watts
        if open_w > tuning.lasting_w:
            idle += tuning.idle_beneath * student(rest_w - open_w, variance + (tuning.level_spread * open_w) ** 2)
        scale_w = tuning.busy_w + 3 * spread_w
        ratio = scale_w / (scale_w + max(rest_w - open_w, 0.0))
        busy = ratio * ratio * ratio / scale_w
        log_level = math.log(self._idle * idle + (1 - self._idle) * busy)
        log_likelihood = log_level * min(elapsed_s / tuning.level_s, 1.0)
        surplus_w = self.rest_w(observation, hypothesis.least_w)
        if surplus_w < 0:
            above = (at_least(surplus_w, variance) + BELOW_FLOOR) / (1 + BELOW_FLOOR)
            log_likelihood += math.log(above) * min(elapsed_s / tuning.below_floor_s, 1.0)
        return math.exp(log_likelihood)

    def flutter_likelihood(self, hypothesis: Hypothesis, observation: Observation) -> float:
        """The house flutters as much as the noisier of its known devices and its rest."""
        tuning = self._tuning
        heard_w = observation.flutter_w + CALM_W
        known_w = math.sqrt(max(hypothesis.flutter_variance, 0.0)) + CALM_W
        noisy_w = self._flutter_w + FLUTTER_SHARE * max(observation.level_w - hypothesis.watts, 0.0)
        over_known = logistic(math.log(heard_w / known_w) / KNOWN_WIDTH)
        density = ODD_FLUTTER + tuning.quiet * _noisier_density(over_known, heard_w / self._flutter_w)
        density += (1 - tuning.quiet) * _noisier_density(over_known, heard_w / noisy_w)
        if hypothesis.has_varying():
            density += tuning.masking * (over_known * 0.25 - density)
        return math.exp(math.log(density) * min(observation.flutter_s / tuning.flutter_s, 1.0))

    def drift_likelihood(self, hypothesis: Hypothesis, observation: Observation, elapsed_s: float) -> float:
        """Between edges the level holds, unless a varying load is on and moving."""
        variance = (observation.threshold_w / 2) ** 2
        density = student(observation.drift_w, variance)
        if hypothesis.has_varying():
            minutes = elapsed_s / 60
            moving = student(observation.drift_w, variance + hypothesis.drift_variance * minutes * math.sqrt(minutes))
            density += (1 - self._tuning.calm) * (moving - density)
        return density

    def note_flutter(self, observation: Observation) -> None:
        self._flutter_w *= 1.03 if observation.flutter_w + CALM_W > self._flutter_w else 1 / 1.03

    def note_level(self, observation: Observation) -> None:
        """No hypothesis is taken off the level, or a wrong one could lower the floor and so confirm itself."""
        if observation.doubt_w > self.always_on_w / 2 and self.lows_w:  # the sun may be hiding the floor
            return
        low_w = max(max(observation.level_w, observation.before_w) - self._least_w, 0.0)
        hour = observation.end_s // 3600
        if not self.lows_w or hour > self._hour:
            self.lows_w = [*self.lows_w[1 - FLOOR_HOURS :], round(low_w, 1)]
            self._find_floor()
        elif low_w < self.lows_w[len(self.lows_w) - 1]:
            self.lows_w[len(self.lows_w) - 1] = round(low_w, 1)
            self._find_floor()
        self._hour = hour

    def _find_floor(self) -> None:
        """Once there are a few hours, the lowest is passed over: it may have held a tripped breaker."""
        if self.lows_w:
            self.always_on_w = sorted(self.lows_w)[1 if len(self.lows_w) > FLOOR_HOURS // 4 else 0]
