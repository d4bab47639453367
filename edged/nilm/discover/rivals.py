"""Learning from plugs, together with the unmetered loads that could be taken for those appliances.

An oven's heater is a washer's in size, and one fridge is much like another. The bank tells them apart far better when
it has a model of both.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.devices.background import MAX_LOADS
from edged.nilm.devices.device import Device
from edged.nilm.discover.decoding import background_beside, edge_at
from edged.nilm.discover.loads import Load
from edged.nilm.discover.proposals import propose
from edged.nilm.discover.recogniser import Recogniser, shipped
from edged.nilm.discover.survey import MEAN_S, MOST_FRAMES, Survey, surveys
from edged.nilm.learn.lesson import Fit, Lesson
from edged.nilm.learn.plugs import learn_from_plugs

ALIKE = 1.4  # steps that differ by less than this ratio may be confused
SAME_SIZE = 0.05
APART = 0.2  # the share of its energy that another appliance uses at other times, at the least
FEWEST_DAYS = 1.0


def learn_with_rivals(blocks: Iterable[Frames], recogniser: Recogniser | None = None) -> Lesson:
    latest: deque[Frames] = deque()
    lesson = learn_from_plugs(_keeping(blocks, latest))
    survey = next(surveys(latest), None)
    latest.clear()
    if not survey or survey.days < FEWEST_DAYS or not lesson.background:
        return lesson
    known = [_as_load(survey, fit.device, fit) for fit in lesson.fits if fit.device]
    found = sorted(propose(survey, known, recogniser or shipped()), key=lambda load: -load.energy_j)
    # A plug that was out for a while leaves runs that are its own appliance's.
    found = [load for load in found if load.device.suggestion not in {own.device.id for own in known} - {"fridge"}]
    found = [load for load in found if not any(_is_twin(survey, load, own) for own in known)]
    rivals = [load for load in found if any(_may_be_confused(load.device, own.device) for own in known)][:MAX_LOADS]
    if not rivals:
        return lesson
    loads = tuple(load.device.model_copy(update={"id": f"load_{number}"}) for number, load in enumerate(rivals, 1))
    return replace(lesson, background=background_beside(survey, [*known, *rivals]).model_copy(update={"loads": loads}))


def _keeping(blocks: Iterable[Frames], latest: deque[Frames]) -> Iterator[Frames]:
    """Passes the blocks on, and keeps as much of the latest mains as one survey holds."""
    count = 0
    for block in blocks:
        if len(block):
            latest.append(downsample(replace(block, plugs_w={}), MEAN_S))
            count += len(latest[-1])
        while count - len(latest[0]) > MOST_FRAMES / 2 if latest else False:
            count -= len(latest.popleft())
        yield block


def _as_load(survey: Survey, device: Device, fit: Fit) -> Load:
    from_s = survey.frames.time_s[0]
    stays = [
        replace(stay, edge=stay.edge and edge_at(survey, stay.edge.time_s, stay.edge.step_w))
        for stay in fit.stays
        if stay.end_s > from_s
    ]
    return Load(device, stays)


def _is_twin(survey: Survey, load: Load, own: Load) -> bool:
    """Whether it is that appliance found again: it runs only when that does, or while that one's plug is out."""
    load_w, own_w = load.power_w(survey), own.power_w(survey)
    is_watched = np.zeros(len(load_w), bool)
    # A plug that is out may read zero, which shows as its longest rest.
    longest = max(own.stays, key=lambda stay: 0 if stay.mode else stay.lasts_s, default=None)
    is_same_size = abs(load.largest_w - own.largest_w + own.device.standby_w) < SAME_SIZE * load.largest_w
    for stay in own.stays:
        if stay is not longest or not is_same_size or stay.lasts_s > survey.days * 86400 / 2:
            is_watched[survey.row(stay.start_s) : survey.row(stay.end_s)] = True
    is_alike = (own_w > load_w / ALIKE) & (own_w < load_w * ALIKE)
    is_apart = load_w[is_watched & ~is_alike].sum() > APART * load_w.sum()
    return not is_apart and _may_be_confused(load.device, own.device)


def _may_be_confused(one: Device, other: Device) -> bool:
    if any(mode.varying for device in (one, other) for mode in device.modes.values()):
        return True
    sizes_w = [[mode.mains_w for mode in device.modes.values() if mode.mains_w] for device in (one, other)]
    return any(1 / ALIKE < own_w / other_w < ALIKE for own_w in sizes_w[0] for other_w in sizes_w[1])
