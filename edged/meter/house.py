"""Clamps to the house: the one place where channels are scaled and added, for live frames and recorded ones."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.meter.settings import Channel, Channels
from firmware_bridge.keys import SOLE

IDLE_W = 20.0  # an inverter below this adds next to nothing to the grid's current

Columns = Mapping[str, Floats]
"""Clamps as they came, by node and quantity: `emontx:p1_w`."""


@cache
def keys_for(quantity: str, number: int) -> tuple[str, ...]:
    """Where a node may give a channel's quantity, best first."""
    return {
        "power": (f"p{number}_w", f"s{number}_va", SOLE),  # with no AC adapter, apparent power is all there is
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


def balance(grid_w: Floats, solar_w: ArrayLike = 0.0, battery_w: ArrayLike = 0.0) -> tuple[Floats, Floats]:
    """What the house uses and the panels make. An inverter's draw at night is the house's."""
    made_w = np.fmax(solar_w, np.zeros_like(grid_w))
    return np.fmax(grid_w + made_w + _or_zero(battery_w), 0.0), made_w


def combine(
    channels: Channels,
    columns: Columns,
    time_s: Floats,
    span_s: ArrayLike,
    after_gap: ArrayLike = False,
    doubt_w: ArrayLike = 0.0,
    bridged: bool = False,
) -> Frames:
    """The house's frames. A supply that is missing counts as 0, and the frame says so."""
    grid_w = _known("power", channels.grid, columns) + np.zeros(len(time_s))
    battery_w = _known("power", channels.battery, columns)
    house_w, solar_w = balance(grid_w, _known("power", channels.solar, columns), battery_w)
    current_a = total("current", channels.grid, columns)
    if inverters := (*channels.solar, *channels.battery):
        current_a = np.where(solar_w + abs(battery_w) < IDLE_W, current_a, np.nan)
    plugs_w = {plug: total("power", clamps, columns) for plug, clamps in channels.plugs.items()}
    return Frames.of(
        time_s,
        house_w,
        span_s,
        after_gap=after_gap,
        estimated=bridged | np.isnan(total("power", channels.grid, columns)),
        supply_stale=np.isnan(total("power", inverters, columns)),
        grid_w=grid_w,
        solar_w=solar_w,
        doubt_w=doubt_w,
        voltage_v=total("voltage", channels.grid, columns) / len(channels.grid),
        current_a=current_a,
        reactive_var=np.add(total("reactive", channels.grid, columns), _known("reactive", inverters, columns)),
        outdoor_c=total("temperature", [channels.outdoor], columns) if channels.outdoor else np.nan,
        plugs_w={plug: np.maximum(watts, np.zeros(len(time_s))) for plug, watts in plugs_w.items()},
    )


def _known(quantity: str, channels: Sequence[Channel], columns: Columns) -> Floats:
    return sum((_or_zero(total(quantity, [channel], columns)) for channel in channels), start=np.zeros(()))


def _or_zero(values: ArrayLike) -> Floats:
    return np.where(np.isnan(values), 0.0, np.asarray(values, np.float64))
