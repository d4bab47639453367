"""Clamps to the house: the one place where channels are scaled and added, for live frames and recorded ones."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache, reduce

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


def columns_used(channels: Channels) -> list[str]:
    """Every column of a clamp that `combine` may look for."""
    wanted = [("power", channel) for channel in channels.clamps()]
    wanted += [("reactive", channel) for channel in channels.supplies]
    wanted += [(quantity, channel) for channel in channels.grid for quantity in ("current", "voltage")]
    return list(dict.fromkeys(f"{c.node}:{key}" for quantity, c in wanted for key in keys_for(quantity, c.number)))


def total(quantity: str, channels: Iterable[Channel], columns: Columns) -> Floats | float:
    """The channels' scaled sum: NaN where one of them is missing, and 0 if there are none."""
    summed: Floats | float = 0.0
    for channel in channels:
        column: Floats | float = np.nan
        for key in keys_for(quantity, channel.number):
            if (given := columns.get(f"{channel.node}:{key}")) is not None:
                column = given if isinstance(column, float) else np.where(np.isnan(column), given, column)
        scale = 1.0 if quantity == "voltage" else abs(channel.scale) if quantity == "current" else channel.scale
        summed = summed + column * scale
    return summed


def adjust(channels: Sequence[Channel], columns: dict[str, Floats], power_w: Floats) -> None:
    """Make the channels add up to this power, by changing the first of them."""
    first, others_w = channels[0], _or_zero(total("power", channels[1:], columns))
    given = [name for key in keys_for("power", first.number) if (name := f"{first.node}:{key}") in columns]
    changed = ~np.isnan(power_w) & (power_w != total("power", channels, columns))
    for name in given:  # in the column that gave the reading, or else the last
        here = changed if name == given[-1] else changed & ~np.isnan(columns[name])
        columns[name] = np.where(here, (power_w - others_w) / first.scale, columns[name])
        changed = changed & ~here


def house_frames(
    time_s: Floats,
    span_s: ArrayLike,
    grid_w: Floats,
    solar_w: ArrayLike = 0.0,
    battery_w: ArrayLike = 0.0,
    plugs_w: Mapping[str, Floats] | None = None,
    **said: ArrayLike,
) -> Frames:
    """The house's frames, from its supplies and any other fields of `Frames`. A supply that was not heard is NaN."""
    beside_solar_w = grid_w + _or_zero(battery_w)
    # Panels that are not heard make at least what is exported. An inverter's draw at night is the house's.
    made_w = np.maximum(np.where(np.isnan(solar_w), -beside_solar_w, solar_w), 0.0)
    said["supply_stale"] = np.logical_or(said.get("supply_stale", False), np.isnan(np.add(solar_w, battery_w)))
    for name in RANGES.keys() & said.keys():
        (low, high), values = RANGES[name], np.asarray(said[name])
        said[name] = np.where((values >= low) & (values <= high), values, np.nan)
    if "current_a" in said:
        said["current_a"] = np.where(made_w + np.abs(_or_zero(battery_w)) < IDLE_W, said["current_a"], np.nan)
    house_w = np.maximum(beside_solar_w + made_w, 0.0)
    return Frames.of(time_s, house_w, span_s, plugs_w=plugs_w, grid_w=grid_w, solar_w=made_w, **said)


def combine(channels: Channels, columns: Columns, time_s: Floats, span_s: ArrayLike, **said: ArrayLike) -> Frames:
    """The house's frames from its clamps. A grid clamp that is missing counts as 0, and makes the frame estimated."""
    zeros, inverters = np.zeros(len(time_s)), (*channels.solar, *channels.battery)
    said["estimated"] = np.logical_or(said.get("estimated", False), np.isnan(total("power", channels.grid, columns)))
    said["supply_stale"] = np.isnan(total("power", inverters, columns)) if inverters else False
    return house_frames(
        time_s,
        span_s,
        known_sum("power", channels.grid, columns) + zeros,
        _heard_sum(channels.solar, columns),
        _heard_sum(channels.battery, columns),
        {plug: np.maximum(total("power", clamps, columns), zeros) for plug, clamps in channels.plugs.items()},
        voltage_v=total("voltage", channels.grid, columns) / len(channels.grid),
        current_a=total("current", channels.grid, columns),
        reactive_var=total("reactive", channels.grid, columns) + known_sum("reactive", inverters, columns),
        outdoor_c=total("temperature", [channels.outdoor], columns) if channels.outdoor else np.nan,
        **said,
    )


def known_sum(quantity: str, channels: Sequence[Channel], columns: Columns) -> Floats:
    """The channels' scaled sum, in which one that is missing counts as 0."""
    return sum((_or_zero(total(quantity, [channel], columns)) for channel in channels), start=np.zeros(()))


def _heard_sum(channels: Sequence[Channel], columns: Columns) -> Floats | float:
    """The power of those that were heard, and NaN where none was."""
    if len(channels) < 2:
        return total("power", channels, columns)
    silent = reduce(np.logical_and, (np.isnan(total("power", [channel], columns)) for channel in channels))
    return np.where(silent, np.nan, known_sum("power", channels, columns))


def _or_zero(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), 0.0, np.asarray(values, np.float64))
