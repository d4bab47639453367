"""Which start explains a rise: equation 5 of Dong et al., for all devices and onsets at once."""

from collections.abc import Sequence
from math import log2
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.base.arrays import Flags, Floats, Indices
from edged.nilm.bank.cells import MOVE_TO_SIGMA
from edged.nilm.bank.looks import Change
from edged.nilm.devices.dynamics import Dynamics

ONSETS = np.arange(-4, 2)  # frames around the first that stands out
BEGUN = 0.1  # a frame stands out once it has this share of the step
WINDOW = 96  # frames; more than a change has at 25 Hz
STEADY_SCATTER = 0.015  # how far a settled start strays from frame to frame
INRUSH_FRAMES = 3  # a start that moves much within this many frames is never the same twice
COARSE = 1.6  # a start learnt from frames this many times as long has no shape to go by
UNSEEN_INRUSH, UNSEEN_INRUSH_S = 5.0, 0.4  # what a slower recording may have hidden, and how soon it is over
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
    return np.vecdot(weighted, deviation_w) / precision, precision


class Fits(NamedTuple):
    """By rise and start: the best input and onset, and how well that fits."""

    input_w: Floats
    error_w: Floats
    onset_s: Floats
    log_ratio: Floats  # against the start of an unknown load


class Starts:
    def __init__(self, starts: Sequence[Dynamics | None]) -> None:
        # Most modes start with a plain step, which is fitted once for them all.
        self._shapes = list(dict.fromkeys([*UNKNOWN, *(start or PLAIN for start in starts)]))
        self._shape = np.array([self._shapes.index(start or PLAIN) for start in starts], np.intp)
        responses = [shape.response() for shape in self._shapes]
        self._areas = [np.concatenate([[0], np.cumsum(response - 1)]) for response in responses]
        self._steps = [np.arange(len(area), dtype=float) for area in self._areas]
        self._learnt_s = np.array([0.0 if shape in UNKNOWN else shape.step_s for shape in self._shapes])
        self._sampled: dict[int, Floats] = {}
        lasts_s = [len(r) * shape.step_s * bool(shape.a) for r, shape in zip(responses, self._shapes, strict=True)]
        self.lasts_s = np.array(lasts_s)[self._shape]
        self.odd = np.array([shape.odd for shape in self._shapes])[self._shape]
        self.peak = np.array([max(response.max(), 1) for response in responses])[self._shape]
        self.dip = np.array([min(response[len(response) // 8 :].min(), 1) for response in responses])[self._shape]

    def transient(self, start: int, from_s: Floats, to_s: Floats) -> Floats:
        """The response less 1, averaged between two ages."""
        return self._transient(self._shape[start], from_s, to_s)

    def fit(self, rises: Sequence[Change], tried: Flags) -> Fits:
        """`tried` says, by rise, which starts are worth fitting. The others get the figures of a plain step."""
        shapes = np.zeros((len(rises), len(self._shapes)), bool)
        rows, starts = tried.nonzero()
        shapes[rows, self._shape[starts]] = shapes[:, : len(UNKNOWN)] = True
        figures = np.empty((4, *shapes.shape))
        rates = np.array([round(4 * log2(rise.period_s)) for rise in rises])
        for rate in set(rates.tolist()):
            rows = (rates == rate).nonzero()[0]
            rise, shape = shapes[rows].nonzero()
            figures[:, rows[rise], shape] = self._fit([rises[row] for row in rows], rise, shape, rate)
        figures = np.where(shapes, figures, figures[:, :, :1])
        figures[3] -= np.logaddexp.reduce(figures[3, :, : len(UNKNOWN)], axis=1, keepdims=True) - np.log(len(UNKNOWN))
        coarse = self._too_coarse(2 ** (rates[:, None] / 4))
        figures[1] += coarse * np.abs(figures[0] - figures[0, :, :1]) / 2  # nor of how far it has yet to settle
        figures[3] *= ~coarse
        return Fits(*figures.take(self._shape, axis=2))

    def _too_coarse(self, period_s: Floats | float) -> Flags:
        """By shape: learnt from frames so much slower that it says nothing of how these open."""
        return self._learnt_s > COARSE * period_s

    def _fit(self, rises: Sequence[Change], rise: Indices, shape: Indices, rate: int) -> Floats:
        """For each pair of a rise and a shape. The arrays are by pair, onset and frame."""
        time_s, deviation_w, noise_w, onsets = _windows(rises)
        pairs, inside = np.arange(len(rise)), np.isfinite(deviation_w)[rise, None]
        deviation_w = np.nan_to_num(deviation_w)[rise, None]
        sampled = sliding_window_view(self._sampled_at(rate), deviation_w.shape[2], axis=2)
        response, scatter = (table[shape[:, None], WINDOW - onsets[rise]] for table in sampled)
        steps_w, lengths = np.array([change.step_w for change in rises])[rise], inside.sum(axis=2)[:, 0]
        guess_w = steps_w[:, None] / np.maximum(response[pairs, :, lengths - 1], 0.1)
        variance = noise_w[rise, None, None] ** 2 + guess_w[:, :, None] ** 2 * scatter
        input_w, precision = equation_5(deviation_w, response, inside / variance)
        # Student's density, with the onset that suits the shape best.
        spread = variance + (deviation_w - input_w[:, :, None] * response) ** 2 / TAILS
        fit = np.vecdot(TAILS * np.log(variance) - (TAILS + 1) * np.log(spread), inside) * (EVIDENCE / 2)
        best = pairs, fit.argmax(axis=1)
        return np.array([input_w[best], precision[best] ** -0.5, time_s[rise, onsets[rise, best[1]]], fit[best]])

    def _transient(self, shape: int, from_s: Floats, to_s: Floats) -> Floats:
        step_s, steps, area = self._shapes[shape].step_s, self._steps[shape], self._areas[shape]
        between = np.interp(to_s / step_s, steps, area) - np.interp(from_s / step_s, steps, area)
        transient: Floats = between * step_s / np.maximum(to_s - from_s, 1e-3)
        return transient

    def _sampled_at(self, rate: int) -> Floats:
        """Each shape's response, then its variance, as frames show them. The onset is at column WINDOW."""
        if rate not in self._sampled:
            sampled = [self._sample(shape, 2 ** (rate / 4)) for shape in range(len(self._shapes))]
            self._sampled[rate] = np.stack(sampled, axis=1)
        return self._sampled[rate]

    def _sample(self, shape: int, period_s: float) -> Floats:
        step_s, scatter = self._shapes[shape].step_s, self._shapes[shape].scatter
        period_s = step_s if 0.8 < period_s / step_s < 1.25 else period_s
        ages_s = np.arange(WINDOW, dtype=np.float64) * period_s
        coarse = self._too_coarse(period_s)[shape]
        from_s = np.maximum(ages_s, step_s * coarse)  # its first frame held the switch and any inrush
        response = np.concatenate([np.zeros(WINDOW), 1 + self._transient(shape, from_s, from_s + period_s)])
        # A switch falls anywhere within a frame, so a frame is uncertain by as much as it differs from the last.
        variance = np.diff(response, prepend=0) ** 2
        variance[WINDOW - 1] = 0.1 * variance[WINDOW]
        variance[WINDOW:-INRUSH_FRAMES] += (
            response[WINDOW + INRUSH_FRAMES :] - response[WINDOW:-INRUSH_FRAMES]
        ) ** 2 / 2
        variance[WINDOW:] += coarse * UNSEEN_INRUSH**2 * np.exp(-2 * ages_s / UNSEEN_INRUSH_S)
        return np.array([response, scatter**2 * variance + (STEADY_SCATTER * bool(scatter) * response) ** 2])


def _windows(rises: Sequence[Change]) -> tuple[Floats, Floats, Floats, Indices]:
    """By rise: times and deviations from the last level frame on, padded with NaN; the noise; the onsets to try."""
    first, last, lengths = np.array([(rise.first, rise.last, len(rise.time_s)) for rise in rises]).T
    before_w, step_w, error_w = np.array([(rise.before_w, rise.step_w, rise.error_w) for rise in rises]).T
    starts = lengths.cumsum() - lengths

    def padded(values: Floats, begin: Indices) -> Floats:
        frames = begin[:, None] + np.arange(min((lengths - begin).max(), WINDOW))
        return np.where(frames < lengths[:, None], values.take(starts[:, None] + frames, mode="clip"), np.nan)

    time_s, power_w = np.concatenate([rise.time_s for rise in rises]), np.concatenate([rise.power_w for rise in rises])
    moves_w = np.sort(np.abs(np.diff(padded(power_w, np.zeros_like(first)))))
    noise_w = MOVE_TO_SIGMA * moves_w[np.arange(len(rises)), (np.minimum(lengths, WINDOW) - 1) // 2] * (first > 4)
    noise_w = np.maximum(np.maximum(noise_w, error_w), FRAME_NOISE_W)
    deviation_w = padded(power_w, first - 1) - before_w[:, None]
    stands_out = deviation_w > np.minimum(np.maximum(4 * noise_w, BEGUN * step_w), step_w / 2)[:, None]
    latest = np.minimum(last - first + 1, WINDOW - 1)
    onsets = np.clip(stands_out.argmax(axis=1)[:, None] + ONSETS, 0, latest[:, None])
    return padded(time_s, first - 1), deviation_w, noise_w, onsets
