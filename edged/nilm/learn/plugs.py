"""Learning from the mains with plug meters beside it, in memory that does not grow with the recording."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.devices.catalogue import SWITCHED
from edged.nilm.devices.types import type_of
from edged.nilm.learn.background import Rest
from edged.nilm.learn.fitting import StayHistory, fit_device
from edged.nilm.learn.lesson import Fit, Lesson
from edged.nilm.learn.modes import above_standby, in_modes, standby_w, with_edges
from edged.nilm.learn.programmes import with_one_low_mode
from edged.nilm.learn.signals import BLOCK, observe, regrouped, stretches
from edged.nilm.learn.traces import MOST_STAYS, Trace, flutters
from edged.nilm.learn.varying import fit_range, tapered_stays, varying_stays, with_any_edges


def learn_from_plugs(blocks: Iterable[Frames]) -> Lesson:
    traces: dict[str, Trace] = defaultdict(Trace)
    mains_flutters: deque[tuple[float, float, float]] = deque(maxlen=8 * MOST_STAYS)
    rest = Rest()
    for block in regrouped(blocks, BLOCK):
        for id in block.plugs_w:
            traces.setdefault(id, Trace())
        for stretch in stretches(block, block.house_w):
            observations = observe(stretch, stretch.house_w)
            mains_flutters += flutters(observations)
            edges = [edge for edge in observations if edge.is_edge]
            plugged_w = sum((np.nan_to_num(plug_w) for plug_w in stretch.plugs_w.values()), np.zeros(len(stretch)))
            rest.add(stretch, stretch.house_w - plugged_w, edges)
            for id, plug_w in stretch.plugs_w.items():
                for part in stretches(replace(stretch, plugs_w={"own": plug_w, "all": plugged_w}), plug_w):
                    traces[id].add(part, part.plugs_w["own"], part.plugs_w["all"] - part.plugs_w["own"], edges)
    fits = []
    for id, trace in traces.items():
        if not trace.stays:
            fits.append(Fit(id, None, note="it has no readings, or only ones more than a minute apart"))
            continue
        history = history_of(trace, np.reshape(mains_flutters, (-1, 3)), may_vary=type_of(id) not in SWITCHED)
        fits.append(fit_device(id, history))
        if fits[-1].device:
            stays = with_any_edges(list(trace.stays)) if history.ranges else history.stays
            rest.claim(stay.edge for stay in stays if stay.edge)
    return Lesson(fits, rest.background())


def history_of(trace: Trace, mains_flutters: Floats, *, may_vary: bool = True) -> StayHistory:
    idle_w = standby_w(trace.stays, trace.resting_w)
    steps = above_standby(trace.stays, idle_w, trace.resting_w)
    history = StayHistory(
        with_edges(with_one_low_mode(in_modes(steps, trace.resting_w))),
        (np.reshape(trace.flutters, (-1, 3)), mains_flutters),
        idle_w,
    )
    drifts = np.reshape(trace.drifts, (-1, 4))
    if may_vary and (stays := varying_stays(steps, drifts) or tapered_stays(steps)):
        return replace(history, stays=stays, ranges={1: fit_range([s for s in stays if s.mode == 1], steps, drifts)})
    return history
