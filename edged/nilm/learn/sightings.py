"""Finding an appliance's switches in the mains. Plug and mains disagree in size, and by a few frames in time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log
from statistics import median

import numpy as np

from edged.nilm.bank.looks import Change, Look
from edged.nilm.learn.modes import Course, Visit
from edged.nilm.learn.profile import Profile

SKEW_CELLS = 3  # how far a plug's clock may be from the mains'
STEP_CELLS = 4  # the plug's step is measured over this many on each side
MAINS_PER_PLUG = (0.5, 2.5)  # apparent against real power, or one leg of two
SAME_STEP = 0.25  # a step further than this share from the usual had company


@dataclass(slots=True)
class Sighting:
    """One switch at the plug, and the change in the mains that it was, if that showed it alone."""

    before: Visit
    after: Visit
    change: Change | None = None
    step_w: float = np.nan  # between the two modes' levels, without their starts


Sightings = dict[tuple[int, int], list[Sighting]]
"""By the modes before and after."""


def sight(courses: Sequence[Course], looks: Sequence[Look]) -> Sightings:
    """`looks` are the mains' changes, in order."""
    sightings: Sightings = defaultdict(list)
    for before, after in (pair for course in courses for pair in pairwise(course)):
        sightings[before.mode, after.mode].append(Sighting(before, after))
    for alike in sightings.values():
        nearby = [_nearby(sighting, looks) for sighting in alike]
        ratios = [_likeliest_ratio(plug_w, changes) for plug_w, changes in nearby]
        if any(ratios):
            ratio = median(ratio for ratio in ratios if ratio)
            for sighting, (plug_w, changes) in zip(alike, nearby, strict=True):
                sighting.change = _nearest(ratio * plug_w, changes)
    return dict(sorted(sightings.items()))


def measure(sightings: Sequence[Sighting], profile: Profile) -> None:
    """Size each step as the bank will: a rise by equation 5, and both without what is left of the start before."""
    rises = [sighting.change for sighting in sightings if sighting.change and sighting.after.rose]
    inputs_w = iter(profile.starts.fit(rises, np.ones((len(rises), len(profile.stays)), bool)).input_w)
    for sighting in sightings:
        if sighting.change:
            age_s = np.array([sighting.before.lasts_s])
            step_w = next(inputs_w)[sighting.after.mode] if sighting.after.rose else sighting.change.step_w
            sighting.step_w = float(step_w + profile.transient_w(sighting.before, age_s, 1.1 * age_s)[0])


def _nearby(sighting: Sighting, looks: Sequence[Look]) -> tuple[float, list[Change]]:
    """The step at the plug, and the changes in the mains that it could be."""
    after, trace = sighting.after, sighting.after.trace
    skew_s, frames = SKEW_CELLS * trace.cell * trace.period_s, STEP_CELLS * trace.cell
    plug_w = median(after.power_w[:frames].tolist()) - median(sighting.before.power_w[-frames:].tolist())
    others_w = trace.others_w[max(after.first - frames, 0) : after.first + frames]
    if abs(others_w[-1] - others_w[0]) >= SAME_STEP * abs(plug_w):
        return plug_w, []  # another plug switched too, so the mains' step is not this one's
    first = bisect_left(looks, after.start_s - skew_s / 2, key=lambda look: look.end_s)
    end = bisect_right(looks, after.start_s + skew_s, key=lambda look: look.start_s)
    return plug_w, [look.change for look in looks[first:end] if look.change and (look.change.step_w > 0) == after.rose]


def _likeliest_ratio(plug_w: float, changes: Sequence[Change]) -> float | None:
    ratios = [ratio for change in changes if MAINS_PER_PLUG[0] < (ratio := change.step_w / plug_w) < MAINS_PER_PLUG[1]]
    return min(ratios, key=lambda ratio: abs(log(ratio)), default=None)


def _nearest(step_w: float, changes: Sequence[Change]) -> Change | None:
    change = min(changes, key=lambda change: abs(change.step_w - step_w), default=None)
    return change if change and abs(change.step_w - step_w) < SAME_STEP * abs(step_w) + 2 * change.error_w else None
