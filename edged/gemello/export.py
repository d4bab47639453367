"""A home's row as it goes upstream: monthly figures and yearly features, with no names and nothing finer."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from edged.base.documents import Identifier, Section
from edged.gemello.homes import AMI, MOST_KWH, STATICS, TOTAL, Homes
from edged.ledger.tariffs import Month

VERSION: Literal[2] = 2  # of the layout and of the features' definitions; version 1 lacks only the source `suggested`

Source = Literal["metered", "estimated", "suggested", "bill"]


class Figure(Section):
    month: str = Field(pattern=r"^\d{4}-\d\d$")
    kwh: float = Field(ge=0, le=MOST_KWH)  # for the whole month: what is known, over the coverage
    coverage: float = Field(gt=0, le=1)
    source: Source


class Export(Section):
    version: Literal[1, 2]
    home: str = Field(min_length=1)
    time_s: int  # the end of the latest day that it knows of
    total: dict[Month, Figure]
    appliances: dict[Identifier, dict[Month, Figure]]  # by type, for the same months as the total
    features: dict[str, Annotated[float, Field(gt=-1e15, lt=1e15)]]
    missing: dict[str, str]  # the reason for each feature that it lacks

    def columns(self) -> dict[str, float]:
        """As in a table of homes. The derived features are left out, since they follow from the totals."""
        figures = {TOTAL: self.total, **self.appliances}
        monthly = {f"{name}_{month}": figure.kwh for name, row in figures.items() for month, figure in row.items()}
        return monthly | {
            name: value for name, value in self.features.items() if name in STATICS or name.startswith(AMI)
        }


def homes_of(exports: Sequence[Export]) -> Homes:
    rows = [export.columns() for export in exports]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
    return Homes.of([export.home for export in exports], columns)
