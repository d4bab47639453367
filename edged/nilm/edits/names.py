"""From a name, which is free text, to an id, which is safe in any topic, tag or column."""

import unicodedata
from collections.abc import Collection
from itertools import count

from edged.base.errors import InputError
from edged.meter.settings import RESERVED_IDS
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.devices.types import TYPES, stem_of

LONGEST_NAME = 100


def shown_name(id: str, name: str | None = None) -> str:
    return name or TYPES.get(id) or id.replace("_", " ").strip().capitalize() or id


def checked_name(library: Library, name: str, own_id: str | None = None) -> str:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name has 1 to {LONGEST_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise InputError("a name is one line of text, with no control characters")
    if any(device.id != own_id and _is_called(device, name) for device in library.appliances):
        raise InputError(f"there is already an appliance called {name}: choose another name, or merge the two")
    return name


def new_id(name: str, taken: Collection[str]) -> str:
    stem = stem_of(name) or "appliance"
    ids = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(id for id in ids if id not in taken and id not in RESERVED_IDS)


def counted_types(library: Library) -> dict[str, str]:
    """The type under which each device's energy counts: a merged one has that of its appliance."""
    types = {device.id: device.type for device in library.devices}
    return {id: type for id, whole in library.wholes.items() if (type := types[whole])}


def find(devices: Collection[Device], text: str) -> Device:
    """By id, or else by name."""
    found = [device for device in devices if device.id == text] or [d for d in devices if _is_called(d, text)]
    if not found:
        known = ", ".join(device.id for device in devices) or "none"
        raise InputError(f"no appliance is called {text[:LONGEST_NAME]!r}; there are: {known}")
    return found[0]


def _is_called(device: Device, name: str) -> bool:
    return shown_name(device.id, device.name).casefold() == name.casefold()
