"""Table 1's features of twelve bills."""

import numpy as np

from edged.base.arrays import Floats


def derived_features(bills_kwh: Floats) -> dict[str, Floats]:
    """A column a feature. Equal bills have no skew or kurtosis, and get zero."""
    ordered = np.sort(bills_kwh, axis=1)
    least, most = ordered[:, 0], ordered[:, -1]
    deviation = bills_kwh - bills_kwh.mean(axis=1, keepdims=True)
    squares = deviation * deviation
    variance = squares.mean(axis=1)
    varies = most > least
    spread = np.where(varies, variance, 1.0)
    ratio = np.divide(least, most, out=np.ones_like(most), where=varies)
    return {
        "variance": variance,
        "min_over_max": ratio,
        "range": most - least,
        "range_over_max": 1 - ratio,
        "skew": varies * (squares * deviation).mean(axis=1) / spread**1.5,
        "kurtosis": varies * ((squares * squares).mean(axis=1) / spread**2 - 3),
    } | dict(zip(("p25", "p50", "p75"), np.percentile(ordered, (25, 50, 75), axis=1), strict=True))


def baseload_kwh(bills_kwh: Floats) -> Floats:
    """The mean of the three lowest bills, as a column: roughly what the home uses without heating or cooling."""
    baseload: Floats = np.sort(bills_kwh, axis=1)[:, :3].mean(axis=1, keepdims=True)
    return baseload
