"""The real cases in ../shared/data/cases: their frames, the libraries learnt from them, and the bank's scores."""

from functools import cache
from pathlib import Path

import numpy as np

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.nilm.bank.bank import DEFAULTS, Bank
from edged.nilm.devices.library import Library
from edged.nilm.discover.rivals import learn_with_rivals
from edged.nilm.learn.alone import learn_alone
from edged.nilm.learn.lesson import Lesson
from edged.nilm.learn.scoring import Score

FOLDER = Path(__file__).parents[2] / "shared/data/cases"
HOUSES = ("redd1", "redd3", "refit2")
CASES = (*HOUSES, "rig", "panel", "office")
ON_TIME_S = 60  # an event is right if its plug moved the same way within this


@cache
def frames_of(case, part="test"):
    return Frames.join(list(read_recordings(sorted((FOLDER / case / part).glob("*.gz")))))


@cache
def library_of(case, part="train"):
    if (FOLDER / case / part).is_dir():
        return learn_with_rivals([frames_of(case, part)]).added_to(Library())
    fits = [
        learn_alone(folder.name, [Frames.join(list(read_recordings([path]))) for path in sorted(folder.glob("*.gz"))])
        for folder in sorted((FOLDER / case / "teach").iterdir())
    ]
    return Lesson(fits).added_to(Library())


def scored(library, frames, tuning=DEFAULTS):
    """The settled score, the live one, and the settled events."""
    bank, settled, live, events = Bank(library, tuning=tuning), Score(library), Score(library), []
    for given, split in ((frames, bank.feed(frames)), (frames[:0], bank.flush())):
        settled.add(given, split.settled)
        live.add(given, split.live)
        events += split.events
    return settled, live, events


def averaged(frames, period_s):
    """As a slower node with real power alone would have reported them."""
    stretch = frames.after_gap.cumsum() - 1
    slot = (frames.time_s - frames.time_s[frames.after_gap][stretch]) // period_s
    firsts = np.flatnonzero((np.diff(slot, prepend=-1) != 0) | frames.after_gap)
    counts = np.diff(firsts, append=len(frames))

    def mean(values):
        return np.add.reduceat(values, firsts) / counts

    time_s, plugs_w = frames.time_s[firsts + counts - 1], {id: mean(w) for id, w in frames.plugs_w.items()}
    span_s = np.where(frames.after_gap[firsts], period_s, np.diff(time_s, prepend=0))
    return Frames.of(time_s, mean(frames.house_w), span_s, after_gap=frames.after_gap[firsts], plugs_w=plugs_w)


def judged_events(case, train="train", test="test"):
    """Each event's confidence, and whether its plug made at least half that step at about that time."""
    frames, library = frames_of(case, test), library_of(case, train)
    power_w = {device.id: device.standby_w for device in library.devices}
    for event in scored(library, frames)[2]:
        step_w, power_w[event.device] = event.power_w - power_w[event.device], event.power_w
        near = slice(*frames.time_s.searchsorted([event.time_s - ON_TIME_S, event.time_s + ON_TIME_S]))
        plug_w = frames.plugs_w[event.device][near] * np.sign(step_w)
        yield event.confidence, (plug_w - np.minimum.accumulate(plug_w)).max() > abs(step_w) / 2
