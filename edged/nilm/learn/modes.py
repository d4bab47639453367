"""Blind identification, first half: from an appliance's power alone, its modes and when it was in each."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.learn.stretches import Trace, changes_in, onset, true_spans

MOST_MODES = 6
SAME_LEVEL = 1.1  # levels nearer than this ratio are one mode
WORTH_A_MODE = 0.02  # a mode must save this share of the appliance's energy from being misassigned
WORTH_A_LOW_MODE = 0.005  # beside off less is enough, since a lamp or a pump announces the rest
OFTEN = 6  # and a mode whose switches the mains showed this often is real, however little it uses
POOLED = 0.05  # levels this near in log watts are pooled before they are clustered
REST_CELLS = 8  # off for this long is a rest, however quietly it began
FLICKER_CELLS = 3.5  # modes that take turns faster than this are one fluctuating mode
BRIEF_CELLS = 16  # a visit shorter than this
SLIGHT = 0.2  # and within this share of the highest level from its neighbour matters only if the mains shows it


@dataclass(frozen=True, eq=False)
class Visit:
    """One stay in a mode. Mode 0 is off, and the others rise in power."""

    trace: Trace
    first: int
    end: int
    mode: int = 0
    came_from: int | None = None

    @property
    def power_w(self) -> Floats:
        return self.trace.power_w[self.first : self.end]

    @cached_property
    def level_w(self) -> float:
        level_w = float(np.median(self.power_w))
        return level_w if level_w >= self.trace.resting_w else 0.0

    @property
    def start_s(self) -> float:
        return float(self.trace.frames.time_s[self.first])

    @property
    def lasts_s(self) -> float:
        return (self.end - self.first) * self.trace.period_s

    @property
    def cells(self) -> float:
        return (self.end - self.first) / self.trace.cell

    @property
    def rose(self) -> bool:
        return self.came_from is not None and self.came_from < self.mode


Course = list[Visit]
"""The visits that cover one trace."""


def find_courses(traces: Sequence[Trace]) -> list[Course]:
    segments = [[Visit(trace, first, end) for first, end in pairwise(_cuts(trace))] for trace in traces]
    borders_w = _borders([segment for course in segments for segment in course])
    while True:
        courses = [_joined(course, np.searchsorted(borders_w, [s.level_w for s in course])) for course in segments]
        if (flickering := _flickering(courses, len(borders_w))) is None:
            return _renumbered(courses)
        del borders_w[flickering]


def absorbed(courses: Sequence[Course], unseen: Container[Visit]) -> list[Course]:
    """Without the brief, slight visits that the mains did not show: to the bank they are part of their neighbours."""
    lasting_w = [visit.level_w for course in courses for visit in course if visit.cells > BRIEF_CELLS]
    slight_w, kept = SLIGHT * max(lasting_w, default=0), []
    for course in courses:
        modes = [visit.mode for visit in course]
        for index in sorted(range(1, len(course) - 1), key=lambda index: course[index].cells):
            visit = course[index]
            if visit.cells < BRIEF_CELLS and visit in unseen:
                apart_w, near = min(
                    (abs(course[near].level_w - visit.level_w), near) for near in (index - 1, index + 1)
                )
                if apart_w < slight_w or visit.cells < FLICKER_CELLS:
                    modes[index] = modes[near]
        kept.append(_joined(course, modes))
    return _renumbered(kept)


def supported(courses: Sequence[Course], seen: Iterable[Visit]) -> list[Course]:
    """Without the modes that the bank could never follow, or that a glitch made. Each joins the nearest in power."""
    visits = [visit for course in courses for visit in course]
    modes, lasts_s, levels_w = np.array([(visit.mode, visit.lasts_s, visit.level_w) for visit in visits]).T
    times_s, energies = (np.bincount(modes.astype(int), weights) for weights in (lasts_s, lasts_s * levels_w))
    sightings = np.bincount([visit.mode for visit in seen], minlength=len(times_s))
    kept = (sightings > 0) & (energies > WORTH_A_LOW_MODE * energies.sum()) | (sightings >= OFTEN)
    kept[[0, energies.argmax()]] = True
    means_w = energies / np.maximum(times_s, 1e-9)
    nearest = np.where(kept, np.abs(means_w - means_w[:, None]), np.inf).argmin(axis=1)
    return _renumbered([_joined(course, [nearest[visit.mode] for visit in course]) for course in courses])


def _cuts(trace: Trace) -> list[int]:
    power_w, time_s = trace.power_w, trace.frames.time_s
    cuts = {0, len(power_w)}
    step_w, from_w, soon_s = 0.0, 0.0, -np.inf
    for look in changes_in(trace.frames, power_w):
        if change := look.change:
            soon, soon_s = look.start_s <= soon_s, look.end_s + 4 * trace.cell * trace.period_s
            sudden = -np.diff(change.power_w[change.first - 1 :]).min() > max(-0.7 * change.step_w, step_w / 2)
            if soon and step_w > 0 > change.step_w and look.level_w > from_w + trace.resting_w and not sudden:
                continue  # the start is still dying away
            step_w, from_w = change.step_w, change.before_w
            cuts.add(int(time_s.searchsorted(change.time_s[onset(change, trace.resting_w)])))
    # A drum's last turn is no larger than the ones before it, so the detector does not see it stop.
    rests = true_spans(power_w < trace.resting_w)
    ends, seen = rests[rests[:, 1] - rests[:, 0] >= REST_CELLS * trace.cell].ravel(), np.array(sorted(cuts))
    unseen = seen.searchsorted(ends - 2 * trace.cell) == seen.searchsorted(ends + 2 * trace.cell, "right")
    return sorted({*cuts, *ends[unseen].tolist()})


def _borders(segments: Sequence[Visit]) -> list[float]:
    """Cluster the levels bottom up, always joining the neighbours whose joining misassigns the least energy."""
    noise_w = 0.7 * float(np.median([segment.trace.resting_w for segment in segments]))
    # A level that is held for a frame or two is a switch caught halfway, or a glitch of the plug.
    lasts_s = [segment.lasts_s * (1 if segment.cells > 2 else 1e-3) for segment in segments]
    each_w, each_s = np.array([0, *(segment.level_w for segment in segments)]), np.array([sum(lasts_s), *lasts_s])
    pooled = np.unique(np.round(np.log1p(each_w) / POOLED), return_inverse=True)[1]
    weights = np.bincount(pooled, each_s)
    levels_w = np.bincount(pooled, each_s * each_w) / weights

    def centre(first: int, end: int) -> float:
        share = weights[first:end].cumsum()
        return float(levels_w[first + share.searchsorted(share[-1] / 2)])

    def misfit(first: int, end: int) -> float:
        return float(weights[first:end] @ np.abs(levels_w[first:end] - centre(first, end)))

    def cost(first: int, middle: int, end: int) -> float:
        if (ratio := centre(middle, end) / (centre(first, middle) + noise_w)) < SAME_LEVEL:
            return ratio - SAME_LEVEL
        lost = (misfit(first, end) - misfit(first, middle) - misfit(middle, end)) / float(weights @ levels_w)
        return lost / (WORTH_A_MODE if first else WORTH_A_LOW_MODE)

    edges = list(range(len(levels_w) + 1))
    costs = [cost(*edges[index : index + 3]) for index in range(len(edges) - 2)]
    while costs and (min(costs) < 1 or len(costs) >= MOST_MODES):
        index = int(np.argmin(costs))
        del edges[index + 1], costs[index]
        for near in range(max(index - 1, 0), min(index + 1, len(costs))):
            costs[near] = cost(*edges[near : near + 3])
    return [float(levels_w[edge - 1] + levels_w[edge]) / 2 for edge in edges[1:-1]]


def _joined(segments: Course, modes: Iterable[int]) -> Course:
    course: Course = []
    for segment, mode in zip(segments, modes, strict=True):
        first = course.pop().first if course and course[-1].mode == mode else segment.first
        course.append(Visit(segment.trace, first, segment.end, int(mode), course[-1].mode if course else None))
    return course


def _flickering(courses: Sequence[Course], borders: int) -> int | None:
    """The border between two running modes that is crossed back and forth too quickly to follow, if there is one."""
    for border in range(1, borders):
        stays = [
            visit.cells
            for course in courses
            for visit, after in pairwise(course)
            if visit.came_from == after.mode and {visit.mode, after.mode} == {border, border + 1}
        ]
        if len(stays) >= 10 and np.median(stays) < FLICKER_CELLS:
            return border
    return None


def _renumbered(courses: list[Course]) -> list[Course]:
    used = sorted({0, *(visit.mode for course in courses for visit in course)})
    return [_joined(course, [used.index(visit.mode) for visit in course]) for course in courses]
