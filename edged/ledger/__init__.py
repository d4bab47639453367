"""Energy by quarter-hour, day, month and billing period, with coverage and cost."""

from edged.ledger.periods import EXPORT, HOUSE, IMPORT, MEASURED, SOLAR, Cost, Kind, Period
from edged.ledger.rollup import NEVER_S, Rollup
from edged.ledger.tariffs import Billing

__all__ = ["EXPORT", "HOUSE", "IMPORT", "MEASURED", "NEVER_S", "SOLAR", "Billing", "Cost", "Kind", "Period", "Rollup"]
