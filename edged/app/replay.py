"""Recorded frames through the pipeline, as fast as they can be read."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from edged.meter.frames import Frames
from edged.pipeline import Pipeline, Records

MAX_MEANS_AT_ONCE = 100_000  # slow frames with a short interval would otherwise fill the memory


def replay(blocks: Iterable[Frames], pipeline: Pipeline) -> Iterator[Records]:
    """The end of the frames settles everything, and adds the periods that are still open, as they stand."""
    for frames in blocks:
        for piece in _pieces(frames, pipeline.every_s):
            yield pipeline.feed(piece)
    last = pipeline.flush()
    yield replace(last, periods=(*last.periods, *pipeline.rollup.so_far()))


def _pieces(frames: Frames, every_s: float | None) -> list[Frames]:
    if every_s is None or frames.span_s.sum() < every_s * MAX_MEANS_AT_ONCE:
        return [frames]
    cuts = 1 + np.flatnonzero(np.diff(np.cumsum(frames.span_s) // (every_s * MAX_MEANS_AT_ONCE)))
    return [frames[first:end] for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True)]
