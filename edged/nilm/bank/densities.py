"""The probability densities that the bank is built from. In a house, nothing is Gaussian far from its centre."""

import math


def student(miss: float, variance: float) -> float:
    """Student's density with three degrees of freedom, whose scale is the root of this variance."""
    width = 3 * variance
    spread = width + miss * miss
    return 0.63662 * width * math.sqrt(width) / (spread * spread)


def logistic(value: float) -> float:
    return 1 / (1 + math.exp(min(-value, 700.0)))


def at_least(surplus: float, variance: float) -> float:
    """1 where there is a surplus, and falling as a Gaussian with the shortfall."""
    return 1.0 if surplus >= 0 else math.exp(-0.5 * surplus * surplus / variance)


def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
