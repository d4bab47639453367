"""Events for appliances with a meter of their own, which the bank does not look for."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.devices.device import OFF
from edged.nilm.devices.library import Library

ON = "on"
START_W, STOP_W = 20.0, 8.0  # above standby; a fridge's lamp is no start, and the gap keeps a level from chattering
NEW_LEVEL_W, NEW_LEVEL_RATIO = 250.0, 1.5  # a heater that comes on is an event, and a drum that turns is not


def metered_events(
    settled: Estimates, metered: Collection[str], library: Library, running: Mapping[str, Event]
) -> list[Event]:
    """`running` has the latest event of whatever was on before these estimates."""
    if not (metered and len(settled)):
        return []
    standby_w = {device.id: device.standby_w for device in library.devices if device.id in metered}
    return [
        event
        for id in metered
        for event in _switches(settled, id, standby_w.get(id, 0.0), running[id].power_w if id in running else 0.0)
    ]


def _switches(settled: Estimates, id: str, standby_w: float, level_w: float) -> Iterator[Event]:
    watts = settled.of(id)
    changes = np.flatnonzero(np.append(True, watts[1:] != watts[:-1]))
    for frame, power_w in zip(changes.tolist(), watts[changes].tolist(), strict=True):
        if power_w < standby_w + (STOP_W if level_w else START_W):
            if level_w:
                level_w = 0.0
                yield Event(settled.time_s.item(frame) - settled.span_s.item(frame), id, OFF, 0.0, 1.0)
        elif not level_w or _is_new_level(power_w, level_w):
            level_w = power_w
            yield Event(settled.time_s.item(frame) - settled.span_s.item(frame), id, ON, power_w, 1.0)


def _is_new_level(power_w: float, level_w: float) -> bool:
    low_w, high_w = sorted((power_w, level_w))
    return high_w > low_w + NEW_LEVEL_W and high_w > low_w * NEW_LEVEL_RATIO
