"""The library: a home's devices, and what its owner has said of them."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from edged.base.documents import Identifier, Section
from edged.base.errors import InputError
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device

FORMAT = 1
MAX_DEVICES = 200
MAX_CORRECTIONS = 200

Devices = Annotated[tuple[Device, ...], Field(max_length=MAX_DEVICES, fail_fast=True)]  # only one fault is reported


class Correction(Section):
    """The owner said that this run was not this device's."""

    device: Identifier
    start_s: float


class Library(Section):
    format: int = FORMAT
    revision: NonNegativeInt = 0
    devices: Devices = ()
    background: Background = Field(default_factory=Background)
    merged: dict[Identifier, Identifier] = Field({})  # each is still looked for, and is counted as part of the other
    forgotten: Devices = ()  # kept so that none is discovered again
    corrections: tuple[Correction, ...] = Field((), max_length=MAX_CORRECTIONS, fail_fast=True)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this edged reads format {FORMAT}, not {version}; upgrade edged")
        return version

    @field_validator("devices")
    @classmethod
    def _ids_differ(cls, devices: tuple[Device, ...]) -> tuple[Device, ...]:
        ids = [device.id for device in devices]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ValueError(f"two devices have the id {repeated[0]}")
        return devices

    @model_validator(mode="after")
    def _merges_are_direct(self) -> Self:
        if chained := [whole for whole in self.merged.values() if whole in self.merged]:
            raise ValueError(f"merged: {chained[0]} is itself merged, so nothing can be merged into it")
        return self

    @property
    def used_ids(self) -> set[str]:
        """History may be kept under any of these, so no new device takes one."""
        return {*self.merged, *(device.id for device in (*self.devices, *self.forgotten))}

    @property
    def wholes(self) -> dict[str, str]:
        """For each device, the appliance that it is counted as."""
        ids = dict.fromkeys(device.id for device in self.devices)
        return {id: self.merged[id] if self.merged.get(id) in ids else id for id in ids}

    @property
    def appliances(self) -> tuple[Device, ...]:
        """The devices that the owner sees."""
        wholes = self.wholes
        return tuple(device for device in self.devices if wholes[device.id] == device.id)

    def revised(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes | {"revision": self.revision + 1})

    def with_devices(self, devices: Iterable[Device]) -> Self:
        """The next revision, with these added, or in the place of those with the same ids."""
        by_id = {device.id: device for device in (*self.devices, *devices)}
        if len(by_id) > MAX_DEVICES:
            raise InputError(f"a library holds at most {MAX_DEVICES} devices: forget one first")
        forgotten = tuple(device for device in self.forgotten if device.id not in by_id)
        return self.revised(devices=tuple(by_id.values()), forgotten=forgotten)
