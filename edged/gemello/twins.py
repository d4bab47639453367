"""Rescaled twins, the default method.

A twin lends the ratio of its energy to its own scaling, not its energy, so it need only be alike in habits and not
in size. Homes are weighted by likeness in several groups of traits. In each, the answer is the ratio that would
have been most accurate for the twins; the estimate is the geometric mean of those answers.
"""

from collections.abc import Iterator

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.gemello.accuracy import accuracy
from edged.gemello.neighbours import NAMED, Singles, closeness, nearest
from edged.gemello.scaling import busy_months, fit_scaling, month_weights, spread
from edged.gemello.traits import AREA, BASELOAD, JITTER, LEVEL, OCCUPANTS, SWING, Traits

TRAIT_GROUPS = (
    (BASELOAD, LEVEL, AREA, OCCUPANTS, SWING),
    (AREA, OCCUPANTS),
    (AREA, BASELOAD),
    (AREA, SWING),
    (BASELOAD, JITTER),
    (LEVEL, OCCUPANTS),
)
REACH = 0.2  # standard deviations: a home this far off in each trait weighs a quarter
EVERYONE = 0.2  # the weight of the whole fleet beside the twins, so that a home with none gets the fleet's answer
BLUR = 0.3  # spreads: keeps the answer from snapping to a single twin's ratio
STEPS = np.linspace(-2.5, 1.5, 31)  # the answers that are tried, in spreads
BATCH_PAIRS = 200_000  # fits the processor's cache


class Twins:
    def __init__(self, traits: Traits, kwh: Floats, use_ami: bool) -> None:
        self._scaling, left_out = fit_scaling(traits, kwh, use_ami)
        self._points = [_points_of(traits.scores[:, group]) for group in TRAIT_GROUPS]
        weights = month_weights(kwh)
        ratio = kwh / np.exp(self._scaling.log_kwh(traits))
        busy = ratio[:, busy_months(weights)]
        self._answers = STEPS * min(spread(np.log(busy[busy > 0])) if (busy > 0).any() else 0.0, 1.0)
        self._gains = self._gains_of(ratio, weights)
        self.left_out_kwh = np.exp(left_out + self._answer(traits.scores, leave_out=True)[0][:, None])

    def estimate(self, traits: Traits) -> tuple[Floats, Indices]:
        answer, twins = self._answer(traits.scores)
        return np.exp(self._scaling.log_kwh(traits) + answer[:, None]), twins

    def _gains_of(self, ratio: Floats, weights: Floats) -> Singles:
        """How accurate each answer would be for each fleet home. A last column of ones adds up the weights."""
        gains = (accuracy(np.exp(self._answers)[:, None, None], ratio) @ weights).T
        blur = np.exp(-0.5 * ((STEPS - STEPS[:, None]) / BLUR) ** 2)
        return np.column_stack((gains @ (blur / blur.sum(axis=0)), np.ones(len(ratio)))).astype(np.float32)

    def _answer(self, scores: Floats, leave_out: bool = False) -> tuple[Floats, Indices]:
        batch = max(BATCH_PAIRS // len(self._gains), 1)
        answers, twins = np.zeros(len(scores)), []
        for first in range(0, len(scores), batch):
            rows = np.arange(first, min(first + batch, len(scores)))
            everyone = self._gains.mean(axis=0) - leave_out * self._gains[rows * leave_out] / len(self._gains)
            for group, likeness in enumerate(self._likenesses(scores[rows], rows if leave_out else None)):
                if group == 0:
                    twins.append(nearest(likeness.copy(), NAMED))
                gains = _weights(likeness) @ self._gains
                gains = gains / (gains[:, -1:] + 1) + EVERYONE * everyone
                answers[rows] += self._answers[gains[:, :-1].argmax(axis=1)]
        return answers / len(TRAIT_GROUPS), np.concatenate(twins)

    def _likenesses(self, scores: Floats, selves: Indices | None) -> Iterator[Singles]:
        for group, points in zip(TRAIT_GROUPS, self._points, strict=True):
            likeness = closeness(_points_of(scores[:, group]), points)
            if selves is not None:
                likeness[np.arange(len(selves)), selves] = -np.inf
            yield likeness


def _weights(likeness: Singles) -> Singles:
    """1 / (1 + d²)², in place. Its long tail lets near twins count most, and farther ones where there are none."""
    likeness -= 1
    likeness *= likeness
    return np.reciprocal(likeness, out=likeness)


def _points_of(scores: Floats) -> Floats:
    points: Floats = scores / (REACH * np.sqrt(scores.shape[1]))
    return points
