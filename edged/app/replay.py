"""Recorded frames through the pipeline, as fast as they can be read."""

from collections.abc import Iterable, Iterator

import numpy as np

from edged.io.store import tables
from edged.io.store.history import History
from edged.ledger.habits.notes import NoteTaker
from edged.meter.frames import Frames
from edged.pipeline import Pipeline, Records

MAX_MEANS_AT_ONCE = 100_000  # slow frames with a short interval would otherwise fill the memory
KEPT_BYTES = 24_000_000


def replay(blocks: Iterable[Frames], pipeline: Pipeline) -> Iterator[Records]:
    """The end of the frames settles everything, and gives the last quarter-hour as it stands."""
    _keep_freed_memory()
    for frames in blocks:
        for piece in _pieces(frames, pipeline.every_s):
            yield pipeline.feed(piece)
    yield pipeline.finish()


def replay_into(
    history: History, blocks: Iterable[Frames], pipeline: Pipeline, habits: bool = False
) -> Iterator[Records]:
    """As `replay`, and store it as the daemon would, for a ledger to read."""
    db, notes, fingerprint = history.connection, NoteTaker(), pipeline.library.fingerprint(pipeline.metered)
    for records in replay(blocks, pipeline):
        tables.add_quarters(db, records.quarters, fingerprint)
        tables.add_events(db, records.device_events)
        if habits:
            tables.add_starts_and_notes(db, notes.feed(records.split, pipeline.library))
        yield records


def _keep_freed_memory() -> None:
    """glibc gives the system back what each block frees, and pays to get it again for the next.

    It stops once it has seen an array this large freed. The array is never touched, so it costs nothing.
    """
    np.empty(KEPT_BYTES, np.uint8)


def _pieces(frames: Frames, every_s: float | None) -> list[Frames]:
    if every_s is None or frames.span_s.sum() < every_s * MAX_MEANS_AT_ONCE:
        return [frames]
    cuts = 1 + np.flatnonzero(np.diff(np.cumsum(frames.span_s) // (every_s * MAX_MEANS_AT_ONCE)))
    return [frames[first:end] for first, end in zip([0, *cuts], [*cuts, len(frames)], strict=True)]
