"""What the bank makes of a survey with some devices: their stays, and how well they explain it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edged.nilm.bank.bank import Bank
from edged.nilm.bank.estimates import Event
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.discover.loads import Entry, Load, sampled, stays_of
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.background import Rest

HINDSIGHT_S = 7200.0  # nobody waits for these estimates
QUICK = Tuning(hypotheses=12, least_weight=1e-3, ageing=0)
THOROUGH = Tuning(hypotheses=48, ageing=0)
BLOCK = 20_000  # frames
LEAST_CLEAR = 0.05  # of the time
SAME_STEP = 0.3  # an edge further than this share from a switch's step had company


@dataclass(frozen=True)
class Decoding:
    loads: list[Load]  # the devices, with the stays that the bank gave them
    log_likelihood: float


def decode(survey: Survey, devices: Sequence[Device], background: Background, tuning: Tuning = THOROUGH) -> Decoding:
    numbered = [device.model_copy(update={"id": f"load_{index}"}) for index, device in enumerate(devices)]
    bank = Bank(
        Library.model_construct(devices=tuple(numbered), background=background),
        settle_s=HINDSIGHT_S,
        live=False,
        tuning=tuning,
        is_one_path=True,
    )
    varying = [device.id for device in numbered if any(mode.varying for mode in device.modes.values())]
    events, varying_w = defaultdict(list), defaultdict(list)
    for first in range(0, len(survey.frames) + BLOCK, BLOCK):
        split = bank.feed(survey.frames[first : first + BLOCK]) if first < len(survey.frames) else bank.flush()
        for event in split.events:
            events[event.device].append(event)
        for id in varying:
            varying_w[id].append(split.settled.of(id).copy())
    loads = []
    for device, own in zip(devices, numbered, strict=True):
        stays = stays_of(survey, _entries(survey, device, events[own.id]))
        if own.id in varying:
            power_w = np.concatenate(varying_w[own.id])
            stays = [replace(stay, levels=sampled(survey, stay, power_w)) if stay.mode else stay for stay in stays]
        loads.append(Load(device, stays))
    return Decoding(loads, bank.log_likelihood)


def background_beside(survey: Survey, loads: Iterable[Load]) -> Background:
    """The rest of the house, without these."""
    rest, rest_w, claimed = Rest(), survey.frames.house_w.copy(), set()
    is_clear = np.ones(len(rest_w), bool)  # a varying load is too roughly known to show the floor beneath it
    for load in loads:
        rest_w -= (load_w := load.power_w(survey))
        claimed.update(load.edges)
        if load.is_varying:
            is_clear &= load_w == 0
    levels_w = rest_w[is_clear] if is_clear.mean() > LEAST_CLEAR else rest_w
    rest.add(survey.frames, levels_w, (edge for edge in survey.edges if edge not in claimed))
    return rest.background() or Background()


def _entries(survey: Survey, device: Device, events: Sequence[Event]) -> list[Entry]:
    """Phases of one size are one mode again."""
    sizes_w = sorted({mode.power_w for mode in device.modes.values()})
    entries, before, before_w = [], device.modes["off"], 0.0
    for event in events:
        mode = device.modes[event.mode]
        mains_w = mode.mains_w or mode.power_w - device.standby_w
        switch = before.next.get(event.mode)
        step_w = switch.step_w if switch and switch.step_w is not None else mains_w - before_w
        edge = edge_at(survey, event.time_s, step_w) if step_w else None
        watts = (event.power_w - device.standby_w) * mains_w / (mode.power_w - device.standby_w) if mains_w else 0.0
        entries.append(
            Entry(edge.time_s if edge else event.time_s, sizes_w.index(mode.power_w), watts, edge, mode.wander_w / 1.25)
        )
        before, before_w = mode, mains_w
    return entries


def edge_at(survey: Survey, time_s: float, step_w: float) -> Observation | None:
    """The edge that a switch of this size made at this time, if it made one alone."""
    near = survey.edges_between(time_s - 1.5 * survey.period_s, time_s + 3.5 * survey.period_s)
    edge = min(near, key=lambda edge: abs(edge.step_w - step_w), default=None)
    return (
        edge
        if edge and abs(edge.step_w - step_w) < min(SAME_STEP * abs(step_w) + edge.error_w, 0.5 * abs(step_w))
        else None
    )
