"""The house signal: a block of frames as columns. Everything downstream of the meter takes this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edged.base.arrays import Flags, Floats, Indices


@dataclass(frozen=True, slots=True)
class Frames:
    """Each frame holds means over the `span_s` seconds that end at its `time_s`. Times rise strictly.

    A quantity that was not measured is NaN. Time, span, doubt and the three powers never are.
    """

    time_s: Floats
    span_s: Floats
    after_gap: Flags  # nothing is known of the time just before this frame's span
    estimated: Flags  # from counters, or lacking a grid clamp: good for totals, but not for telling appliances apart
    supply_stale: Flags  # solar or a battery was not heard, so the house is a lower bound; it can still be split
    house_w: Floats  # what the house uses; never negative
    grid_w: Floats  # import is positive
    netted_w: Floats  # import and export that cancel in `grid_w`, where a meter counted both within one frame
    solar_w: Floats
    doubt_w: Floats  # how far a slow solar or battery reading may have put `house_w` off
    voltage_v: Floats
    current_a: Floats  # the house's own, so NaN while solar or a battery adds to it
    reactive_var: Floats
    outdoor_c: Floats
    plugs_w: Mapping[str, Floats]  # appliances with a meter of their own, by device id

    @classmethod
    def of(
        cls,
        time_s: ArrayLike,
        house_w: ArrayLike,
        span_s: ArrayLike,
        *,
        after_gap: ArrayLike = False,
        estimated: ArrayLike = False,
        supply_stale: ArrayLike = False,
        plugs_w: Mapping[str, Floats] | None = None,
        **measured: ArrayLike,
    ) -> Self:
        """Frames from the columns at hand, which may be constants. By default the house draws from the grid alone."""
        times = np.asarray(time_s, np.float64)
        given = {"span_s": span_s, "house_w": house_w, "grid_w": house_w, "solar_w": 0.0, "doubt_w": 0.0}
        given["netted_w"] = 0.0
        given |= dict.fromkeys(("voltage_v", "current_a", "reactive_var", "outdoor_c"), np.nan) | measured
        columns = {name: _column(values, len(times)) for name, values in given.items()}
        return cls(
            times,
            after_gap=np.full(len(times), after_gap, np.bool_),
            estimated=np.full(len(times), estimated, np.bool_),
            supply_stale=np.full(len(times), supply_stale, np.bool_),
            plugs_w=plugs_w or {},
            **columns,
        )

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        if len(blocks) <= 1:
            return blocks[0] if blocks else cls.of([], [], [])
        plugs_w = {
            plug: np.concatenate([_column(block.plugs_w.get(plug, np.nan), len(block)) for block in blocks])
            for plug in dict.fromkeys(plug for block in blocks for plug in block.plugs_w)
        }
        return cls(plugs_w=plugs_w, **{name: np.concatenate([getattr(b, name) for b in blocks]) for name in _COLUMNS})

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Flags | Indices) -> Self:
        plugs_w = {plug: watts[rows] for plug, watts in self.plugs_w.items()}
        return type(self)(plugs_w=plugs_w, **{name: getattr(self, name)[rows] for name in _COLUMNS})


_COLUMNS = tuple(field.name for field in fields(Frames) if field.name != "plugs_w")
FLAGS = tuple(field.name for field in fields(Frames) if field.type == Flags)
QUANTITIES = tuple(name for name in _COLUMNS if name not in ("time_s", "span_s", *FLAGS))


def _column(values: ArrayLike, length: int) -> Floats:
    column = np.asarray(values, np.float64)
    return column if column.ndim else np.full(length, column)
