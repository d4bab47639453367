"""A file's own columns to the native quantities, with slow columns held and impossible rows left out."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import AFTER_GAP, BATTERY, EXPORT, GRID, OUTDOOR, PLUG, POWERS, SOLAR, SPAN, Plan
from edged.io.recordings.report import NO_READING, Report
from edged.io.recordings.rows import LINE, TIME, Rows, keep
from edged.meter.alignment import HEARD
from edged.meter.house import IDLE_W, added
from edged.meter.limits import MAX_POWER_W, RANGES

AGE = "age_s:"  # before a supply's name: how long its value has been held
MAX_SPAN_S = np.finfo(float).max  # the counters can bridge a gap of any length
STALE_S = 330.0  # inverters and plugs may report only every five minutes
OUTDOOR_STALE_S = 7200.0


def hold_slow_columns(
    blocks: Iterable[Rows], quantities: Mapping[str, str], *, on_change: bool, has_house: bool
) -> Iterator[Rows]:
    """Fill each NaN in these columns with the last reading, until that is stale. Readings sent on change never are."""
    holders = {name: _Holder(quantity, on_change) for name, quantity in quantities.items()}
    for rows in blocks:
        for name, holder in holders.items():
            rows[name], age_s = holder.fill(rows[TIME], rows[name])
            if age_s is not None and not has_house:
                rows[AGE + quantities[name]] = np.maximum(rows.get(AGE + quantities[name], 0.0), age_s)
        yield rows


class _Holder:
    def __init__(self, quantity: str, on_change: bool) -> None:
        self._is_supply = quantity in (SOLAR, BATTERY)
        self._stale_s = np.inf if on_change else OUTDOOR_STALE_S if quantity == OUTDOOR else STALE_S
        self._read_s, self._values = np.zeros(1), np.full(1, 0.0 if self._is_supply else np.nan)

    def fill(self, time_s: Floats, given: Floats) -> tuple[Floats, Floats | None]:
        """The filled column and, for solar or a battery, the age of each value."""
        known = ~np.isnan(given)
        if known.all() and not self._is_supply:
            self._read_s, self._values = time_s[-1:], given[-1:]
            return given, None
        read_s, values = np.append(self._read_s, time_s[known]), np.append(self._values, given[known])
        self._read_s, self._values = read_s[-1:], values[-1:]
        latest = np.cumsum(known)
        age_s, filled = time_s - read_s[latest], values[latest]
        if not self._is_supply:
            return np.where(age_s <= self._stale_s, filled, np.nan), None
        # An inverter that falls silent when idle has gone to sleep.
        filled = np.where(age_s <= self._stale_s, filled, np.where(np.abs(filled) < IDLE_W, 0.0, np.nan))
        return filled, age_s


def native_rows(blocks: Iterable[Rows], plan: Plan, report: Report, *, on_change: bool) -> Iterator[Rows]:
    """Where rows hold until the next, one without a reading stays, as NaN, to end the hold."""
    for given in blocks:
        rows = {name: given[name] for name in given if name in (TIME, SPAN, AFTER_GAP) or name.startswith(AGE)}
        rows |= _sums(given, plan)
        if EXPORT in rows:
            rows |= _directions(rows)
        if SPAN not in rows:  # the daemon's own recordings are in step already
            rows |= {HEARD + name: rows[name] for name in plan if name.startswith(PLUG)}
        usable = np.ones(len(rows[TIME]), np.bool_)
        for quantity in filter(rows.__contains__, POWERS):
            watts = rows[quantity]
            if quantity in (SOLAR, BATTERY) and GRID in rows and np.isnan(watts).any():  # frames go on without it
                report.notes.add(f"where {quantity} had no reading, the house's use may be too low")
                watts = np.where(np.isnan(watts), 0.0, watts)
            if (bad := usable & ~(np.abs(watts) <= MAX_POWER_W)).any():
                columns = "+".join(str(term.column) for term in plan[quantity])
                report.skip(NO_READING, given[LINE][bad & np.isnan(watts)])
                report.skip(f"column {columns} is not a number", given[LINE][bad & np.isinf(watts)])
                report.skip(
                    f"column {columns} is past the limit of {MAX_POWER_W:,.0f} W", given[LINE][bad & np.isfinite(watts)]
                )
                usable &= ~bad
        for quantity in plan.keys() - {*POWERS}:
            low, high = RANGES.get(quantity, (0.0, MAX_SPAN_S) if quantity == SPAN else (-MAX_POWER_W, MAX_POWER_W))
            if (bad := (rows[quantity] < low) | (rows[quantity] > high)).any():
                report.notes.add(f"impossible values of {quantity} were left out")
                rows[quantity] = np.where(bad, np.nan, rows[quantity])
        report.kept += int(usable.sum())
        if on_change:
            rows = {name: np.where(usable | (name == TIME), column, np.nan) for name, column in rows.items()}
        else:
            rows = keep(rows, usable)
        yield rows


def _directions(rows: Rows) -> Rows:
    """A meter may write export as negative, and leave one direction empty while the other counts."""
    export_w = np.abs(rows[EXPORT])
    if GRID not in rows:
        return {EXPORT: export_w}
    import_w = np.where(np.isnan(rows[GRID]) & (export_w > 0), 0.0, rows[GRID])
    return {GRID: import_w, EXPORT: np.where(np.isnan(export_w), 0.0, export_w)}


def _sums(given: Mapping[str, Floats], plan: Plan) -> Rows:
    sums: Rows = {}
    with np.errstate(invalid="ignore", over="ignore"):
        for quantity, terms in plan.items():
            parts: list[tuple[Floats | float, bool]] = []
            for term in terms:
                part = given[str(term.column.number)]
                part = part if term.factor == 1 else part * term.factor
                if term.is_spare:
                    usual, _ = parts.pop()
                    part = np.where(np.isnan(usual), part, usual)
                parts.append((part, term.is_needed))
            sums[quantity] = np.asarray(added(parts))
    return sums
