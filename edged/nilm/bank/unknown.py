"""The unknown-load hypothesis: how likely a step is to belong to no device in the library."""

from math import exp, log

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.changes import SMALLEST_W
from edged.nilm.bank.dwell import AGES_S
from edged.nilm.bank.dwell import BIN as AGE_BIN
from edged.nilm.bank.looks import Change
from edged.nilm.bank.student import peak_at, peak_terms
from edged.nilm.devices.background import Background

BIN = 0.02  # of log watts
SIZES = 450  # from half the smallest step up to 40 kW
LOG_SMALLEST = log(SMALLEST_W / 2)
TYPICAL_STEPS_PER_DAY = 300.0  # in a home that was never watched
TYPICAL_SIZES = ((0.7, 40.0, 1.0), (0.3, 600.0, 1.2))  # share, watts and log width: lights and gadgets, then heaters
TYPICAL_DAYS = 0.3  # what that guess is worth beside days of watching
SAME_LOAD = 0.04  # how far one load's steps spread, in log watts
SIMILAR_LOAD = 0.5  # and those of loads that are used together
SIMILAR_SHARE = 0.3  # a load that was seen stands for its like, too
BUSY_S = 600.0  # how long a busy spell is remembered
BUSY = 0.3  # the further steps that each unknown one brings on
QUIET = 0.4  # the share of the steps that come out of the blue
UNPAIRED = 0.7  # a fall that ends no remembered rise is this much rarer than a rise
FALSE_ALARMS_PER_S = 1e-4  # noise makes steps too, even where every load is known
OPEN_LOADS = 6  # the unknown steps that each hypothesis remembers
UNDONE = (0.3, 0.7)  # the chance that a fall, and a rise, is undone by its opposite
UNDONE_WITHIN_S = (15.0, 3600.0)  # at any time between these, evenly in log time
UNDO_SPREAD = 0.03


class Unknown:
    """The sizes of this home's other loads, and how busy they are now."""

    def __init__(self, background: Background) -> None:
        sizes = LOG_SMALLEST + BIN * np.arange(SIZES)
        typical = sum(share * _kernel(sizes - log(watts), width) for share, watts, width in TYPICAL_SIZES)
        apart = sizes - np.log(list(background.steps)).reshape(-1, 1)
        kernels = (1 - SIMILAR_SHARE) * _kernel(apart, SAME_LOAD) + SIMILAR_SHARE * _kernel(apart, SIMILAR_LOAD)
        steps = TYPICAL_STEPS_PER_DAY * TYPICAL_DAYS * typical + np.array(list(background.steps.values())) @ kernels
        self._usual = QUIET * steps / ((TYPICAL_DAYS + background.days) * 86400)  # per second and log watt
        self._echo = _kernel(BIN * np.arange(-SIZES, SIZES, dtype=np.float64), SIMILAR_LOAD) * (BUSY / BUSY_S)
        self._recent, self._recent_s = np.zeros(SIZES), -np.inf

    def rate(self, change: Change) -> float:
        """Of new steps like this one, per second and watt."""
        size, fading = _bin(change.step_w), exp(min(self._recent_s - change.halfway_s, 0) / BUSY_S)
        rate: float = (self._usual.item(size) + self._recent.item(size) * fading) / (2 * abs(change.step_w))
        false_alarms = (
            FALSE_ALARMS_PER_S * exp(-abs(change.step_w) / (4 * change.error_w + 1e-9)) / (change.error_w + 1)
        )
        return (rate if change.step_w > 0 else rate * UNPAIRED) + false_alarms

    def note(self, change: Change, chance: float) -> None:
        """`chance` is how likely this step is to have been an unknown load's."""
        first = SIZES - _bin(change.step_w)
        fading, self._recent_s = exp(min(self._recent_s - change.halfway_s, 0) / BUSY_S), change.halfway_s
        self._recent = fading * self._recent + chance * self._echo[first : first + SIZES]


def undo_hazards() -> tuple[Floats, Floats]:
    """For a fall, then a rise, by age: the rate at which it is undone by its opposite, and the integral of that."""
    soonest_s, latest_s = UNDONE_WITHIN_S
    mass = AGES_S / ((AGES_S + soonest_s) * (AGES_S + latest_s))
    mass = np.outer(UNDONE, mass / mass.sum())
    staying = 1 - mass.cumsum(axis=1)
    return mass / (staying * AGE_BIN * AGES_S), -np.log(staying)


def undoes(change: Change, open_w: Floats) -> Floats:
    """The density of a step like this one, if it undoes each of those."""
    variance = 2 * change.error_w**2 + (UNDO_SPREAD * change.step_w) ** 2 + 4
    return peak_at((open_w + change.step_w) ** 2, *peak_terms(1.0, variance))


def _bin(step_w: float) -> int:
    return min(max(round((log(abs(step_w)) - LOG_SMALLEST) / BIN), 0), SIZES - 1)


def _kernel(apart: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (apart / width) ** 2) / (width * 2.5066)
