"""The recorder's past, written as the files that the reader of recordings knows."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from edged.base.arrays import Floats
from edged.base.units import DAY_S
from edged.io.sources.home_assistant.session import HomeAssistantError, Session
from edged.io.sources.home_assistant.states import CELSIUS, FROZEN_S, KILOWATT_HOURS, WATTS, EntityState
from edged.meter.house import IDLE_W

REPORT_S = 10.0  # how long the last value before an outage is believed
QUIET_DAYS = 11  # longer than the recorder keeps by default: with no change for so long, it has nothing earlier
STATISTICS_UNITS = {"power": "W", "apparent_power": "VA", "energy": "kWh", "temperature": "°C"}


def states_of(session: Session, entities: set[str]) -> dict[str, EntityState]:
    """For their units. Each is a power, an energy or a temperature."""
    session.follow(entities)
    for entity in sorted(entities):
        if not (state := session.states.get(entity)):
            raise HomeAssistantError(f"Home Assistant has no entity {entity}")
        if state.unit not in (*WATTS, *KILOWATT_HOURS, *CELSIUS):
            raise HomeAssistantError(f"{entity} is in {state.unit or 'no unit'}, which is no power and no energy")
    return dict(session.states)


def write_history(
    session: Session, states: Mapping[str, EntityState], supplies: Collection[str], until_s: float, path: Path
) -> bool:
    """Every change that the recorder still has, in W and °C. False if there is none, or energy is among them."""
    if any(state.unit in KILOWATT_HOURS for state in states.values()):
        return False
    has_supply = False
    with path.open("w") as file:
        file.write("entity_id,state,last_changed\n")
        for entity, state in states.items():
            changes = _changes(session, state, until_s)
            if entity in supplies:
                has_supply |= len(changes) > 1
                changes = _with_outages(changes)
            for time_s, value in changes:
                file.write(f"{entity},{'unavailable' if math.isnan(value) else f'{value:.3f}'},{_written(time_s)}\n")
    return has_supply


def write_statistics(session: Session, states: Mapping[str, EntityState], until_s: float, path: Path) -> bool:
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


def _changes(session: Session, state: EntityState, until_s: float) -> Floats:
    """Rows of a time and a value, which is NaN while there is none. The last row ends the value before it."""
    days = [np.array([[until_s, np.nan]])]
    quiet = 0
    end_s = until_s
    while quiet < QUIET_DAYS:
        found = session.ask(
            "history/history_during_period",
            entity_ids=[state.entity],
            start_time=_written(end_s - DAY_S),
            end_time=_written(end_s),
            include_start_time_state=False,
            significant_changes_only=False,
            minimal_response=True,
            no_attributes=True,
        )
        past = ((row["lu"], replace(state, text=row["s"])) for row in found.get(state.entity, ()))
        rows = [(time_s, then.power_w if then.unit in WATTS else then.temperature_c) for time_s, then in past]
        days.append(np.array(rows, np.float64).reshape(-1, 2))
        quiet = 0 if rows else quiet + 1
        end_s = end_s - DAY_S
    return np.concatenate(days[::-1])


def _with_outages(changes: Floats) -> Floats:
    """The recorder says nothing of the time when Home Assistant was stopped, so a supply would seem to stand still."""
    time_s, power_w = changes.T
    frozen = np.flatnonzero((np.diff(time_s) > FROZEN_S) & (np.abs(power_w[:-1]) >= IDLE_W))
    ends = np.column_stack([time_s[frozen] + REPORT_S, np.full(len(frozen), np.nan)])
    return np.insert(changes, frozen + 1, ends, axis=0)


def _written(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="milliseconds")
