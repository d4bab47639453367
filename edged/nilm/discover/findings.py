"""What discovery found, and how it enters a library that its owner may have changed meanwhile."""

from typing import Self

from pydantic import Field

from edged.base.documents import Section
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library

LONGER = 1.25  # the rest of the house is described anew once it has been watched this much longer
ENOUGH_DAYS = 7.0  # and so many fresh days are worth any number of old ones


class Findings(Section):
    devices: tuple[Device, ...] = ()  # new loads, and unnamed ones that were fitted again
    dropped: tuple[str, ...] = ()  # unnamed loads whose runs have turned out to be others'
    merged: dict[str, str] = Field({})  # the parts of appliances that the owner marked
    background: Background | None = None

    def followed_by(self, later: Self) -> Self:
        earlier = (device for device in self.devices if device.id not in later.dropped)
        return type(self)(
            devices=tuple({device.id: device for device in (*earlier, *later.devices)}.values()),
            dropped=(*self.dropped, *later.dropped),
            merged=self.merged | later.merged,
            background=_better(self.background, later.background),
        )

    def added_to(self, library: Library) -> Library:
        """The very same library, if there is nothing to add. What the owner has named or forgotten is left alone."""
        unnamed = {device.id: device for device in library.devices if device.discovered}
        devices = [
            device.model_copy(update=unnamed[device.id].model_dump(include={"name", "type"}))
            if device.id in unnamed and device.discovered
            else device
            for device in self.devices
            if device.marks or device.id in unnamed or device.id not in library.used_ids
        ]
        marked = {device.id for device in devices if device.marks}
        # The earlier parts of a marked appliance make way for its new ones.
        dropped = {
            id
            for id in self.dropped
            if (id in unnamed and library.members(id) == [id]) or library.wholes.get(id) in marked
        }
        watched = self.background.days / max(library.background.days, 1e-9) if self.background else 0
        if not devices and not dropped and watched < LONGER:
            return library
        kept = tuple(device for device in library.devices if device.id not in dropped)
        merged = {part: whole for part, whole in library.merged.items() if part not in marked} | self.merged
        changes = {"devices": kept, "merged": merged, "background": _better(library.background, self.background)}
        return library.model_copy(update=changes).with_devices(devices)


def _better(older: Background | None, newer: Background | None) -> Background | None:
    """Loads that were kept in the background are the library's own once they have been discovered."""
    return (
        newer if newer and (not older or older.loads or newer.days * LONGER >= min(older.days, ENOUGH_DAYS)) else older
    )
