"""A table of homes, as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Flags, Floats, Indices

MONTHS = range(1, 13)
STATICS = ("area_sqft", "rooms", "occupants")
TOTAL, HVAC = "total", "hvac"
AMI = "ami_"  # begins the name of every feature that needs a smart meter
MOST_KWH = 99_999  # in a month: more is no home, or is in Wh


def by_month(name: str) -> list[str]:
    return [f"{name}_{month}" for month in MONTHS]


def any_known(rows: Floats) -> Flags:
    return np.asarray(np.isfinite(rows).any(axis=1))


@dataclass(frozen=True, slots=True)
class Homes:
    """A row a home, and a column a calendar month. Unknown is NaN."""

    ids: NDArray[np.object_]
    statics: Floats
    bills_kwh: Floats
    appliances_kwh: Mapping[str, Floats] = field(default_factory=dict)
    ami: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, ids: Sequence[str], columns: Mapping[str, Floats]) -> Self:
        """From columns named as in a table. Any may be left out."""

        def gather(names: Sequence[str]) -> Floats:
            return np.column_stack([columns.get(name, np.full(len(ids), np.nan)) for name in names])

        ami = {name: column for name, column in columns.items() if name.startswith(AMI)}
        stems = dict.fromkeys(name.rpartition("_")[0] for name in columns if name not in (*STATICS, *ami))
        appliances = {stem: gather(by_month(stem)) for stem in stems if stem != TOTAL}
        return cls(np.array(ids, object), gather(STATICS), gather(by_month(TOTAL)), appliances, ami)

    def columns(self) -> dict[str, Floats]:
        columns = dict(zip(STATICS, self.statics.T, strict=True))
        for name, kwh in {TOTAL: self.bills_kwh, **self.appliances_kwh}.items():
            columns |= zip(by_month(name), kwh.T, strict=True)
        return columns | dict(self.ami)

    @classmethod
    def join(cls, tables: Sequence[Self]) -> Self:
        parts = [(len(table), table.columns()) for table in tables]
        names = dict.fromkeys(name for _, part in parts for name in part)
        columns = {name: np.concatenate([part.get(name, np.full(n, np.nan)) for n, part in parts]) for name in names}
        return cls.of([home for table in tables for home in table.ids], columns)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Flags | Indices) -> Self:
        appliances = {name: kwh[rows] for name, kwh in self.appliances_kwh.items()}
        ami = {name: column[rows] for name, column in self.ami.items()}
        return type(self)(self.ids[rows], self.statics[rows], self.bills_kwh[rows], appliances, ami)

    def cohort(self, appliance: str) -> Flags:
        """The homes in which the appliance is known for some month."""
        return any_known(self.appliances_kwh[appliance])

    def ami_columns(self, names: Sequence[str]) -> Floats:
        columns = [self.ami.get(name, np.full(len(self), np.nan)) for name in names]
        return np.array(columns).reshape(len(names), len(self)).T
