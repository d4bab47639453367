"""A simulated emonTx: frames back to the readings that a node would have sent."""

from collections.abc import Iterable, Iterator

import numpy as np

from edged.meter.frames import Frames
from edged.meter.meter import Arrival

NODE = "emontx"
KEYS = ("seq", "p1_w", "p2_w", "v1_v", "i1_a", "q1_var")


def readings(frames: Frames) -> list[Arrival]:
    """Rounded as on the wire, and arriving at the frames' own times. The first clamp is the grid, the second solar."""
    count = np.rint(frames.time_s / frames.span_s)
    current_a = np.hypot(frames.grid_w, frames.reactive_var) / frames.voltage_v
    powers_w = frames.grid_w.round(1), frames.solar_w.round(1)
    others = frames.voltage_v.round(2), current_a.round(3), frames.reactive_var.round(1)
    rows = np.column_stack([count, *powers_w, *others]).tolist()
    return [
        Arrival(NODE, at_s, dict(zip(KEYS, row, strict=True)))
        for at_s, row in zip(frames.time_s.tolist(), rows, strict=True)
    ]


def in_steps(blocks: Iterable[Frames], step_s: float) -> Iterator[Frames]:
    for frames in blocks:
        count = max(round(step_s / frames.span_s[0]), 1)
        for first in range(0, len(frames), count):
            yield frames[first : first + count]
