"""Published prices are kept, since a topic or a file may hold only those of the next day."""

import sqlite3

import numpy as np

from edged.base.units import DAY_S
from edged.io.store import tables
from edged.ledger.calendar import QUARTER_S
from edged.ledger.prices import Prices


def read(db: sqlite3.Connection, origin: str, first: int, last: int) -> Prices:
    query = "SELECT quarter, price_per_kwh, export_per_kwh FROM price WHERE origin = ? AND quarter BETWEEN ? AND ?"
    return Prices.of_rows(db.execute(query, (origin, first, last)))


def keep(db: sqlite3.Connection, origin: str, prices: Prices, *, whole: bool) -> None:
    """`whole` prices are all that there are from their first to their last. Days that change are sent again."""
    first = prices.numbers.item(0)
    last = prices.numbers.item(-1)
    numbers = np.arange(first, last + 1) if whole else prices.numbers
    old = read(db, origin, first, last).at(numbers)
    new = prices.at(numbers) if whole else prices.over(old)
    same = np.isclose(
        [new.price_per_kwh, new.export_per_kwh], [old.price_per_kwh, old.export_per_kwh], 0, 0, equal_nan=True
    )
    changed = new[~(same[0] & same[1])]
    db.executemany("REPLACE INTO price VALUES (?, ?, ?, ?)", ((origin, *row) for row in changed.rows()))
    tables.mark_unsent(db, np.unique(changed.numbers * QUARTER_S // DAY_S).tolist())
