"""The paper's measure (section 4.3), and the statistics that go with it."""

import numpy as np

from edged.base.arrays import Flags, Floats, known_median
from edged.gemello.homes import HVAC

SEASON_MONTHS = 6


def accuracy(estimate: Floats, truth: Floats) -> Floats:
    """100 less the percentage error, and no less than 0. A truth that is zero or unknown scores 0."""
    used = truth > 0
    score: Floats = np.where(used, np.maximum(100 - 100 * np.abs(estimate / np.where(used, truth, 1.0) - 1), 0.0), 0.0)
    return score


def standard_error(draws: Floats) -> float:
    return float(draws.std(ddof=1) / np.sqrt(len(draws)))


def scored_months(appliance: str, kwh: Floats) -> Flags:
    """Those known in some home. For HVAC, the six of them in which it is used most: in Austin, May to October."""
    typical = known_median(kwh)
    scored: Flags = ~np.isnan(typical)
    if appliance == HVAC:
        scored[np.argsort(-typical)[SEASON_MONTHS:]] = False
    return scored
