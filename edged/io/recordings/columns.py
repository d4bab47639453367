"""Which of a file's columns is which quantity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from edged.io.recordings.numbers import is_missing, is_number, unit_in
from edged.io.recordings.options import Options
from edged.io.recordings.units import ENERGY_J, POWER_UNITS, split_unit
from edged.meter.house import keys_for
from edged.meter.settings import Channel, Channels
from firmware_bridge.keys import canonical

GRID, HOUSE, SOLAR, BATTERY = POWERS = "power_w", "house_w", "solar_w", "battery_w"
VOLTAGE, CURRENT, REACTIVE, OUTDOOR = "voltage_v", "current_a", "reactive_var", "outdoor_c"
SPAN, AFTER_GAP, DOUBT = "span_s", "after_gap", "doubt_w"
NETTED = "netted_w"
FLAGS = ("estimated", "supply_stale")
PLUG = "plug:"

_STEMS = {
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
_NOT_POWER = (
    r"(msg|seq|e|t|temp|i|q|s|va?|vrms|pf|f|pulse|pulses|pulsecount|analog|rssi|id|index|table|unnamed)_?\d*"
    r"|.*_(e|t|i|q|pf)\d+|(.*_)?(factor|apparent|reactive|temperature|humidity|frequency|current|voltage"
    r"|time|timestamp|date|cost|price)(_.*)?"
)
_USE = r"(.*_)?(consum[a-z]*|usage|used|load|home)(_.*)?"
_PEAK = r"(.*_)?(demand|peak|max|maximum)(_.*)?"  # may be the interval's highest power, not its mean


class UnclearError(Exception):
    """The columns do not say what they are. The reader adds the file and the line."""


@dataclass(frozen=True)
class Column:
    number: int  # from 1, as people count
    name: str  # empty in a file with no header
    sample: Sequence[str]

    @cached_property
    def _stem_and_unit(self) -> tuple[str, str]:
        stem, unit = split_unit(self.name)
        return re.sub(r"[^\w:]+", "_", stem.removeprefix("sensor.")).strip("_"), unit

    @property
    def path(self) -> list[str]:
        """`emontx:P1 (W)` is emontx, p1."""
        return [part.strip("_") for part in self._stem_and_unit[0].split(":")]

    @property
    def unit(self) -> str:
        """That of its name, or else its cells' unit of energy."""
        return self._stem_and_unit[1] or (unit if (unit := unit_in(self.sample)) in ENERGY_J else "")

    @property
    def says_use(self) -> bool:
        return bool(re.fullmatch(_USE, self.path[-1]))

    @property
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

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.sample))

    @property
    def is_numeric(self) -> bool:
        cells = [cell for cell in self.sample[:50] if not is_missing(cell)]
        return 2 * sum(map(is_number, cells)) >= len(cells) and bool(cells or self.name)

    def __str__(self) -> str:
        return self.name.strip() or str(self.number)


@dataclass(frozen=True)
class Term:
    column: Column
    factor: float = 1.0
    is_spare: bool = False  # it stands in where the term before it has no reading


Plan = dict[str, list[Term]]
"""Each native quantity as a weighted sum of columns."""


def plan_columns(columns: Sequence[Column], options: Options) -> Plan:
    """Options come first, then the settings' channels, then native names, and then what other names suggest."""
    plan = {quantity: _terms(text, columns) for quantity, text in options.columns.items()}
    if options.channels and not plan.keys() & {GRID, HOUSE}:
        plan = _from_channels(options.channels, columns) | plan
    # A recorded house would not follow from supplies that are chosen anew, nor a recorded grid from a chosen house.
    overruled = {*plan, *([HOUSE] if plan.keys() & {*POWERS} else []), *([GRID] if HOUSE in plan else [])}
    taken = {term.column.number for terms in plan.values() for term in terms}
    for column in columns:
        name = column.native
        if column.number in taken or name in overruled:
            continue
        if name in plan:
            raise UnclearError(f"two columns are called {column}; choose with --column {name}={column.number}")
        if name in (*_STEMS, SPAN, AFTER_GAP, DOUBT, NETTED, *FLAGS) or name.startswith(PLUG):
            plan[name] = [Term(column)]
    for quantity, stem in _STEMS.items():
        if quantity in plan or (quantity in (GRID, HOUSE) and plan.keys() & {GRID, HOUSE}):
            continue
        fits = [c for c in _unused(columns, plan) if re.fullmatch(f"({stem})(_power)?", c.path[-1])]
        if quantity in POWERS:
            fits = [column for column in fits if _may_be_power(column, sure=quantity == BATTERY)]
        if len(fits) == 1 or (fits and quantity not in POWERS):
            plan[quantity] = [Term(fits[0])]
        elif fits and quantity in (SOLAR, BATTERY):
            raise UnclearError(
                f"columns {_listed(fits)} could each be {quantity}; choose or add them, as in "
                f"--column '{quantity}={fits[0]}+{fits[1]}'"
            )
    if GRID not in plan and not (HOUSE in plan and plan.keys() & {SOLAR, BATTERY}):
        plan[GRID] = plan.pop(HOUSE) if HOUSE in plan else [Term(_only_power(columns, plan))]
        if (grid := plan[GRID][0].column).says_use and plan.keys() & {SOLAR, BATTERY}:
            raise UnclearError(
                f"column {grid} could be the grid or the house; give --grid '{grid}' or --column '{HOUSE}={grid}'"
            )
    return _companions(plan.get(GRID, []), columns) | plan


def _terms(text: str, columns: Sequence[Column]) -> list[Term]:
    """`W1+W2`, `-P1` or `0.98*3`."""
    if whole := _matches(text, columns):
        return [Term(_single(text, whole, columns))]
    terms = []
    for part in re.split("[+,]", text):
        match = re.fullmatch(r"(-?)(?:(\d+\.?\d*)\*)?(.*)", part.strip(), re.DOTALL)
        assert match
        sign, factor, name = match.groups("1")
        terms.append(Term(_single(name, _matches(name, columns), columns), float(sign + factor)))
    return terms


def _matches(name: str, columns: Sequence[Column]) -> list[Column]:
    path = Column(0, name, ()).path
    if exact := [c for c in columns if name.lower() in (c.name.strip().lower(), str(c.number))]:
        return exact
    if not re.fullmatch(r"\w[\w:. ]*", name):
        return []
    # A node's name may be left out on either side.
    return [c for c in columns if c.name and (set(path) <= set(c.path) or c.path == path[-1:])]


def _single(name: str, matches: Sequence[Column], columns: Sequence[Column]) -> Column:
    if len(matches) != 1:
        raise UnclearError(
            f"{'more than one' if matches else 'no'} column is called {name!r}; there are {_listed(columns)}"
        )
    return matches[0]


def _unused(columns: Sequence[Column], plan: Plan) -> list[Column]:
    used = {term.column.number for terms in plan.values() for term in terms}
    return [column for column in columns if column.number not in used and column.is_numeric]


def _may_be_power(column: Column, sure: bool = False) -> bool:
    stem = column.path[-1]
    if column.unit not in ("", *POWER_UNITS, *ENERGY_J) or re.fullmatch(_NOT_POWER, stem):
        return False
    if sure:
        return column.unit in POWER_UNITS or bool(re.fullmatch(_POWER, stem))
    return bool(column.unit) or "energy" not in stem


def _only_power(columns: Sequence[Column], plan: Plan) -> Column:
    has_header = any(column.name for column in columns)
    unused = [column for column in _unused(columns, plan) if column.name or not has_header]  # not a row index
    possible = [column for column in unused if _may_be_power(column)]
    sure = [column for column in unused if _may_be_power(column, sure=True)]
    found = (
        [column for column in sure if not re.fullmatch(_PEAK, column.path[-1])]
        or [column for column in unused if column in sure or (column in possible and column.unit)]
        or possible
        or [terms[0].column for quantity, terms in plan.items() if quantity.startswith(PLUG)]
    )
    found = [column for column in found if column.has_numbers] or found
    if not has_header:  # unused clamps and sensor numbers
        found = [column for column in found if re.search("[1-9]", "".join(filter(is_number, column.sample)))] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise UnclearError(
            f"columns {_listed(found)} could each be the grid; choose with --grid, as in --grid '{found[0]}'"
        )
    raise UnclearError(f"no column of power among {_listed(columns)}; name one with --grid")


def _from_channels(channels: Channels, columns: Sequence[Column]) -> Plan:
    """Nothing, if the file lacks the grid's clamps: the settings describe the live home, and it may be another's."""

    def terms(kind: str, clamps: Sequence[Channel], weight: float | None = None) -> list[Term]:
        found = []
        for clamp in clamps:
            nodes = ([clamp.node], []) if clamp.node == channels.grid[0].node else ([clamp.node],)
            fits = [
                c for key in keys_for(kind, clamp.number) for c in columns if c.key == key and c.path[-2:-1] in nodes
            ]
            if not fits:
                return []
            fits.sort(key=lambda column: not column.has_numbers)
            found += [Term(column, weight or clamp.scale, column is not fits[0]) for column in fits]
        return found

    plan = {
        GRID: terms("power", channels.grid),
        SOLAR: terms("power", channels.solar),
        BATTERY: terms("power", channels.battery),
        VOLTAGE: terms("voltage", channels.grid, 1 / len(channels.grid)),
        OUTDOOR: terms("temperature", [channels.outdoor] if channels.outdoor else []),
        **{PLUG + plug: terms("power", clamps) for plug, clamps in channels.plugs.items()},
    }
    if reactive := terms("reactive", channels.grid):
        inverters = terms("reactive", (*channels.solar, *channels.battery))
        plan[REACTIVE] = reactive + [term for term in inverters if term.column.has_numbers and not term.is_spare]
    return {quantity: found for quantity, found in plan.items() if found} if plan[GRID] else {}


def _companions(grid: Sequence[Term], columns: Sequence[Column]) -> Plan:
    """A node's I1 and Q1 go with its P1."""
    plan: Plan = {}
    for quantity, letter in ((CURRENT, "i"), (REACTIVE, "q")):
        terms = [
            Term(column, term.factor if quantity == REACTIVE else abs(term.factor))
            for term in grid
            if (clamp := re.fullmatch(r"(?:p|w|ct|power)(\d+)", term.column.path[-1]))
            for column in columns
            if column.path == [*term.column.path[:-1], letter + clamp[1]]
        ]
        if terms and len(terms) == sum(not term.is_spare for term in grid):
            plan[quantity] = terms
    return plan


def _listed(columns: Sequence[Column]) -> str:
    return ", ".join(str(column)[:60] for column in columns[:12]) + ", ..." * (len(columns) > 12)
