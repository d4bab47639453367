"""An owner's changes to the library. Each takes one revision and gives the next; no id ever changes."""

from collections.abc import Collection

from edged.base.errors import InputError
from edged.nilm.bank.dwell import HABIT_S
from edged.nilm.devices.device import OFF, Device, Mode, Switch
from edged.nilm.devices.library import MAX_CORRECTIONS, MAX_DEVICES, Correction, Library
from edged.nilm.edits.names import checked_name, find, new_id, shown_name, type_of

LEAST_W, MOST_W = 10.0, 100_000.0  # smaller steps are not seen in the mains
FOREIGN_SPREAD = 0.06  # another home has another voltage, and another clamp
RIVAL_SPREAD = 0.015  # a load that was measured once here


def add(library: Library, model: Device, name: str, taken: Collection[str] = ()) -> Library:
    """It comes last among the devices, under a new id. `taken` are ids that are in use outside the library."""
    name = checked_name(library, name)
    labels = {"id": new_id(name, {*library.used_ids, *taken}), "name": name, "type": model.type or type_of(name)}
    return library.with_devices([model.model_copy(update=labels | {"discovered": False, "suggestion": None})])


def relearn(library: Library, id: str, model: Device) -> Library:
    device = find(library.appliances, id)
    update = {"modes": model.modes, "reactive": model.reactive, "discovered": False}
    return library.with_devices([device.model_copy(update=update)])


def rename(library: Library, id: str, name: str) -> Library:
    """Naming a discovered load makes it the owner's."""
    device = find(library.appliances, id)
    name = checked_name(library, name, device.id)
    update = {"name": name, "type": type_of(name) or device.type, "discovered": False, "suggestion": None}
    return library.with_devices([device.model_copy(update=update)])


def merge(library: Library, id: str, into: str) -> Library:
    part, whole = find(library.appliances, id), find(library.appliances, into)
    if part.id == whole.id:
        raise InputError("an appliance cannot be merged into itself")
    merged = library.merged | dict.fromkeys(_members(library, part.id), whole.id)
    merged.pop(whole.id, None)  # it may have been part of a device that was since deleted by hand
    return library.revised(merged=merged)


def forget(library: Library, id: str) -> Library:
    """What was merged into it goes with it."""
    members = _members(library, find(library.appliances, id).id)
    forgotten = (*library.forgotten, *(device for device in library.devices if device.id in members))
    kept = tuple(device for device in library.devices if device.id not in members)
    return library.revised(devices=kept, forgotten=forgotten[-MAX_DEVICES:])


def restore(library: Library, id: str) -> Library:
    """Undo a merge or a forgetting."""
    wholes = library.wholes
    device = find([*library.forgotten, *(d for d in library.devices if wholes[d.id] != d.id)], id)
    checked_name(library, shown_name(device.id, device.name))
    members = [other for other in library.forgotten if library.merged.get(other.id) == device.id]
    merged = {part: whole for part, whole in library.merged.items() if part != device.id}
    return library.revised(merged=merged).with_devices([device, *members])


def correct(
    library: Library, correction: Correction, step_w: float, length_s: float | None, was: str | None = None
) -> Library:
    """For "that was not the kettle": the run becomes a load of its own, which competes for others like it.

    It is counted as part of the appliance that it `was`, or else waits for a name.
    """
    if correction in library.corrections:
        raise InputError("that run has been corrected already")
    if was and find(library.appliances, was).id == correction.device:
        raise InputError("that is the appliance that the run was given to")
    power_w = round(max(step_w, LEAST_W), 1)
    stop = Switch(after_s=(round(length_s, 1),) if length_s and length_s > 1 else ())
    modes = {
        OFF: Mode(power_w=0),
        "on": Mode(power_w=power_w, spread_w=round(RIVAL_SPREAD * power_w, 1), next={OFF: stop}),
    }
    rival = Device(id=new_id("other", library.used_ids), discovered=not was, modes=modes)
    library = library.with_devices([rival]).revised(corrections=(*library.corrections, correction)[-MAX_CORRECTIONS:])
    return merge(library, rival.id, was) if was else library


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


def _members(library: Library, id: str) -> list[str]:
    return [id, *(part for part, whole in library.merged.items() if whole == id)]
