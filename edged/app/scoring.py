"""Recorded frames through the pipeline, against their own plug meters."""

from collections.abc import Iterable
from datetime import tzinfo

from edged.app.replay import replay
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.learn.scoring import Score
from edged.pipeline import Pipeline


def scored(blocks: Iterable[Frames], library: Library, zone: tzinfo) -> tuple[Score, Score]:
    """Of the settled estimates, and of the live ones."""
    settled, live = Score(library), Score(library)
    for records in replay(blocks, Pipeline(library, zone=zone, every_s=None)):
        settled.add(records.frames, records.settled)
        live.add(records.frames, records.live)
    return settled, live
