"""The views of a day, a month and a year."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from edged.app.web.scene import Scene
from edged.base.errors import InputError
from edged.ledger import MEASURED, Kind, Ledger, Period
from edged.ledger.calendar import QUARTER_S, Span

BARS: dict[str, Kind] = {"day": "quarter_hour", "month": "day", "year": "month"}
TO_FIRST_DAY = {"day": "", "month": "-01", "year": "-01-01"}
YEARS = range(1972, 9000)


@dataclass(frozen=True, slots=True)
class CostSums:
    parts: dict[str, float]
    bands: dict[str, float]
    unsettled: float
    standing: float
    export_credit: float
    bill: float
    whole: bool  # or else the first tariff begins in this time


@dataclass(frozen=True, slots=True)
class Sums:
    label: str
    start_s: int
    end_s: int
    due_s: float  # the time that could have been measured so far
    measured_s: int
    estimated_kwh: float
    estimated_import_kwh: float
    estimated_export_kwh: float
    unsettled_kwh: float
    supplies: dict[str, float]  # kWh of the house, import, export and solar
    kwh: dict[str, float]  # by part
    cost: CostSums | None


@dataclass(frozen=True, slots=True)
class Usage:
    scale: str
    label: str
    earlier: str | None
    later: str | None
    latest: str | None  # for a time with no readings, the last that has some
    bars: list[Sums]
    total: Sums


def usage(scene: Scene, scale: str, label: str) -> Usage:
    """`label` is as 2026-03-29, 2026-03 or 2026. Nothing is scaled up: a bar says how much of its time is known."""
    ledger = scene.ledger
    span = _named_span(ledger, scale, label)
    known = {period.start_s: period for period in ledger.periods(BARS[scale], span.start_s, span.end_s)}
    slots = list(_slots(ledger, scale, span))
    bars = [[known[slot.start_s]] if slot.start_s in known else [] for slot in slots]
    return Usage(
        scale=scale,
        label=span.label,
        earlier=span_at(ledger, scale, span.start_s - 1).label if span.start_s > scene.first_s else None,
        later=span_at(ledger, scale, span.end_s).label if span.end_s <= scene.now_s else None,
        bars=[_sums(scene, slot, periods) for slot, periods in zip(slots, bars, strict=True)],
        latest=None if known else _latest(scene, scale),
        total=_sums(scene, span, list(known.values())),
    )


def span_at(ledger: Ledger, scale: str, time_s: float) -> Span:
    calendar = ledger.calendar
    if scale != "year":
        return calendar.day(time_s) if scale == "day" else calendar.month(time_s)
    year = calendar.date_at(time_s).year
    return Span(str(year), calendar.midnight_s(date(year, 1, 1)), calendar.midnight_s(date(year + 1, 1, 1)))


def spans(ledger: Ledger, scale: str, since_s: float, until_s: float) -> Iterator[Span]:
    while since_s < until_s:
        yield (span := span_at(ledger, scale, since_s))
        since_s = span.end_s


def _latest(scene: Scene, scale: str) -> str | None:
    last_s = scene.ledger.extent.last_s
    return span_at(scene.ledger, scale, last_s - 1).label if last_s else None


def day_start_s(ledger: Ledger, text: str) -> int:
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).year in YEARS:
            return ledger.calendar.midnight_s(day)
    raise InputError("name a day, a month or a year, as in day/2026-03-29, month/2026-03 or year/2026")


def _named_span(ledger: Ledger, scale: str, label: str) -> Span:
    return span_at(ledger, scale, day_start_s(ledger, label + TO_FIRST_DAY[scale] if scale in TO_FIRST_DAY else ""))


def _slots(ledger: Ledger, scale: str, span: Span) -> Iterator[Span]:
    if scale == "day":
        return (Span("", start_s, start_s + QUARTER_S) for start_s in range(span.start_s, span.end_s, QUARTER_S))
    return spans(ledger, BARS[scale], span.start_s, span.end_s)


def _sums(scene: Scene, span: Span, periods: Sequence[Period]) -> Sums:
    costs = [period.cost for period in periods if period.cost]
    kwh = _added(*(period.kwh for period in periods))
    supplies = {name: kwh.pop(name, 0) for name in MEASURED}
    money = CostSums(
        parts=_added(*(cost.parts for cost in costs)),
        bands=_added(*(cost.bands for cost in costs)),
        unsettled=sum(cost.unsettled for cost in costs),
        standing=sum(cost.standing for cost in costs),
        export_credit=sum(cost.export_credit for cost in costs),
        bill=sum(cost.bill for cost in costs),
        whole=len(costs) == len(periods),
    )
    return Sums(
        *span,
        due_s=max(min(span.end_s, scene.now_s) - max(span.start_s, scene.first_s), 0),
        measured_s=round(sum(period.coverage * (period.end_s - period.start_s) for period in periods)),
        estimated_kwh=round(sum(period.estimated_kwh for period in periods), 5),
        estimated_import_kwh=round(sum(period.estimated_import_kwh for period in periods), 5),
        estimated_export_kwh=round(sum(period.estimated_export_kwh for period in periods), 5),
        unsettled_kwh=round(sum(period.unsettled_kwh for period in periods), 5),
        supplies=supplies,
        kwh=kwh,
        cost=money if costs else None,
    )


def _added(*amounts: dict[str, float]) -> dict[str, float]:
    names = dict.fromkeys(name for amount in amounts for name in amount)
    return {name: total for name in names if (total := round(sum(amount.get(name, 0.0) for amount in amounts), 5))}
