"""Prices that a supplier publishes for each half-hour or quarter-hour."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from edged.base.arrays import Flags, Floats, Integers
from edged.ledger.tariffs import Tariff


@dataclass(frozen=True, slots=True)
class Prices:
    """By quarter-hour. A price that was not given is NaN."""

    numbers: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # rising
    price_per_kwh: Floats = field(default_factory=lambda: np.empty(0))
    export_per_kwh: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of_rows(cls, rows: Iterable[tuple[int, float | None, float | None]]) -> Self:
        """Of two rows for one quarter-hour, the later holds."""
        table = np.array(list(rows)[::-1], np.float64).reshape(-1, 3)
        numbers, latest = np.unique(table[:, 0].astype(np.int64), return_index=True)
        return cls(numbers, table[latest, 1], table[latest, 2])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Flags) -> Self:
        return type(self)(self.numbers[rows], self.price_per_kwh[rows], self.export_per_kwh[rows])

    def rows(self) -> list[tuple[int, float, float]]:
        return list(zip(self.numbers.tolist(), self.price_per_kwh.tolist(), self.export_per_kwh.tolist(), strict=True))

    def at(self, numbers: Integers) -> Self:
        if not len(self):
            return type(self)(numbers, np.full(len(numbers), np.nan), np.full(len(numbers), np.nan))
        rows = self.numbers.searchsorted(numbers).clip(max=len(self) - 1)
        given = np.where(self.numbers[rows] == numbers, 1.0, np.nan)
        return type(self)(numbers, self.price_per_kwh[rows] * given, self.export_per_kwh[rows] * given)

    def over(self, others: Self) -> Self:
        """With the others' prices where these have none."""
        others = others.at(self.numbers)
        return type(self)(
            self.numbers,
            np.where(np.isnan(self.price_per_kwh), others.price_per_kwh, self.price_per_kwh),
            np.where(np.isnan(self.export_per_kwh), others.export_per_kwh, self.export_per_kwh),
        )


Published = Callable[[Tariff, Integers], Prices]
"""Gives a tariff's published prices for just these consecutive quarter-hours."""


def none_published(_: Tariff, numbers: Integers) -> Prices:
    return Prices().at(numbers)
