"""The views of the appliances: their recent days, and the details of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from edged.app.web.home import Named, ShownNote, is_unnamed, named, shown_notes
from edged.app.web.scene import Scene
from edged.base.errors import InputError
from edged.ledger import Cycle
from edged.ledger.cycles import pause_s
from edged.ledger.habits.usual import Usual, typical_run, usual
from edged.ledger.habits.watch import AFTER_S, LOOK_BACK_S
from edged.ledger.runs import ApplianceRun, runs_of
from edged.ledger.year import Yearly
from edged.nilm.devices.device import MAX_MODES, OFF, Device
from edged.nilm.devices.library import Correction
from edged.nilm.edits.likeness import twins, usual_w

DAY_S = 86_400.0
SHOWN_RUNS, SHOWN_STARTS = 20, 8
CURVE_POINTS = 150
MOST_STEPS = 1000  # of a typical run


@dataclass(frozen=True, slots=True)
class RunRow:
    start_s: float
    length_s: float | None  # None while it goes on
    peak_w: int | None = None
    kwh: float | None = None
    cost: float | None = None
    confidence: float | None = None
    disowned: bool = False
    settled: bool = True


@dataclass(frozen=True, slots=True)
class StartCurve:
    after_s: list[float]
    power_w: list[float]


@dataclass(frozen=True)
class Portrait:
    id: str
    start: StartCurve | None  # as learnt
    starts: list[StartCurve]
    shape: list[tuple[float, float]]
    runs: list[RunRow]
    habits: Usual | None


@dataclass(frozen=True)
class Details(Portrait):
    yearly: Yearly | None
    notes: list[ShownNote]
    parts: list[Named]  # that were merged into it
    twins: list[Named]  # that start as it does


@dataclass(frozen=True, slots=True)
class DayByPart:
    kwh: Mapping[str, float]
    cost: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class RecentDays:
    labels: list[str]
    days: list[DayByPart | None]  # None for one of which nothing is known


def appliances(scene: Scene) -> RecentDays:
    since_s = min(max(scene.lately_s - LOOK_BACK_S + DAY_S, scene.first_s), scene.lately_s - 6 * DAY_S)
    labels = [day.label for day in scene.ledger.calendar.days(since_s, scene.lately_s + 1e-4)]
    days = {day.label: DayByPart(day.kwh, day.cost.parts if day.cost else {}) for day in scene.recent_days}
    return RecentDays(labels, [days.get(label) for label in labels])


def appliance(scene: Scene, id: str) -> Details:
    ledger, library = scene.ledger, scene.ledger.library
    if (id := ledger.counted_as(id)) not in ledger.names:
        raise InputError("there is no such appliance; it may have been forgotten")
    device = next((device for device in library.appliances if device.id == id), None)
    notes = [note for note in ledger.notes(scene.now_s - LOOK_BACK_S) if ledger.counted_as(note.device) == id]
    rivals = {correction.to for correction in library.corrections if correction.rival}  # their runs are listed instead
    parts = [part for part in library.devices if part.id not in {id, *rivals} and ledger.counted_as(part.id) == id]
    return Details(
        **vars(portrait(scene, id, device)),
        yearly=scene.year.yearly(id) if scene.year else None,
        notes=shown_notes(ledger, notes),
        parts=[_named_part(part) for part in parts],
        twins=[named(twin) for twin in twins(library, id)] if device and id not in ledger.metered else [],
    )


def portrait(scene: Scene, id: str, device: Device | None) -> Portrait:
    ledger, since_s = scene.ledger, scene.lately_s - LOOK_BACK_S
    corrections = (one for one in ledger.library.corrections if ledger.counted_as(one.device) == id)
    struck = {one.start_s: _struck_run(one) for one in corrections if one.start_s > since_s}
    cycles = [cycle for cycle in ledger.cycles(since_s, ids=[id]) if cycle.start_s not in struck]
    rows = [*map(_settled_run, cycles[-SHOWN_RUNS:]), *struck.values(), *_unsettled_runs(scene, id, cycles)]
    starts = ledger.starts(id)[-SHOWN_STARTS:]
    typical = typical_run([cycle.run for cycle in cycles[-SHOWN_RUNS:]])
    return Portrait(
        id,
        _learnt_start(device, max((start.after_s[-1] for start in starts), default=AFTER_S)) if device else None,
        [StartCurve(start.after_s, start.power_w) for start in starts],
        _real_shape(typical) or (_learnt_shape(device) if device else []),
        sorted(rows or _found_runs(device), key=lambda row: -row.start_s)[:SHOWN_RUNS],
        usual(cycles, scene.recent_days, ledger.calendar.zone, scene.lately_s),
    )


def _named_part(part: Device) -> Named:
    """The owner may never have seen its number, as when a mark made it."""
    has_only_a_number = is_unnamed(part) and len(part.modes) > 1
    return Named(part.id, f"A load of {usual_w(part):,.0f} W") if has_only_a_number else named(part)


def _settled_run(cycle: Cycle) -> RunRow:
    run = cycle.run
    length_s = None if cycle.end_s is None else run.length_s
    return RunRow(run.start_s, length_s, round(run.peak_w), cycle.kwh, cycle.cost, round(run.events[0].confidence, 2))


def _unsettled_runs(scene: Scene, id: str, cycles: Sequence[Cycle]) -> list[RunRow]:
    """The latest run is the one that an owner means, so it is listed though it cannot be struck yet."""
    ledger, last = scene.ledger, [cycle.run for cycle in cycles[-1:]]
    after_s = max([ledger.extent.settled_until_s, *(run.events[-1].time_s for run in last)])
    live = (event for event in scene.live_events if event.time_s > after_s and ledger.counted_as(event.device) == id)
    runs = runs_of([*(event for run in last for event in run.events), *live], pause_s(ledger.type_of(id)))
    return [
        RunRow(run.start_s, None if run.end_s is None else run.length_s, round(run.peak_w), settled=False)
        for run in runs[len(last) :]
    ]


def _struck_run(correction: Correction) -> RunRow:
    return RunRow(correction.start_s, (correction.end_s or correction.start_s) - correction.start_s, disowned=True)


def _found_runs(device: Device | None) -> list[RunRow]:
    """A load that has just been discovered has only the runs in which it was found."""
    return [RunRow(start_s, length_s) for start_s, length_s in device.last_runs] if device else []


def _likeliest_next(device: Device, name: str) -> str:
    following = device.modes[name].next
    others = [other for other in device.modes if other != name]
    return max(following, key=lambda to: following[to].seen) if following else OFF if name != OFF else others[0]


def _learnt_start(device: Device, length_s: float) -> StartCurve | None:
    if len(device.modes) < 2:
        return None
    mode = device.modes[_likeliest_next(device, OFF)]
    after_s = np.linspace(0, length_s, CURVE_POINTS)
    response, step_s = (mode.start.response(), mode.start.step_s) if mode.start else (np.ones(1), 1.0)
    shares = np.interp(after_s, step_s * np.arange(len(response)), response, right=1.0)
    power_w = shares * (mode.mains_w or mode.power_w - device.standby_w)
    return StartCurve([0.0, *after_s.round(3).tolist()], [0.0, *power_w.round().tolist()])


def _real_shape(run: ApplianceRun | None) -> list[tuple[float, float]]:
    """Its steps: when each begins, and its watts."""
    events = run.events[:MOST_STEPS] if run else []
    return [(round(event.time_s - events[0].time_s, 1), round(event.power_w)) for event in events]


def _learnt_shape(device: Device) -> list[tuple[float, float]]:
    """The likeliest way through its modes, as far as their lengths are known."""
    shape: list[tuple[float, float]] = []
    name, time_s = OFF, 0.0
    while len(device.modes) > 1 and len(shape) < MAX_MODES and (name := _likeliest_next(device, name)) != OFF:
        lengths_s = [length_s for switch in device.modes[name].next.values() for length_s in switch.after_s]
        if not lengths_s:
            break
        shape.append((time_s, device.modes[name].power_w))
        time_s += median(lengths_s)
    return [*shape, (time_s, 0.0)] if shape else []
