"""From a name, which is free text, to an id, which is safe in any topic, tag or column."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from edged.base.errors import InputError
from edged.meter.settings import RESERVED_IDS
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.devices.types import TYPES, stem_of

LONGEST_NAME = 100
PARTS_OF_THE_PAGE = {*RESERVED_IDS, "not_settled_yet", "on_standby"} - {"time", "estimated"}


def shown_name(id: str, name: str | None = None) -> str:
    return name or TYPES.get(id) or id.replace("_", " ").strip().capitalize() or id


def checked_name(library: Library, name: str, own_id: str | None = None) -> str:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"a name has 1 to {LONGEST_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise InputError("a name is one line of text, with no control characters")
    if (stem := re.sub(r"[\s_-]+", "_", name.casefold())) in PARTS_OF_THE_PAGE and stem != own_id:
        raise InputError(f"{name} is what edged calls a part or a total of the house: choose another name")
    if any(device.id != own_id and _is_called(device, name) for device in library.appliances):
        raise InputError(f"there is already an appliance called {name}: choose another name, or merge the two")
    return name


def free_name(library: Library, name: str) -> str:
    """That name, or if an appliance has it, the same with the next number."""
    names = (name if number == 1 else f"{name[: LONGEST_NAME - 4]} {number}" for number in count(1))
    return next(one for one in names if not any(_is_called(device, one) for device in library.appliances))


def is_called(shown: str, typed: str) -> bool:
    return shown.casefold() == typed.casefold()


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
    return is_called(shown_name(device.id, device.name), name)
