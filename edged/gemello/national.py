"""A breakdown with no fleet at all.

The figures are kWh a year among US households that have the appliance, from the Residential Energy Consumption
Survey of 2015 (US Energy Information Administration, public domain): weighted percentiles and means of 499 households
of its microdata. The survey's end uses are modelled, not metered.
"""

from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.gemello.breakdown import Breakdown, Estimate, missing_bills, within_bills
from edged.gemello.homes import HVAC, Homes
from edged.gemello.monthly import baseload_kwh


class NationalFigures(NamedTuple):
    tenth: float
    median: float
    ninetieth: float
    mean: float


HOUSEHOLD_KWH = 10_232  # the median
YEARLY_KWH = {
    "fridge": NationalFigures(268, 578, 882, 607),
    "washer": NationalFigures(16, 48, 127, 62),
    "dryer": NationalFigures(293, 658, 1557, 810),
    "dishwasher": NationalFigures(37, 94, 217, 117),
    "lights": NationalFigures(183, 721, 2590, 1168),
}
# HVAC is the bill less the baseload. Its range allows that half of this is something else, or that even the
# mildest months hold some heating or cooling.
HVAC_LEAST, HVAC_IN_BASELOAD = 0.5, 0.25


def national_breakdown(homes: Homes, *, means: bool = False) -> Breakdown:
    bills_kwh = _filled(homes.bills_kwh)
    baseload, nobody = baseload_kwh(bills_kwh), np.empty((len(homes), 0), object)
    excess = np.maximum(bills_kwh - baseload, 0.0)
    appliances = {HVAC: Estimate(excess, HVAC_LEAST * excess, excess + HVAC_IN_BASELOAD * baseload, nobody)}
    for name, yearly in YEARLY_KWH.items():
        figures = yearly.mean if means else yearly.median, yearly.tenth, yearly.ninetieth
        kwh, low_kwh, high_kwh = (np.full(bills_kwh.shape, figure / 12) for figure in figures)
        appliances[name] = Estimate(kwh, low_kwh, high_kwh, nobody)
    flags = {"no_fleet": np.ones(len(homes), np.bool_)} | missing_bills(homes.bills_kwh)
    return Breakdown(homes.ids, within_bills(appliances, bills_kwh), flags)


def _filled(bills_kwh: Floats) -> Floats:
    """A missing bill lies between those of the months around it, which share its season. December adjoins January."""
    filled, months = bills_kwh.copy(), np.arange(12)
    for home in np.flatnonzero(np.isnan(bills_kwh).any(axis=1)):
        known = ~np.isnan(bills := bills_kwh[home])
        filled[home] = np.interp(months, months[known], bills[known], period=12) if known.any() else HOUSEHOLD_KWH / 12
    return filled
