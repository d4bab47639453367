"""The unknown-load hypothesis: how likely a change is to belong to no device in the library."""

from collections import deque
from math import exp, log

import numpy as np

from edged.bank.changes import LOOK_EVERY_S, SMALLEST_W, Change
from edged.devices.background import Background
from edged.meter.frames import Floats

BIN = 0.02  # of log watts
LOG_SIZES = np.log(SMALLEST_W / 2) + BIN * np.arange(450)  # up to 40 kW
TYPICAL_STEPS_PER_DAY = 300.0  # in a home that was never watched
TYPICAL_DAYS = 0.3  # what that guess is worth beside days of watching
SAME_LOAD = 0.04  # how far one load's steps spread, in log watts
SIMILAR_LOAD = 0.5  # and those of loads that are used together
BUSY_S = 600.0  # how long a busy spell is remembered
BUSY = 0.3  # the further steps that each unknown one brings on
QUIET = 0.4  # the share of the steps that come out of the blue
UNPAIRED = 0.5  # a fall that ends no known rise is this much rarer than a rise
OPEN_LOADS = 6  # the unknown steps that each hypothesis remembers
UNDONE = (0.3, 0.7)  # the chance that a fall, and a rise, is undone by its opposite
UNDONE_AFTER_S = 120.0  # typically
UNDO_SPREAD = 0.03
CALM_W = 2.0
NOISE_STEP = 0.03
NOISE_SHARE = 0.005
FLUTTER_WIDTH = 0.3
NOISE_WIDTH = 0.45
ODD_NOISE = 0.005
FLOOR_LOOKS = round(86400 / LOOK_EVERY_S)
FLOOR_QUANTILE = 0.03  # not the minimum, which one wrong guess would hold down for a day


def peak(miss: Floats, variance: Floats | float) -> Floats:
    """Student's density with three degrees of freedom."""
    return 0.3676 / np.sqrt(variance) / (1 + miss * miss / (3 * variance)) ** 2


class Unknown:
    """What all hypotheses share: the sizes of this home's other loads, how busy they are, and their floor."""

    def __init__(self, background: Background, floors_w: list[float] | None = None) -> None:
        typical = _kernel(log(40.0), 1.0) * 0.7 + _kernel(log(600.0), 1.2) * 0.3
        steps = TYPICAL_STEPS_PER_DAY * TYPICAL_DAYS * typical
        for size_w, count in background.steps.items():
            steps += count * (0.7 * _kernel(log(size_w), SAME_LOAD) + 0.3 * _kernel(log(size_w), SIMILAR_LOAD))
        self._usual = steps / ((TYPICAL_DAYS + background.days) * 86400)  # per second and log watt
        self._recent = np.zeros(len(LOG_SIZES))
        self._recent_at_s = -np.inf
        self._echo = _kernel(0.0, SIMILAR_LOAD, BIN * np.arange(-len(LOG_SIZES), len(LOG_SIZES))) * (BUSY / BUSY_S)
        self._noise_w = 3.0  # a running median
        self.idle = background.idle
        learnt = (
            [] if background.always_on_w is None else [background.always_on_w] * round(2 * FLOOR_QUANTILE * FLOOR_LOOKS)
        )
        self.floors_w = deque(floors_w or learnt, FLOOR_LOOKS)
        self.always_on_w = self._floor_w()

    def rate(self, step_w: float, time_s: float) -> float:
        """Of new steps of this size, per second and watt."""
        self._recent *= exp(min(self._recent_at_s - time_s, 0) / BUSY_S)
        self._recent_at_s = time_s
        size = _bin(step_w)
        rate = float(QUIET * self._usual[size] + self._recent[size]) / (2 * max(abs(step_w), SMALLEST_W))
        return rate if step_w > 0 else rate * UNPAIRED

    def note_step(self, step_w: float, chance: float) -> None:
        first = len(LOG_SIZES) - _bin(step_w)
        self._recent += chance * self._echo[first : first + len(LOG_SIZES)]

    def note_level(self, rest_w: float) -> None:
        self.floors_w.append(max(rest_w, 0.0))
        self.always_on_w = self._floor_w()

    def note_noise(self, noise_w: float) -> None:
        self._noise_w *= exp(NOISE_STEP if noise_w + CALM_W > self._noise_w else -NOISE_STEP)

    def noise_density(self, noise_w: float, flutter: Floats, rest_w: Floats) -> Floats:
        """Of the house's log noise, given the variance of the known devices' flutter: the larger of the two shows."""
        heard = log(noise_w + CALM_W)
        known = np.log(np.sqrt(np.maximum(flutter, 0)) + CALM_W)
        rest = np.log(self._noise_w + NOISE_SHARE * np.maximum(rest_w, 0))
        below_known = 1 / (1 + np.exp((known - heard) / FLUTTER_WIDTH))
        below_rest = 1 / (1 + np.exp((rest - heard) / NOISE_WIDTH))
        return (
            below_known * below_rest * ((1 - below_known) / FLUTTER_WIDTH + (1 - below_rest) / NOISE_WIDTH) + ODD_NOISE
        )

    def _floor_w(self) -> float:
        return sorted(self.floors_w)[int(FLOOR_QUANTILE * len(self.floors_w))] if self.floors_w else 0.0


def undoing(change: Change, step_w: float, open_w: Floats, age_s: Floats) -> Floats:
    """The rate, per second and watt, at which each remembered step is undone by one like this."""
    variance = change.error_w**2 * 2 + (UNDO_SPREAD * step_w) ** 2 + 4
    return (
        peak(open_w + step_w, variance)
        * (UNDONE[step_w < 0] * 0.25)
        / (age_s + UNDONE_AFTER_S / 8)
        / (1 + age_s / 3600)
    )


def reactive_density(change: Change) -> float:
    """Of an unknown load's reactive step: heaters have none, motors and power supplies as much as their watts."""
    size_w, error = abs(change.step_w), change.error_var**2 + 4
    variances = np.array([(0.04 * size_w) ** 2 + error, (0.6 * size_w) ** 2 + error])
    return float(peak(np.array(change.step_var), variances).mean())


def _bin(step_w: float) -> int:
    return min(max(round((log(abs(step_w) + 1e-9) - LOG_SIZES[0]) / BIN), 0), len(LOG_SIZES) - 1)


def _kernel(centre: float, width: float, at: Floats = LOG_SIZES) -> Floats:
    return np.exp(-0.5 * ((at - centre) / width) ** 2) / (width * 2.5066)
