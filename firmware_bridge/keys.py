"""One name and one unit for each quantity, whatever a firmware or emonHub calls it."""

import math
import re
from collections.abc import Container, Iterable
from functools import lru_cache

from firmware_bridge.messages import Values

# A pattern's group is the clamp, phase or sensor, and is 1 where it is left out.
NAMES = {
    r"msg2?|seq": "seq",
    r"v(?:rms)?(\d)?": "v{}_v",
    r"(?:p|ct|powerl?)(\d\d?)": "p{}_w",
    r"q(\d\d?)": "q{}_var",
    r"s(\d\d?)": "s{}_va",
    r"i(?:rms)?(\d\d?)": "i{}_a",
    r"pf(\d\d?)": "pf{}",
    r"e(\d\d?)": "e{}_wh",
    r"(?:t|temp)(\d)|temperature": "t{}_c",
    r"external[ _]temperature": "t2_c",
    r"pulses?(\d)?(?:count)?": "pulse{}",
    r"power1pluspower2": "p1plus2_w",
    r"f": "f_hz",
    r"analog\d?": "analog",
    r"digital": "digital",
    r"humidity": "humidity",
    r"battery": "battery_v",
    r"node": "node",
    r"rssi": "rssi_dbm",
    r"ac": "ac",
    r"cal": "cal",
}
SOLE = "value"  # the one number that a smart plug or a thermometer publishes


def sole(number: int) -> str:
    """The key of one of a plug's outlets or phases, where it publishes a list."""
    return SOLE if number == 1 else f"{SOLE}{number}"


_OURS = {name for n in range(1, 13) for name in (sole(n), *(name.format(n) for name in NAMES.values()))}
NO_SENSOR_C = 300  # this and above are fault codes
MAX_MAINS_V = 280  # a whole number above it is in hundredths
MAX_BATTERY_V = 20
LEAST_MAINS_V = 50
_FURTHER_PHASES = ("v2_v", "v3_v")
MAX_MAGNITUDE = 2**32  # no firmware counts further


@lru_cache(maxsize=1024)
def canonical(key: str) -> str | None:
    """Our name for a key, such as `p1_w` for `P1`, `ct1`, `power1` or `p1_w`. None for a key that is no quantity."""
    key = key.lower()
    if key in _OURS:
        return key
    for pattern, name in NAMES.items():
        if match := re.fullmatch(pattern, key, re.ASCII):
            return name.format(int(match[1] or 1) if match.lastindex else 1)
    return None


def in_our_units(pairs: Iterable[tuple[str, float]]) -> Values:
    """A frame's quantities, from the keys and numbers that a node sent."""
    sent = {key: number for key, number in pairs if abs(number) <= MAX_MAGNITUDE}  # which NaN is not
    values = {name: number for key, number in sent.items() if (name := canonical(key))}
    if "vrms" in sent:
        values = _from_discrete_sampling(values)
    for name in _FURTHER_PHASES:
        if values.get(name, LEAST_MAINS_V) < LEAST_MAINS_V:  # an input that is not in use
            del values[name]
    return {name: number for name, number in values.items() if name[0] != "t" or number < NO_SENSOR_C}


def is_taken_as_sent(name: str, keys: Container[str]) -> bool:
    """Whether `in_our_units` passes on any modest number for this quantity, in a frame with these keys."""
    return "vrms" not in keys and name[0] != "t" and name not in _FURTHER_PHASES


def _from_discrete_sampling(values: Values) -> Values:
    """The firmware that says `vrms` may count hundredths of a volt, and tenths of a degree from sensor 0."""
    if values["v1_v"] > MAX_MAINS_V and math.modf(values["v1_v"])[0] == 0:
        values["v1_v"] /= 100
    if "t0_c" in values:
        tenths = {int(name[1]): values.pop(name) for name in list(values) if name[0] == "t"}
        values |= {f"t{sensor + 1}_c": number / 10 for sensor, number in tenths.items()}
    if values["v1_v"] < MAX_BATTERY_V:  # no AC adapter: this is the battery, and the powers are only apparent
        values["battery_v"] = values.pop("v1_v")
        values = {re.sub(r"^p(\d+)_w", r"s\1_va", name): number for name, number in values.items()}
    return values
