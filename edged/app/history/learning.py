"""What a child process learns from the latest days of the kept signal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain, islice

from edged.app.history.kept import adopt_recordings, at_full_rate, measured
from edged.app.household import Household
from edged.base.units import DAY_S
from edged.io.store import signal
from edged.io.store.database import revising
from edged.io.store.history import History
from edged.io.store.tables import OWN
from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.devices.device import Device
from edged.nilm.discover import survey
from edged.nilm.discover.findings import Findings
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.plugs import learn_from_plugs

SEARCHED_DAYS = 28  # so that a load which is used once a week has run four times
MOST_FULL_RATE_DAYS = 8  # they show how loads start, but take long to read
PLUG_DAYS = 42  # as many as a stock node takes to give the frames below
MOST_FRAMES = 360_000  # a day at the rate below; keeps this process and the daemon within 350 MB
PLUG_EVERY_S = 0.24  # starts are still told apart at this spacing


def discover(household: Household, source: int = OWN) -> Findings:
    """A retired appliance is left out, so that the one that replaces it can be found."""
    compact = _latest(household, source, SEARCHED_DAYS)
    metered = list(dict.fromkeys(id for frames in compact for id in frames.plugs_w))
    return find_loads(to_search(compact, household, source), household.library().in_use_on(date.max), metered)


def to_search(compact: list[Frames], household: Household, source: int) -> Iterator[Frames]:
    """The latest of them at the full rate, as far as memory allows. It empties the list as it goes."""
    older = max(len(compact) - _full_rate_blocks(compact), 0) if source == OWN else len(compact)
    unread = (compact.pop(0) for _ in range(len(compact)))  # so that none is still held during the search
    return measured(chain(islice(unread, older), at_full_rate(unread, household.recordings_dir)))


def learn_plugs(household: Household) -> list[Device]:
    """While an appliance has its meter, the meter is used. The model is for the day when the plug moves on."""
    blocks: list[Frames] = []
    for block in reversed(_latest(household, OWN, PLUG_DAYS)):
        if sum(map(len, blocks)) < MOST_FRAMES:
            blocks[:0] = [
                downsample(fine, PLUG_EVERY_S) for fine in measured(at_full_rate([block], household.recordings_dir))
            ]
    frames = Frames.join(blocks)[-MOST_FRAMES:]
    plugs_w = {id: watts for id, watts in frames.plugs_w.items() if id in household.metered}
    fits = learn_from_plugs([replace(frames, plugs_w=plugs_w)]).fits if plugs_w else []
    return [fit.device for fit in fits if fit.device]


def _full_rate_blocks(compact: Sequence[Frames]) -> int:
    """How many of the latest can be, with all still in one survey. Runs in different surveys are not compared."""
    spare_frames = survey.MOST_FRAMES - sum(map(len, compact))
    more_per_block = signal.BLOCK_S / survey.MEAN_S - signal.BLOCK_S / signal.EVERY_S
    return min(max(int(spare_frames / more_per_block) - 1, 0), MOST_FULL_RATE_DAYS * signal.BLOCKS_PER_DAY)


def _latest(household: Household, source: int, days: int) -> list[Frames]:
    with revising(household.state_dir) as db:
        adopt_recordings(db, household)
        db.execute("BEGIN")
        return list(History(db).signal(signal.last_s(db, source) - days * DAY_S, math.inf, source))
