"""Recorded frames through the pipeline, against their own plug meters."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import tzinfo

from edged.app.replay import replay
from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.learn.scoring import Score
from edged.pipeline import Pipeline


def scored(blocks: Iterable[Frames], library: Library, zone: tzinfo) -> tuple[Score, Score]:
    """Of the settled estimates, and of the live ones."""
    settled = Score(library)
    live = Score(library)
    for records in replay((frames[~frames.estimated] for frames in blocks), Pipeline(library, zone=zone, every_s=None)):
        truth = _by_appliance(records.frames, library.wholes)
        settled.add(truth, records.settled)
        live.add(truth, records.live)
    return settled, live


def _by_appliance(frames: Frames, wholes: Mapping[str, str]) -> Frames:
    """The plugs of merged devices are added up, as their estimates are."""
    plugs_w: dict[str, Floats] = {}
    for plug, watts in frames.plugs_w.items():
        whole = wholes.get(plug, plug)
        plugs_w[whole] = plugs_w[whole] + watts if whole in plugs_w else watts
    return replace(frames, plugs_w=plugs_w)
