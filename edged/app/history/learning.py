"""What a child process learns from the latest days of the kept signal."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from edged.app.history.kept import adopt_recordings, at_full_rate
from edged.app.household import Household
from edged.io.store import signal
from edged.io.store.database import revising
from edged.io.store.history import History
from edged.io.store.tables import DAY_S, OWN
from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.devices.device import Device
from edged.nilm.discover.findings import Findings
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.plugs import learn_from_plugs

SEARCHED_DAYS = 8  # today and the week before, which as a rule fit in one survey
SEARCHED_IMPORTED_DAYS = 21  # it is searched only once, and its rows are few
PLUG_DAYS = 42  # as many as a stock node takes to give the frames below
MOST_FRAMES = 360_000  # a day at the rate below; keeps this process and the daemon within 350 MB
PLUG_EVERY_S = 0.24  # starts are still told apart at this spacing


def discover(household: Household, source: int = OWN) -> Findings:
    """A retired appliance is left out, so that the one that replaces it can be found."""
    compact = _latest(household, source, SEARCHED_DAYS if source == OWN else SEARCHED_IMPORTED_DAYS)
    metered = list(dict.fromkeys(id for frames in compact for id in frames.plugs_w))
    blocks = at_full_rate(compact, household.recordings_dir) if source == OWN else compact
    return find_loads(_measured(iter(blocks)), household.library().in_use_on(date.max), metered)


def learn_plugs(household: Household) -> list[Device]:
    """While an appliance has its meter, the meter is used. The model is for the day when the plug moves on."""
    blocks: list[Frames] = []
    for block in reversed(_latest(household, OWN, PLUG_DAYS)):
        if sum(map(len, blocks)) < MOST_FRAMES:
            blocks[:0] = [
                downsample(fine, PLUG_EVERY_S) for fine in _measured(at_full_rate([block], household.recordings_dir))
            ]
    frames = Frames.join(blocks)[-MOST_FRAMES:]
    plugs_w = {id: watts for id, watts in frames.plugs_w.items() if id in household.metered}
    fits = learn_from_plugs([replace(frames, plugs_w=plugs_w)]).fits if plugs_w else []
    return [fit.device for fit in fits if fit.device]


def _latest(household: Household, source: int, days: int) -> list[Frames]:
    with revising(household.state_dir) as db:
        adopt_recordings(db, household)
        db.execute("BEGIN")
        return list(History(db).signal(signal.last_s(db, source) - days * DAY_S, math.inf, source))


def _measured(blocks: Iterator[Frames]) -> Iterator[Frames]:
    return filter(len, (frames[~frames.estimated] if frames.estimated.any() else frames for frames in blocks))
