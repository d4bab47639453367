"""The view of a billing period."""

from collections.abc import Iterator
from dataclasses import dataclass

from edged.app.web.scene import Scene
from edged.app.web.usage import day_start_s
from edged.ledger import Period
from edged.ledger.bills import Forecast, UseAndCost, a_year_before, forecast, use
from edged.ledger.calendar import QUARTER_S


@dataclass(frozen=True, slots=True)
class Bill:
    label: str
    start_s: int
    end_s: int
    earlier: str | None
    later: str | None
    period: Period | None
    total: float | None
    missing_s: float
    forecast: Forecast | None
    # Each over the same length of time from its period's start:
    use: UseAndCost | None
    last_period: UseAndCost | None
    last_year: UseAndCost | None


def bill(scene: Scene, day: str) -> Bill:
    """That of the period that holds this day."""
    ledger = scene.ledger
    span = ledger.span("billing", day_start_s(ledger, day))
    before = ledger.span("billing", span.start_s - 1)
    period = next(ledger.periods("billing", span.start_s, span.end_s), None)
    is_open = span.start_s <= scene.now_s < span.end_s
    until_s = min(span.end_s, ledger.extent.settled_until_s)
    length_s = min(int(until_s - span.start_s) // QUARTER_S * QUARTER_S, before.end_s - before.start_s)
    known_s = (period.coverage + period.bridged) * (span.end_s - span.start_s) if period else 0
    return Bill(
        *span,
        earlier=before.label if span.start_s > scene.first_s else None,
        later=ledger.span("billing", span.end_s).label if span.end_s <= scene.now_s else None,
        period=period,
        total=period.cost.bill if period and period.cost else None,
        missing_s=max(min(span.end_s, scene.now_s) - span.start_s - known_s, 0),
        forecast=forecast(ledger, period, scene.now_s) if period and is_open else None,
        use=use(ledger, span.start_s, length_s),
        last_period=use(ledger, before.start_s, length_s),
        last_year=use(ledger, a_year_before(ledger, span).start_s, length_s),
    )


def report_paths(scene: Scene) -> Iterator[str]:
    yield f"bill/{scene.ledger.calendar.day(scene.now_s).label}"
    yield from (f"bill/{span.label}" for span in scene.ledger.spans("billing", scene.first_s, scene.now_s))
