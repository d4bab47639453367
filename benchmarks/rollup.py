"""CPU time of the rollup, with ten appliances."""

import time

import numpy as np

from edged.ledger import Rollup
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Estimates

PARTS = (*(f"device_{n}" for n in range(10)), "always_on", "unexplained")


def seconds(count: int, step_s: float, block: int) -> float:
    watts = np.random.default_rng(0).uniform(0, 300, (len(PARTS), count))
    frames = Frames.of(1.8e9 + np.arange(count) * step_s, watts.sum(axis=0), step_s)
    pieces = [(frames[n : n + block], watts[:, n : n + block].copy()) for n in range(0, count, block)]
    blocks = [(piece, Estimates(piece.time_s, piece.span_s, piece.house_w, PARTS, w)) for piece, w in pieces]
    rollup = Rollup()
    started = time.process_time()
    for piece, settled in blocks:
        rollup.measure(piece)
        rollup.attribute(settled, {})
        rollup.take_finished()
    return time.process_time() - started


if __name__ == "__main__":
    print(f"a million frames at 12 Hz      {seconds(1_000_000, 1 / 12, 65_536) * 1e3:6.0f} ms")
    print(f"a block of 12 frames           {seconds(120_000, 1 / 12, 12) * 1e2:6.0f} µs")
    print(f"a year of half-hourly readings {seconds(17_520, 1800, 65_536) * 1e3:6.0f} ms")
