"""What was learnt, and how it enters a library."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.learn.stays import Stay


@dataclass(frozen=True, slots=True)
class Fit:
    """A model and how well it fits. Where the data cannot support one, `device` is None and `note` says why."""

    id: str
    device: Device | None
    switches: int = 0
    seen_in_mains: int = 0
    explained: float | None = None  # the share of its energy that the model reproduces, given the switches
    note: str | None = None
    stays: Sequence[Stay] = field(default=(), repr=False, compare=False)  # that it was fitted to


@dataclass(frozen=True, slots=True)
class Lesson:
    fits: Sequence[Fit]
    background: Background | None = None

    def added_to(self, library: Library) -> Library:
        """A device that is learnt again keeps the name, the type and the marks that its owner gave it."""
        labels = {device.id: device.model_dump(include={"name", "type", "marks"}) for device in library.devices}
        devices = [fit.device.model_copy(update=labels.get(fit.id)) for fit in self.fits if fit.device]
        return library.with_devices(devices).model_copy(update={"background": self.background or library.background})
