"""The library as arrays. Modes are numbered through all devices; a switch is a row of the `switch_*` tables."""

from collections.abc import Sequence

import numpy as np

from edged.bank.dwell import LOG_AGES, hazards
from edged.bank.starts import Starts
from edged.devices.device import OFF, Device, Mode, Switch
from edged.meter.frames import Floats

RUN_SPREAD = 0.03  # between runs, where the library does not say
STEP_SPREAD = 0.015  # of one step, likewise
UNSEEN_SPREAD = 0.05  # of a step that is known only as the difference of two modes
SPREAD_W = 3.0
ON_SHARE = 0.01  # of the time, for a mode that was never watched
ALWAYS = 0.9  # a mode with this share of the time is part of the house's floor
LIMITS = (0.5, 2.0)  # minimum and maximum power, as shares of the usual


class Models:
    def __init__(self, devices: Sequence[Device]) -> None:
        self.ids = tuple(device.id for device in devices)
        owned = [(device, name, mode) for device in devices for name, mode in device.modes.items()]
        modes = [mode for _, _, mode in owned]
        counts = [len(device.modes) for device in devices]
        self.names = [name for _, name, _ in owned]
        self.device = np.repeat(np.arange(len(devices)), counts)
        self.off = np.flatnonzero([name == OFF for name in self.names])
        self.starts = Starts([mode.start for mode in modes])

        self.standby_w = np.array([device.standby_w for device in devices])
        self.power_w = np.array([mode.power_w for mode in modes]) - self.standby_w[self.device]
        self.mains_w = np.array([_mains_w(device, mode) for device, _, mode in owned])
        self.plug_per_mains = self.power_w / np.maximum(self.mains_w, 1e-9)
        to_mains = np.where(self.power_w > 0, 1 / np.maximum(self.plug_per_mains, 1e-9), 0)
        standby_w = self.standby_w[self.device]
        self.min_w = (
            _given([mode.min_w for mode in modes], LIMITS[0] * self.power_w + standby_w) - standby_w
        ) * to_mains
        self.max_w = (
            _given([mode.max_w for mode in modes], LIMITS[1] * self.power_w + standby_w) - standby_w
        ) * to_mains
        self.spread_w = _given([mode.spread_w for mode in modes], RUN_SPREAD * self.power_w) * to_mains
        self.wander_w = np.array([mode.wander_w for mode in modes]) * to_mains
        self.flutter_w = np.array([mode.flutter_w for mode in modes])
        shares = _given([mode.share for mode in modes], np.where(self.power_w > 0, ON_SHARE, 1))
        self.log_share = np.log(shares + 1e-4)
        # What the devices draw between them when the house is at its quietest.
        self.least_w = float(self.standby_w.sum() + self.mains_w[shares > ALWAYS].sum())

        # The switch from mode i to mode j of the same device is row `first_switch[i] + j`.
        sizes = np.array(counts, np.intp)[self.device]
        first_mode = (np.cumsum(counts, dtype=np.intp) - counts)[self.device].astype(np.intp)
        self.first_switch = np.cumsum(sizes) - sizes - first_mode
        self.switch_from = np.repeat(np.arange(len(modes)), sizes)
        self.switch_to = np.arange(sizes.sum()) - self.first_switch[self.switch_from]
        switches = [mode.next.get(other, Switch()) for device, _, mode in owned for other in device.modes]
        between_w = self.mains_w[self.switch_to] - self.mains_w[self.switch_from]
        self.step_w = _given([switch.step_w for switch in switches], between_w)
        wander_w = np.hypot(self.wander_w[self.switch_to], self.wander_w[self.switch_from])
        between_modes = (self.mains_w[self.switch_to] > 0) & (self.mains_w[self.switch_from] > 0)
        spread_w = SPREAD_W + np.abs(between_w) * np.where(between_modes, UNSEEN_SPREAD, STEP_SPREAD) + wander_w
        self.step_spread_w = _given([switch.spread_w for switch in switches], spread_w)
        self.step_var = _given([switch.step_var for switch in switches], np.nan)
        level_var = np.where(self.power_w > 0, np.nan, 0)
        for _ in range(3):  # a mode's reactive power is that of the mode before it, plus the step
            for before, after, step_var in zip(self.switch_from, self.switch_to, self.step_var, strict=True):
                if np.isnan(level_var[after]):
                    level_var[after] = level_var[before] + step_var
        self.step_var = _given(self.step_var.tolist(), level_var[self.switch_to] - level_var[self.switch_from])
        self.spread_var = _given([switch.spread_var for switch in switches], SPREAD_W + 0.1 * np.abs(self.step_var))
        self.beneath_w = np.array([devices[device].beneath_w for device in self.device[self.switch_to]], np.float64)
        self.missed = np.array([switch.missed for switch in switches])
        self.reactive = [devices[device].reactive for device in self.device[self.switch_to]]

        tables = [hazards(device, name) for device, name, _ in owned]
        self.hazard = np.concatenate([np.empty((0, len(LOG_AGES))), *(rate for rate, _ in tables)])
        self.spent = np.array([spent for _, spent in tables]).reshape(-1, len(LOG_AGES))
        # A start from off that was never timed is made by hand, and so more often while people are about.
        untimed = [name == OFF and not any(s.after_s for s in mode.next.values()) for _, name, mode in owned]
        self.by_hand = np.array(untimed, bool)[self.switch_from]
        ages_s = np.exp(LOG_AGES)
        self.transient = np.array(
            [self.starts.transient(mode, ages_s, 1.1 * ages_s) for mode in range(len(modes))]
        ).reshape(self.spent.shape)
        # Met at a random moment, a mode has typically lasted this long.
        weights = np.exp(LOG_AGES - self.spent) * (np.exp(LOG_AGES) < 86400)
        halfway = (weights.cumsum(axis=1) < 0.3 * weights.sum(axis=1, keepdims=True)).sum(axis=1)
        self.usual_age_s = np.exp(LOG_AGES[halfway])


def _mains_w(device: Device, mode: Mode) -> float:
    return mode.power_w - device.standby_w if mode.mains_w is None else mode.mains_w


def _given(values: Sequence[float | None], default: Floats | float) -> Floats:
    given = np.array(values, np.float64)
    return np.where(np.isnan(given), default, given)
