"""What the detector hands to the search."""

from statistics import fmean
from typing import NamedTuple

from edged.base.arrays import Floats
from edged.nilm.devices.device import Reactive


class Change(NamedTuple):
    """The frames around a step: level up to `first`, moving from there, and level again from `last`."""

    time_s: Floats
    power_w: Floats
    first: int
    last: int
    halfway_s: float
    before_w: float
    step_w: float
    error_w: float  # of that step
    voltage_v: float
    reactive: Reactive | None
    step_var: float
    error_var: float
    beneath_var: float  # what the other loads draw

    @property
    def period_s(self) -> float:
        return float(self.time_s.item(-1) - self.time_s.item(0)) / (len(self.time_s) - 1)

    def less(self, predicted_w: Floats) -> "Change":
        """The deviation from a prediction: the e of equation 5."""
        before_w = fmean(predicted_w[: self.first].tolist())
        step_w = self.step_w - (fmean(predicted_w[self.last :].tolist()) - before_w)
        return self._replace(power_w=self.power_w - predicted_w + before_w, step_w=step_w)


class Look(NamedTuple):
    """The house at one moment: just after a change, or after a while without one."""

    start_s: float  # the first frame that this speaks of
    end_s: float  # the last frame that was needed
    two_back_s: float  # the frame two before that
    level_w: float
    noise_w: float  # of one cell
    heard_from_s: float  # that noise is mostly of the time since this
    threshold_w: float  # smaller steps go unseen
    doubt_w: float  # how far a stale solar reading may have put the level off
    slow: bool  # the frames are too far apart to show appliances
    change: Change | None
