"""How long a mode lasts, as hazards by age: equation (2) of docs/model.md. Few examples give broad ones."""

from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.models import AGE_BINS, LOG_AGE_BIN, YOUNGEST_S
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.catalogue import longest_run_s
from edged.nilm.devices.device import OFF, Device, Switch

LOG_AGES = np.log(YOUNGEST_S) + LOG_AGE_BIN * np.arange(AGE_BINS)
AGES_S = np.exp(LOG_AGES)
UNTIMED_S = 180.0  # a run that was never timed lasts about this long
UNTIMED_WIDTH = 1.4  # though it may be anything from seconds to hours
UNTIMED_WAIT_S = 3600.0  # and an appliance whose habits are unknown is switched on about this often
HABIT_S, HABIT_WIDTH = 3 * 3600.0, 0.8  # longer waits depend on people, not on timers
UNLIKE_SHARE = 0.2  # of a varying load's runs and rests, which may last any time
SURE_OF_LONGEST = 4  # after this many runs, one far longer than all is more likely something else
RAREST_START_PER_S = 1 / (7 * 86400)  # an appliance that lay idle for months may still start


class Dwell(NamedTuple):
    hazards: dict[str, Floats]  # by the mode that follows, then by age: the rate per second of switching to it
    cumulative: Floats  # by age: the integral of their sum


def is_by_hand(device: Device, name: str) -> bool:
    """Whether this is a wait that was never timed."""
    return name == OFF and not any(switch.after_s for switch in device.modes[OFF].next.values())


def dwell(device: Device, name: str, tuning: Tuning) -> Dwell:
    others = _reachable(device, name)
    if not others:
        return Dwell({}, np.zeros(AGE_BINS))
    switches = device.modes[name].next or dict.fromkeys(others if name == OFF else [OFF], Switch())
    times_s = [time_s for switch in switches.values() for time_s in switch.after_s]
    untimed = _log_logistic(np.log(UNTIMED_WAIT_S if name == OFF else UNTIMED_S), UNTIMED_WIDTH)
    unseen = _log_logistic(np.log(times_s).mean(), tuning.dwell_broad_width) if times_s and name != OFF else untimed

    # The switches that were never seen count as one between them.
    mass = np.tile(unseen / (len(others) + 1), (len(others), 1))
    for row, other in zip(mass, others, strict=True):
        if switch := switches.get(other):
            row += switch.seen * (_timed(switch, tuning) if switch.after_s else untimed)
    mass /= mass.sum()
    is_varying = any(mode.varying for mode in device.modes.values()) and len(device.modes) == 2
    if is_varying:  # its runs and rests follow the weather or the journeys, which the next month may not repeat
        mass += UNLIKE_SHARE * (_log_logistic(np.log(HABIT_S), 1.0) - mass)
    chances = mass.sum(axis=1, keepdims=True)
    if is_by_hand(device, name):
        return Dwell(dict(zip(others, chances / UNTIMED_WAIT_S * np.ones(AGE_BINS), strict=True)), np.zeros(AGE_BINS))

    leaving = mass.sum(axis=0)
    survival = leaving[::-1].cumsum()[::-1] - leaving / 2 + 1e-5
    seen = sum(switch.seen for switch in switches.values())
    overdue = (
        np.full(AGE_BINS, RAREST_START_PER_S)
        if name == OFF
        else tuning.overdue * _overdue(device, name, times_s, seen / (seen + SURE_OF_LONGEST))
    )
    if is_varying and name != OFF:
        overdue = np.zeros(AGE_BINS)
    hazards = mass / (survival * LOG_AGE_BIN * AGES_S) + overdue * chances
    return Dwell(dict(zip(others, hazards, strict=True)), (overdue * LOG_AGE_BIN * AGES_S).cumsum() - np.log(survival))


def _reachable(device: Device, name: str) -> list[str]:
    """The modes that it is known to lead to; and off, and the first mode of any other size."""
    sizes_w = {device.modes[other].power_w for other in (name, *device.modes[name].next)}
    reachable = dict.fromkeys(device.modes[name].next)
    for other, mode in device.modes.items():
        if other != name and (other == OFF or mode.power_w not in sizes_w):
            reachable[other] = None
            sizes_w.add(mode.power_w)
    return list(reachable)


def _overdue(device: Device, name: str, times_s: list[float], sureness: float) -> Floats:
    """A run far longer than this device's have been, or than its type's ever are, is something else."""
    longest_s = max(times_s, default=0.0)
    type_longest_s = max(longest_run_s(device, name), 1.5 * longest_s)
    hazard: Floats = (type_longest_s < AGES_S) * 10 / type_longest_s
    if times_s:
        hazard += (1.5 * longest_s < AGES_S) * sureness**2 / longest_s
    return hazard


def _timed(switch: Switch, tuning: Tuning) -> Floats:
    """A kernel at each typical time, as wide as its neighbours are far, beside a broad one."""
    broad_width = tuning.dwell_broad_width
    times = np.sort(np.log(switch.after_s))
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(np.minimum(gaps[:-1], gaps[1:]), broad_width / 2)
    widths = np.maximum(0.7 * nearest, tuning.dwell_width + 0.2 / max(switch.seen, 1))
    widths = np.where(times > np.log(HABIT_S), HABIT_WIDTH, widths)
    broad_share = tuning.dwell_broad_share + 1 / (switch.seen + 2)
    narrow = _log_logistic(times[:, None], widths[:, None])
    broad = _log_logistic(times[:, None], broad_width)
    mass: Floats = ((1 - broad_share) * narrow + broad_share * broad).mean(axis=0)
    return mass


def _log_logistic(log_age: Floats | float, width: Floats | float) -> Floats:
    """The share in each bin of age. Its tails are heavy enough that no age is impossible."""
    tail = np.exp(-np.abs(LOG_AGES - np.clip(log_age, LOG_AGES[0], LOG_AGES[-1])) / width)
    mass = tail / (1 + tail) ** 2
    shares: Floats = mass / mass.sum(axis=-1, keepdims=True)
    return shares
