"""Sums by quarter-hour: what is stored of energy. They are by device, unmerged and unpriced.

Every column is an integral in whole microjoules or microseconds. So tables add exactly, in any order.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

import numpy as np

from edged.base.arrays import Flags, Floats, Indices, Integers
from edged.base.units import J_PER_KWH
from edged.ledger.calendar import QUARTER_S
from edged.meter.frames import Frames
from edged.meter.resample import MICRO, SLACK_S, integrate
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates

UJ_PER_KWH = J_PER_KWH * MICRO
QUARTER_US = round(QUARTER_S * MICRO)

# The columns. A name with a colon is followed by one of MEASURED, or by a part's id.
MEASURED = HOUSE, IMPORT, EXPORT, SOLAR = "house", "import", "export", "solar"
MEASURED_US = "measured_us"
IMPORTED_US = "imported_us"  # the part of the measured time that `edged import` gave
ESTIMATED = "estimated:"  # energy that was not measured, as from a node's counters; it is in no other column
ESTIMATED_US = "estimated_us"
SUPPLY_STALE_US = "supply_stale_us"
OUTDOOR_US = "outdoor_us"  # the time in which the temperature was known
OUTDOOR_C_US = "outdoor_c_us"  # its integral over that time
PART = "part:"  # the energy of a device, of always-on or of unexplained
WATCHED_US = "watched_us:"  # the time in which that part was looked for

Tally = dict[str, int]
"""One quarter-hour's columns."""


def quarter_at(time_s: float) -> int:
    """Quarter-hours are numbered from the epoch."""
    return int((time_s + SLACK_S) // QUARTER_S)


@dataclass(frozen=True, slots=True)
class Quarters:
    numbers: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # rising
    columns: Mapping[str, Integers] = field(default_factory=dict)  # one that is left out is 0

    @classmethod
    def of_tallies(cls, tallies: Mapping[int, Tally]) -> Self:
        numbers = sorted(tallies)
        rows = [tallies[number] for number in numbers]
        names = dict.fromkeys(chain.from_iterable(rows))
        columns = {name: np.array([row.get(name, 0) for row in rows], np.int64) for name in names}
        return cls(np.array(numbers, np.int64), columns)

    @classmethod
    def of_rates(
        cls, time_s: Floats, span_s: Floats, rates: Mapping[str, Floats], times: Iterable[str], after_s: float = -np.inf
    ) -> Self:
        """Each of `rates` is integrated over the spans. The columns named in `times` get the time that these cover."""
        numbers, covered_us, sums = integrate(time_s, span_s, list(rates.values()), QUARTER_S, after_s)
        return cls(numbers, dict(zip(rates, sums, strict=True)) | dict.fromkeys(times, covered_us))

    @classmethod
    def of_frames(cls, frames: Frames, after_s: float = -np.inf) -> Self:
        """What was measured, and what was estimated. An inverter's draw at night is no solar."""
        import_w = np.maximum(frames.grid_w, 0.0) + frames.netted_w
        supplies_w = frames.house_w, import_w, import_w - frames.grid_w, np.maximum(frames.solar_w, 0.0)
        rates = dict(zip(MEASURED, supplies_w, strict=True))
        if frames.supply_stale.any():
            rates[SUPPLY_STALE_US] = frames.supply_stale.astype(np.float64)
        if (known := ~np.isnan(frames.outdoor_c)).any():
            rates |= {OUTDOOR_US: known.astype(np.float64), OUTDOOR_C_US: np.where(known, frames.outdoor_c, 0.0)}
        if not frames.estimated.any():
            return cls.of_rates(frames.time_s, frames.span_s, rates, [MEASURED_US], after_s)
        measured = 1.0 - frames.estimated
        estimated = 1.0 * frames.estimated
        apart = {name: rate * measured for name, rate in rates.items()}
        apart |= {ESTIMATED + name: rates[name] * estimated for name in MEASURED}
        apart |= {MEASURED_US: measured, ESTIMATED_US: estimated}
        return cls.of_rates(frames.time_s, frames.span_s, apart, [], after_s)

    @classmethod
    def of_estimates(cls, settled: Estimates, after_s: float = -np.inf) -> Self:
        rates = {PART + part: watts for part, watts in zip(settled.parts, settled.watts, strict=True)}
        watched = [WATCHED_US + part for part in settled.parts]
        return cls.of_rates(settled.time_s, settled.span_s, rates, watched, after_s)

    @classmethod
    def sum(cls, tables: Iterable[Self]) -> Self:
        if len(tables := [table for table in tables if len(table)]) <= 1:
            return tables[0] if tables else cls()
        numbers = np.sort(np.concatenate([table.numbers for table in tables]))
        numbers = numbers[np.append(True, numbers[1:] != numbers[:-1])]  # ten times as fast as np.unique
        names = dict.fromkeys(name for table in tables for name in table.columns)
        columns = {name: np.zeros(len(numbers), np.int64) for name in names}
        for table in tables:
            found = numbers.searchsorted(table.numbers)
            rows = slice(found[0], found[-1] + 1) if found[-1] - found[0] < len(found) else found  # a slice is quicker
            for name, column in table.columns.items():
                columns[name][rows] += column
        return cls(numbers, columns)

    def __len__(self) -> int:
        return len(self.numbers)

    def __neg__(self) -> Self:
        return type(self)(self.numbers, {name: -column for name, column in self.columns.items()})

    def __getitem__(self, rows: slice | Flags | Indices) -> Self:
        return type(self)(self.numbers[rows], {name: column[rows] for name, column in self.columns.items()})

    def of(self, name: str) -> Integers:
        return self.columns[name] if name in self.columns else np.zeros(len(self), np.int64)

    @property
    def parts(self) -> list[str]:
        return [name.removeprefix(PART) for name in self.columns if name.startswith(PART)]

    def between(self, since_s: float, until_s: float) -> Self:
        """Those that begin in this time."""
        return self[slice(*(self.numbers * QUARTER_S).searchsorted([since_s, until_s]))]

    def at(self, numbers: Integers) -> Self:
        """Just these quarter-hours, with zeros for any that are not here."""
        return self.sum([type(self)(numbers, {}), self[np.isin(self.numbers, numbers)]])

    def tallies(self) -> Iterator[tuple[int, Tally]]:
        rows = zip(*(column.tolist() for column in self.columns.values()), strict=True)
        for number, row in zip(self.numbers.tolist(), rows, strict=True):
            yield number, dict(zip(self.columns, row, strict=True))

    def split(self) -> Self:
        """The columns that depend on the library."""
        names = [name for name in self.columns if name.startswith((PART, WATCHED_US))]
        return type(self)(self.numbers, {name: self.columns[name] for name in names})

    def split_of(self, house_uj: Integers) -> Self:
        """This split, made to add up to a house that was measured more finely. Unexplained takes the difference."""
        named = [PART + part for part in self.parts if part != UNEXPLAINED]
        named_uj = sum(map(self.of, named), np.zeros(len(self), np.int64))
        fitting = np.minimum(house_uj / np.maximum(named_uj, 1), 1.0)
        columns = {name: (self.columns[name] * fitting).astype(np.int64) for name in named}
        columns[PART + UNEXPLAINED] = house_uj - sum(columns.values())
        return type(self)(self.numbers, {**self.split().columns, **columns})
