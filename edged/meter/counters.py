"""What a node's own energy counters say of a gap. Outside gaps power is integrated, so no bad count can do harm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edged.base.arrays import Floats
from firmware_bridge.messages import Values

MAX_CLAMP_W = 32_767  # the most that a node can report
TOLERANCE_WH = 50.0  # loose, since a lost digit or a reset that matters is far larger
RESOLUTION_WH = 1.0  # counters are in whole watt-hours
RUN_TOLERANCE = 0.05  # between a gap and the frames that a node counted in it
LONGEST_UNSEEN_S = 31 * 86_400.0  # the most by which a node's count of frames may lengthen a gap
USUAL_S = 2 * 86_400.0  # the time over which a clamp's usual power is taken
USUAL_TIMES = 3.0  # a gap's mean power may be this many times the usual, as in a cold spell
BURST_W, BURST_S = 7400.0, 4 * 3600.0  # and it may hold a car's charge on top of that


class TimedReading(NamedTuple):
    time_s: float
    values: Values


@dataclass(slots=True)
class UsualPower:
    """The mean size of a clamp's power over the last days."""

    power_w: float = 0.0
    over_s: float = 0.0

    def add(self, powers_w: Floats, spans_s: Floats) -> None:
        for power_w, span_s in zip(powers_w.tolist(), spans_s.tolist(), strict=True):
            if not math.isnan(power_w):
                self.over_s = min(self.over_s + span_s, USUAL_S)
                self.power_w += (abs(power_w) - self.power_w) * span_s / self.over_s


class Gap(NamedTuple):
    """Each end is on the clock of the readings beside it, which differ across a restart."""

    start_s: float
    end_s: float
    length_s: float
    may_be_longer: bool  # a host that boots with a stale clock thinks it shorter than it was


def bridged_wh(clamp: int, before: Sequence[TimedReading], after: TimedReading, gap: Gap, usual: UsualPower) -> float:
    """The energy through a clamp in the gap, or NaN if the counter cannot be believed."""
    start_s, end_s, gap_s, may_be_longer = gap
    counter = f"e{clamp}_wh"
    power = f"p{clamp}_w"
    before = [reading for reading in before if counter in reading.values and power in reading.values]
    if not (before and counter in after.values and power in after.values):
        return math.nan

    def count_wh(reading: TimedReading, time_s: float) -> float:
        return reading.values[counter] + reading.values[power] * (time_s - reading.time_s) / 3600

    # Each earlier count, carried forward to the gap's start. One is believed if a count before it agrees.
    counts_wh = [count_wh(reading, start_s) for reading in before]
    confirmed = [wh for n, wh in enumerate(counts_wh) if any(abs(wh - other) < TOLERANCE_WH for other in counts_wh[:n])]
    if not confirmed and len(before) > 1:
        return math.nan
    first_wh = (confirmed or counts_wh)[-1]
    last_wh = count_wh(after, end_s)
    frames = after.values.get("seq", math.nan) - before[-1].values.get("seq", math.nan)
    if frames <= 0:  # it restarted, from 0 or from a saved count: only a count beyond the old one is news
        if not (first_wh * last_wh >= 0 and abs(last_wh) > abs(first_wh)):
            return math.nan
    elif abs(last_wh) < abs(first_wh) / 2 - TOLERANCE_WH:  # a lost digit, or a reset
        return math.nan
    # The most energy that the gap can have held depends on whether the node's count of frames fits its length.
    period_s = (before[-1].time_s - before[0].time_s) / (len(before) - 1) if len(before) > 1 else math.nan
    counted_s = frames * period_s
    if abs(counted_s - gap_s) <= RUN_TOLERANCE * gap_s + 2 * period_s:  # the same node, and it never stopped
        most_j = MAX_CLAMP_W * gap_s
    else:  # it may be another node, with another home's count
        if may_be_longer and gap_s < counted_s < LONGEST_UNSEEN_S:
            gap_s = counted_s
        most_j = USUAL_TIMES * usual.power_w * gap_s + BURST_W * min(gap_s, BURST_S)
        most_j += max(abs(before[-1].values[power]), abs(after.values[power])) * min(gap_s, BURST_S)
    if abs(last_wh - first_wh) > most_j / 3600 + RESOLUTION_WH:
        return math.nan
    # Over a few seconds the powers on either side say more than whole watt-hours can.
    steady_wh = (before[-1].values[power] + after.values[power]) / 2 * gap_s / 3600
    return steady_wh if gap_s < 60 and abs(last_wh - first_wh - steady_wh) <= RESOLUTION_WH else last_wh - first_wh
