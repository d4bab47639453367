"""A file's columns, and the native quantities that they may hold."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.numbers import decimal_mark, is_missing, is_number, read_numbers, unit_in
from edged.io.recordings.units import ELECTRIC, ENERGY_J, UNITS, split_unit
from firmware_bridge.keys import canonical

# Where there is an export, the grid's columns are the import.
GRID, EXPORT, HOUSE, SOLAR, BATTERY = POWERS = "power_w", "export_w", "house_w", "solar_w", "battery_w"
IMPORT = "import_w"
VOLTAGE, CURRENT, REACTIVE, OUTDOOR = CONDITIONS = "voltage_v", "current_a", "reactive_var", "outdoor_c"
SPAN, AFTER_GAP, DOUBT = "span_s", "after_gap", "doubt_w"
NETTED = "netted_w"
FLAGS = ("estimated", "supply_stale")
PLUG = "plug:"
MAINS = frozenset({GRID, HOUSE})
NAMEABLE = (IMPORT, *POWERS, *CONDITIONS)  # by an option, besides plugs


class UnclearError(Exception):
    """The columns do not say what they are. The reader adds the file and the line."""


@dataclass(frozen=True, eq=False)
class Column:
    number: int  # from 1, as people count
    name: str  # empty in a file with no header
    cells: Sequence[str] = ()  # a sample from the start of the file
    cell_times_s: Floats = field(default_factory=lambda: np.empty(0))
    unit_beside: str = ""  # as a column of units or a title gives it
    decimal: str | None = None
    quantity: str = ""  # as a standard's own codes give it
    usual_decimal: str | None = None  # that of the rest of the file, for cells that do not show their own

    @cached_property
    def _stem_and_unit(self) -> tuple[str, str]:
        stem, unit = split_unit(self.name)
        return re.sub(r"[^\w:]+", "_", stem.removeprefix("sensor.")).strip("_"), unit

    @cached_property
    def path(self) -> list[str]:
        """`emontx:P1 (W)` is emontx, p1."""
        return [part.strip("_") for part in self._stem_and_unit[0].split(":")]

    @cached_property
    def words(self) -> str:
        """`maxPower (W)` is max_power."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", self.name)
        return re.sub(r"\W+", "_", split_unit(spaced)[0].removeprefix("sensor.")).strip("_")

    @cached_property
    def unit(self) -> str:
        """That of its name, or else of its cells, or else the one beside it."""
        in_cells = unit_in(self.cells)
        return self._stem_and_unit[1] or (in_cells if in_cells in ELECTRIC else "") or self.unit_beside

    @property
    def unclear_number(self) -> str | None:
        """A cell such as 1,234, if no other cell and no option shows whether that has decimals."""
        mark, doubtful = decimal_mark(self.cells[:500])
        return None if self.decimal or mark or self.usual_decimal else doubtful

    @property
    def scale_of_cells(self) -> float:
        """What `numbers` are to the column's unit, where cells such as `1.8 kW` carry their own."""
        return (UNITS | ENERGY_J).get(self.unit, 1.0) if unit_in(self.cells) else 1.0

    @cached_property
    def native(self) -> str:
        bare = re.sub(r"\s*[(\[].*", "", self.name.lower())
        if self.path[0] == "plug" and len(self.path) == 2:
            return PLUG + re.sub(r"\W+", "_", bare.partition(":")[2].strip())
        name = bare if bare.endswith(f"_{self.unit}") else self.name.lower()  # `power_w (W)` says it twice
        return "" if re.search(r"\d", name) else re.sub(r"[^a-z]+", "_", name).strip("_")

    @property
    def key(self) -> str | None:
        """The name that a live node's quantity would have, such as p1_w."""
        return canonical(self.path[-1])

    @cached_property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    @cached_property
    def is_numeric(self) -> bool:
        cells = [cell for cell in self.cells if not is_missing(cell)][:50]
        return 2 * sum(map(is_number, cells)) >= len(cells) and bool(cells or self.name)

    @cached_property
    def readings(self) -> tuple[Floats, Floats]:
        """The sample's times and its numbers in the column's unit: oldest first, and one for each time."""
        decimal = self.decimal or decimal_mark(self.cells[:500])[0] or self.usual_decimal or "."
        scale = self.scale_of_cells
        numbers = read_numbers(self.cells, decimal, scale, UNITS | ENERGY_J) / scale
        known = np.flatnonzero(np.isfinite(numbers) & np.isfinite(self.cell_times_s))
        known = known[np.argsort(self.cell_times_s[known], kind="stable")]
        known = known[np.diff(self.cell_times_s[known], prepend=-np.inf) > 0]
        return self.cell_times_s[known], numbers[known]

    @property
    def numbers(self) -> Floats:
        return self.readings[1]

    @cached_property
    def spacing_s(self) -> float:
        """The usual time between its readings."""
        return usual_step(self.readings[0]) or usual_step(self.cell_times_s)

    def __str__(self) -> str:
        return self.name.strip() or str(self.number)


@dataclass(frozen=True)
class Term:
    column: Column
    factor: float = 1.0
    is_spare: bool = False  # it stands in where the term before it has no reading
    is_needed: bool = True  # or else it may be empty while another of the sum counts
    is_register: bool = False  # one of a meter's, which take turns, so that each has rows of its own


Plan = dict[str, list[Term]]
"""Each native quantity as a weighted sum of columns."""


def is_nameable(quantity: str) -> bool:
    return quantity in NAMEABLE or bool(re.fullmatch(PLUG + "[a-z0-9_]+", quantity))


def is_power(quantity: str) -> bool:
    return quantity in POWERS or quantity.startswith(PLUG)


def pacing_column(plan: Plan) -> Column:
    """The column that sets the frame rate."""
    return next(plan[quantity] for quantity in (GRID, HOUSE, *POWERS, *plan) if quantity in plan)[0].column


def unused_columns(columns: Sequence[Column], plan: Plan) -> list[Column]:
    used = {term.column.number for terms in plan.values() for term in terms}
    return [column for column in columns if column.number not in used]


def usual_step(time_s: Floats) -> float:
    steps_s = np.diff(np.sort(time_s))
    steps_s = np.sort(steps_s[steps_s > 0])
    return float(steps_s[(len(steps_s) - 1) // 2]) if len(steps_s) else 0.0


def listed(columns: Sequence[object]) -> str:
    return ", ".join(str(column)[:60] for column in columns[:12]) + ", ..." * (len(columns) > 12)


def summed(columns: Iterable[object]) -> str:
    """As the value of an option, ready for a shell."""
    return shlex.quote("+".join(map(str, columns)))
