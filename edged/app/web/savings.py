"""The views of what a year costs, and of what could be saved."""

import math
from dataclasses import dataclass

from pydantic import Field, ValidationError

from edged.app.web.scene import Scene
from edged.base.documents import Section
from edged.base.errors import InputError
from edged.ledger.savings import Rise, Saving, always_on_rise, savings
from edged.ledger.tariffs import Band, ClockTime, Tariff
from edged.ledger.year import TariffComparison, Yearly
from edged.nilm.bank.estimates import ALWAYS_ON

MOST_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Advice:
    yearly: dict[str, Yearly]  # by part
    savings: list[Saving]
    alternatives: dict[str, TariffComparison]


@dataclass(frozen=True, slots=True)
class AlwaysOn:
    yearly: Yearly | None
    days_s: list[int]
    watts: list[float | None]  # on each of those days
    rise: Rise | None


class Offer(Section):
    """A tariff that is typed into the page."""

    price_per_kwh: float = Field(ge=-1e6, le=1e6)
    standing_per_day: float = Field(0.0, ge=0, le=1e6)
    export_per_kwh: float = Field(0.0, ge=-1e6, le=1e6)
    cheap_per_kwh: float | None = Field(None, ge=-1e6, le=1e6)
    start: ClockTime = "00:00"
    end: ClockTime = "24:00"


def advice(scene: Scene) -> Advice:
    if not (year := scene.year):
        return Advice({}, [], {})
    return Advice(
        {part: yearly for part in scene.ledger.parts if (yearly := year.yearly(part))},
        savings(year)[:MOST_SHOWN],
        year.alternatives,
    )


def always_on(scene: Scene) -> AlwaysOn:
    if not (year := scene.year):
        return AlwaysOn(None, [], [], None)
    watts = [None if math.isnan(power_w) else round(power_w, 1) for power_w in year.daily_w(ALWAYS_ON).tolist()]
    return AlwaysOn(year.yearly(ALWAYS_ON), [day.start_s for day in year.days], watts, always_on_rise(year))


def compare(scene: Scene, offer: Offer) -> TariffComparison:
    try:
        prices = [] if offer.cheap_per_kwh is None else [offer.cheap_per_kwh]
        bands = tuple(Band(name="cheap", price_per_kwh=price, start=offer.start, end=offer.end) for price in prices)
    except ValidationError as error:
        raise InputError("the cheap hours begin and end at the same time") from error
    tariff = Tariff(**offer.model_dump(exclude={"cheap_per_kwh", "start", "end"}), bands=bands)
    if not (comparison := scene.year and scene.year.compare(tariff)):
        raise InputError("that needs a whole day of readings, and a tariff of your own in the settings")
    return comparison
