"""What matching says."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edged.base.arrays import Flags, Floats

RANGE = 0.8  # the share of homes and months in which the truth should lie between low and high


@dataclass(frozen=True, slots=True)
class Estimate:
    """One appliance, supposing that the home has it. A row a home, and a column a month."""

    kwh: Floats
    low_kwh: Floats
    high_kwh: Floats
    twins: NDArray[np.object_]  # ids, the closest first


@dataclass(frozen=True, slots=True)
class Breakdown:
    ids: NDArray[np.object_]
    appliances: dict[str, Estimate]
    flags: dict[str, Flags]  # reasons to doubt a home's figures


def within_bills(appliances: dict[str, Estimate], bills_kwh: Floats) -> dict[str, Estimate]:
    """Shrink the appliances alike wherever together they would exceed the bill."""
    total_kwh = sum((estimate.kwh for estimate in appliances.values()), np.zeros_like(bills_kwh))
    shrink = np.divide(bills_kwh, total_kwh, out=np.ones_like(total_kwh), where=total_kwh > bills_kwh)
    return {
        name: Estimate(each.kwh * shrink, each.low_kwh * shrink, np.minimum(each.high_kwh, bills_kwh), each.twins)
        for name, each in appliances.items()
    }


def missing_bills(bills_kwh: Floats) -> dict[str, Flags]:
    missing = np.isnan(bills_kwh).sum(axis=1)
    return {"no_bills": missing == 12, "months_missing": (missing > 0) & (missing < 12)}
