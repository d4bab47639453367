"""What energy costs: the `billing` settings."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from edged.base.documents import Identifier, Section

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
Month = Annotated[int, Field(ge=1, le=12)]
STANDARD = "standard"  # the band of all hours that no other claims
DYNAMIC = "dynamic"  # the band of all hours that have a published price
MAX_TIERS = MAX_ALTERNATIVES = 10
MAX_BANDS = 200  # each half-hour of weekdays and weekends would be 96
MAX_TARIFFS = 1000


def _on_a_quarter_hour(text: str) -> str:
    if not re.fullmatch(r"([01]?\d|2[0-3]):(00|15|30|45)|24:00", text):
        raise ValueError(f"{text!r} is no quarter-hour: write a time such as 07:00 or 23:30")
    return text.zfill(5)


ClockTime = Annotated[str, AfterValidator(_on_a_quarter_hour)]  # HH:MM, which sorts as text


class Rate(NamedTuple):
    band: str
    price_per_kwh: float
    export_per_kwh: float


class Band(Section):
    """Hours of the local clock with a price of their own. An end before the start runs past midnight."""

    name: Identifier
    price_per_kwh: float
    export_per_kwh: float | None = None  # by default the tariff's
    start: ClockTime = "00:00"
    end: ClockTime = "24:00"
    days: tuple[Weekday, ...] = Field(WEEKDAYS, min_length=1)
    months: tuple[Month, ...] = Field(tuple(range(1, 13)), min_length=1)

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end are the same: leave both out for a whole day")
        return self

    def holds(self, local: datetime) -> bool:
        clock = f"{local.hour:02}:{local.minute:02}"
        in_hours = self.start <= clock < self.end if self.start < self.end else not self.end <= clock < self.start
        return in_hours and WEEKDAYS[local.weekday()] in self.days and local.month in self.months


class Tier(Section):
    """The price of the standard hours, once the billing period's import has passed so many kWh."""

    above_kwh: float = Field(gt=0)
    price_per_kwh: float


def _by_size(tiers: tuple[Tier, ...]) -> tuple[Tier, ...]:
    if len({tier.above_kwh for tier in tiers}) < len(tiers):
        raise ValueError("two tiers have the same `above_kwh`")
    return tuple(sorted(tiers, key=lambda tier: tier.above_kwh))


def _one_topic(text: str) -> str:
    if not text or set(text) & set("#+\0"):
        raise ValueError("name one topic, with no # or +")
    return text


class Tariff(Section):
    since: date = date.min  # its first day; it lasts until the next tariff's
    price_per_kwh: float
    standing_per_day: float = Field(0.0, ge=0)
    export_per_kwh: float = 0.0
    bands: tuple[Band, ...] = Field((), max_length=MAX_BANDS)  # the first that holds sets the price
    tiers: Annotated[tuple[Tier, ...], Field(max_length=MAX_TIERS), AfterValidator(_by_size)] = ()
    prices: Path | None = None  # published prices, which hold wherever there are any
    prices_topic: Annotated[str, AfterValidator(_one_topic)] | None = None
    prices_entity: str | None = Field(None, pattern=r"^[a-z0-9_]+\.[a-z0-9_]+$")  # of Home Assistant

    @property
    def has_published_prices(self) -> bool:
        return bool(self.prices or self.prices_topic or self.prices_entity)

    @property
    def tier_names(self) -> list[str]:
        return [f"tier_{number}" for number, _ in enumerate(self.tiers, 2)]

    @property
    def band_names(self) -> list[str]:
        dynamic = [DYNAMIC] if self.has_published_prices else []
        return list(dict.fromkeys([STANDARD, *self.tier_names, *(band.name for band in self.bands), *dynamic]))

    def beside(self, folder: Path) -> Self:
        return self.model_copy(update={"prices": self.prices and folder / self.prices})

    def rate(self, local: datetime) -> Rate:
        for band in self.bands:
            if band.holds(local):
                export = self.export_per_kwh if band.export_per_kwh is None else band.export_per_kwh
                return Rate(band.name, band.price_per_kwh, export)
        return Rate(STANDARD, self.price_per_kwh, self.export_per_kwh)


def _by_date(tariffs: tuple[Tariff, ...]) -> tuple[Tariff, ...]:
    if len({tariff.since for tariff in tariffs}) < len(tariffs):
        raise ValueError("two tariffs begin on the same day: give each its own `since`")
    return tuple(sorted(tariffs, key=lambda tariff: tariff.since))


def _currency_code(text: str) -> str:
    if not re.fullmatch(r"([A-Za-z]{3})?", text):
        raise ValueError(f"{text!r} is no currency code: write three letters, such as GBP, EUR or USD")
    return text.upper()


class Billing(Section):
    day: int = Field(1, ge=1, le=31)  # a billing period begins on this day, or on a shorter month's last
    currency: Annotated[str, AfterValidator(_currency_code)] = ""  # ISO 4217, for display
    tariffs: Annotated[tuple[Tariff, ...], Field(max_length=MAX_TARIFFS), AfterValidator(_by_date)] = ()
    alternatives: dict[str, Tariff] = Field({}, max_length=MAX_ALTERNATIVES)  # by name, to compare the past year on

    @property
    def with_alternatives(self) -> tuple[Tariff, ...]:
        """Every tariff whose prices are needed."""
        return (*self.tariffs, *self.alternatives.values())

    @property
    def band_names(self) -> list[str]:
        return list(dict.fromkeys(name for tariff in self.tariffs for name in tariff.band_names))

    def beside(self, folder: Path) -> Self:
        """With relative paths taken from this folder."""
        tariffs = tuple(tariff.beside(folder) for tariff in self.tariffs)
        alternatives = {name: tariff.beside(folder) for name, tariff in self.alternatives.items()}
        return self.model_copy(update={"tariffs": tariffs, "alternatives": alternatives})

    def tariff_on(self, day: date) -> Tariff | None:
        return next((tariff for tariff in reversed(self.tariffs) if tariff.since <= day), None)
