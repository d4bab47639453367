"""Learning from the mains with plug meters beside it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edged.bank.changes import Look
from edged.bank.unknown import FLOOR_QUANTILE, SAME_LOAD
from edged.devices.background import Background
from edged.learn.appliance import fit_appliance
from edged.learn.lesson import Fit, Lesson
from edged.learn.modes import Trace
from edged.learn.stretches import looks_at, stretches
from edged.learn.switches import rounded
from edged.meter.frames import Floats, Frames

STANDBY_W = 15.0  # an appliance that never draws less than this is running, not standing by
STANDBY_QUANTILE = 0.1
IDLE_W = 25.0  # the rest of the house is idle within this of its floor
WORTH_WATCHING_S = 3600.0  # less says nothing about the rest of the house


def learn_from_plugs(frames: Frames) -> Lesson:
    whole = list(stretches(frames, frames.house_w))
    looks = [look for stretch in whole for look in looks_at(stretch, stretch.house_w) if look.change]
    fits, claimed, rest_w = [], set(), frames.house_w.copy()
    for plug, plug_w in frames.plugs_w.items():
        if not (parts := list(stretches(frames, plug_w))):
            fits.append(Fit(plug, None, note="it has no readings, or only ones more than a minute apart"))
            continue
        standby_w = _standby_w(plug_w[np.isfinite(plug_w)])
        traces = [Trace(part, part.plugs_w[plug] - standby_w, _others_w(part, plug)) for part in parts]
        fit, sightings = fit_appliance(plug, standby_w, traces, looks, watched=True)
        fits.append(fit)
        if fit.device:
            claimed |= {id(sighting.change) for sighting in sightings}
            rest_w -= np.nan_to_num(plug_w)
    unclaimed = [look for look in looks if id(look.change) not in claimed]
    watched_s = sum(float(stretch.span_s.sum()) for stretch in whole)
    return Lesson(fits, _background(unclaimed, rest_w, watched_s) if watched_s >= WORTH_WATCHING_S else None)


def _others_w(frames: Frames, plug: str) -> Floats:
    return sum(
        (np.nan_to_num(watts) for other, watts in frames.plugs_w.items() if other != plug), np.zeros(len(frames))
    )


def _standby_w(plug_w: Floats) -> float:
    low_w = float(np.quantile(plug_w, STANDBY_QUANTILE))
    resting_w = plug_w[plug_w < min(low_w + STANDBY_W / 2, STANDBY_W)]
    return max(float(np.median(resting_w)), 0.0) if len(resting_w) else 0.0


def _background(unclaimed: Sequence[Look], rest_w: Floats, watched_s: float) -> Background:
    steps_w = np.abs([look.change.step_w for look in unclaimed if look.change])
    sizes = Counter(rounded(size_w) for size_w in np.exp(np.round(np.log(steps_w) / SAME_LOAD) * SAME_LOAD))
    floor_w = max(float(np.quantile(rest_w, 2 * FLOOR_QUANTILE)), 0.0)
    return Background(
        always_on_w=round(floor_w, 1),
        idle=rounded(float((rest_w < floor_w + IDLE_W).mean()), 2),
        days=rounded(watched_s / 86400),
        steps=dict(sorted(sizes.items())),
    )
