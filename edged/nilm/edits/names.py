"""From a name, which is free text, to an id, which is safe in any topic, tag or column."""

import re
import unicodedata
from collections.abc import Collection
from itertools import count

from edged.base.errors import InputError
from edged.meter.settings import RESERVED_IDS
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library

LONGEST_NAME, LONGEST_STEM = 100, 40
TYPES = {  # with the name that is offered for each
    "fridge": "Fridge",
    "freezer": "Freezer",
    "dishwasher": "Dishwasher",
    "washer": "Washing machine",
    "dryer": "Tumble dryer",
    "kettle": "Kettle",
    "microwave": "Microwave",
    "toaster": "Toaster",
    "coffee_maker": "Coffee maker",
    "oven": "Oven",
    "hob": "Hob",
    "iron": "Iron",
    "vacuum_cleaner": "Vacuum cleaner",
    "lights": "Lights",
    "tv": "TV",
    "computer": "Computer",
    "hvac": "Heating or cooling",
}
_OTHER_NAMES = {  # and the types that they stand for, though some end in another's name
    "refrigerator": "fridge",
    "fridge_freezer": "fridge",
    "dish_washer": "dishwasher",
    "microwave_oven": "microwave",
    "washer_dryer": "washer",
    **dict.fromkeys(("hair_dryer", "blow_dryer", "hand_dryer", "towel_dryer", "pressure_washer", "power_washer")),
    **dict.fromkeys(("curling_iron", "soldering_iron", "waffle_iron")),
}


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
    stem = _stem(name) or "appliance"
    ids = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(id for id in ids if id not in taken and id not in RESERVED_IDS)


def type_of(name: str) -> str | None:
    """The type that a name ends in, as "Garage fridge" and "Fridge 2" do."""
    ending = f"_{_stem(name)}".rstrip("_0123456789")
    types = _OTHER_NAMES | {stem: type for type, usual in TYPES.items() for stem in (type, _stem(usual))}
    return next((type for stem, type in types.items() if ending.endswith(f"_{stem}")), None)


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


def _stem(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall(r"[a-z0-9]+", letters))[:LONGEST_STEM].rstrip("_")
