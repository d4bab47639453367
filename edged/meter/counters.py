"""What a node's own energy counters say of a gap. Outside gaps power is integrated, so no bad count can do harm."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from firmware_bridge.messages import Values

MAX_CLAMP_W = 32_767  # the most that a node can report
TOLERANCE_WH = 50.0  # loose, since a lost digit or a reset that matters is far larger
RESOLUTION_WH = 1.0


class Heard(NamedTuple):
    time_s: float
    values: Values


def bridged_wh(clamp: int, before: Sequence[Heard], start_s: float, after: Heard, end_s: float, gap_s: float) -> float:
    """The energy through a clamp from `start_s` to `end_s`, or NaN if the counter cannot be believed.

    Each edge is on the clock of the readings beside it, which differ across a restart.
    """
    counter, power = f"e{clamp}_wh", f"p{clamp}_w"
    before = [heard for heard in before if counter in heard.values and power in heard.values]
    if not (before and counter in after.values and power in after.values):
        return math.nan

    def count_wh(heard: Heard, time_s: float) -> float:
        return heard.values[counter] + heard.values[power] * (time_s - heard.time_s) / 3600

    counts_wh = [count_wh(heard, start_s) for heard in before]
    confirmed = [wh for n, wh in enumerate(counts_wh) if any(abs(wh - other) < TOLERANCE_WH for other in counts_wh[:n])]
    if not confirmed and len(before) > 1:
        return math.nan
    first_wh, last_wh = (confirmed or counts_wh)[-1], count_wh(after, end_s)
    frames = after.values.get("seq", math.nan) - before[-1].values.get("seq", math.nan)
    if frames <= 0:  # it restarted, from 0 or from a saved count: only a count beyond the old one is news
        if not (first_wh * last_wh >= 0 and abs(last_wh) > abs(first_wh)):
            return math.nan
    elif abs(last_wh) < abs(first_wh) / 2 - TOLERANCE_WH:  # a lost digit, or a reset
        return math.nan
    if frames > 0 and len(before) > 1:  # a host that boots with a stale clock thinks the gap shorter than it was
        gap_s = max(gap_s, frames * (before[-1].time_s - before[0].time_s) / (len(before) - 1))
    if abs(last_wh - first_wh) > MAX_CLAMP_W * gap_s / 3600 + RESOLUTION_WH:
        return math.nan
    # Over a few seconds the powers on either side say more than whole watt-hours can.
    steady_wh = (before[-1].values[power] + after.values[power]) / 2 * gap_s / 3600
    return steady_wh if gap_s < 60 and abs(last_wh - first_wh - steady_wh) <= RESOLUTION_WH else last_wh - first_wh
