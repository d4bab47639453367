"""How long a mode lasts, as hazards by age. Few examples give broad ones."""

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.device import OFF, Device, Switch

BIN = 0.06  # of log age
LOG_AGES = np.log(0.25) + BIN * np.arange(290)  # from a quarter of a second to three months
AGES_S = np.exp(LOG_AGES)
AGE_EDGES_S = np.exp(LOG_AGES[:-1] + BIN / 2)
UNTIMED_S = 180.0  # a run that was never timed lasts about this long
UNTIMED_WIDTH = 1.4  # though it may be anything from seconds to hours
UNTIMED_WAIT_S = 3600.0  # and an appliance whose habits are unknown is switched on about this often
BROAD_WIDTH = 0.8  # of the runs that are unlike any seen
BROAD_SHARE = 0.05  # and their share, however many were seen
NARROWEST = 0.08  # even a timer's runs differ this much
HABIT_S = 3 * 3600.0  # longer waits depend on people, not on timers
UNSEEN = 1.0  # the switches that were never seen count as this many
SURE_OF_LONGEST = 10  # after this many runs, one far longer than all is more likely a missed stop
RAREST_START_PER_S = 1 / (7 * 86400)  # an appliance that lay idle for months may still start


def is_by_hand(device: Device, name: str) -> bool:
    """Whether this is a wait that was never timed."""
    return name == OFF and not any(switch.after_s for switch in device.modes[OFF].next.values())


def hazards(device: Device, name: str) -> tuple[Floats, Floats]:
    """By age: the rate per second of switching from this mode to each, and the integral of their sum."""
    switches = device.modes[name].next or dict.fromkeys(device.modes if name == OFF else [OFF], Switch())
    times_s = [time_s for switch in switches.values() for time_s in switch.after_s]
    untimed = _bump(np.log(UNTIMED_WAIT_S if name == OFF else UNTIMED_S), UNTIMED_WIDTH)
    unseen = _bump(np.log(times_s).mean(), BROAD_WIDTH) if times_s and name != OFF else untimed
    mass = np.zeros((len(device.modes), len(AGES_S)))
    for row, other in enumerate(device.modes):
        if other != name:
            switch = switches.get(other, Switch(seen=0))
            mass[row] = UNSEEN / len(mass) * unseen + switch.seen * (_timed(switch) if switch.after_s else untimed)
    mass /= mass.sum() or 1
    chances, leaving = mass.sum(axis=1, keepdims=True), mass.sum(axis=0)
    if is_by_hand(device, name) or not mass.any():
        return np.broadcast_to(chances / UNTIMED_WAIT_S, mass.shape), np.zeros(len(AGES_S))
    staying = leaving[::-1].cumsum()[::-1] - leaving / 2 + 1e-5
    overdue = np.full(len(AGES_S), RAREST_START_PER_S)
    if name != OFF and times_s:
        seen, longest_s = sum(switch.seen for switch in switches.values()), max(times_s)
        overdue = (1.5 * longest_s < AGES_S) * (seen / (seen + SURE_OF_LONGEST)) ** 2 / longest_s
    return mass / (staying * BIN * AGES_S) + overdue * chances, (overdue * BIN * AGES_S).cumsum() - np.log(staying)


def _timed(switch: Switch) -> Floats:
    """A kernel at each typical time, as wide as its neighbours are far, beside a broad one."""
    times = np.sort(np.log(switch.after_s))
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(np.minimum(gaps[:-1], gaps[1:]), BROAD_WIDTH / 2)
    widths = np.maximum(0.7 * nearest, NARROWEST + 0.2 / max(switch.seen, 1))
    widths = np.where(times > np.log(HABIT_S), BROAD_WIDTH, widths)
    broad = BROAD_SHARE + 1 / (switch.seen + 2)
    mass: Floats = (1 - broad) * _bump(times[:, None], widths[:, None]) + broad * _bump(times[:, None], BROAD_WIDTH)
    shares: Floats = mass.sum(axis=0) / len(times)
    return shares


def _bump(log_age: Floats | float, width: Floats | float) -> Floats:
    """A log-logistic distribution, whose tails are heavy enough that no age is impossible."""
    tail = np.exp(-np.abs(LOG_AGES - np.clip(log_age, LOG_AGES[0], LOG_AGES[-1])) / width)
    mass = tail / (1 + tail) ** 2
    shares: Floats = mass / mass.sum(axis=-1, keepdims=True)
    return shares
