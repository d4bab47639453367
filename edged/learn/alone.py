"""Learning from recordings in which only one appliance was switched, at its plug or on a live background."""

from collections.abc import Sequence

import numpy as np

from edged.bank.changes import Look
from edged.learn.appliance import fit_appliance
from edged.learn.lesson import Fit
from edged.learn.modes import Trace
from edged.learn.plugs import STANDBY_W
from edged.learn.stretches import looks_at, stretches
from edged.meter.frames import Frames


def learn_alone(device_id: str, recordings: Sequence[Frames]) -> Fit:
    traces, looks, bases_w = [], [], []
    for stretch in (stretch for recording in recordings for stretch in stretches(recording, recording.house_w)):
        if changes := [look for look in looks_at(stretch, stretch.house_w) if look.change]:
            bases_w.append(_base_w(stretch, changes))
            traces.append(Trace(stretch, stretch.house_w - bases_w[-1]))
            looks += changes
    if not traces:
        return Fit(device_id, None, note="no switch stands out of the noise, or the frames are more than a minute apart")
    base_w = float(np.median(bases_w))
    standby_w = base_w if 1 <= base_w < STANDBY_W else 0.0  # more than that is the rest of the house
    looks.sort(key=lambda look: look.start_s)
    return fit_appliance(device_id, standby_w, traces, looks, watched=False)[0]


def _base_w(stretch: Frames, changes: Sequence[Look]) -> float:
    """The lowest level that the recording holds."""
    levels = np.split(stretch.house_w, stretch.time_s.searchsorted([look.start_s for look in changes]))
    medians_w = np.array([np.median(level) for level in levels if len(level)])
    return float(medians_w.min())
