"""What discovery found, and how it enters a library that its owner may have changed meanwhile."""

from typing import Self

from edged.base.documents import Section
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library

LONGER = 1.25  # the rest of the house is described anew once it has been watched this much longer
ENOUGH_DAYS = 7.0  # and so many fresh days are worth any number of old ones


class Findings(Section):
    devices: tuple[Device, ...] = ()  # new loads, and unnamed ones that were fitted again
    background: Background | None = None

    def followed_by(self, later: Self) -> Self:
        devices = {device.id: device for device in (*self.devices, *later.devices)}
        return type(self)(devices=tuple(devices.values()), background=_better(self.background, later.background))

    def added_to(self, library: Library) -> Library:
        """The very same library, if there is nothing to add. What the owner has named or forgotten is left alone."""
        unnamed = {device.id: device for device in library.devices if device.discovered}
        devices = [
            device.model_copy(update=unnamed[device.id].model_dump(include={"name", "type"}))
            if device.id in unnamed
            else device
            for device in self.devices
            if device.id in unnamed or device.id not in library.used_ids
        ]
        watched = self.background.days / max(library.background.days, 1e-9) if self.background else 0
        if not devices and watched < LONGER:
            return library
        return library.with_devices(devices).model_copy(
            update={"background": _better(library.background, self.background)}
        )


def _better(older: Background | None, newer: Background | None) -> Background | None:
    return newer if newer and (not older or newer.days * LONGER >= min(older.days, ENOUGH_DAYS)) else older
