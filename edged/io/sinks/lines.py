"""Results as InfluxDB's line protocol.

Every name here is an Identifier, so nothing needs escaping; an appliance's free-text name is never a tag, since a
rename would split its series. Every number is a float, since the first value fixes a field's type.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from edged.io.store.outbox import PointKind
from edged.ledger import HOUSE, IMPORT, MEASURED, Period
from edged.ledger.means import Means
from edged.nilm.bank.estimates import Event
from edged.pipeline import Records


class Points(NamedTuple):
    kind: PointKind
    time_s: float  # the earliest
    lines: list[str]


def points_of(home: str, records: Records) -> list[Points]:
    points = [
        Points("power", float(means.time_s[0]), power_lines(home, field, means))
        for field, means in (("live_w", records.live_means), ("settled_w", records.settled_means))
        if len(means.time_s)
    ]
    if records.events:
        points.append(Points("event", records.events[0].time_s, [event_line(home, event) for event in records.events]))
    return points


def power_lines(home: str, field: str, means: Means) -> list[str]:
    times_ms = [round(time_s * 1000) for time_s in means.time_s.tolist()]
    return [
        f"edged_power,device={part},home={home} {field}={power_w:.2f} {time_ms}"
        for part, watts in zip((HOUSE, *means.parts), [means.house_w.tolist(), *means.watts.tolist()], strict=True)
        for power_w, time_ms in zip(watts, times_ms, strict=True)
    ]


def event_line(home: str, event: Event) -> str:
    fields = f'mode="{event.mode}",{_floats({"power_w": event.power_w, "confidence": event.confidence})}'
    return f"edged_event,device={event.device},home={home} {fields} {round(event.time_s * 1000)}"


class Written(NamedTuple):
    """What earlier points may hold. InfluxDB merges fields, so a rewritten period must set each of these."""

    parts: Collection[str] = ()
    bands: Collection[str] = ()


def period_lines(home: str, period: Period, over: Written | None = None) -> list[str]:
    """A gap has only its standing charge, unless it is written `over` what was there."""
    by_device: dict[str, dict[str, float | None]] = {HOUSE: {"coverage": 0.0}, IMPORT: {}}
    if over:
        by_device |= {name: {"kwh": 0.0, "coverage": 0.0} for name in (*MEASURED, *over.parts)}
        by_device[HOUSE]["estimated_kwh"] = 0.0
    if over and over.bands:
        for part in (HOUSE, *over.parts):
            by_device[part]["cost"] = 0.0
        by_device[HOUSE] |= {"standing": 0.0, "export_credit": 0.0}
        by_device[IMPORT] |= {f"band_{band}_{unit}": 0.0 for band in over.bands for unit in ("kwh", "cost")}
    if period.is_known:
        for name, kwh in period.kwh.items():
            by_device.setdefault(name, {}).update(kwh=kwh, coverage=period.part_coverage.get(name, period.coverage))
        by_device[HOUSE] |= {"estimated_kwh": period.estimated_kwh, "outdoor_c": period.outdoor_c}
    if cost := period.cost:
        by_device[HOUSE] |= {"cost": cost.bill, "standing": cost.standing, "export_credit": cost.export_credit}
    if cost and period.is_known:
        for part, amount in cost.parts.items():
            by_device[part]["cost"] = amount
        by_device[IMPORT] |= {f"band_{band}_kwh": kwh for band, kwh in cost.band_kwh.items()}
        by_device[IMPORT] |= {f"band_{band}_cost": amount for band, amount in cost.bands.items()}
    return [
        line(f"edged_{period.kind}", [("device", name), ("home", home)], fields, period.start_s)
        for name, fields in by_device.items()
        if fields
    ]


def line(measurement: str, tags: Iterable[tuple[str, str]], fields: Mapping[str, float | None], time_s: float) -> str:
    return f"{measurement}{''.join(f',{key}={value}' for key, value in tags)} {_floats(fields)} {round(time_s * 1000)}"


def _floats(fields: Mapping[str, float | None]) -> str:
    return ",".join(f"{name}={float(value)!r}" for name, value in fields.items() if value is not None)
