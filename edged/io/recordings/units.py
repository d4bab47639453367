"""Units as headers and cells spell them."""

import re
import unicodedata

UNITS = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3, "mw": 1e-3, "va": 1.0, "kva": 1e3, "var": 1.0, "kvar": 1e3}
UNITS |= {"v": 1.0, "kv": 1e3, "mv": 1e-3, "a": 1.0, "ma": 1e-3, "°c": 1.0, "c": 1.0}
ENERGY_J = {"wh": 3600.0, "kwh": 3.6e6, "mwh": 3.6e9}
POWER_UNITS = ("w", "watt", "watts", "kw", "mw")
ELECTRIC = (*POWER_UNITS, *ENERGY_J)  # the units in which a supply can be given
FOREIGN = "foreign"  # stands for any unit of something else, such as gas or money

_ALL = UNITS | ENERGY_J
_SPELLINGS = {r"kilo-?watts?|\bk w(?=h?\b)": "kw", r"(?:\b|(?<=k))w(?:att)?[-·\s]?h(?:ours?|rs?)?\b": "wh"}
_AT_THE_END = re.compile(rf"(.+?)[\s_(\[/]+(?:in )?({'|'.join(_ALL)})[)\]]?")
_ANYWHERE = re.compile(r"kwh|(?<![a-z])(?:kw|m?wh)(?![a-z])|(?<=[\s_(\[])w(?=[\s_)\]])")  # these are part of no word
_FOREIGN = re.compile(
    r"(?<![a-z])(?:k?var?h|m3|ft3|therms?|ccf|hz|eur|gbp|usd)(?![a-z])|[%€$£]|(?:(?<![a-z])[a-z]{1,3}2?/|per )kwh"
)
_SHOWN = {"kw": "kW", "mw": "mW", "wh": "Wh", "kwh": "kWh", "mwh": "MWh", "va": "VA", "kva": "kVA"}


def is_unit(text: str) -> bool:
    return text.strip("()[] ").lower() in _ALL


def unit_of(cell: str) -> str:
    """The unit that a cell holds and nothing else, or nothing."""
    cell = unicodedata.normalize("NFKC", cell).strip("()[] ").lower()
    return cell if cell in _ALL else FOREIGN if _FOREIGN.fullmatch(cell) else ""


def shown(unit: str) -> str:
    return _SHOWN.get(unit, "W")


def split_unit(name: str) -> tuple[str, str]:
    """`Power (kW)` is power and kw, and `kWh used` is used and kwh. The unit is empty if none is stated."""
    name = re.sub(r"(?<=[a-z][a-jln-z])(Wh?)$", r" \1", unicodedata.normalize("NFKC", name).strip()).lower()
    for spelling, unit in _SPELLINGS.items():
        name = re.sub(spelling, unit, name)
    if name in ELECTRIC:
        return name, name
    if _FOREIGN.search(name):
        return name, FOREIGN
    at_the_end, anywhere = _AT_THE_END.fullmatch(name), _ANYWHERE.search(name)
    if at_the_end and (at_the_end[2] in ELECTRIC or not anywhere):  # in `kWh phase A`, A is no unit
        return at_the_end[1], at_the_end[2]
    if anywhere:
        return f"{name[: anywhere.start()]} {name[anywhere.end() :]}", anywhere[0]
    return name, ""


def units_for_cells(spacing_s: float) -> dict[str, float]:
    """What brings a cell that carries its own unit to the native one, energy being that of such an interval."""
    return UNITS | {unit: joules / (spacing_s or 1.0) for unit, joules in ENERGY_J.items()}
