"""How a mode starts, and how well that explains a rise: equation 5 of Dong et al., and (4) and (5) of docs/model.md."""

import math
from math import inf, nan

import numpy as np

from edged.nilm.bank.observations import Observation
from edged.nilm.devices.dynamics import Dynamics

WINDOW = 96  # frames of a rise that are fitted; more than one has at 25 Hz
STANDS_OUT = 0.1  # a frame stands out once it has this share of the step
STEADY_SCATTER = 0.015  # how far a settled start strays from frame to frame
COARSE = 1.6  # a start learnt from frames this many times as long has no shape to go by
PLAIN = Dynamics(step_s=0.08, a=(), b=(), c=(), d=1)
GENERIC = (
    PLAIN,
    Dynamics(step_s=0.08, a=((0.6,),), b=(0.4,), c=(-1.5,), d=2.5, scatter=1),  # a motor's inrush
    Dynamics(step_s=2.0, a=((0.3,),), b=(0.7,), c=(0.5,), d=0.5, scatter=1),  # a soft start
)
"""The starts that an unknown load may have."""


class Start:
    """A linear system's response to a unit step, and its fit to the latest rise."""

    def __init__(self, dynamics: Dynamics, weight: float) -> None:
        """`weight` is how much each frame counts as evidence."""
        response = dynamics.response()
        self._area = np.concatenate([[0], np.cumsum(response - 1)])
        self._step_s = dynamics.step_s
        self._learnt_s = 0.0 if dynamics in GENERIC else dynamics.step_s
        self._scatter = dynamics.scatter
        self._weight = weight
        self.lasts_s = len(response) * dynamics.step_s if dynamics.a else 0.0
        self.odd = dynamics.odd
        self.peak = max(response.max(), 1)
        self.dip = min(response[len(response) // 8 :].min(), 1)

        # As frames of this period show it, from the frame before the onset.
        self._period_s = nan
        self._response = [0.0 for _ in range(WINDOW + 1)]
        self._variance = [0.0 for _ in range(WINDOW + 1)]
        self._precisions = [0.0 for _ in range(WINDOW + 1)]

        self._fitted: Observation | None = None
        self.input_w = self.error_w = self.onset_s = self.log_likelihood = 0.0

    def transient(self, from_s: float, until_s: float) -> float:
        """The response less 1, averaged between two ages."""
        if from_s >= self.lasts_s:
            return 0.0
        return (self._area_until(until_s) - self._area_until(from_s)) * self._step_s / max(until_s - from_s, 1e-3)

    def is_too_coarse(self, period_s: float) -> bool:
        return self._learnt_s > COARSE * period_s

    def fit(self, rise: Observation) -> None:
        """Find the onset and the input that explain the rise best."""
        if rise is self._fitted:
            return
        self._fitted = rise
        if not 0.84 < rise.period_s / self._period_s < 1.19:
            self._sample(2 ** (round(4 * math.log2(rise.period_s)) / 4))
        frames = min(len(rise.frames_w), WINDOW)
        noise_w = max(rise.frame_noise_w, rise.error_w, 1.0)
        begun_w = min(max(4 * noise_w, STANDS_OUT * rise.step_w), rise.step_w / 2)
        begun = 0
        while begun < frames - 1 and rise.frames_w[begun] <= begun_w and rise.frames_s[begun] < rise.level_s:
            begun += 1
        self.log_likelihood = -inf
        for onset in range(max(begun - 4, 0), min(begun + 2, frames)):
            if rise.frames_s[onset] <= rise.level_s:
                self._equation_5(rise, frames, onset, noise_w)

    def _equation_5(self, rise: Observation, frames: int, onset: int, noise_w: float) -> None:
        """The input u that minimises the weighted |e - u g|^2, for the deviation e and this response g."""
        guess_w = rise.step_w / max(self._response[frames - onset], 0.1)
        correlation = 0.0
        precision = 1e-12
        for frame in range(frames):
            age = max(frame - onset + 1, -1)
            variance = noise_w * noise_w + (guess_w * guess_w * self._variance[age] if age >= 0 else 0.0)
            self._precisions[frame] = 1 / variance
            if age > 0:
                weighted = self._response[age] * self._precisions[frame]
                correlation += weighted * rise.frames_w[frame]
                precision += weighted * self._response[age]
        input_w = correlation / precision

        # Student's density with four degrees of freedom: one wild frame must not rule a device out.
        log_product = 0.0
        product = 1.0
        for frame in range(frames):
            miss_w = rise.frames_w[frame] - input_w * self._response[max(frame - onset + 1, 0)]
            fit = 1 / (1 + miss_w * miss_w * self._precisions[frame] / 4)
            product *= self._precisions[frame] * fit * fit * fit * fit * fit
            if product < 1e-200:
                log_product += math.log(product)
                product = 1.0
        log_likelihood = self._weight * (log_product + math.log(product)) / 2
        if log_likelihood > self.log_likelihood:
            self.log_likelihood = log_likelihood
            self.input_w = input_w
            self.error_w = 1 / math.sqrt(precision)
            self.onset_s = rise.frames_s[onset]

    def _area_until(self, age_s: float) -> float:
        steps = min(max(age_s / self._step_s, 0.0), len(self._area) - 1.000001)
        step = int(steps)
        area: float = self._area[step] + (steps - step) * (self._area[step + 1] - self._area[step])
        return area

    def _sample(self, period_s: float) -> None:
        self._period_s = period_s
        if 0.8 < period_s / self._step_s < 1.25:
            period_s = self._step_s
        is_coarse = self.is_too_coarse(period_s)
        for age in range(WINDOW):
            # The first frame of a coarse recording held the switch and any inrush.
            from_s = max(age * period_s, self._step_s if is_coarse else 0.0)
            self._response[age + 1] = 1 + self.transient(from_s, from_s + period_s)
        for age in range(1, WINDOW + 1):
            # A switch falls anywhere within a frame, so a frame is uncertain by as much as it differs from the last.
            variance = (self._response[age] - self._response[age - 1]) ** 2
            # A start that moves much within three frames is never the same twice.
            variance += (self._response[min(age + 3, WINDOW)] - self._response[age]) ** 2 / 2
            if is_coarse:
                variance += 25 * math.exp(-5 * (age - 1) * period_s)  # an inrush that the recording hid
            steady = STEADY_SCATTER * self._response[age] if self._scatter else 0.0
            self._variance[age] = self._scatter**2 * variance + steady**2
        self._variance[0] = 0.1 * (self._scatter * self._response[1]) ** 2


class GenericStarts:
    """What a rise is measured against: how well an unknown load's start would explain it."""

    def __init__(self, weight: float) -> None:
        self._starts = [Start(dynamics, weight) for dynamics in GENERIC]
        self.plain = self._starts[0]
        self._fitted: Observation | None = None
        self._log_likelihood = 0.0

    def log_ratio(self, start: Start, rise: Observation) -> float:
        """Fits the start, and says how much better it does."""
        start.fit(rise)
        if start.is_too_coarse(rise.period_s):
            return 0.0
        if rise is not self._fitted:
            self._fitted = rise
            best = -inf
            for generic in self._starts:
                generic.fit(rise)
                best = max(best, generic.log_likelihood)
            total = 0.0
            for generic in self._starts:
                total += math.exp(generic.log_likelihood - best)
            self._log_likelihood = best + math.log(total / len(self._starts))
        return start.log_likelihood - self._log_likelihood
