"""A clamp with no voltage sensor gives apparent power. That may show a quarter of a compressor, or nearly twice it.

The motor's reactive power cancels that of the electronics which are always on, or adds to another motor's.
"""

from collections.abc import Sequence

import numpy as np

from edged.nilm.discover.fridges import rhythm_of
from edged.nilm.discover.loads import Load
from edged.nilm.discover.survey import Survey

COMPRESSOR_W = (65.0, 135.0)  # what most draw in 230 V homes. Those of 120 V homes may be larger.
MOST_AT_120_V_W = 1900.0  # from a socket
KETTLE_W, KETTLE_S = 3200.0, 300.0  # at most
CONSISTENT = 0.85  # in real power, this share of a load's switches make its usual step
STEADY, STEADY_W = 0.12, 2.0  # and four falls in five lie within this share of its size, and these watts, of each other


def in_real_power(survey: Survey, fridge: Load, appliances: Sequence[Load]) -> Load:
    """If its steps look like apparent power, it is taken to draw what compressors do."""
    if np.isfinite(survey.frames.voltage_v).any() or _is_consistent(fridge):
        return fridge
    is_230_v = any(map(_needs_230_v, appliances))
    mode = fridge.device.modes["on"]
    gain = float(np.clip(mode.power_w, COMPRESSOR_W[0], COMPRESSOR_W[1] if is_230_v else np.inf)) / mode.power_w
    sizes = mode.model_dump(include={"power_w", "min_w", "max_w", "spread_w", "wander_w"}, exclude_none=True)
    real = mode.model_copy(update={field: round(gain * watts, 1) for field, watts in sizes.items()})
    return fridge.labelled(modes=fridge.device.modes | {"on": real})


def _is_consistent(fridge: Load) -> bool:
    falls_w = [-edge.step_w for edge in fridge.edges if edge.step_w < 0]
    if len(fridge.edges) < 2 * CONSISTENT * fridge.runs or not falls_w:
        return False
    return bool(np.ptp(np.quantile(falls_w, (0.1, 0.9))) < STEADY * fridge.largest_w + STEADY_W)


def _needs_230_v(load: Load) -> bool:
    """A 120 V home has larger loads too, but they are wired in, and none is as brief and as small as a kettle."""
    is_plugged = load.device.suggestion in ("kettle", "washer", "dishwasher") or (
        load.largest_w < KETTLE_W and not load.device.suggestion and rhythm_of(load).on_s < KETTLE_S
    )
    return is_plugged and load.largest_w > MOST_AT_120_V_W
