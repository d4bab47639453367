"""Learning from recordings in which only one appliance was switched, at its plug or on a live background."""

from collections.abc import Sequence

import numpy as np

from edged.bank.changes import SMALLEST_W, Look, frame_noise
from edged.learn.appliance import fit_appliance
from edged.learn.lesson import Fit
from edged.learn.modes import Trace
from edged.learn.plugs import STANDBY_W
from edged.learn.stretches import looks_at, stretches
from edged.meter.frames import Floats, Frames

RESTING_SIGMAS = 2.2


def learn_alone(device_id: str, recordings: Sequence[Frames]) -> Fit:
    traces, looks, bases_w = [], [], []
    for stretch in (stretch for recording in recordings for stretch in stretches(recording, recording.house_w)):
        if changes := [look for look in looks_at(stretch, stretch.house_w) if look.change]:
            base_w, resting_w = _base(stretch, changes)
            bases_w.append(base_w.min())
            traces.append(Trace(stretch, stretch.house_w - base_w, np.zeros(len(stretch)), resting_w))
            looks += changes
    if not traces:
        return Fit(
            device_id, None, note="no switch stands out of the noise, or the frames are more than a minute apart"
        )
    lowest_w = float(np.median(bases_w))
    standby_w = lowest_w if 1 <= lowest_w < STANDBY_W else 0.0  # more than that is the rest of the house
    looks.sort(key=lambda look: look.start_s)
    return fit_appliance(device_id, standby_w, traces, looks, watched=False)[0]


def _base(stretch: Frames, changes: Sequence[Look]) -> tuple[Floats, float]:
    """The rest of the house, drawn through the recording's lowest levels, and how far it strays from that."""
    resting_w = max(SMALLEST_W, RESTING_SIGMAS * frame_noise(stretch.house_w))
    cuts = np.unique([0, *stretch.time_s.searchsorted([look.start_s for look in changes]), len(stretch)])
    levels_w = np.array([np.median(level) for level in np.split(stretch.house_w, cuts[1:-1])])
    at_rest = levels_w < levels_w.min() + resting_w
    ends = np.column_stack([cuts[:-1], cuts[1:] - 1])[at_rest]
    if levels_w.min() < STANDBY_W:  # at the plug there is no rest of the house to drift
        return np.full(len(stretch), levels_w.min()), resting_w
    return np.interp(np.arange(len(stretch)), ends.ravel(), levels_w[at_rest].repeat(2)), resting_w
