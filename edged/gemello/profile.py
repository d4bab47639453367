"""From a home's history and settings to its export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, tzinfo
from typing import Self

import numpy as np

from edged.gemello.ami import Features, ami_features
from edged.gemello.export import VERSION, Export, Figure, Source
from edged.gemello.homes import AMI, MONTHS, MOST_KWH, TOTAL
from edged.gemello.monthly import derived_features
from edged.gemello.series import QuarterSeries
from edged.gemello.settings import GemelloSettings
from edged.ledger import HOUSE, Period
from edged.ledger.calendar import QUARTER_S, Calendar

WHOLE = 0.95  # a month that is known this far is scaled up to the whole; any other is missing
SUREST_FIRST: tuple[Source, ...] = ("metered", "estimated", "suggested")


@dataclass(frozen=True, slots=True)
class KnownUse:
    kwh: float  # as far as it is known
    coverage: float
    source: Source = "metered"

    def figure(self, month: str) -> Figure | None:
        if self.coverage < WHOLE or self.kwh > MOST_KWH * self.coverage:
            return None
        kwh, coverage = round(self.kwh / self.coverage, 3), round(self.coverage, 4)
        return Figure(month=month, kwh=kwh, coverage=coverage, source=self.source)


@dataclass(frozen=True, slots=True)
class MonthOfUse:
    label: str
    house: KnownUse
    appliances: Mapping[str, KnownUse] = field(default_factory=dict)  # by type

    @classmethod
    def of_period(cls, month: Period, types: Mapping[str, str], sources: Mapping[str, Source]) -> Self:
        """`types` gives the type of each device that has one. Those of one type are added up, as the least sure."""
        devices = defaultdict(list)
        for device in month.part_coverage:
            if (type := types.get(device, TOTAL)) != TOTAL and not f"{type}_".startswith(AMI):
                devices[type].append(device)
        appliances = {
            type: KnownUse(
                sum(month.kwh[device] for device in ids),
                min(sum(month.part_coverage[device] for device in ids), month.coverage),  # one may replace another
                max((sources[device] for device in ids), key=SUREST_FIRST.index),
            )
            for type, ids in devices.items()
        }
        return cls(month.label, KnownUse(month.kwh[HOUSE], min(month.coverage + month.bridged, 1.0)), appliances)


def months_of(series: QuarterSeries, zone: tzinfo) -> Iterator[MonthOfUse]:
    first = 0
    while first < len(series.start_s):
        label, start_s, end_s = Calendar(zone).month(series.start_s[first])
        inside = slice(first, first := int(series.start_s.searchsorted(end_s)))
        known_s = series.measured[inside] * QUARTER_S
        yield MonthOfUse(
            label, KnownUse(float(series.power_w[inside] @ known_s) / 3.6e6, known_s.sum() / (end_s - start_s))
        )


def profile(
    home: str, zone: tzinfo, settings: GemelloSettings, series: QuarterSeries, months: Iterable[MonthOfUse]
) -> Export:
    billed = [MonthOfUse(label, KnownUse(kwh, 1.0, "bill")) for label, kwh in settings.bills.items()]
    features: Features = {f"{TOTAL}_{number}": "neither measured nor entered as a bill" for number in MONTHS}
    total: dict[int, Figure] = {}
    latest: dict[int, MonthOfUse] = {}
    # The latest of each calendar month wins, and a measured month wins over its bill.
    for month in sorted([*billed, *months], key=lambda month: month.label):
        number = int(month.label[-2:])
        if figure := month.house.figure(month.label):
            total[number], latest[number], features[f"{TOTAL}_{number}"] = figure, month, figure.kwh
        elif number not in total:
            features[f"{TOTAL}_{number}"] = _why_not(month)
    appliances: dict[str, dict[int, Figure]] = defaultdict(dict)
    for number, month in sorted(latest.items()):
        for type, use in month.appliances.items():
            if figure := use.figure(month.label):
                appliances[type][number] = figure

    features |= _derived([figure.kwh for figure in total.values()])
    features |= {name: value or "not given" for name, value in settings.statics.items()}
    features |= ami_features(series, zone, sorted(set(settings.hvac_months)))
    calendar = Calendar(zone)
    ends_s = [calendar.month(calendar.midnight_s(date.fromisoformat(f"{label}-15"))).end_s for label in settings.bills]
    return Export(
        version=VERSION,
        home=home,
        time_s=max(ends_s + [calendar.day(time_s).end_s for time_s in series.start_s[-1:]], default=0),
        total=dict(sorted(total.items())),
        appliances=appliances,
        features={name: float(f"{value:.7g}") for name, value in features.items() if not isinstance(value, str)},
        missing={name: reason for name, reason in features.items() if isinstance(reason, str)},
    )


def _why_not(month: MonthOfUse) -> str:
    if month.house.coverage >= WHOLE:
        return f"{month.label} is past the limit of {MOST_KWH:,} kWh: check the unit"
    return f"{month.label} is {int(100 * month.house.coverage)}% measured, and {WHOLE:.0%} is needed"


def _derived(bills_kwh: list[float]) -> Features:
    columns = derived_features(np.array([bills_kwh or [0.0]]))
    if len(bills_kwh) < len(MONTHS):
        return dict.fromkeys(columns, f"needs 12 months, and has {len(bills_kwh)}")
    return {name: float(column[0]) for name, column in columns.items()}
