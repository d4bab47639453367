"""The library as arrays. Modes are numbered through all devices, and so are the switches between them.

After the last device comes one more, with one mode that draws nothing: to enter it is to switch no known device.
The tables by age have two more modes after that, for a remembered unknown fall and rise.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.dwell import AGE_EDGES_S, AGES_S, BIN, hazards, is_by_hand
from edged.nilm.bank.starts import Starts
from edged.nilm.bank.unknown import undo_hazards
from edged.nilm.devices.device import OFF, Device, Mode, Switch

# What the library leaves unsaid.
RUN_SPREAD = 0.03  # between runs
STEP_SPREAD = 0.015  # of one step
UNSEEN_SPREAD = 0.05  # of a step that is known only as the difference of two running modes
REACTIVE_SPREAD = 0.1
SPREAD_W = 3.0  # of any step, however small
ON_SHARE = 0.01  # of the time
LIMITS = (0.5, 2.0)  # minimum and maximum power, as shares of the usual

LEVEL_SPREAD = 0.05  # loads do not quite add up: the voltage sags, and some meters give apparent power
ALWAYS = 0.9  # a mode with this share of the time is part of the house's floor
SAME_AGE = 0.4  # hypotheses whose modes are this near in log age have the same future
OLD_S = 3600.0  # and so have any that are older than this

SPENT, MARK, DRAWN, VARIANCE, FLUTTER, TRANSIENT = range(6)
"""The columns of `Models.by_age`. All but the last add up over the devices of a hypothesis."""

_AGE_EDGES_S = AGE_EDGES_S.tolist()
_NOTHING = Device(id="nothing", modes={OFF: Mode(power_w=0)})


class Models:
    """Watts are on top of standby and, but for `power_w`, as the mains shows them."""

    def __init__(self, devices: Sequence[Device]) -> None:
        self.ids = tuple(device.id for device in devices)
        self.standby_w = np.array([device.standby_w for device in devices])
        self._owned = [(device, name, mode) for device in (*devices, _NOTHING) for name, mode in device.modes.items()]
        self.names = [name for _, name, _ in self._owned]
        self.device = np.repeat(np.arange(len(devices) + 1), [*(len(device.modes) for device in devices), 1])
        self.off = np.flatnonzero([name == OFF for name in self.names])[:-1]
        self.every_mode = np.arange(len(self.names))
        self.nothing = len(self.names) - 1
        self.starts = Starts([mode.start for _, _, mode in self._owned])
        self._lay_out_modes()
        self._lay_out_switches()
        self._lay_out_ages()

    def slope(self, mode: int, age_s: float) -> float:
        """How fast a start may yet move, per second."""
        return float(self._slope.item(mode, bisect_left(_AGE_EDGES_S, age_s)))

    def _lay_out_modes(self) -> None:
        modes = [mode for _, _, mode in self._owned]
        standby_w = np.append(self.standby_w, 0)[self.device]
        self.power_w = np.array([mode.power_w for mode in modes]) - standby_w
        self.mains_w = _given([mode.mains_w for mode in modes], self.power_w) * (self.power_w > 0)
        self.plug_per_mains = self.power_w / np.maximum(self.mains_w, 1e-9)
        to_mains = self.mains_w / np.maximum(self.power_w, 1e-9)
        limits_w = np.array([(mode.min_w, mode.max_w) for mode in modes], np.float64).T - standby_w
        self.min_w, self.max_w = np.where(np.isnan(limits_w), np.outer(LIMITS, self.power_w), limits_w) * to_mains
        self.spread_w = _given([mode.spread_w for mode in modes], RUN_SPREAD * self.power_w) * to_mains
        self.wander_w = np.array([mode.wander_w for mode in modes]) * to_mains
        self.rated_v = _given([mode.rated_v for mode in modes], np.nan)
        self.share = _given([mode.share for mode in modes], np.where(self.power_w > 0, ON_SHARE, 1)) + 1e-4
        self.least_w = float(self.standby_w.sum() + self.mains_w[self.share > ALWAYS].sum())
        """What the devices draw between them when the house is at its quietest."""

    def _lay_out_switches(self) -> None:
        """The switch from mode i to mode j of the same device has the number `first_switch[i] + j`."""
        counts = np.bincount(self.device)
        sizes = counts[self.device]
        self.first_switch = sizes.cumsum() - sizes - (counts.cumsum() - counts)[self.device]
        self.source = source = np.repeat(np.arange(len(sizes)), sizes)
        self.target = target = np.arange(len(source)) - self.first_switch[source]
        switches = [mode.next.get(other, Switch()) for device, _, mode in self._owned for other in device.modes]
        between_w = self.mains_w[target] - self.mains_w[source]
        self.step_w = _given([switch.step_w for switch in switches], between_w)
        spread = np.where(self.mains_w[target] * self.mains_w[source], UNSEEN_SPREAD, STEP_SPREAD)
        spread_w = SPREAD_W + spread * np.abs(between_w) + np.hypot(self.wander_w[target], self.wander_w[source])
        self.step_spread_w = _given([switch.spread_w for switch in switches], spread_w)
        self.missed = np.array([switch.missed for switch in switches])
        self.by_hand = np.array([is_by_hand(device, name) for device, name, _ in self._owned])[source] & (
            source != target
        )
        self.reactive = np.array([device.reactive or "" for device, _, _ in self._owned])[source]

        steps_var = [switch.step_var for switch in switches]
        mode_var = np.where(self.power_w > 0, np.nan, 0)
        for _ in range(3):  # a mode's reactive power is that of the mode before it, plus the step
            for before, after, step_var in zip(source, target, steps_var, strict=True):
                if step_var is not None and np.isnan(mode_var[after]):
                    mode_var[after] = mode_var[before] + step_var
        self.step_var = _given(steps_var, mode_var[target] - mode_var[source])
        spread_var = SPREAD_W + REACTIVE_SPREAD * np.abs(self.step_var)
        self.spread_var = _given([switch.spread_var for switch in switches], spread_var)

    def _lay_out_ages(self) -> None:
        """Row `switch * len(AGES_S) + age` of `hazard`; row `mode * len(AGES_S) + age` of the others."""
        rates, spents = zip(*(hazards(device, name) for device, name, _ in self._owned), strict=True)
        self.hazard = np.concatenate(rates).ravel()
        by_age = np.empty((TRANSIENT + 1, len(self.names), len(AGES_S)))
        by_age[SPENT] = spents
        # Whole numbers add up exactly, so the sum of a hypothesis's marks identifies its configuration.
        classes = np.minimum(np.arange(len(AGES_S)), AGES_S.searchsorted(OLD_S)) // round(SAME_AGE / BIN)
        by_age[MARK] = np.floor(2.0**43 * np.sin((1 + classes + 64 * np.arange(len(self.names))[:, None]) ** 1.5))
        by_age[MARK, self.nothing] = 0
        by_age[DRAWN] = self.mains_w[:, None]
        by_age[VARIANCE] = (self.wander_w**2 + (LEVEL_SPREAD * self.mains_w) ** 2)[:, None]
        by_age[FLUTTER] = [[mode.flutter_w**2] for _, _, mode in self._owned]
        by_age[TRANSIENT] = [self.starts.transient(mode, AGES_S, 1.1 * AGES_S) for mode in range(len(self.names))]
        undone, spent = undo_hazards()
        remembered = np.zeros((len(by_age), *spent.shape))
        remembered[SPENT] = spent
        self.by_age = np.concatenate([by_age, remembered], axis=1).reshape(len(by_age), -1).T.copy()
        self.undone = np.append(np.zeros(by_age[SPENT].size), undone)
        slope = np.abs(np.diff(by_age[TRANSIENT], append=0)) / (BIN * AGES_S)
        self._slope = np.maximum.accumulate(slope[:, ::-1], axis=1)[:, ::-1]
        met = (AGES_S * np.exp(-by_age[SPENT]) * (AGES_S < 86400)).cumsum(axis=1)
        self.usual_age_s = AGES_S[(met < 0.3 * met[:, -1:]).sum(axis=1)]
        """How long a mode that is met at a random moment has lasted; on the young side, which forgives more."""


def _given(values: Sequence[float | None], default: Floats | float) -> Floats:
    given = np.array(values, np.float64)
    return np.where(np.isnan(given), default, given)
