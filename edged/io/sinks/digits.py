"""Columns of numbers as CSV text, by table look-up: formatting a day of frames one by one takes ten times as long."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Floats

Words = NDArray[np.uint32]  # four characters each, padded with NUL, which is taken out at the end
BLOCK_ROWS = 2048  # stays in the cache


def csv_rows(time_s: Floats, watts: Floats) -> bytes:
    """A line for each time, to a millisecond, with a cell for each row of `watts`, to 0.01. None may be negative."""
    blocks = [slice(first, first + BLOCK_ROWS) for first in range(0, len(time_s), BLOCK_ROWS)]
    return b"".join(_lines(time_s[block], watts[:, block]) for block in blocks)


def _lines(time_s: Floats, watts: Floats) -> bytes:
    times, cells = _words(time_s, "", 3), _words(watts.T, ",", 2)
    ends = np.full((len(time_s), 1), _table(["\n"])[0])
    return np.hstack([times, cells.reshape(len(time_s), -1), ends]).tobytes().translate(None, b"\0")


def _words(values: Floats, prefix: str, decimals: int) -> Words:
    counts = np.rint(np.maximum(values, 0) * 10**decimals).astype(np.int64, order="C")
    whole = counts // 10**decimals
    groups = (len(str(whole.max())) + 2) // 3
    words = np.empty((*values.shape, groups + 1), np.uint32)
    words[..., groups] = _fractions(decimals)[counts - whole * 10**decimals]
    for group in reversed(range(groups)):
        above = whole // 1000
        table = _thousands(prefix * (group == 0), "0" * (group == groups - 1))
        words[..., group] = table[whole - 1000 * (above - (above > 0))]
        whole = above
    return words


@cache
def _thousands(prefix: str, zero: str) -> Words:
    """Three digits as they lead a number, and then as they follow others."""
    return _table([prefix + (str(n) if n else zero) for n in range(1000)] + [f"{n:03}" for n in range(1000)])


@cache
def _fractions(decimals: int) -> Words:
    return _table([f".{n:0{decimals}}".rstrip("0").rstrip(".") for n in range(10**decimals)])


def _table(texts: list[str]) -> Words:
    return np.array(texts, "S4").view(np.uint32)
