"""The types of appliance, and the names that stand for them."""

import re
import unicodedata

LONGEST_STEM = 40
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
    "shower": "Shower",
    "heater": "Heater",
    "ev_charger": "Car charger",
    "hvac": "Heating or cooling",
}
_OTHER_NAMES = {  # and the types that they stand for, though some end in another's name
    "refrigerator": "fridge",
    "fridge_freezer": "fridge",
    "dish_washer": "dishwasher",
    "microwave_oven": "microwave",
    "washer_dryer": "washer",
    **dict.fromkeys(("car", "ev", "wallbox"), "ev_charger"),
    **dict.fromkeys(("heat_pump", "air_conditioner", "air_conditioning", "aircon", "furnace"), "hvac"),
    "cooker": "oven",
    **dict.fromkeys(("hair_dryer", "blow_dryer", "hand_dryer", "towel_dryer", "pressure_washer", "power_washer")),
    **dict.fromkeys(("curling_iron", "soldering_iron", "waffle_iron")),
}


def type_of(name: str) -> str | None:
    """The type that a name ends in, as "Garage fridge" and "Fridge 2" do."""
    ending = f"_{stem_of(name)}".rstrip("_0123456789")
    types = _OTHER_NAMES | {stem: type for type, usual in TYPES.items() for stem in (type, stem_of(usual))}
    return next((type for stem, type in types.items() if ending.endswith(f"_{stem}")), None)


def stem_of(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall(r"[a-z0-9]+", letters))[:LONGEST_STEM].rstrip("_")
