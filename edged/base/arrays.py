"""Array types, and what numpy lacks for them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]


def known_median(values: Floats, axis: int = 0) -> Floats:
    """The median of what is not NaN, or NaN if nothing is, of which `np.nanmedian` would warn."""
    ordered = np.sort(values, axis)
    count = np.count_nonzero(~np.isnan(values), axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, rank, axis).squeeze(axis) for rank in ((count - 1) // 2, count // 2))
    return (low + high) / 2
