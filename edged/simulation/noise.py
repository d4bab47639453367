"""Randomness that is a function of time, so that it does not depend on where a simulation starts or is cut."""

import numpy as np

from edged.base.arrays import Floats

_NORMALS = np.random.default_rng(0).standard_normal(2**16)


def white(counts: Floats, seed: int) -> Floats:
    """A standard normal for each whole number, picked by a multiply-and-shift hash."""
    mixed = counts.astype(np.int64).view(np.uint64) + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(multiplier)
    normals: Floats = _NORMALS[mixed >> np.uint64(48)]
    return normals


def wander(time_s: Floats, period_s: float, seed: int) -> Floats:
    """A line through random points `period_s` apart."""
    knots = np.floor(time_s / period_s)
    share = time_s / period_s - knots
    line: Floats = white(knots, seed) * (1 - share) + white(knots + 1, seed) * share
    return line
