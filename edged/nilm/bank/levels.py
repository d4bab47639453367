"""What the level and the noise of the house say between switches; and its floor, which is the always-on."""

from collections.abc import Sequence
from math import exp, log

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.looks import Look
from edged.nilm.bank.models import DRAWN, FLUTTER, SPREAD_W, VARIANCE, Models
from edged.nilm.bank.student import peak
from edged.nilm.devices.background import Background

IMPOSSIBLE = 1e-4  # the weight left to a hypothesis that draws more than the house
BELOW_FLOOR = 0.01  # and to one that draws more than the house less its always-on
BELOW_FLOOR_S = 1200.0  # for this long
LEVEL_S = 3600.0  # the rest of the house takes a fresh level about this often
BUSY_W = 400.0  # how far from its floor a busy house is
MOST_IDLE = 0.998
FLOOR_HOURS = 24
NOISE_S = 400.0  # the rest of the house takes a fresh noise about this often
CALM_W = 2.0  # less noise than this is all the same
NOISE_STEP = 0.03  # of the running median of the noise
NOISE_SHARE = 0.005  # large loads are noisier
FLUTTER_WIDTH, NOISE_WIDTH = 0.3, 0.45  # in log watts: of a known mode's noise, and of the rest of the house's
ODD_NOISE = 0.005


class Levels:
    """Methods take `totals`: for each hypothesis, the columns of `Models.by_age` summed over its devices."""

    def __init__(self, models: Models, background: Background, lows_w: Sequence[float] = ()) -> None:
        self._least_w, self._standby_w = models.least_w, float(models.standby_w.sum())
        self._idle, self._idle_w = min(background.idle, MOST_IDLE), background.idle_w
        self.lows_w = list(lows_w or ([] if background.always_on_w is None else [background.always_on_w] * 3))
        """The lowest level of each of the last hours, less what the devices always draw."""
        self._hour: float | None = None
        self._noise_w = 1.5 * CALM_W
        self.always_on_w = 0.0
        self._find_floor()

    def note(self, look: Look) -> None:
        """The floor owes nothing to the hypotheses, or a wrong one could lower it and so confirm itself."""
        low_w, hour = round(max(look.level_w - self._least_w, 0), 1), look.end_s // 3600
        if self.lows_w and self._hour in (hour, None):
            low_w = min(low_w, self.lows_w.pop())
        self.lows_w, self._hour = [*self.lows_w[1 - FLOOR_HOURS :], low_w], hour
        self._find_floor()
        self._noise_w *= exp(NOISE_STEP if look.noise_w + CALM_W > self._noise_w else -NOISE_STEP)

    def possible(self, look: Look, totals: Floats) -> Floats:
        """A device cannot be on while the house draws less than it."""
        short_w = np.minimum(look.level_w - totals[:, DRAWN], 0)
        possible: Floats = (
            np.exp(-0.5 * short_w**2 / (totals[:, VARIANCE] + (look.noise_w**2 + SPREAD_W**2))) + IMPOSSIBLE
        )
        return possible

    def suits(self, look: Look, totals: Floats, elapsed_s: float) -> Floats:
        """How well the rest of the house is explained, for having been like this for so long."""
        above_w = look.level_w - self._standby_w - self.always_on_w - totals[:, DRAWN]
        variance = totals[:, VARIANCE] + (look.noise_w**2 + self._idle_w**2)
        level = self._idle * peak(above_w, variance) + (1 - self._idle) / BUSY_W
        below = np.exp(-0.5 * np.minimum(above_w, 0) ** 2 / variance) + BELOW_FLOOR
        suits: Floats = level ** min(elapsed_s / LEVEL_S, 1) * below ** min(elapsed_s / BELOW_FLOOR_S, 1)
        return suits

    def sounds(self, look: Look, totals: Floats, elapsed_s: float) -> Floats:
        """The house is as noisy as the noisier of its known devices and its rest."""
        heard = log(look.noise_w + CALM_W)
        known = np.log(np.sqrt(np.maximum(totals[:, FLUTTER], 0)) + CALM_W)
        rest = np.log(self._noise_w + NOISE_SHARE * np.maximum(look.level_w - totals[:, DRAWN], 0))
        over_known = 1 / (1 + np.exp((known - heard) / FLUTTER_WIDTH))
        over_rest = 1 / (1 + np.exp((rest - heard) / NOISE_WIDTH))
        density: Floats = over_known * over_rest * ((1 - over_known) / FLUTTER_WIDTH + (1 - over_rest) / NOISE_WIDTH)
        return (density + ODD_NOISE) ** min(elapsed_s / NOISE_S, 1)

    def _find_floor(self) -> None:
        """Once there are a few hours, the lowest is passed over: it may have held a tripped breaker."""
        if self.lows_w:
            self.always_on_w = sorted(self.lows_w)[len(self.lows_w) > FLOOR_HOURS // 4]
