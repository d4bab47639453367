"""How long a mode lasts, as hazards by age. Few examples give broad ones."""

import numpy as np

from edged.devices.device import OFF, Device, Switch
from edged.meter.frames import Floats, Indices

YOUNGEST_S = 0.25
BIN = 0.06  # of log age
LOG_AGES = np.log(YOUNGEST_S) + BIN * np.arange(290)  # up to three months
TYPICAL_ON_S, TYPICAL_OFF_S = 180.0, 3600.0  # for a switch that was never timed
UNTIMED_WIDTH = 1.4  # which may be anything from seconds to days
BROAD_WIDTH = 0.8  # of the runs that are unlike any seen
BROAD_SHARE = 0.05  # and their share, however many were seen
NARROWEST = 0.05  # even a timer's runs differ this much
HABIT_S = 3 * 3600.0  # longer waits depend on people, not on timers
OVERDUE = 1.0  # well past its longest run, a mode ends about once in this many such runs
UNTIMED_LONGEST_S = 12 * 3600.0
UNSEEN = 0.3  # the switches that were never seen count as this many
RAREST_START_PER_S = 1 / (7 * 86400)  # an appliance that lay idle for months may still start


def age_bins(age_s: Floats) -> Indices:
    bins = (np.log(np.maximum(age_s, YOUNGEST_S)) * (1 / BIN) + (0.5 - LOG_AGES[0] / BIN)).astype(np.intp)
    return np.minimum(bins, len(LOG_AGES) - 1)


def hazards(device: Device, name: str) -> tuple[Floats, Floats]:
    """By age: the rate per second of switching from this mode to each, and the integral of their sum."""
    switches = device.modes[name].next or (
        {other: Switch() for other in device.modes} if name == OFF else {OFF: Switch()}
    )
    timed = [np.log(switch.after_s).mean() for switch in switches.values() if switch.after_s]
    untimed = _bump(np.log(TYPICAL_OFF_S if name == OFF else TYPICAL_ON_S), UNTIMED_WIDTH)
    unseen = (_bump(np.mean(timed), BROAD_WIDTH) if timed and name != OFF else untimed) * UNSEEN / len(device.modes)
    mass = np.zeros((len(device.modes), len(LOG_AGES)))
    for row, other in enumerate(device.modes):
        if other != name:
            switch = switches.get(other, Switch(seen=0))
            mass[row] = unseen + switch.seen * (_timed(switch) if switch.after_s else untimed)
    if not mass.any():
        return mass, mass[0]
    mass /= mass.sum()
    leaving = mass.sum(axis=0)
    staying = leaving[::-1].cumsum()[::-1] - leaving / 2 + 1e-5
    per_bin_s = BIN * np.exp(LOG_AGES)
    rate, chances = mass / (staying * per_bin_s), mass.sum(axis=1, keepdims=True)
    if name == OFF and not timed:
        rate = np.repeat(chances / TYPICAL_OFF_S, len(LOG_AGES), axis=1)
        return rate, per_bin_s.cumsum() / TYPICAL_OFF_S * 0
    if name == OFF:
        overdue = np.full(len(LOG_AGES), RAREST_START_PER_S)
    else:
        longest_s = max((time for switch in switches.values() for time in switch.after_s or (UNTIMED_LONGEST_S,)))
        overdue = (np.exp(LOG_AGES) > 1.5 * longest_s) * OVERDUE / longest_s
    return rate + overdue * chances, (overdue * per_bin_s).cumsum() - np.log(staying)


def _timed(switch: Switch) -> Floats:
    """A kernel at each typical time, as wide as its neighbours are far, beside a broad one."""
    times = np.sort(np.log(switch.after_s))
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(np.minimum(gaps[:-1], gaps[1:]), 0.4)
    widths = np.maximum(0.7 * nearest, NARROWEST + 0.2 / max(switch.seen, 1))
    widths = np.where(times > np.log(HABIT_S), BROAD_WIDTH, widths)
    broad = min(BROAD_SHARE + 1 / (switch.seen + 2), 1)
    return sum(
        (
            (1 - broad) * _bump(time, width) + broad * _bump(time, BROAD_WIDTH)
            for time, width in zip(times, widths, strict=True)
        ),
        np.zeros(len(LOG_AGES)),
    ) / len(times)


def _bump(log_age: float, width: float) -> Floats:
    """A log-logistic distribution, whose tails are heavy enough that no age is impossible."""
    tail = np.exp(-np.abs(LOG_AGES - np.clip(log_age, LOG_AGES[0], LOG_AGES[-1])) / width)
    mass: Floats = tail / (1 + tail) ** 2
    return mass / float(mass.sum())
