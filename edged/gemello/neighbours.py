"""Which fleet homes lie nearest."""

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Floats, Indices

Singles = NDArray[np.float32]  # twice as fast, and likeness needs no more

NAMED = 3  # twins


def closeness(homes: Floats, fleet: Floats) -> Singles:
    """Minus the squared distance from each home to each of the fleet, as one product: 2ab - a² - b²."""
    left = np.column_stack((2 * homes, -(homes * homes).sum(axis=1), np.ones(len(homes))))
    right = np.column_stack((fleet, np.ones(len(fleet)), -(fleet * fleet).sum(axis=1)))
    return left.astype(np.float32) @ right.T.astype(np.float32)


def nearest(close: Singles, count: int) -> Indices:
    """The closest of each row, in order; `close` is used up. For a few, this is much faster than sorting."""
    rows, found = np.arange(len(close)), []
    for _ in range(min(count, close.shape[1])):
        found.append(close.argmax(axis=1))
        close[rows, found[-1]] = -np.inf
    return np.column_stack(found)
