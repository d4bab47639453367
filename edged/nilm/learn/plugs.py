"""Learning from the mains with plug meters beside it."""

from dataclasses import replace

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.learn.appliance import Appliance
from edged.nilm.learn.background import fit_background
from edged.nilm.learn.lesson import Fit, Lesson
from edged.nilm.learn.stretches import Trace, changes_in, stretches

STANDBY_W = 15.0  # an appliance that never draws less than this is running, not standing by
STANDBY_QUANTILE = 0.1
SAMPLE = 100_000  # frames are plenty for a quantile


def learn_from_plugs(frames: Frames) -> Lesson:
    whole = list(stretches(frames, frames.house_w))
    looks = [look for stretch in whole for look in changes_in(stretch, stretch.house_w)]
    plugged_w = sum((np.nan_to_num(plug_w) for plug_w in frames.plugs_w.values()), np.zeros(len(frames)))
    sample = slice(None, None, len(frames) // SAMPLE + 1)
    fits, claimed, rest_w = [], set(), frames.house_w[sample].copy()
    for plug, plug_w in frames.plugs_w.items():
        standby_w = _standby_w(plug_w[sample])
        split = replace(frames, plugs_w={"own": plug_w - standby_w, "others": plugged_w - plug_w})
        if not (
            traces := [Trace(part, part.plugs_w["own"], part.plugs_w["others"]) for part in stretches(split, plug_w)]
        ):
            fits.append(Fit(plug, None, note="it has no readings, or only ones more than a minute apart"))
            continue
        appliance = Appliance(standby_w, traces, looks, watched=True)
        fits.append(appliance.fit(plug))
        if fits[-1].device:
            claimed |= {change.halfway_s for change in appliance.changes}
            rest_w -= np.nan_to_num(plug_w[sample])
    unclaimed = [look.change for look in looks if look.change and look.change.halfway_s not in claimed]
    return Lesson(fits, fit_background(unclaimed, rest_w, sum(float(stretch.span_s.sum()) for stretch in whole)))


def _standby_w(plug_w: Floats) -> float:
    if not len(plug_w := plug_w[np.isfinite(plug_w)]):
        return 0.0
    resting_w = plug_w[plug_w < min(float(np.quantile(plug_w, STANDBY_QUANTILE)) + STANDBY_W / 2, STANDBY_W)]
    return max(float(np.median(resting_w)), 0.0) if len(resting_w) else 0.0
