"""Which start explains a rise: equation 5 of Dong et al., for all devices and onsets at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2

import numpy as np

from edged.bank.changes import Change
from edged.devices.dynamics import Dynamics
from edged.meter.frames import Floats, Indices

ONSETS = np.arange(-4, 2)  # frames around the first that stands out
WINDOW = 96  # frames; more than any change has at 25 Hz
STEADY_SCATTER = 0.015
INRUSH = 0.5
TAILS = 4.0  # degrees of freedom: one wild frame must not rule a device out
FRAME_NOISE_W = 1.0  # nodes round to whole watts
EVIDENCE = 0.5  # neighbouring frames err together, so each counts for less than one
PLAIN = Dynamics(step_s=0.08, a=(), b=(), c=(), d=1)
UNKNOWN = (
    PLAIN,
    Dynamics(step_s=0.08, a=((0.6,),), b=(0.4,), c=(-1.5,), d=2.5, scatter=1),  # a motor's inrush
    Dynamics(step_s=2.0, a=((0.3,),), b=(0.7,), c=(0.5,), d=0.5, scatter=1),  # a soft start
)


def equation_5(deviation_w: Floats, responses: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The input u that minimises the weighted |e - u g|^2 for each response g, and the precision of that u."""
    weighted = responses * weights
    precision: Floats = np.vecdot(weighted, responses) + 1e-12
    return weighted @ deviation_w / precision, precision


@dataclass(frozen=True, slots=True)
class Fits:
    """For each start that was tried: its best input and onset, and how well that fits."""

    input_w: Floats
    error_w: Floats
    onset_s: Floats
    log_ratio: Floats  # against the start of an unknown load


class Starts:
    def __init__(self, starts: Sequence[Dynamics | None]) -> None:
        self._starts = [*(start or PLAIN for start in starts), *UNKNOWN]
        self._unknown = np.arange(len(starts), len(self._starts))
        responses = [start.response() for start in self._starts]
        self.peak = np.array([max(response.max(), 1) for response in responses[: len(starts)]])
        self.dip = np.array([min(response[len(response) // 8 :].min(), 1) for response in responses[: len(starts)]])
        self.lasts_s = np.array([len(r) * s.step_s * bool(s.a) for r, s in zip(responses, self._starts, strict=True)])
        self._areas = [np.concatenate([[0], np.cumsum(response - 1)]) for response in responses]
        self._steps = [np.arange(len(area), dtype=float) for area in self._areas]
        self._sampled: dict[int, tuple[Floats, Floats]] = {}

    def transient(self, start: int, from_s: Floats, to_s: Floats) -> Floats:
        """The response less 1, averaged between two ages."""
        step_s, steps, area = self._starts[start].step_s, self._steps[start], self._areas[start]
        return (np.interp(to_s / step_s, steps, area) - np.interp(from_s / step_s, steps, area)) * (
            step_s / (to_s - from_s)
        )

    def fit(self, change: Change, power_w: Floats, starts: Indices) -> Fits:
        """`power_w` is the change's, less what is predicted of starts that are still under way."""
        deviation_w = power_w[change.first - 1 :][:WINDOW] - power_w[: change.first].sum() / change.first
        time_s = change.time_s[change.first - 1 :]
        responses, scatters = self._sampled_at((change.time_s[-1] - change.time_s[0]) / (len(power_w) - 1))
        noise_w = max(change.frame_noise_w, FRAME_NOISE_W)
        stands_out = (deviation_w > min(max(4 * noise_w, 0.1 * change.step_w), 0.5 * change.step_w)).argmax()
        onsets = ONSETS[max(-ONSETS[0] - stands_out, 0) :] + stands_out
        onsets = onsets[onsets <= change.last - change.first + 1]
        onsets = onsets if len(onsets) else np.zeros(1, np.intp)
        ages = np.arange(WINDOW, WINDOW + len(deviation_w)) - onsets[:, None]
        tried = np.concatenate([starts, self._unknown])
        response = responses[tried].take(ages, axis=1)  # by start, onset and frame
        guess_w = change.step_w / np.maximum(response[:, :, -1:], 0.1)
        weights = 1 / (noise_w**2 + guess_w**2 * scatters[tried].take(ages, axis=1))
        input_w, precision = equation_5(deviation_w, response, weights)
        misfit = (deviation_w - input_w[:, :, None] * response) ** 2 * weights
        fit = np.log(weights / (1 + misfit / TAILS) ** (TAILS + 1)).sum(axis=2) * (EVIDENCE / 2)
        rows, best = np.arange(len(tried)), fit.argmax(axis=1)
        fit, known = fit[rows, best], (rows[: len(starts)], best[: len(starts)])
        unknown = np.logaddexp.reduce(fit[len(starts) :]) - np.log(len(UNKNOWN))
        return Fits(input_w[known], precision[known] ** -0.5, time_s[onsets[known[1]]], fit[: len(starts)] - unknown)

    def _sampled_at(self, period_s: float) -> tuple[Floats, Floats]:
        """Each response and its variance as frames of this length show them, with the onset at column WINDOW."""
        key = round(4 * log2(period_s))
        if key not in self._sampled:
            sampled = np.array([self._sample(start, 2 ** (key / 4)) for start in range(len(self._starts))])
            self._sampled[key] = sampled[:, 0].copy(), sampled[:, 1].copy()
        return self._sampled[key]

    def _sample(self, start: int, period_s: float) -> tuple[Floats, Floats]:
        step_s, scatter = self._starts[start].step_s, self._starts[start].scatter
        period_s = step_s if 0.8 < period_s / step_s < 1.25 else period_s
        ages_s = np.arange(WINDOW) * period_s
        transient = self.transient(start, ages_s, ages_s + period_s)
        response = np.concatenate([np.zeros(WINDOW), 1 + transient])
        # A switch falls anywhere within a frame, so a frame is uncertain by as much as it differs from its neighbour.
        variance = np.diff(response, prepend=0) ** 2
        variance[WINDOW - 1] = 0.1 * variance[WINDOW]
        variance[WINDOW:-3] += (transient[3:] - transient[:-3]) ** 2 * INRUSH
        if self._starts[start].a:
            variance[WINDOW:] += ages_s + period_s < step_s  # a slower recording says nothing of these frames
        return response, scatter**2 * variance + (STEADY_SCATTER * bool(scatter) * response) ** 2
