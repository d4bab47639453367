"""Estimates against plug meters. The error is misassigned energy over true energy, so reporting nothing scores 1."""

from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Estimates
from edged.nilm.devices.library import Library

ON_W = 15.0  # above its standby, an appliance counts as running


@dataclass(slots=True)
class ErrorSums:
    """One appliance's sums over the frames in which its plug had a reading."""

    standby_w: float
    seconds: float = 0.0
    true_j: float = 0.0
    estimated_j: float = 0.0
    wrong_j: float = 0.0
    both_on_s: float = 0.0
    each_on_s: float = 0.0

    def add(self, span_s: Floats, plug_w: Floats, estimate_w: Floats) -> None:
        span_s, plug_w = span_s * np.isfinite(plug_w), np.nan_to_num(plug_w)
        on, said = plug_w > self.standby_w + ON_W, estimate_w > self.standby_w + ON_W
        self.seconds += span_s.sum()
        self.true_j += float(span_s @ plug_w)
        self.estimated_j += float(span_s @ estimate_w)
        self.wrong_j += float(span_s @ np.abs(estimate_w - plug_w))
        self.both_on_s += float(span_s @ (on & said))
        self.each_on_s += float(span_s @ on + span_s @ said)

    @property
    def mean_w(self) -> float:
        return self.true_j / (self.seconds or np.nan)

    @property
    def mae_w(self) -> float:
        return self.wrong_j / (self.seconds or np.nan)

    @property
    def f1(self) -> float:
        return 2 * self.both_on_s / (self.each_on_s or np.nan)

    @property
    def energy_ratio(self) -> float:
        return self.estimated_j / (self.true_j or np.nan)


class Score:
    """Give it the frames, and the estimates as they follow. A plug that is in no library is estimated at nothing."""

    def __init__(self, library: Library) -> None:
        self._standby_w = {device.id: device.standby_w for device in library.devices}
        self._waiting = Frames.join([])
        self.tallies: dict[str, ErrorSums] = {}

    def add(self, frames: Frames, estimates: Estimates) -> None:
        waiting = Frames.join([self._waiting, frames])
        truth, self._waiting = waiting[: len(estimates)], waiting[len(estimates) :]
        for plug, plug_w in truth.plugs_w.items():
            estimate_w = estimates.of(plug) if plug in estimates.parts else np.zeros(len(truth))
            self.tallies.setdefault(plug, ErrorSums(self._standby_w.get(plug, 0.0))).add(
                truth.span_s, plug_w, estimate_w
            )

    @property
    def error(self) -> float:
        tallies = self.tallies.values()
        return sum(tally.wrong_j for tally in tallies) / (sum(tally.true_j for tally in tallies) or np.nan)
