"""Figures from few examples, in few digits."""

import numpy as np

from edged.base.arrays import Floats

PRIOR_EXAMPLES = 2.0  # few examples need broad priors, which count as this many


def weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    so_far = weights[order].cumsum()
    return float(values[order[so_far.searchsorted(so_far[-1] / 2)]])


def centre_and_spread(values: Floats, prior: float, errors: Floats | float = 0.0) -> tuple[float, float]:
    """Where the next value will fall, apart from its own error of measurement. Outliers count for little."""
    centre, error = float(np.median(values)), float(np.median(errors))
    scale = max(1.4826 * float(np.median(np.abs(values - centre))), prior / 2)
    clipped = np.clip(values - centre, -2 * scale, 2 * scale)
    squares = max(len(values) * (float(clipped.var()) - error**2 / 2), 0)
    variance = (squares + PRIOR_EXAMPLES * prior**2) / (len(values) - 1 + PRIOR_EXAMPLES)
    return centre + float(clipped.mean()), float(np.sqrt(variance + (variance + error**2) / len(values)))


def apart(spread: float, part: float) -> float:
    """What is left of a spread without an independent part of it."""
    return float(np.sqrt(max(spread**2 - part**2, 0)))


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")
