"""Energy by quarter-hour, day, month and billing period, with coverage and cost."""

from edged.rollup.periods import EXPORT, HOUSE, IMPORT, MEASURED, SOLAR, Cost, Kind, Period
from edged.rollup.rollup import NEVER_S, Rollup
from edged.rollup.tariffs import Billing

__all__ = ["EXPORT", "HOUSE", "IMPORT", "MEASURED", "NEVER_S", "SOLAR", "Billing", "Cost", "Kind", "Period", "Rollup"]
