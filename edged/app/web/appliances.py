"""The views of the home and of its appliances."""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import median
from typing import Any

import numpy as np

from edged.app.web.scene import Scene
from edged.base.errors import InputError
from edged.ledger import Ledger
from edged.ledger.habits.remarks import Note
from edged.ledger.habits.usual import typical_run, usual
from edged.ledger.habits.watch import AFTER_S, LOOK_BACK_S
from edged.ledger.runs import Run
from edged.nilm.devices.device import MAX_MODES, OFF, Device
from edged.nilm.devices.library import Correction
from edged.nilm.devices.types import TYPES
from edged.nilm.edits.likeness import twins, usual_w
from edged.nilm.edits.names import shown_name

DAY_S = 86_400.0
SHOWN_RUNS, SHOWN_STARTS, SHOWN_NOTES = 20, 8, 5
CURVE_POINTS = 150


def home(scene: Scene) -> dict[str, Any]:
    ledger, library = scene.ledger, scene.ledger.library
    devices = {device.id: device for device in library.appliances}
    # Colours go by the order in the library, which keeps a merged device's place.
    order = {id: index for index, id in enumerate(dict.fromkeys([*library.wholes, *ledger.metered]))}
    retired = {id: day.isoformat() for id, day in library.retired.items()}
    return {
        "id": scene.home_id,
        "zone": str(ledger.calendar.zone),
        "currency": ledger.billing.currency,
        "priced": bool(ledger.billing.tariffs),
        "time_s": scene.now_s,
        "today": ledger.calendar.day(scene.now_s).label,
        "appliances": [
            {"id": id, "name": name, "order": order[id], "metered": id in ledger.metered, "retired": retired.get(id)}
            | _model(devices.get(id))
            for id, name in ledger.names.items()
        ],
        "forgotten": [_named(device) for device in library.forgotten if device.id not in library.merged],
        "usual_names": list(TYPES.values()),
        "notes": _notes(ledger, ledger.notes(scene.now_s - DAY_S)),
    }


def appliances(scene: Scene) -> dict[str, Any]:
    """Each part's energy and cost on each of the last days. A day of which nothing is known has None."""
    since_s = min(max(scene.lately_s - LOOK_BACK_S + DAY_S, scene.first_s), scene.lately_s - 6 * DAY_S)
    labels = [day.label for day in scene.ledger.calendar.days(since_s, scene.lately_s + 1e-4)]
    days = {day.label: {"kwh": day.kwh, "cost": day.cost.parts if day.cost else {}} for day in scene.recent_days}
    return {"labels": labels, "days": [days.get(label) for label in labels]}


def appliance(scene: Scene, id: str) -> dict[str, Any]:
    ledger, library = scene.ledger, scene.ledger.library
    if (id := ledger.counted_as(id)) not in ledger.names:
        raise InputError("there is no such appliance; it may have been forgotten")
    device = next((device for device in library.appliances if device.id == id), None)
    notes = [note for note in ledger.notes(scene.now_s - LOOK_BACK_S) if ledger.counted_as(note.device) == id]
    return _portrait(scene, id, device) | {
        "notes": _notes(ledger, notes),
        "parts": [_named(part) for part in library.devices if part.id != id and ledger.counted_as(part.id) == id],
        "twins": [_named(twin) for twin in twins(library, id)] if device else [],
    }


def unnamed(scene: Scene) -> dict[str, Any]:
    """The largest first."""
    loads = sorted(filter(_is_unnamed, scene.ledger.library.appliances), key=usual_w, reverse=True)
    return {"loads": [_portrait(scene, load.id, load) for load in loads]}


def _is_unnamed(device: Device) -> bool:
    return device.discovered and not device.name


def _portrait(scene: Scene, id: str, device: Device | None) -> dict[str, Any]:
    ledger, since_s = scene.ledger, scene.lately_s - LOOK_BACK_S
    struck = [
        one for one in ledger.library.corrections if ledger.counted_as(one.device) == id and one.start_s > since_s
    ]
    runs = [run for run in ledger.runs(id, since_s) if run.start_s not in {one.start_s for one in struck}]
    rows = sorted([*map(_run, runs[-SHOWN_RUNS:]), *map(_struck_run, struck)], key=lambda row: -row["start_s"])
    starts, habits = (
        ledger.starts(id)[-SHOWN_STARTS:],
        usual(runs, scene.recent_days, ledger.calendar.zone, scene.lately_s),
    )
    return {
        "id": id,
        "start": device and _learnt_start(device, max((start.after_s[-1] for start in starts), default=AFTER_S)),
        "starts": [{"after_s": start.after_s, "power_w": start.power_w} for start in starts],
        "shape": _real_shape(typical_run(runs[-SHOWN_RUNS:])) or (_learnt_shape(device) if device else []),
        "runs": rows[:SHOWN_RUNS] or _found_runs(device),
        "habits": habits and asdict(habits),
    }


def _named(device: Device) -> dict[str, str]:
    return {"id": device.id, "name": shown_name(device.id, device.name)}


def _model(device: Device | None) -> dict[str, Any]:
    if not device:
        return {}
    return {
        "unnamed": _is_unnamed(device),
        "suggestion": device.suggestion and shown_name(device.suggestion),
        "power_w": round(usual_w(device)),
        "standby_w": round(device.standby_w, 1),
    }


def _notes(ledger: Ledger, notes: Sequence[Note]) -> list[dict[str, Any]]:
    ids = [ledger.counted_as(note.device) for note in notes]
    told = [{"id": id, "time_s": n.time_s, "text": n.text(ledger.names[id])} for id, n in zip(ids, notes, strict=True)]
    return told[: -SHOWN_NOTES - 1 : -1]


def _run(run: Run) -> dict[str, Any]:
    return {
        "start_s": run.start_s,
        "length_s": run.end_s and run.length_s,
        "peak_w": round(run.peak_w),
        "kwh": run.end_s and round(run.kwh, 4),
        "confidence": round(run.events[0].confidence, 2),
        "disowned": False,
    }


def _struck_run(correction: Correction) -> dict[str, Any]:
    length_s = (correction.end_s or correction.start_s) - correction.start_s
    return {"start_s": correction.start_s, "length_s": length_s, "disowned": True}


def _found_runs(device: Device | None) -> list[dict[str, Any]]:
    """A load that has just been discovered has only the runs in which it was found."""
    found = sorted(device.last_runs, reverse=True) if device else []
    return [{"start_s": start_s, "length_s": length_s} for start_s, length_s in found]


def _likeliest_next(device: Device, name: str) -> str:
    following = device.modes[name].next
    others = [other for other in device.modes if other != name]
    return max(following, key=lambda to: following[to].seen) if following else OFF if name != OFF else others[0]


def _learnt_start(device: Device, length_s: float) -> dict[str, list[float]] | None:
    if len(device.modes) < 2:
        return None
    mode = device.modes[_likeliest_next(device, OFF)]
    after_s = np.linspace(0, length_s, CURVE_POINTS)
    response, step_s = (mode.start.response(), mode.start.step_s) if mode.start else (np.ones(1), 1.0)
    shares = np.interp(after_s, step_s * np.arange(len(response)), response, right=1.0)
    power_w = shares * (mode.mains_w or mode.power_w - device.standby_w)
    return {"after_s": [0.0, *after_s.round(3).tolist()], "power_w": [0.0, *power_w.round().tolist()]}


def _real_shape(run: Run | None) -> list[tuple[float, float]]:
    """Its steps: when each begins, and its watts."""
    events = run.events[:CURVE_POINTS] if run else []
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
