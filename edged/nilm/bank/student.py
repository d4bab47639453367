"""Student's density with three degrees of freedom. In a house, nothing is Gaussian far from its centre."""

from typing import TypeVar

from edged.base.arrays import Floats

Number = TypeVar("Number", Floats, float)


def peak_terms(weight: Number | float, variance: Number) -> tuple[Number, Number]:
    """The height and width of `peak_at`, which are worth keeping where many misses meet one density."""
    width = 3 * variance
    return 0.63662 * weight * width * width**0.5, width


def peak_at(squared_miss: Floats, height: Floats | float, width: Floats | float) -> Floats:
    return height / (width + squared_miss) ** 2


def peak(miss: Floats, variance: Floats) -> Floats:
    return peak_at(miss * miss, *peak_terms(1.0, variance))
