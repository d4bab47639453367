"""The library: a home's devices, and what its owner has said of them."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from itertools import takewhile
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from edged.base.documents import Identifier, Section
from edged.base.errors import InputError
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device

FORMAT = 2
MAX_DEVICES = 200
MAX_CORRECTIONS = 2000

Devices = Annotated[tuple[Device, ...], Field(max_length=MAX_DEVICES, fail_fast=True)]  # only one fault is reported


class Correction(Section):
    """The owner said that this run was not this device's."""

    device: Identifier
    start_s: float
    end_s: float | None = None
    to: Identifier | None = None  # the part that gets the run's energy
    rival: bool = False  # that part was made for this run


class Fingerprint(NamedTuple):
    """Tells whether two libraries split a signal alike. Names, merges and corrections play no part in that."""

    outline: str  # which devices there are, when they were in use, and the models that the owner stands for
    detail: str  # the models that edged keeps refitting by itself, and the background


class Library(Section):
    format: int = FORMAT
    revision: NonNegativeInt = 0
    devices: Devices = ()
    background: Background = Field(default_factory=Background)
    merged: dict[Identifier, Identifier] = Field({})  # each is still looked for, and is counted as part of the other
    installed: dict[Identifier, date] = Field({})  # it is not looked for before this day
    retired: dict[Identifier, date] = Field({})  # nor from this day on, but its past stays its own
    forgotten: Devices = ()  # kept so that none is discovered again
    corrections: tuple[Correction, ...] = Field((), max_length=MAX_CORRECTIONS, fail_fast=True)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if not 1 <= version <= FORMAT:
            raise ValueError(f"this edged reads formats up to {FORMAT}, not {version}; upgrade edged")
        return FORMAT  # each has only added keys

    @field_validator("devices")
    @classmethod
    def _ids_differ(cls, devices: tuple[Device, ...]) -> tuple[Device, ...]:
        ids = [device.id for device in devices]
        if repeated := [id for id in ids if ids.count(id) > 1]:
            raise ValueError(f"two devices have the id {repeated[0]}")
        return devices

    @model_validator(mode="after")
    def _merges_end(self) -> Self:
        for id in self.merged:
            if id in self._above(id):
                raise ValueError(f"merged: {id} ends up as a part of itself")
        return self

    @property
    def used_ids(self) -> set[str]:
        """History may be kept under any of these, so no new device takes one."""
        return {
            *self.merged,
            *self.installed,
            *self.retired,
            *(device.id for device in (*self.devices, *self.forgotten)),
        }

    @property
    def wholes(self) -> dict[str, str]:
        """For each device, the appliance that it is counted as."""
        ids = dict.fromkeys(device.id for device in self.devices)
        return {id: [id, *takewhile(ids.__contains__, self._above(id))][-1] for id in ids}

    @property
    def appliances(self) -> tuple[Device, ...]:
        """The devices that the owner sees."""
        wholes = self.wholes
        return tuple(device for device in self.devices if wholes[device.id] == device.id)

    def members(self, id: str) -> list[str]:
        """The device, and all that was merged into it or into one of those."""
        return [id, *(part for part in self.merged if id in self._above(part))]

    def in_use_on(self, day: date | None) -> Self:
        """With only the devices that the home had then. None is before any date."""
        absent = {id for id, first in self.installed.items() if day is None or day < first}
        absent |= {id for id, gone in self.retired.items() if day is not None and day >= gone}
        absent = {member for id in absent for member in self.members(id)}
        return self.model_copy(update={"devices": tuple(device for device in self.devices if device.id not in absent)})

    def fingerprint(self, metered: Collection[str] = ()) -> Fingerprint:
        outline = [repr(sorted(self.installed.items())), repr(sorted(self.retired.items()))]
        outline += [repr(self.members(id)) for id in sorted({*self.installed, *self.retired})]
        detail = [self.background.model_dump_json()]
        for device in self.devices:
            outline.append(device.id)
            model = device.model_dump_json(exclude={"name", "last_runs", "probability", "marks"}, exclude_defaults=True)
            (detail if device.discovered or device.id in metered else outline).append(model)
        return Fingerprint(*(hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16] for texts in (outline, detail)))

    def revised(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes | {"revision": self.revision + 1})

    def with_devices(self, devices: Iterable[Device]) -> Self:
        """The next revision, with these added, or in the place of those with the same ids."""
        by_id = {device.id: device for device in (*self.devices, *devices)}
        if len(by_id) > MAX_DEVICES:
            raise InputError(f"a library holds at most {MAX_DEVICES} devices: forget one first")
        forgotten = tuple(device for device in self.forgotten if device.id not in by_id)
        return self.revised(devices=tuple(by_id.values()), forgotten=forgotten)

    def _above(self, id: str) -> Iterator[str]:
        """What it was merged into, what that was merged into, and so on."""
        for _ in self.merged:
            if id not in self.merged:
                return
            yield (id := self.merged[id])
