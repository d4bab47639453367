"""From the library's devices to the filter's models, with what the library leaves unsaid filled in."""

import math
import random
from collections.abc import Sequence

import numpy as np

from edged.nilm.bank.dwell import AGES_S, dwell, is_by_hand
from edged.nilm.bank.models import DeviceModel, ModeModel, SwitchModel
from edged.nilm.bank.observations import NON_ACTIVE, SIGNED
from edged.nilm.bank.starts import GenericStarts, Start
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.device import OFF, Device, Mode, Switch

RUN_SPREAD = 0.03  # between runs
STEP_SPREAD = 0.015  # of one step
UNSEEN_SPREAD = 0.05  # of a step that is known only as the difference of two running modes
REACTIVE_SPREAD = 0.1
SPREAD_W = 3.0  # of any step, however small
LARGE_W = 600.0  # a device with a mode above this is a large one
ON_SHARE = 0.01  # of the time


def lay_out(devices: Sequence[Device], generic: GenericStarts, tuning: Tuning) -> list[DeviceModel]:
    keys = random.Random(0)
    models = []
    for index, device in enumerate(devices):
        model = DeviceModel(device.id, index, device.standby_w)
        for name in sorted(device.modes, key=lambda name: name != OFF):
            start = Start(dynamics, tuning.start_weight) if (dynamics := device.modes[name].start) else generic.plain
            mode = ModeModel(model, name, start)
            mode.key = keys.getrandbits(48)
            _size(mode, device.modes[name])
            model.modes.append(mode)
        model.largest_w = max(mode.mains_w for mode in model.modes)
        for mode in model.modes:
            mode.large_key = mode.key if model.largest_w > LARGE_W else 0
        _connect(model, device, tuning)
        models.append(model)
    return models


def _size(model: ModeModel, mode: Mode) -> None:
    standby_w = model.device.standby_w
    model.plug_w = plug_w = mode.power_w - standby_w
    model.share = _given(mode.share, ON_SHARE if plug_w else 1) + 1e-4
    if not plug_w:
        return
    model.mains_w = _given(mode.mains_w, plug_w)
    to_mains = model.mains_w / plug_w
    model.min_w = to_mains * max(_given(mode.min_w, standby_w + plug_w / 2) - standby_w, 0)
    model.max_w = to_mains * (_given(mode.max_w, standby_w + plug_w * 2) - standby_w)
    model.spread_w = to_mains * _given(mode.spread_w, (0.5 if mode.varying else RUN_SPREAD) * plug_w)
    model.wander_w = to_mains * mode.wander_w
    model.flutter_w = mode.flutter_w
    model.rated_v = _given(mode.rated_v, math.nan)
    if mode.varying:
        model.is_varying = True
        model.drift_w = mode.varying.drift_w
        model.jumps_per_s = mode.varying.jumps_per_h / 3600
        model.jump_w = mode.varying.jump_w
        model.sudden = mode.varying.sudden


def _connect(model: DeviceModel, device: Device, tuning: Tuning) -> None:
    modes_var = _modes_var(device)
    for source in model.modes:
        hazards, cumulative = dwell(device, source.name, tuning)
        source.cumulative_hazard = cumulative.tolist()
        source.is_by_hand = is_by_hand(device, source.name)
        # On the young side, which forgives more.
        met = (AGES_S * np.exp(-cumulative) * (AGES_S < 86400)).cumsum()
        source.usual_age_s = AGES_S[met.searchsorted(0.3 * met[-1])]
        for target in model.modes:
            if target.name in hazards:
                switch = _switch(source, target, device.modes[source.name].next.get(target.name, Switch()), modes_var)
                switch.hazard = hazards[target.name].tolist()
                if device.reactive and not math.isnan(switch.step_var):
                    switch.reactive = SIGNED if device.reactive == "signed" else NON_ACTIVE
                source.switches.append(switch)


def _switch(source: ModeModel, target: ModeModel, switch: Switch, modes_var: dict[str, float]) -> SwitchModel:
    model = SwitchModel(source, target)
    between_w = target.mains_w - source.mains_w
    spread = UNSEEN_SPREAD if source.mains_w and target.mains_w else STEP_SPREAD
    spread_w = SPREAD_W + spread * abs(between_w) + math.hypot(source.wander_w, target.wander_w)
    model.step_w = _given(switch.step_w, between_w)
    model.spread_w = _given(switch.spread_w, spread_w)
    model.missed = switch.missed
    model.step_var = _given(switch.step_var, modes_var[target.name] - modes_var[source.name])
    model.spread_var = _given(switch.spread_var, SPREAD_W + REACTIVE_SPREAD * abs(model.step_var))
    return model


def _modes_var(device: Device) -> dict[str, float]:
    """A mode's reactive power is that of a mode before it, plus the step. NaN where no step says."""
    known = {OFF: 0.0}
    for _ in device.modes:
        for name, mode in device.modes.items():
            for following, switch in mode.next.items():
                if name in known and switch.step_var is not None:
                    known.setdefault(following, known[name] + switch.step_var)
    return dict.fromkeys(device.modes, math.nan) | known


def _given(value: float | None, default: float) -> float:
    return default if value is None else value
