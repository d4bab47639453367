"""A simulated emonTx: frames back to the readings that a node would have sent."""

from collections.abc import Iterable, Iterator

import numpy as np

from edged.meter.frames import Frames
from edged.meter.meter import Arrival

NODE = "emontx"
KEYS = ("seq", "p1_w", "v1_v", "i1_a", "q1_var")


def readings(frames: Frames) -> list[Arrival]:
    """Rounded as on the wire, and arriving at the frames' own times."""
    count = np.rint(frames.time_s / frames.span_s)
    columns = count, frames.grid_w.round(1), frames.voltage_v.round(2), frames.current_a.round(3)
    rows = np.column_stack([*columns, frames.reactive_var.round(1)]).tolist()
    return [
        Arrival(NODE, at_s, dict(zip(KEYS, row, strict=True)))
        for at_s, row in zip(frames.time_s.tolist(), rows, strict=True)
    ]


def in_steps(blocks: Iterable[Frames], step_s: float) -> Iterator[Frames]:
    for frames in blocks:
        count = max(round(step_s / frames.span_s[0]), 1)
        for first in range(0, len(frames), count):
            yield frames[first : first + count]
