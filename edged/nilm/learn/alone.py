"""Learning from recordings in which only one appliance was switched, at its plug or on a live background."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.changes import SMALLEST_W
from edged.nilm.bank.looks import Look
from edged.nilm.learn.appliance import Appliance
from edged.nilm.learn.lesson import Fit
from edged.nilm.learn.plugs import STANDBY_W
from edged.nilm.learn.stretches import Trace, changes_in, noise_w, stretches

RESTING_SIGMAS = 2.2  # a live background wanders about this many times as far as its frames scatter


def learn_alone(device_id: str, recordings: Sequence[Frames]) -> Fit:
    traces, looks, lowest_w = [], [], []
    for stretch in (stretch for recording in recordings for stretch in stretches(recording, recording.house_w)):
        if changes := changes_in(stretch, stretch.house_w):
            resting_w = max(SMALLEST_W, RESTING_SIGMAS * noise_w(np.diff(stretch.house_w)))
            base_w = _base_w(stretch, changes, resting_w)
            traces.append(Trace(stretch, stretch.house_w - base_w, np.zeros(len(stretch)), resting_w))
            lowest_w.append(base_w.min())
            looks += changes
    if not traces:
        return Fit(
            device_id, None, note="no switch stands out of the noise, or the frames are more than a minute apart"
        )
    standby_w = float(np.median(lowest_w))
    looks.sort(key=lambda look: look.start_s)
    return Appliance(standby_w if 1 <= standby_w < STANDBY_W else 0, traces, looks, watched=False).fit(device_id)


def _base_w(stretch: Frames, changes: Sequence[Look], resting_w: float) -> Floats:
    """Standby, or else the rest of the house, drawn through the recording's lowest levels."""
    cuts = np.unique([0, *stretch.time_s.searchsorted([look.start_s for look in changes]), len(stretch)])
    levels_w = np.array([np.median(level) for level in np.split(stretch.house_w, cuts[1:-1])])
    if levels_w.min() < STANDBY_W:  # at the plug there is no rest of the house to drift
        return np.full(len(stretch), levels_w.min())
    at_rest = levels_w < levels_w.min() + resting_w
    ends = np.column_stack([cuts[:-1], cuts[1:] - 1])[at_rest]
    base_w: Floats = np.interp(np.arange(len(stretch)), ends.ravel(), levels_w[at_rest].repeat(2))
    return base_w
