"""A home's row for Gemello, from its ledger."""

import math

from edged.app.household import Household
from edged.gemello.ami import YEAR_S
from edged.gemello.export import Export, Source
from edged.gemello.profile import MonthOfUse, profile
from edged.gemello.series import QuarterSeries
from edged.gemello.settings import GemelloSettings
from edged.io.store.history import has_history
from edged.nilm.devices.device import LIKELY
from edged.nilm.devices.library import Library
from edged.nilm.edits.names import counted_types


def use_of(household: Household) -> tuple[QuarterSeries, list[MonthOfUse]]:
    """The closed quarter-hours of the last year and more, and every closed month."""
    if not has_history(household.state_dir):
        return QuarterSeries.of_periods([]), []
    with household.read_ledger() as ledger:
        months = [month for month in ledger.periods("month") if month.closed and month.is_known]
        since_s = months[-1].end_s - YEAR_S if months else -math.inf
        series = QuarterSeries.of_periods(
            quarter for quarter in ledger.periods("quarter_hour", since_s) if quarter.closed
        )
        named, suggested = counted_types(ledger.library), _likely_types(ledger.library)
        sources: dict[str, Source] = dict.fromkeys(suggested, "suggested")
        sources |= {id: "metered" if id in ledger.metered else "estimated" for id in named}
        return series, [MonthOfUse.of_period(month, suggested | named, sources) for month in months]


def _likely_types(library: Library) -> dict[str, str]:
    """Of the loads that nobody has named."""
    return {
        device.id: device.suggestion
        for device in library.appliances
        if device.discovered and device.suggestion and (device.probability or 0) >= LIKELY
    }


def features(household: Household, settings: GemelloSettings) -> Export:
    return profile(household.id, household.zone, settings, *use_of(household))
