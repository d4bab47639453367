"""Frames and settled estimates in, periods out.

House, import, export and solar are counted as frames arrive, and the parts as estimates settle. A period closes,
once, when both have passed its end. No clock is read, so a silent node closes nothing, and what its counters later
say of the silence still finds the periods open. Whatever is fed a second time is passed over.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from datetime import date, datetime, tzinfo
from typing import Any

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.calendar import QUARTER_S, Calendar, Span
from edged.ledger.periods import HOUSE, MEASURED, Kind, Period, plain_fields
from edged.ledger.quarters import integrate, quarter_at
from edged.ledger.tally import UJ_PER_KWH, Tally, add
from edged.ledger.tariffs import Billing
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates

NEVER_S = -(10**15)  # before any frame, and finite for the sake of JSON
HALF_DAY_S = 43_200


class Rollup:
    def __init__(self, zone: tzinfo, billing: Billing | None = None, snapshot: dict[str, Any] | None = None) -> None:
        self._calendar, self._billing = Calendar(zone), billing or Billing()
        saved = deepcopy(snapshot) or {}
        self.measured_until_s: float = saved.get("measured_until_s", NEVER_S)
        self.settled_until_s: float = saved.get("settled_until_s", NEVER_S)
        self._bridged_until_s: float = saved.get("bridged_until_s", NEVER_S)
        self._closed_until_s: dict[Kind, int] = saved.get("closed_until_s", {})
        self._totals_uj: dict[str, int] = saved.get("totals_uj", dict.fromkeys(MEASURED, 0))
        self._quarters = defaultdict(Tally, {quarter: Tally(**tally) for quarter, tally in saved.get("quarters", ())})
        self._open: dict[Kind, tuple[Span, Tally]] = {
            kind: (Span(*span), Tally(**tally)) for kind, span, tally in saved.get("open", ())
        }

    def snapshot(self) -> dict[str, Any]:
        """Everything, as plain JSON values. Whoever stores it gives it a version."""
        return {
            "measured_until_s": self.measured_until_s,
            "settled_until_s": self.settled_until_s,
            "bridged_until_s": self._bridged_until_s,
            "closed_until_s": dict(self._closed_until_s),
            "totals_uj": dict(self._totals_uj),
            "quarters": [[quarter, plain_fields(tally)] for quarter, tally in self._quarters.items()],
            "open": [[kind, list(span), plain_fields(tally)] for kind, (span, tally) in self._open.items()],
        }

    @property
    def totals_kwh(self) -> dict[str, float]:
        """Since the first frame. They never fall, and a retired appliance keeps its total."""
        return {name: uj / UJ_PER_KWH for name, uj in self._totals_uj.items()}

    def feed(self, frames: Frames, settled: Estimates) -> list[Period]:
        """Count new frames and newly settled estimates (either may be empty), and return what that closes."""
        if len(frames):
            self._measure(frames)
        if len(settled):
            self._attribute(settled)
        until_s = min(self.measured_until_s, self.settled_until_s)
        if until_s == self.measured_until_s:  # nothing waits to settle, so bridged time is complete too
            until_s = max(until_s, self._bridged_until_s)
        return list(self._close_before(quarter_at(until_s)))

    def bridge(self, frames: Frames) -> None:
        """Count frames that were not measured but estimated, as from a node's counters across a gap.

        Give them in time order with the frames that are fed. Their energy is unexplained.
        """
        after_s = max(self._bridged_until_s, self._closed_until_s.get("quarter_hour", NEVER_S))
        for quarter, us, energy_uj in integrate(frames.time_s, frames.span_s, _supplies(frames), after_s):
            tally, amounts = self._quarters[quarter], dict(zip(MEASURED, energy_uj, strict=True))
            tally.bridged_us += us
            tally.bridged_uj += amounts[HOUSE]
            amounts[UNEXPLAINED] = amounts[HOUSE]
            add(tally.energy_uj, amounts.items())
            add(self._totals_uj, amounts.items())
        self._bridged_until_s = float(frames.time_s.max(initial=self._bridged_until_s))

    def so_far(self) -> list[Period]:
        """The periods that are still open, as they stand. Their parts lack whatever has not settled yet."""
        ahead = Rollup(self._calendar.zone, self._billing, self.snapshot())
        periods = list(ahead._close_before(max(self._quarters) + 1, closed=False)) if self._quarters else []
        until_s = ahead._closed_until_s.get("quarter_hour", 0)
        return periods + list(ahead._close_longer(math.inf, closed=False, charged_until_s=until_s))

    def _measure(self, frames: Frames) -> None:
        rows = _supplies(frames)
        if (known := ~np.isnan(frames.outdoor_c)).any():
            rows += [known.astype(np.float64), np.where(known, frames.outdoor_c, 0.0)]
        for quarter, us, amounts in integrate(frames.time_s, frames.span_s, rows, self.measured_until_s):
            tally = self._quarters[quarter]
            tally.measured_us += us
            add(tally.energy_uj, zip(MEASURED, amounts, strict=False))
            add(self._totals_uj, zip(MEASURED, amounts, strict=False))
            if len(amounts) > len(MEASURED):
                tally.outdoor_us += amounts[-2]
                tally.outdoor_c_us += amounts[-1]
        self.measured_until_s = max(self.measured_until_s, float(frames.time_s[-1]))

    def _attribute(self, settled: Estimates) -> None:
        for quarter, us, amounts in integrate(settled.time_s, settled.span_s, settled.watts, self.settled_until_s):
            tally = self._quarters[quarter]
            add(tally.part_us, dict.fromkeys(settled.parts, us).items())
            add(tally.energy_uj, zip(settled.parts, amounts, strict=True))
            add(self._totals_uj, zip(settled.parts, amounts, strict=True))
        self.settled_until_s = max(self.settled_until_s, float(settled.time_s[-1]))

    def _close_before(self, first_open: int, closed: bool = True) -> Iterator[Period]:
        for quarter in sorted(quarter for quarter in self._quarters if quarter < first_open):
            start_s, tally = quarter * QUARTER_S, self._quarters.pop(quarter)
            yield from self._close_longer(start_s, closed)
            local = datetime.fromtimestamp(start_s, self._calendar.zone)
            day, sums = self._opened("day", start_s)
            if tariff := self._billing.tariff_on(date.fromisoformat(day.label)):
                tally.price(tariff.rate(local))
            sums.absorb(tally)
            span = Span(local.isoformat(), start_s, start_s + QUARTER_S)
            self._closed_until_s["quarter_hour"] = span.end_s
            yield tally.period("quarter_hour", span, closed, self._standing(day, span.start_s, span.end_s))
        yield from self._close_longer(first_open * QUARTER_S, closed)

    def _close_longer(self, until_s: float, closed: bool, charged_until_s: float = math.inf) -> Iterator[Period]:
        for kind in ("day", "month", "billing"):
            if kind in self._open and self._open[kind][0].end_s <= until_s:
                yield self._close(kind, closed, charged_until_s)

    def _close(self, kind: Kind, closed: bool, charged_until_s: float) -> Period:
        span, tally = self._open.pop(kind)
        self._closed_until_s[kind] = span.end_s
        if kind == "day":
            self._opened("month", span.start_s)[1].absorb(tally)
            self._opened("billing", span.start_s)[1].absorb(tally)
        end_s = min(span.end_s, charged_until_s)
        standing = sum(self._standing(day, span.start_s, end_s) for day in self._calendar.days(span.start_s, end_s))
        return tally.period(kind, span, closed, standing)

    def _opened(self, kind: Kind, time_s: int) -> tuple[Span, Tally]:
        if kind not in self._open:
            self._open[kind] = self._begin(kind, time_s), Tally()
        return self._open[kind]

    def _begin(self, kind: Kind, time_s: int) -> Span:
        """After a change of zone or billing day, one period is cut or stretched to begin where the last ended."""
        free_s = self._closed_until_s.get(kind, NEVER_S)
        inside_s = max(time_s, free_s + HALF_DAY_S)
        if kind == "billing":
            span = self._calendar.billing_period(inside_s, self._billing.day)
        else:
            span = self._calendar.day(inside_s) if kind == "day" else self._calendar.month(inside_s)
        if free_s <= span.start_s <= time_s:
            return span
        return Span(
            span.label if kind == "month" else self._calendar.day(free_s + HALF_DAY_S).label, free_s, span.end_s
        )

    def _standing(self, day: Span, start_s: float, end_s: float) -> float:
        """The share of a day's standing charge that falls in this time. It is due whether or not we were watching."""
        tariff = self._billing.tariff_on(date.fromisoformat(day.label))
        share = (min(end_s, day.end_s) - max(start_s, day.start_s)) / (day.end_s - day.start_s)
        return tariff.standing_per_day * share if tariff else 0.0


def _supplies(frames: Frames) -> list[Floats]:
    """In the order of MEASURED. An inverter's draw at night is no solar, so that every total only rises."""
    import_w = np.maximum(frames.grid_w, 0.0)
    import_w += frames.netted_w
    return [frames.house_w, import_w, import_w - frames.grid_w, np.maximum(frames.solar_w, 0.0)]
