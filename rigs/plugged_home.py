"""A simulated home whose appliances were learnt from plugs, for benchmarks that need a full library."""

from collections.abc import Collection
from dataclasses import replace

from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.learn.lesson import Lesson
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home

LESSON_S, LESSON_HZ = 5 * 86_400, 1.0  # the full rate would take gigabytes
THERMOSTATS = ("fridge", "freezer")  # they start so often that some hours at the full rate are enough
FULL_RATE_S = 12 * 3600


def learn_home(home: Home, until_s: float) -> Library:
    """The bank is not given the simulation's own models."""
    days = Frames.join(list(home.frames(until_s - LESSON_S, until_s, LESSON_HZ)))
    library = learn_from_plugs([days]).added_to(Library())
    hours = Frames.join([with_plugs(block, THERMOSTATS) for block in home.frames(until_s - FULL_RATE_S, until_s)])
    library = Lesson(learn_from_plugs([hours]).fits).added_to(library)
    return library.with_devices(device.model_copy(update={"type": home.types[device.id]}) for device in library.devices)


def with_plugs(frames: Frames, ids: Collection[str]) -> Frames:
    return replace(frames, plugs_w={id: watts for id, watts in frames.plugs_w.items() if id in ids})
