"""Quarter-hours and events as they are stored, and all that is derived from them: periods, cost, runs and habits."""

from edged.ledger.cycles import Cycle
from edged.ledger.ledger import Extent, Ledger
from edged.ledger.periods import KINDS, Cost, Kind, Period
from edged.ledger.quarters import EXPORT, HOUSE, IMPORT, MEASURED, SOLAR, Quarters
from edged.ledger.rollup import NEVER_S, Rollup
from edged.ledger.tariffs import Billing
from edged.ledger.totals import Totals

__all__ = [
    "EXPORT",
    "HOUSE",
    "IMPORT",
    "KINDS",
    "MEASURED",
    "NEVER_S",
    "SOLAR",
    "Billing",
    "Cost",
    "Cycle",
    "Extent",
    "Kind",
    "Ledger",
    "Period",
    "Quarters",
    "Rollup",
    "Totals",
]
