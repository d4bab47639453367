"""Figures from few examples, in few digits."""

import numpy as np

from edged.meter.frames import Floats

PRIOR_EXAMPLES = 2.0  # few examples need broad priors, which count as this many


def known_median(values: Floats, axis: int = 0) -> Floats:
    """The median of what is not NaN, or NaN if nothing is, of which `np.nanmedian` would warn."""
    ordered, count = np.sort(values, axis), np.count_nonzero(~np.isnan(values), axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, rank, axis).squeeze(axis) for rank in ((count - 1) // 2, count // 2))
    return (low + high) / 2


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
