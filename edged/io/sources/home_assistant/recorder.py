"""The recorder's past, written as the files that the reader of recordings knows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from edged.io.sources.home_assistant.session import HomeAssistantError, Session
from edged.io.sources.home_assistant.states import CELSIUS, KILOWATT_HOURS, WATTS, State

DAY_S = 86_400
QUIET_DAYS = 7  # with no change for so long, the recorder is taken to have nothing earlier
STATISTICS_UNITS = {"power": "W", "apparent_power": "VA", "energy": "kWh", "temperature": "°C"}


def states_of(session: Session, entities: set[str]) -> dict[str, State]:
    """For their units. Each is a power, an energy or a temperature."""
    session.follow(entities)
    for entity in sorted(entities):
        if not (state := session.states.get(entity)):
            raise HomeAssistantError(f"Home Assistant has no entity {entity}")
        if state.unit not in (*WATTS, *KILOWATT_HOURS, *CELSIUS):
            raise HomeAssistantError(f"{entity} is in {state.unit or 'no unit'}, which is no power and no energy")
    return dict(session.states)


def write_history(session: Session, states: Mapping[str, State], until_s: float, path: Path) -> bool:
    """Every change that the recorder still has, in W and °C. False if there is none, or energy is among them."""
    if any(state.unit in KILOWATT_HOURS for state in states.values()):
        return False
    days, quiet, end_s = list[str](), 0, until_s
    while quiet < QUIET_DAYS:
        days.append("".join(_changes(session, states, end_s - DAY_S, end_s)))
        quiet, end_s = 0 if days[-1] else quiet + 1, end_s - DAY_S
    closing = (f"{entity},unavailable,{_written(until_s)}\n" for entity in states)  # the last value holds until then
    with path.open("w") as file:
        file.writelines(["entity_id,state,last_changed\n", *reversed(days), *closing])
    return any(days)


def write_statistics(session: Session, states: Mapping[str, State], until_s: float, path: Path) -> bool:
    """Each hour's mean, in W and °C. False if there is none."""
    hours: dict[float, dict[str, float]] = {}
    for entity, state in states.items():
        kind, factor = ("change", 1000) if state.unit in KILOWATT_HOURS else ("mean", 1)
        found = session.ask(
            "recorder/statistics_during_period",
            statistic_ids=[entity],
            start_time=_written(0),
            end_time=_written(until_s),
            period="hour",
            types=[kind],
            units=STATISTICS_UNITS,
        )
        for row in (row for row in found.get(entity, ()) if row.get(kind) is not None):
            hours.setdefault(row["start"] / 1000, {})[entity] = factor * row[kind]
    with path.open("w") as file:
        print("start", *states, sep=",", file=file)
        for start_s, means in sorted(hours.items()):
            cells = (f"{means[entity]:.3f}" if entity in means else "" for entity in states)
            print(_written(start_s), *cells, sep=",", file=file)
    return len(hours) > 1


def _changes(session: Session, states: Mapping[str, State], since_s: float, until_s: float) -> Iterator[str]:
    for entity, state in states.items():
        found = session.ask(
            "history/history_during_period",
            entity_ids=[entity],
            start_time=_written(since_s),
            end_time=_written(until_s),
            include_start_time_state=False,
            significant_changes_only=False,
            minimal_response=True,
            no_attributes=True,
        )
        for row in found.get(entity, ()):
            then = replace(state, text=row["s"])
            value = then.power_w if then.unit in WATTS else then.temperature_c
            yield f"{entity},{'unavailable' if value is None else f'{value:.3f}'},{_written(row['lu'])}\n"


def _written(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")
