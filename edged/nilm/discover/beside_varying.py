"""Which pulses are a varying load's own moves, and which are switched loads beside it."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.groups import Group
from edged.nilm.discover.loads import Load
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.recogniser import OTHER
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import LEAST_W, SAME_SIZE, Train

LONG_S = 1500.0  # a longer pulse is a switched load's only if it is flat
DEFROST_S, FEWEST_DEFROSTS = 900.0, 6
LONG_PULSE_TYPES = (OTHER, "hvac", "ev_charger", "heater", "dryer")  # the types that any long pulses may pass for


def is_part_of(survey: Survey, group: Group, varying_w: Floats) -> bool:
    """A varying load's own moves may pair up as pulses of no particular type."""
    if (
        group.type not in LONG_PULSE_TYPES
        or not varying_w.any()
        or group.size_w > 2 * np.quantile(varying_w[varying_w > 0], 0.9)
    ):
        return False
    beside_s = [(pulse.start_s - 120, pulse.end_s + 120) for train in group.trains for pulse in train.pulses]
    beside = np.mean([varying_w[survey.row(from_s) : survey.row(until_s)].any() for from_s, until_s in beside_s])
    # A real dryer is beside a heat pump as often as that runs.
    return bool(beside > 0.6 and (group.type != "dryer" or beside > np.mean(varying_w > 0) + 0.3))


def defrosts_of(load: Load, pulses: Collection[Pulse]) -> Group | None:
    """A heat pump stops, runs backwards at full power for some minutes, and goes on. That is much like a kettle."""
    brief = [pulse for pulse in pulses if pulse.size_w > LEAST_W and pulse.lasts_s < DEFROST_S]
    sizes = np.log([pulse.size_w for pulse in brief])
    alike = np.abs(sizes[:, None] - sizes) < SAME_SIZE / 2
    if load.device.suggestion != "hvac" or alike.sum(axis=1).max(initial=0) < max(FEWEST_DEFROSTS, len(brief) / 3):
        return None
    trains = [Train([pulse], pulse.size_w) for pulse in compress(brief, alike[alike.sum(axis=1).argmax()])]
    return Group(trains, "hvac", load.device.probability or 0, load.marked)


def switched_w(survey: Survey, pulses: Sequence[Pulse]) -> Floats:
    """The large pulses that began and ended as a switch does, and held their level."""
    sudden = [p for p in pulses if p.size_w > LEAST_W and not any(e.is_gradual for e in (p.rise, p.fall) if e)]
    long = [pulse for pulse in sudden if pulse.lasts_s > LONG_S and not pulse.taper_s]
    wavering = [pulse for pulse in long if not _is_flat(survey, pulse)]
    if len(wavering) > max(len(long) / 3, 5):  # then a varying load is about, and it may hold still by chance
        low_w, high_w = np.quantile([pulse.size_w for pulse in wavering], (0.1, 0.9))
        wavering += [pulse for pulse in long if low_w < pulse.size_w < high_w]
    power_w = np.zeros(len(survey.frames))
    for pulse in sorted(set(sudden) - set(wavering), key=lambda pulse: pulse.start_s):
        first, end, last = survey.frames.time_s.searchsorted([pulse.start_s, pulse.end_s, pulse.end_s + pulse.taper_s])
        power_w[first:end] += pulse.size_w
        power_w[end:last] += np.geomspace(0.85, 0.15, last - end) * pulse.size_w
    return power_w


def _is_flat(survey: Survey, pulse: Pulse) -> bool:
    """Other loads may come on top of it, so only the lower half of its levels is looked at."""
    low_w, middle_w = np.quantile(survey.house_w(pulse.start_s, pulse.end_s), (0.08, 0.5))
    return bool(middle_w - low_w < 0.05 * pulse.size_w + 50)


def is_from_beneath(survey: Survey, pulse: Pulse, varying_w: Floats) -> bool:
    """Whether it rose from beneath a varying load, as a defrost does, or the whole of a run."""
    rows = survey.frames.time_s.searchsorted(
        [pulse.start_s - 400, pulse.start_s + pulse.lasts_s / 2, pulse.end_s + 400]
    )
    before_w, during_w, after_w = varying_w[np.minimum(rows, len(varying_w) - 1)]
    level_w = max(during_w, min(before_w, after_w))
    is_its_size = 0.5 * level_w < pulse.size_w < 2.5 * level_w
    return bool(pulse.rise and not pulse.taper_s and is_its_size and pulse.rise.before_w < survey.floor_w + level_w / 2)
