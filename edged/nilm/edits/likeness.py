"""Whether two appliances can be told apart. A figure that either lacks is NaN, and tells nothing."""

from functools import lru_cache

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.layout import lay_out
from edged.nilm.bank.models import SwitchModel
from edged.nilm.bank.starts import GenericStarts
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.device import OFF, Device
from edged.nilm.devices.library import MAX_DEVICES, Library

APART = 2.0  # sizes that lie this many spreads apart are seldom confused
START_S = 2.0  # the bank's lookahead
UNLIKE_LENGTH = 2.5  # hindsight tells apart what lasts this many times as long
UNLIKE_START = 0.15  # the root mean square by which two starts must differ, as a share of their size


def usual_w(device: Device) -> float:
    """The power of the mode in which it uses most."""
    running = [mode for name, mode in device.modes.items() if name != OFF] or [device.modes[OFF]]
    return max(running, key=lambda mode: (mode.power_w * (mode.share or 0), mode.power_w)).power_w


def twins(library: Library, id: str) -> list[Device]:
    """The other appliances that have a start like this one's in watts, reactive power, shape and length.

    One that the owner has told from it, by correcting a run, is none.
    """
    wholes = library.wholes
    own = _starts(next(device for device in library.devices if device.id == id))
    corrected = [{wholes.get(made.device), wholes.get(made.to or "")} for made in library.corrections]
    told_apart = {wholes[id]}.union(*(pair for pair in corrected if wholes[id] in pair))
    others = (device for device in library.devices if wholes[device.id] not in told_apart)
    alike = {wholes[other.id] for other in others if any(a.is_like(b) for b in _starts(other) for a in own)}
    return [device for device in library.appliances if device.id in alike]


class _Start:
    def __init__(self, device: Device, switch: SwitchModel) -> None:
        mode = device.modes[switch.target.name]
        self._step_w = switch.step_w
        self._spread_w = np.hypot(switch.spread_w, switch.target.spread_w)
        self._reactive = device.reactive
        self._step_var = switch.step_var
        self._spread_var = switch.spread_var
        following = mode.next.values()
        self._length_s = np.median([length_s for way in following for length_s in way.after_s] or [np.nan])
        self._shape: Floats | None = None
        if dynamics := mode.start:
            response = dynamics.response()
            self._shape = np.interp(np.linspace(0, START_S, 25), dynamics.step_s * np.arange(len(response)), response)

    def is_like(self, other: "_Start") -> bool:
        if abs(self._step_w - other._step_w) > APART * np.hypot(self._spread_w, other._spread_w):
            return False
        apart_var = APART * np.hypot(self._spread_var, other._spread_var)
        if self._reactive == other._reactive and abs(self._step_var - other._step_var) > apart_var:
            return False
        if abs(np.log(self._length_s / other._length_s)) > np.log(UNLIKE_LENGTH):
            return False
        if self._shape is None or other._shape is None:
            return True
        return bool(np.sqrt(np.mean((self._shape - other._shape) ** 2)) < UNLIKE_START)


def _starts(device: Device) -> list[_Start]:
    return _starts_of(device.model_dump_json())


@lru_cache(maxsize=MAX_DEVICES)
def _starts_of(text: str) -> list[_Start]:
    """Laying out a device takes milliseconds, and a library may have hundreds."""
    device = Device.model_validate_json(text)
    tuning = Tuning()
    (model,) = lay_out([device], GenericStarts(tuning.start_weight), tuning)
    first = device.modes[OFF].next or device.modes
    return [
        _Start(device, switch)
        for switch in model.modes[0].switches
        if switch.target.name in first and switch.step_w > 0
    ]
