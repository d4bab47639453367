"""Seasonal-trend decomposition by loess (Cleveland, Cleveland, McRae and Terpenning, 1990), with its usual settings.

statsmodels has this too, and a test holds the two together; but it takes longer to load than all the features take.
"""

from collections.abc import Callable

import numpy as np

from edged.base.arrays import Floats, Indices

SEASONAL_WINDOW = 7  # periods
PASSES = 5
FITS_PER_WINDOW = 10  # between them a smooth curve is interpolated, which moves it by a thousandth


def stl(values: Floats, period: int) -> tuple[Floats, Floats]:
    """The seasonal part and the trend."""
    low_pass = _smoother(len(values), period + 1 | 1)
    smooth_trend = _smoother(len(values), int(np.ceil(1.5 * period / (1 - 1.5 / SEASONAL_WINDOW))) | 1)
    seasonal = trend = np.zeros(len(values))
    for _ in range(PASSES):
        cycles = _smooth_cycles(values - trend, period)
        drift = low_pass(_moving_mean(_moving_mean(_moving_mean(cycles, period), period), 3))
        seasonal = cycles[period:-period] - drift
        trend = smooth_trend(values - seasonal)
    return seasonal, trend


def _smooth_cycles(values: Floats, period: int) -> Floats:
    """Smooth each point of the cycle from one period to the next, and one period beyond each end."""
    whole, extra = divmod(len(values), period)
    table, smooth = np.resize(values, (whole + 1, period)), np.zeros((whole + 3, period))
    for count, points in (whole + 1, slice(extra)), (whole, slice(extra, None)):
        near, weights = _loess(count, SEASONAL_WINDOW, np.arange(-1, count + 1))
        smooth[: count + 2, points] = np.einsum("aw,awp->ap", weights, table[near, points])
    return smooth.ravel()[: len(values) + 2 * period]


def _smoother(length: int, window: int) -> Callable[[Floats], Floats]:
    at = np.union1d(np.arange(0, length, max(window // FITS_PER_WINDOW, 1)), length - 1)
    near, weights = _loess(length, window, at)
    return lambda values: np.interp(np.arange(length), at, (values[near] * weights).sum(axis=1))


def _loess(length: int, window: int, at: Indices) -> tuple[Indices, Floats]:
    """For each place, the nearest points, and the weights that give the value there of a line fitted to them."""
    count = min(window, length)
    near = np.clip(at - window // 2, 0, length - count)[:, None] + np.arange(count)
    offset = near - at[:, None]
    distance = np.abs(offset) / (np.abs(offset).max(axis=1, keepdims=True) + (window - count) // 2)
    weights = (1 - distance**3) ** 3
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * offset).sum(axis=1, keepdims=True)
    variance = (weights * (offset - centre) ** 2).sum(axis=1, keepdims=True)
    return near, weights * (1 - centre * (offset - centre) / variance)


def _moving_mean(values: Floats, count: int) -> Floats:
    sums = np.cumsum(np.append(0.0, values))
    means: Floats = (sums[count:] - sums[:-count]) / count
    return means
