"""Units as headers and cells spell them."""

import re
import unicodedata

UNITS = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3, "mw": 1e-3, "va": 1.0, "kva": 1e3, "var": 1.0, "kvar": 1e3}
UNITS |= {"v": 1.0, "kv": 1e3, "mv": 1e-3, "a": 1.0, "ma": 1e-3, "°c": 1.0, "c": 1.0}
ENERGY_J = {"wh": 3600.0, "kwh": 3.6e6}
POWER_UNITS = ("w", "watt", "watts", "kw", "mw")

_ALL = UNITS | ENERGY_J
_SPELLINGS = {r"kilo-?watts?|\bk w(?=h?\b)": "kw", r"(?:\b|(?<=k))w(?:att)?[-·\s]?h(?:ours?|rs?)?\b": "wh"}
_AT_THE_END = re.compile(rf"(.+?)[\s_(\[/]+(?:in )?({'|'.join(_ALL)})[)\]]?")
_ANYWHERE = re.compile(r"kwh|(?<![a-z])kw(?![a-z])|(?<=[(\[])wh(?![a-z])")  # these are part of no word


def is_unit(text: str) -> bool:
    return text.strip("()[] ").lower() in _ALL


def split_unit(name: str) -> tuple[str, str]:
    """`Power (kW)` is power and kw, and `kWh used` is used and kwh. The unit is empty if none is stated."""
    name = unicodedata.normalize("NFKC", name).strip().lower()
    for spelling, unit in _SPELLINGS.items():
        name = re.sub(spelling, unit, name)
    if name in (*POWER_UNITS, *ENERGY_J):
        return name, name
    if match := _AT_THE_END.fullmatch(name):
        return match[1], match[2]
    if match := _ANYWHERE.search(name):
        return name.replace(match[0], " "), match[0]
    return name, ""
