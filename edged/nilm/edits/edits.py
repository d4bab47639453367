"""An owner's changes to the library. Each takes one revision and gives the next; no id ever changes."""

from collections.abc import Collection
from datetime import date

from edged.base.errors import InputError
from edged.nilm.bank.dwell import HABIT_S
from edged.nilm.bank.estimates import UNEXPLAINED
from edged.nilm.devices.device import OFF, Device, Mode, Switch
from edged.nilm.devices.library import MAX_CORRECTIONS, MAX_DEVICES, Correction, Library
from edged.nilm.devices.types import type_of
from edged.nilm.edits.names import checked_name, find, free_name, new_id, shown_name
from edged.nilm.learn.lesson import Fit, Lesson

LEAST_W, MOST_W = 10.0, 100_000.0  # smaller steps are not seen in the mains
FOREIGN_SPREAD = 0.06  # another home has another voltage, and another clamp
RIVAL_SPREAD = 0.015  # a load that was measured once here
RIVAL_APART = 3 * RIVAL_SPREAD  # sizes that differ by a smaller share are the same size
ENOUGH_STARTS = 10  # a model that rests on so many is as good as any, and may follow an appliance that has changed
LESS_POWER = 0.7  # a refit that tops out below this share of the old model has missed a mode, such as a washer's heater


def add(library: Library, model: Device, name: str, taken: Collection[str] = ()) -> Library:
    """It comes last among the devices, under a new id. `taken` are ids that are in use outside the library."""
    name = checked_name(library, name)
    labels = {"id": new_id(name, {*library.used_ids, *taken}), "name": name, "type": model.type or type_of(name)}
    device = model.model_copy(update=labels | {"discovered": False, "suggestion": None, "probability": None})
    return _succeeding(library.with_devices([device]), device)


def adopt(library: Library, other: Library, id: str, name: str, taken: Collection[str] = ()) -> Library:
    """Another home's appliance, with all that was merged into it there. It comes last among the devices."""
    whole, *parts = (device for member in other.members(id) for device in other.devices if device.id == member)
    library = add(library, adopted(whole), name, taken)
    added = library.devices[-1]
    for part in parts:
        own = adopted(part).model_copy(update={"id": new_id(f"{added.id}_part", {*library.used_ids, *taken})})
        library = library.with_devices([own]).revised(merged=library.merged | {own.id: added.id})
    return library.revised(devices=(*(device for device in library.devices if device.id != added.id), added))


def with_entry(library: Library, id: str) -> Library:
    """An appliance with its own meter needs no model, but the library is where its name is kept."""
    if any(device.id == id for device in (*library.devices, *library.forgotten)):
        return library
    return library.with_devices([Device(id=id, type=type_of(id), modes={OFF: Mode(power_w=0)})])


def relearn(library: Library, id: str, model: Device) -> Library:
    device = find(library.appliances, id)
    update = {"modes": model.modes, "reactive": model.reactive, "discovered": False}
    return library.with_devices([device.model_copy(update=update)])


def rename(library: Library, id: str, name: str) -> Library:
    """Naming a discovered load makes it the owner's."""
    device = find(library.appliances, id)
    name = checked_name(library, name, device.id)
    update = {
        "name": name,
        "type": type_of(name) or device.type,
        "discovered": False,
        "suggestion": None,
        "probability": None,
    }
    return library.with_devices([device.model_copy(update=update)])


def merge(library: Library, id: str, into: str) -> Library:
    part = find(library.appliances, id)
    whole = find(library.appliances, into)
    if part.id == whole.id:
        raise InputError("an appliance cannot be merged into itself")
    merged = library.merged | {part.id: whole.id}
    merged.pop(whole.id, None)  # it may have been part of a device that was since deleted by hand
    return library.revised(merged=merged)


def forget(library: Library, id: str) -> Library:
    """What was merged into it goes with it."""
    members = library.members(find(library.appliances, id).id)
    forgotten = (*library.forgotten, *(device for device in library.devices if device.id in members))
    kept = tuple(device for device in library.devices if device.id not in members)
    return library.revised(devices=kept, forgotten=forgotten[-MAX_DEVICES:])


def retire(library: Library, id: str, day: date, successor: str | None = None) -> Library:
    """It is not looked for from this day on, and its `successor` not before. So each keeps its own runs."""
    device = find(library.appliances, id)
    installed = library.installed
    if day <= installed.get(device.id, date.min):
        raise InputError(f"it was installed on {installed.get(device.id, day)}, so it can only be retired later")
    if successor:
        installed = installed | {find(library.appliances, successor).id: day}
        if installed.get(device.id) == day:
            raise InputError("an appliance cannot replace itself")
    return library.revised(retired=library.retired | {device.id: day}, installed=installed)


def restore(library: Library, id: str) -> Library:
    """Undo a forgetting, a merge or a retirement."""
    wholes = library.wholes
    device = find(
        [*library.forgotten, *(d for d in library.devices if wholes[d.id] != d.id or d.id in library.retired)], id
    )
    if wholes.get(device.id) == device.id:
        retired = {other: day for other, day in library.retired.items() if other != device.id}
        installed = {other: day for other, day in library.installed.items() if day in retired.values()}
        return library.revised(retired=retired, installed=installed)
    if (name := free_name(library, shown_name(device.id, device.name))) != shown_name(device.id, device.name):
        device = device.model_copy(update={"name": name})  # a new appliance has taken its name meanwhile
    members = [device, *(other for other in library.forgotten if other.id in library.members(device.id)[1:])]
    merged = {part: whole for part, whole in library.merged.items() if part != device.id}
    return library.revised(merged=merged).with_devices(members)


def correct(
    library: Library, correction: Correction, step_w: float, length_s: float | None, was: str | None = None
) -> Library:
    """For "that was not the kettle": the run becomes a load of its own, which competes for others like it.

    It takes the run's energy, and is counted as part of the appliance that it `was`, or else waits for a name.
    A run of the appliance's very size is only moved, since such a rival would take the appliance's own runs too.
    """
    if any((made.device, made.start_s) == (correction.device, correction.start_s) for made in library.corrections):
        raise InputError("that run has been corrected already")
    if len(library.corrections) >= MAX_CORRECTIONS:
        raise InputError(f"a library holds at most {MAX_CORRECTIONS:,} corrections: undo one first")
    if was and find(library.appliances, was).id == correction.device:
        raise InputError("that is the appliance that the run was given to")
    power_w = round(max(step_w, LEAST_W), 1)
    own = (device for device in library.devices if device.id in library.members(correction.device))
    own_w = [mode.mains_w or mode.power_w - device.standby_w for device in own for mode in device.modes.values()]
    if any(abs(power_w - mode_w) < RIVAL_APART * mode_w for mode_w in own_w):
        moved = correction.model_copy(update={"to": find(library.appliances, was).id if was else UNEXPLAINED})
        return library.revised(corrections=(*library.corrections, moved))
    stop = Switch(after_s=(round(length_s, 1),) if length_s and length_s > 1 else ())
    modes = {
        OFF: Mode(power_w=0),
        "on": Mode(power_w=power_w, spread_w=round(RIVAL_SPREAD * power_w, 1), next={OFF: stop}),
    }
    rival = Device(id=new_id(f"not_{correction.device}", library.used_ids), discovered=not was, modes=modes)
    corrections = (*library.corrections, correction.model_copy(update={"to": rival.id, "rival": True}))
    library = library.with_devices([rival]).revised(corrections=corrections)
    return merge(library, rival.id, was) if was else library


def uncorrect(library: Library, correction: Correction) -> Library:
    """The run goes back. The load that it became goes too, unless the owner has named it or merged another into it."""
    library = library.revised(corrections=tuple(made for made in library.corrections if made != correction))
    rival = next((device for device in library.devices if device.id == correction.to), None)
    if not (rival and correction.rival) or rival.name or len(library.members(rival.id)) > 1:
        return library
    merged = {part: whole for part, whole in library.merged.items() if part != rival.id}
    return library.revised(devices=tuple(device for device in library.devices if device is not rival), merged=merged)


def refit(library: Library, models: Collection[Device]) -> Library:
    """Take up what was learnt from plugs, but never in the place of a better model. It may be the same library."""
    known = {device.id: device for device in library.devices}
    better = [model for model in models if model.starts >= _starts_needed(known.get(model.id))]
    better = [model for model in better if model.id not in known or not _lacks_a_mode_of(model, known[model.id])]
    fits = [Fit(model.id, model) for model in better if model.id not in known or model.modes != known[model.id].modes]
    return Lesson(fits).added_to(library) if fits else library


def stated(power_w: float) -> Device:
    if not LEAST_W <= power_w <= MOST_W:
        raise InputError(f"a wattage lies between {LEAST_W:g} and {MOST_W:,.0f} W")
    return Device.from_wattage("stated", power_w)


def adopted(device: Device) -> Device:
    """Another home's device, less what belongs to that home: its mains' figures and its people's habits.

    Its sizes are held more loosely, so that the bank knows it here and can then follow its real size.
    """

    def loosened(name: str, mode: Mode) -> Mode:
        following = {
            to: Switch(
                seen=min(switch.seen, 3),
                after_s=() if name == OFF and _waits_for_people(mode) else switch.after_s,
                step_var=switch.step_var,
            )
            for to, switch in mode.next.items()
        }
        spread_w = None if name == OFF else round(max(mode.spread_w or 0, FOREIGN_SPREAD * mode.power_w), 1)
        return mode.model_copy(update={"mains_w": None, "spread_w": spread_w, "next": following})

    modes = {name: loosened(name, mode) for name, mode in device.modes.items()}
    return Device(id=device.id, name=device.name, type=device.type, reactive=device.reactive, modes=modes)


def _waits_for_people(rest: Mode) -> bool:
    return any(wait_s > HABIT_S for switch in rest.next.values() for wait_s in switch.after_s)


def _succeeding(library: Library, new: Device) -> Library:
    """A new appliance replaces a retired one of its type, unless another has."""
    for old in library.appliances:
        day = library.retired.get(old.id)
        if day and new.type and old.type == new.type and day not in library.installed.values():
            return library.model_copy(update={"installed": library.installed | {new.id: day}})
    return library


def _starts_needed(old: Device | None) -> int:
    return min(max(old.starts, 1), ENOUGH_STARTS) if old and len(old.modes) > 1 else 0


def _lacks_a_mode_of(new: Device, old: Device) -> bool:
    new_w, old_w = (max(mode.power_w for mode in device.modes.values()) for device in (new, old))
    return new_w < LESS_POWER * old_w and len(new.modes) < len(old.modes)
