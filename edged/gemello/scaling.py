"""How an appliance's energy goes with a home's bills and traits: what a twin's figures are rescaled by.

Everything is in logs, so the model is linear, and a blend of several models is again one model.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Flags, Floats, known_median
from edged.gemello.accuracy import accuracy
from edged.gemello.monthly import baseload_kwh
from edged.gemello.traits import FLOOR_KWH, Traits

# Where the regression starts from: powers of the baseload, of the occupants, and of the bill less 0.5 and 0.8
# baseloads. They suit a load that is the same everywhere, one that goes with the household, and heating or cooling.
STARTS = ((0.3, 0, 0, 0), (0.6, 0.3, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
STIFFNESS = 50.0  # how many homes' evidence a start is worth
AMI_STIFFNESS = 1.0  # an AMI feature has already had to prove itself
AMI_EVIDENCE = 3.6  # standard errors: of some 50 useless features, one gets this far in about one fleet in 50
AMI_MOST = 4
OUTLIER = 2.0  # spreads: a home this far off counts a quarter. Submeters are often on the wrong or half a circuit.
SEASON_HOMES = 3.0  # a month's correction is shrunk as if this many homes had shown none
HEDGE = 0.9  # the measure rewards guessing about this much low, so candidates are judged there


@dataclass(frozen=True, slots=True)
class Scaling:
    start: Floats
    by_month: Floats  # the weight of an unusual bill, then a constant for each month
    by_home: Floats  # a constant, then weights of the traits and of the AMI features

    def log_kwh(self, traits: Traits) -> Floats:
        level = self.by_home[0] + np.column_stack((traits.scores, traits.ami)) @ self.by_home[1:]
        months = self.by_month[0] * _unusual(traits) + self.by_month[1:]
        log_kwh: Floats = _from_start(traits, self.start) + months + level[:, None]
        return log_kwh


def month_weights(kwh: Floats) -> Floats:
    """Months in which the appliance is hardly used say little about a home."""
    typical = np.nan_to_num(known_median(kwh))
    weights: Floats = np.minimum(typical / max(typical.mean(), 1e-9), 1.0) ** 2 + 1e-3
    return weights


def busy_months(weights: Floats) -> Flags:
    """Those from which a home's level is judged."""
    busy: Flags = weights >= weights.max() / 2
    return busy


def spread(residuals: Floats) -> float:
    """A standard deviation that ignores outliers."""
    return 1.48 * float(np.nan_to_num(known_median(np.abs(residuals).ravel()))) + 0.01


def fit_scaling(traits: Traits, kwh: Floats, use_ami: bool) -> tuple[Scaling, Floats]:
    """Blend the candidates by their accuracy on homes left out. Also gives each home's log energy, left out."""
    models, left_out = zip(*_candidates(traits, kwh, use_ami), strict=True)
    weights = np.isfinite(kwh) * month_weights(kwh)
    by_home = (accuracy(HEDGE * np.exp(left_out), kwh) * weights).sum(axis=2) / weights.sum(axis=1)
    behind = by_home[by_home.mean(axis=1).argmax()] - by_home
    # A candidate counts for as much as the fleet cannot tell it from the best.
    doubt = np.sqrt(behind.var(axis=1) / len(kwh) + 0.1**2)
    shares = np.exp(-0.5 * (behind.mean(axis=1) / doubt) ** 2)
    blend = (np.average([getattr(m, name) for m in models], 0, shares) for name in Scaling.__slots__)
    return Scaling(*blend), np.average(left_out, 0, shares)


def _candidates(traits: Traits, kwh: Floats, use_ami: bool) -> Iterator[tuple[Scaling, Floats]]:
    weights = month_weights(kwh)
    busy = busy_months(weights)
    log_kwh = np.log(np.where(kwh > 0, kwh, np.nan))
    design = np.column_stack((np.ones(len(kwh)), traits.scores, traits.ami))
    plain = 1 + traits.scores.shape[1]
    for start in np.array(STARTS):
        ratio = log_kwh - _from_start(traits, start)
        by_month = _fit_months(ratio, _unusual(traits), weights)
        rest = ratio - by_month[0] * _unusual(traits) - by_month[1:]
        level = known_median(rest[:, busy], axis=1)
        penalty = np.r_[1e-6, np.full(plain - 1, STIFFNESS), np.full(traits.ami.shape[1], np.inf)]
        by_home, left_out = _robust_ridge(design, level, penalty)
        while use_ami and np.isfinite(penalty[plain:]).sum() < AMI_MOST:
            if (feature := _telling(traits.ami, level - left_out, np.isinf(penalty[plain:]))) is None:
                break
            penalty[plain + feature] = AMI_STIFFNESS
            by_home, left_out = _robust_ridge(design, level, penalty)
        model = Scaling(start, by_month, by_home)
        yield model, model.log_kwh(traits) + (left_out - design @ by_home)[:, None]


def _from_start(traits: Traits, start: Floats) -> Floats:
    bills_kwh = np.maximum(traits.bills_kwh, FLOOR_KWH)
    baseload = baseload_kwh(bills_kwh)
    log_kwh: Floats = start[0] * np.log(baseload) + start[1] * traits.occupants[:, None] + np.zeros(12)
    for power, baseloads in zip(start[2:], (0.5, 0.8), strict=True):
        log_kwh += power * np.log(np.maximum(bills_kwh - baseloads * baseload, 0.1 * bills_kwh))
    return log_kwh


def _unusual(traits: Traits) -> Floats:
    return np.clip(traits.unusual, -1.0, 0.6)


def _fit_months(ratio: Floats, unusual: Floats, weights: Floats) -> Floats:
    """What sets a home's months apart from each other: the season, and a bill that is unusual, as in a holiday."""
    busy = busy_months(weights)
    season = np.nan_to_num(known_median(ratio - known_median(ratio[:, busy], axis=1)[:, None]))
    within = ratio - season - known_median((ratio - season)[:, busy], axis=1)[:, None]
    unusual = unusual - unusual[:, busy].mean(axis=1, keepdims=True)
    design = np.column_stack((unusual.ravel(), np.tile(np.eye(12), (len(ratio), 1))))
    penalty = np.r_[1.0, np.full(12, SEASON_HOMES)]
    by_month: Floats = _robust_ridge(design, within.ravel(), penalty, np.tile(weights, len(ratio)))[0]
    by_month[1:] += season
    return by_month


def _robust_ridge(
    design: Floats, target: Floats, penalty: Floats, trust: Floats | None = None
) -> tuple[Floats, Floats]:
    """Reweighted least squares: the coefficients, and each row's fit with that row left out.

    A target may be NaN, and an infinite penalty leaves a column out.
    """
    used, known = np.isfinite(penalty), np.isfinite(target)
    x, trust = design[:, used], known * (1.0 if trust is None else trust)
    residual = np.nan_to_num(target - known_median(target))
    target, scale = np.nan_to_num(target), 1.0
    for step in range(6):
        if step < 3:  # a scale that went on shrinking would end up fitting half the homes exactly
            scale = OUTLIER * spread(residual[trust >= trust.max() / 2])
        weighted = x.T * (trust / (1 + (residual / scale) ** 2) ** 2)
        solution = np.linalg.solve(weighted @ x + np.diag(penalty[used]), weighted)
        residual = target - x @ (solution @ target)
    coefficients = np.zeros(len(penalty))
    coefficients[used] = solution @ target
    leverage = np.minimum((x * solution.T).sum(axis=1), 0.9)
    return coefficients, target - residual / (1 - leverage)


def _telling(features: Floats, misses: Floats, unused: Flags) -> int | None:
    """The feature that best explains what was missed, if that is beyond chance."""
    known = np.isfinite(misses)
    if known.sum() < 8 or not unused.any():
        return None
    limit = OUTLIER * spread(misses[known])
    columns = np.column_stack((np.clip(misses[known], -limit, limit), features[known]))
    columns -= columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0) + 1e-9
    correlation = np.abs(columns[:, 0] @ columns[:, 1:]) * unused
    evidence = np.arctanh(correlation.max() * 0.999) * np.sqrt(known.sum() - 3)  # Fisher's z
    return int(correlation.argmax()) if evidence > AMI_EVIDENCE else None
