"""Learning from recordings in which only one appliance was switched, at its plug or on a live background."""

from collections.abc import Iterable, Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.observations import Observation
from edged.nilm.learn.fitting import StayHistory, fit_device
from edged.nilm.learn.lesson import Fit
from edged.nilm.learn.modes import above_standby, in_modes
from edged.nilm.learn.signals import BLOCK, noise_w, observe, regrouped, stretches
from edged.nilm.learn.traces import Trace

STANDBY_W = 15.0  # a recording that rests above this has the rest of the house in it
RESTING_SIGMAS = 2.2  # a live background wanders about this many times as far as its frames scatter


def learn_alone(device_id: str, recordings: Iterable[Frames | Iterable[Frames]]) -> Fit:
    """Each recording is its frames, or blocks of them."""
    blocks = (block for each in recordings for block in regrouped([each] if isinstance(each, Frames) else each, BLOCK))
    trace, lowest_w, resting_w = Trace(), [], []
    for stretch in (stretch for block in blocks for stretch in stretches(block, block.house_w)):
        if edges := [edge for edge in observe(stretch, stretch.house_w) if edge.is_edge]:
            trace.resting_w = max(SMALLEST_W, RESTING_SIGMAS * noise_w(np.diff(stretch.house_w)))
            base_w = _base_w(stretch, edges, trace.resting_w)
            trace.add(stretch, stretch.house_w - base_w, np.zeros(len(stretch)), edges)
            lowest_w.append(base_w.min())
            resting_w.append(trace.resting_w)
    if not trace.stays:
        return Fit(
            device_id, None, note="no switch stands out of the noise, or the frames are more than a minute apart"
        )
    standby_w, usual_w = float(np.median(lowest_w)), float(np.median(resting_w))
    stays = in_modes(above_standby(trace.stays, 0, usual_w), usual_w)
    history = StayHistory(stays, (), standby_w if 1 <= standby_w < STANDBY_W else 0, watched=False)
    return fit_device(device_id, history)


def _base_w(stretch: Frames, edges: Sequence[Observation], resting_w: float) -> Floats:
    """Standby, or else the rest of the house, drawn through the recording's lowest levels."""
    cuts = np.unique([0, *stretch.time_s.searchsorted([edge.start_s for edge in edges]), len(stretch)])
    levels_w = np.array([np.median(level) for level in np.split(stretch.house_w, cuts[1:-1])])
    if levels_w.min() < STANDBY_W:  # at the plug there is no rest of the house to drift
        return np.full(len(stretch), levels_w.min())
    at_rest = levels_w < levels_w.min() + resting_w
    ends = np.column_stack([cuts[:-1], cuts[1:] - 1])[at_rest]
    base_w: Floats = np.interp(np.arange(len(stretch)), ends.ravel(), levels_w[at_rest].repeat(2))
    return base_w
