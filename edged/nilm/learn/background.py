"""The rest of the house, from what the appliances leave of the mains."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.looks import Change
from edged.nilm.bank.unknown import SAME_LOAD
from edged.nilm.devices.background import Background
from edged.nilm.learn.figures import rounded

FLOOR_QUANTILE = 0.06  # not the least, since plugs and mains disagree around each switch
IDLE_W = 25.0  # the rest of the house is idle within this of its floor
LEAST_IDLE_W = 3.0  # the floor itself moves about this much from day to day
WORTH_WATCHING_S = 3600.0  # less says nothing about it


def fit_background(unclaimed: Sequence[Change], rest_w: Floats, watched_s: float) -> Background | None:
    if watched_s < WORTH_WATCHING_S:
        return None
    sizes = np.round(np.log([abs(change.step_w) for change in unclaimed]) / SAME_LOAD)
    floor_w = max(float(np.quantile(rest_w, FLOOR_QUANTILE)), 0.0)
    idle_w = rest_w[rest_w < floor_w + IDLE_W] - floor_w
    return Background(
        always_on_w=round(floor_w, 1),
        idle=rounded(len(idle_w) / len(rest_w)),
        idle_w=rounded(LEAST_IDLE_W + float(np.median(np.abs(np.append(idle_w, 0)))) * 2, 2),
        days=rounded(watched_s / 86400),
        steps=dict(Counter(rounded(size_w) for size_w in np.exp(np.sort(sizes) * SAME_LOAD))),
    )
