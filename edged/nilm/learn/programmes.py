"""Programmes: the order and timing of their phases are what tell a dishwasher from a washer, a dryer or an oven.

A phase begins with each burst of the heater. A mode is modelled apart in each phase, with one size but its own times.
"""

from collections.abc import Sequence
from statistics import median

import numpy as np

from edged.nilm.learn.figures import weighted_median
from edged.nilm.learn.stays import Stay, joined, renumbered, typical_w

LONGEST_PAUSE_S = 1200.0  # a longer rest ends a use, unless the device's stays say otherwise
SHORTEST_USE_S = 900.0
MOST_USES_PER_DAY = 4.0  # more are a thermostat's
HEATER_W = 500.0
NEXT_USE_S = 4200.0  # a burst after a longer rest is the first of another use, straight after the last
CLEAR_W = 150.0  # a steady motor of this size shows in the mains
MOST_PHASES = 3  # later bursts share the last
THERMOSTAT_S = 600.0  # bursts that come this often show a programme, even in a single use
THERMOSTAT_BURSTS = 5  # a use of so many has one long burst, and then many alike


def uses(stays: Sequence[Stay], longest_pause_s: float = LONGEST_PAUSE_S) -> list[range]:
    """The places of the stays of each use, from its first running one to its last."""
    found: list[range] = []
    is_open = False
    for index, stay in enumerate(stays):
        is_open = is_open and stay.follows and bool(stay.mode or stay.lasts_s < longest_pause_s)
        if stay.mode:
            found.append(range(found.pop().start if is_open else index, index + 1))
            is_open = True
    return found


def with_one_low_mode(stays: list[Stay]) -> list[Stay]:
    """A drum, a small pump and the rests between them are too slight to follow apart in a house."""
    modes = range(1, max(stay.mode for stay in stays) + 1)
    levels_w = [0.0, *(typical_w(stay for stay in stays if stay.mode == mode) for mode in modes)]
    in_use = phases(stays, levels_w)
    slight = {0}
    for mode in modes:
        own = [stay for stay in stays if stay.mode == mode]
        is_unclear = (
            sum(stay.edge is None or stay.levels[0].wander_w > 0.1 * stay.level_w for stay in own) > len(own) / 2
        )
        if levels_w[mode] < CLEAR_W or (is_unclear and levels_w[mode] < HEATER_W):
            slight.add(mode)
    if not any(in_use) or len(slight) == 1:
        return stays
    low = min(slight - {0})
    merged = [
        low if stay.mode in slight and (stay.mode or phase) else stay.mode
        for stay, phase in zip(stays, in_use, strict=True)
    ]
    return renumbered(joined(stays, merged))


def phases(stays: Sequence[Stay], levels_w: Sequence[float], longest_pause_s: float = LONGEST_PAUSE_S) -> list[int]:
    """For each stay: 0 outside a use or for a device with no programme, 1 until the first burst, and so on."""
    result = [0] * len(stays)
    heater_w = max(max(levels_w) / 2, HEATER_W)
    bursts, lengths_s = [], []
    for use in uses(stays, longest_pause_s):
        count, was_heating = 0, False
        for index in use:
            is_heating = levels_w[stays[index].mode] > heater_w
            if is_heating and not was_heating:
                count = 1 if count and stays[index - 1].lasts_s > NEXT_USE_S else count + 1
            result[index], was_heating = 1 + count, is_heating
        if count:
            bursts.append(count)
            lengths_s.append(stays[use[-1]].end_s - stays[use[0]].start_s if len(use) > 1 else 0)
    energy = [
        sum(stay.lasts_s * levels_w[stay.mode] for stay in stays if levels_w[stay.mode] > w) for w in (0, heater_w)
    ]
    days = max(sum(stay.lasts_s for stay in stays) / 86400, 1)
    if (
        not bursts
        or (len(levels_w) == 2 and len(bursts) == 1 and lengths_s[0] / bursts[0] > THERMOSTAT_S)
        or energy[1] < 0.4 * energy[0]
        or weighted_median(np.array(lengths_s), np.array(bursts)) < SHORTEST_USE_S
        or len(bursts) > MOST_USES_PER_DAY * days
    ):
        return [0] * len(stays)
    is_thermostat = weighted_median(np.array(bursts), np.array(bursts)) >= THERMOSTAT_BURSTS
    last = 3 if is_thermostat else 1 + min(max(round(median(bursts)), 2), MOST_PHASES)
    return [min(phase, last) for phase in result]
