"""What a column's name suggests. The words are English, beside the OBIS codes that meters everywhere use."""

import re
from collections import Counter

from edged.io.recordings.columns import BATTERY, CURRENT, GRID, HOUSE, OUTDOOR, PLUG, REACTIVE, SOLAR, VOLTAGE, Column
from edged.io.recordings.units import ELECTRIC, ENERGY_J, POWER_UNITS

ID_DIGITS = 8
STEMS = {
    GRID: r"grid|mains|aggregate",
    HOUSE: r"house|use",
    SOLAR: r"(solar|pv|generation)_?\d*",
    BATTERY: r"battery",
    VOLTAGE: r"(.*_)?(voltage|volts|vrms1?|v1?)",
    CURRENT: r"current|irms|amps",
    REACTIVE: r"reactive",
    OUTDOOR: r"out(door|side)(_temp(erature)?)?",
}
_POWER = r"(p|ct|w|powerl?)_?\d*|.*_(p|ct|power)\d+|watts?|kw|(.*_)?(power|watts)(_.*)?"
_NODE_KEYS = r"(msg|seq|e|t|temp|i|q|s|va?|vrms|pf|f|pulse|pulses|pulsecount|analog|rssi)_?\d*|.*_(e|t|i|q|pf)\d+"
_OTHER_THINGS = (
    r"factor|apparent|reactive|temperature|humidity|frequency|voltage|time|timestamp|date|cost|price|credit|limit|gas"
)
_NUMBERINGS = r"(id|index|table|unnamed|current|duration)_?\d*|.*_(id|number|current|duration)"
_IMPORT = r"import[a-z]*|from_grid|purchased?|bought|1_(8|29)_\d"
_EXPORT = r"export[a-z]*|returned|return|feed_?in|to_grid|sold|surplus|inject[a-z]*|2_(8|29)_\d"
_SOLAR = r"solar|pv\d*|generat(ed|ion)|produc(ed|tion)"
_USE = r"consum[a-z]*|usage|used|load|home"
_TARIFF = r"t\d|(tariff|rate)_?\d|tariff|rate|(off|on|mid)?_?peak|shoulder|day|night|low|normal|high|\d_(8|29)_[1-9]"
_PLAIN = (
    r"k?wh?|watts?|power|energy|electric(al|ity)?|active|value|amount|quantity|volume|total|sum|mean|average|avg|meter|"
    r"readings?|read|register|interval|daily|today|per|of|in|off|on|mid|sensor|house"
)
_PHASE = r"l[123]|(phase|leg)_?[123abc]"


def says(column: Column, words: str) -> bool:
    return bool(re.search(f"(?<![^_])(?:{words})(?![^_])", column.words))


def has_stem(column: Column, quantity: str) -> bool:
    return bool(re.fullmatch(f"({STEMS[quantity]})(_power)?", column.path[-1]))


def may_be_power(column: Column) -> bool:
    """Whether it could hold a supply's power or energy."""
    if says(column, _OTHER_THINGS) and not (column.unit in ELECTRIC and says(column, "time")):
        return False
    if column.unit and column.unit not in ELECTRIC:
        return False
    if column.unit != column.unit_beside:  # a title's unit, or a column of units, is not that of a meter's number
        return True
    usual, count = Counter(column.cells).most_common(1)[0] if column.cells else ("", 0)
    is_constant_id = count > 0.9 * len(column.cells) and len(re.sub(r"[.,]\d\d?$|\D", "", usual)) >= ID_DIGITS
    if column.unit:
        return not (is_constant_id and usual.strip().isdigit()) and not re.fullmatch(_NUMBERINGS, column.path[-1])
    return not (is_constant_id or re.fullmatch(f"{_NODE_KEYS}|{_NUMBERINGS}", column.path[-1]))


def says_power(column: Column) -> bool:
    return column.unit in POWER_UNITS or (not column.unit and bool(re.fullmatch(_POWER, column.path[-1])))


def is_in_watts(column: Column) -> bool:
    """A node's clamps and the native plugs are, without saying so."""
    is_clamp = (column.key or "").endswith("_w") and column.path[-1][-1].isdigit()
    return not column.unit and (is_clamp or column.native.startswith(PLUG))


def says_import(column: Column) -> bool:
    is_money = says(column, r"import(?!s(_|$)|ed)[a-z]+") and not column.unit  # as importe is in Spanish
    return says(column, _IMPORT) and not is_money and not says(column, f"{_EXPORT}|battery")


def says_export(column: Column) -> bool:
    return says(column, _EXPORT) and not says(column, f"{_IMPORT}|battery")


def says_solar(column: Column) -> bool:
    return says(column, _SOLAR) and not says(column, f"{_IMPORT}|{_EXPORT}|{_USE}|battery")


def says_use(column: Column) -> bool:
    return says(column, _USE) and not says(column, f"{_IMPORT}|grid|net")


def says_own_use(column: Column) -> bool:
    """The part of the solar that stays in the house."""
    return says(column, _USE) and says(column, f"{_SOLAR}|self|direct(ly)?|battery")


def unknown_words(column: Column) -> list[str]:
    """Those of its name that could, in another language, say which way the energy went."""
    known = f"{_PLAIN}|{_USE}|{_TARIFF}|{_PHASE}"
    return [word for word in re.findall(r"[^\W\d_]{2,}", column.words) if not re.fullmatch(known, word)]


def says_extreme(column: Column) -> bool:
    """The highest or lowest power of an interval is not its mean. Energy at the peak is a tariff's."""
    return column.unit not in ENERGY_J and says(column, "peak|max|maximum|min|minimum")


def are_phases(columns: list[Column]) -> bool:
    return _differ_only_in(columns, _PHASE)


def are_tariffs(columns: list[Column]) -> bool:
    return _differ_only_in(columns, _TARIFF)


def _differ_only_in(columns: list[Column], words: str) -> bool:
    rests = {re.sub(f"(?<![^_])(?:{words})(?![^_])", "", column.words).replace("_", "") for column in columns}
    return len(rests) == 1 and all(says(column, words) for column in columns)
