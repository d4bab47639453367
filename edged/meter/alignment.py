"""Readings from other nodes, put in step with the grid's: for live frames and for recorded ones alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.meter.plugs import LatePlugs
from edged.meter.supplies import LateSupply

TIME = "time"
SPAN = "span_s"
AFTER_GAP = "after_gap"
GRID = "power_w"
DOUBT = "doubt_w"
HEARD = "heard:"  # before a column's name: when its value was read. Without it, the column is in step already

FrameTable = dict[str, Floats]
"""Frames by column, under a recording's names. Columns that play no part are passed along."""


class Supply(NamedTuple):
    column: str  # of watts into the house, which `GRID` does not include
    has_battery: bool
    on_change: bool  # a reading holds until the next, instead of being the mean since the one before


class Aligner:
    """Gives every frame once and in order, but some only after later ones have been fed."""

    def __init__(self, supplies: Sequence[Supply], plugs: Sequence[str], memory: dict[str, Any] | None = None) -> None:
        self._supplies = {
            supply.column: (LateSupply(has_battery=supply.has_battery, on_change=supply.on_change), _Backlog())
            for supply in supplies
        }
        self._plug_names = list(plugs)
        self._plugs = LatePlugs(len(plugs))
        self._backlog = _Backlog()
        if memory and list(memory["peaks_w"]) == self._plug_names:
            self._plugs.peaks_w = list(memory["peaks_w"].values())
            self._plugs.watched_s = memory["watched_s"]

    def memory(self) -> dict[str, Any]:
        peaks_w = dict(zip(self._plug_names, self._plugs.peaks_w, strict=True))
        return {"peaks_w": peaks_w, "watched_s": self._plugs.watched_s}

    def feed(self, table: FrameTable, *, last: bool = False) -> FrameTable:
        """With `last`, nothing waits any longer. An empty table has no columns."""
        known = [GRID]
        for name in self._supplies:
            table = self._align_supply(name, table, known, last)
            known.append(name)
        return self._align_plugs(table, known, last) if self._plug_names else table

    def _align_supply(self, name: str, table: FrameTable, known: Sequence[str], last: bool) -> FrameTable:
        """`known` are the columns of the supplies that are in step by now."""
        supply, backlog = self._supplies[name]
        is_in_step = not table or HEARD + name not in table or (table[HEARD + name] == table[TIME]).all()
        if is_in_step:
            if table and not backlog.length:
                return table
            if table or last:
                supply.flush()
            aligned = table
        else:
            aligned = {}
            backlog.put(table)
            columns = table[TIME], table[SPAN], _sum(table, known), table[name], table[HEARD + name]
            for after_gap, *row in np.column_stack([table[AFTER_GAP], *columns]).tolist():
                if after_gap:
                    supply.flush()
                supply.push(*row)
            if last:
                supply.flush()
        if ready := backlog.take(len(supply.ready)):
            ready[name], doubt_w = np.array(supply.ready).T
            ready[DOUBT] = _sum(ready, [DOUBT]) + doubt_w
            supply.ready = []
        return _joined(ready, aligned)

    def _align_plugs(self, table: FrameTable, supplies: Sequence[str], last: bool) -> FrameTable:
        plugs = self._plugs
        names = self._plug_names
        aligned = {} if any(HEARD + name in table for name in names) else table
        if table and not aligned:
            self._backlog.put(table)
            missing = table[TIME] * np.nan
            house = np.column_stack([table[TIME], table[SPAN], _sum(table, supplies).clip(0), _sum(table, [DOUBT])])
            readings_w = np.column_stack([table.get(name, missing) for name in names])
            reports = np.column_stack([table.get(HEARD + name, missing) for name in names])
            for after_gap, (time_s, span_s, house_w, doubt_w), plug_readings_w, plug_reports in zip(
                table[AFTER_GAP].tolist(), house.tolist(), readings_w.tolist(), reports.tolist(), strict=True
            ):
                if after_gap:
                    plugs.flush()
                plugs.push(time_s, span_s, house_w, doubt_w, plug_readings_w, plug_reports)
        if last or aligned:
            plugs.flush()
        if ready := self._backlog.take(len(plugs.ready)):
            ready |= {name: watts for name, watts in zip(names, np.array(plugs.ready).T, strict=True) if name in ready}
            plugs.ready = []
        return _joined(ready, aligned)


class _Backlog:
    """The rows that have been pushed into a `LateSupply` or `LatePlugs`, and have not come out yet."""

    def __init__(self) -> None:
        self._table: FrameTable = {}

    @property
    def length(self) -> int:
        return len(self._table.get(TIME, ()))

    def put(self, table: FrameTable) -> None:
        self._table = _joined(self._table, table)

    def take(self, count: int) -> FrameTable:
        if not count:
            return {}
        taken = {name: column[:count] for name, column in self._table.items()}
        self._table = {name: column[count:] for name, column in self._table.items()} if count < self.length else {}
        return taken


def _joined(first: FrameTable, second: FrameTable) -> FrameTable:
    if not (first and second):
        return first or second
    return {
        name: np.concatenate([table[name] if name in table else table[TIME] * np.nan for table in (first, second)])
        for name in first | second
    }


def _sum(table: FrameTable, names: Sequence[str]) -> Floats:
    """What is missing counts as 0."""
    summed = np.zeros(len(table[TIME]))
    for column in (table[name] for name in names if name in table):
        summed += np.where(np.isnan(column), 0.0, column)
    return summed
