"""Clamps to the house: the one place where channels are scaled and added, for live frames and recorded ones."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cache, reduce
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.meter.limits import RANGES
from edged.meter.settings import Channel, Channels
from firmware_bridge.keys import SOLE, sole

IDLE_W = 20.0  # an inverter below this adds next to nothing to the grid's current

Columns = Mapping[str, Floats]
"""Clamps as they came, by node and quantity: `emontx:p1_w`."""


@cache
def keys_for(quantity: str, number: int) -> tuple[str, ...]:
    """Where a node may give a channel's quantity, best first."""
    return {
        "power": (f"p{number}_w", f"s{number}_va", sole(number)),  # with no AC adapter, apparent power is all there is
        "reactive": (f"q{number}_var",),
        "current": (f"i{number}_a",),
        "voltage": (f"v{(number - 1) % 3 + 1}_v", "v1_v"),  # three-phase boards pair clamps 1 and 4 with phase 1
        "temperature": (f"t{number}_c", SOLE),
    }[quantity]


def key_of(quantity: str, number: int, given: Container[str]) -> str | None:
    for key in keys_for(quantity, number):
        if key in given:
            return key
    return None


class Summand(NamedTuple):
    """One clamp's part in a quantity of the house."""

    node: str
    keys: tuple[str, ...]  # best first
    weight: float
    is_needed: bool  # or else it counts as 0 where it is missing and another is not


Sum = Sequence[Summand]


def sum_of(quantity: str, channels: Sequence[Channel], *, needed: bool = True) -> list[Summand]:
    def weight(scale: float) -> float:
        return 1 / len(channels) if quantity == "voltage" else abs(scale) if quantity == "current" else scale

    return [Summand(c.node, keys_for(quantity, c.number), weight(c.scale), needed) for c in channels]


class Wiring(NamedTuple):
    """What a home's `channels` mean: the clamps that make up each quantity."""

    grid: Sum
    solar: Sum
    battery: Sum
    plugs: Mapping[str, Sum]
    conditions: Mapping[str, Sum]  # by field of `Frames`

    @classmethod
    def of(cls, channels: Channels) -> Self:
        grid = channels.grid
        solar = channels.solar
        battery = channels.battery
        conditions = {
            "voltage_v": sum_of("voltage", grid),
            "current_a": sum_of("current", grid),
            "reactive_var": sum_of("reactive", grid) + sum_of("reactive", (*solar, *battery), needed=False),
        }
        if channels.outdoor:
            conditions["outdoor_c"] = sum_of("temperature", [channels.outdoor])
        return cls(
            sum_of("power", grid, needed=False),
            sum_of("power", solar, needed=False),
            sum_of("power", battery, needed=False),
            {plug: sum_of("power", clamps) for plug, clamps in channels.plugs.items()},
            conditions,
        )

    def clamp_keys(self) -> dict[str, list[str]]:
        """By node, the grid's first, all that `combine` may look for but the thermometer."""
        electric = (summands for name, summands in self.conditions.items() if name != "outdoor_c")
        keys: dict[str, list[str]] = defaultdict(list)
        for summand in chain(self.grid, self.solar, self.battery, *self.plugs.values(), *electric):
            keys[summand.node] += [key for key in summand.keys if key not in keys[summand.node]]
        return keys


def added(parts: Sequence[tuple[Floats | float, bool]]) -> Floats | float:
    """Weighted readings, each with whether it is needed. NaN where one that is needed is missing, or all are."""
    if len(parts) == 1:
        return parts[0][0]
    summed: Floats | float = sum((part if is_needed else _or_zero(part) for part, is_needed in parts), start=0.0)
    if not parts or any(is_needed for _, is_needed in parts):
        return summed
    return np.where(reduce(np.logical_and, (np.isnan(part) for part, _ in parts)), np.nan, summed)


def total(summands: Sum, columns: Columns) -> Floats | float:
    return added([(_weighted(summand, columns), summand.is_needed) for summand in summands])


def adjust(summands: Sum, columns: dict[str, Floats], power_w: Floats) -> None:
    """Make the clamps add up to this power, by changing the first of them."""
    first = summands[0]
    others_w = _or_zero(total(summands[1:], columns))
    given = [name for key in first.keys if (name := f"{first.node}:{key}") in columns]
    changed = ~np.isnan(power_w) & (power_w != total(summands, columns))
    for name in given:  # in the column that gave the reading, or else the last
        here = changed if name == given[-1] else changed & ~np.isnan(columns[name])
        columns[name] = np.where(here, (power_w - others_w) / first.weight, columns[name])
        changed = changed & ~here


def house_frames(
    time_s: Floats,
    span_s: ArrayLike,
    grid_w: Floats,
    solar_w: ArrayLike = 0.0,
    battery_w: ArrayLike = 0.0,
    plugs_w: Mapping[str, Floats] | None = None,
    **others: ArrayLike,
) -> Frames:
    """The house's frames, from its supplies and any other fields of `Frames`. A supply that was not heard is NaN."""
    beside_solar_w = grid_w + _or_zero(battery_w)
    # Panels that are not heard make at least what is exported. An inverter's draw at night is the house's.
    generated_w = np.maximum(np.where(np.isnan(solar_w), -beside_solar_w, solar_w), 0.0)
    others["supply_stale"] = np.logical_or(others.get("supply_stale", False), np.isnan(np.add(solar_w, battery_w)))
    for name in RANGES.keys() & others.keys():
        (low, high) = RANGES[name]
        values = np.asarray(others[name])
        others[name] = np.where((values >= low) & (values <= high), values, np.nan)
    if "current_a" in others:
        others["current_a"] = np.where(generated_w + np.abs(_or_zero(battery_w)) < IDLE_W, others["current_a"], np.nan)
    house_w = np.maximum(beside_solar_w + generated_w, 0.0)
    return Frames.of(time_s, house_w, span_s, plugs_w=plugs_w, grid_w=grid_w, solar_w=generated_w, **others)


def combine(wiring: Wiring, columns: Columns, time_s: Floats, span_s: ArrayLike, **others: ArrayLike) -> Frames:
    """The house's frames from its clamps. A grid clamp that is missing counts as 0, and makes the frame estimated."""
    zeros = np.zeros(len(time_s))
    others["estimated"] = np.logical_or(others.get("estimated", False), _lacks_any(wiring.grid, columns))
    others["supply_stale"] = _lacks_any((*wiring.solar, *wiring.battery), columns)
    others |= {name: total(summands, columns) for name, summands in wiring.conditions.items()}
    return house_frames(
        time_s,
        span_s,
        _or_zero(total(wiring.grid, columns)) + zeros,
        total(wiring.solar, columns),
        total(wiring.battery, columns),
        {plug: np.maximum(total(summands, columns), zeros) for plug, summands in wiring.plugs.items()},
        **others,
    )


def _weighted(summand: Summand, columns: Columns) -> Floats | float:
    column: Floats | float = np.nan
    for key in summand.keys:
        if (given := columns.get(f"{summand.node}:{key}")) is not None:
            column = given if isinstance(column, float) else np.where(np.isnan(column), given, column)
    return column * summand.weight


def _lacks_any(summands: Sum, columns: Columns) -> ArrayLike:
    return np.isnan(sum(_weighted(summand, columns) for summand in summands))


def _or_zero(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), 0.0, np.asarray(values, np.float64))
