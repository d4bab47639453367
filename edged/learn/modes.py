"""Blind identification, first half: from an appliance's power alone, its modes and when it was in each."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edged.bank.changes import CELL_S, SMALLEST_W
from edged.learn.stretches import looks_at
from edged.meter.frames import Floats, Frames

MOST_MODES = 6
SAME_LEVEL = 1.1  # levels nearer than this ratio are one mode
WORTH_A_MODE = 0.02  # a mode must save this share of the appliance's energy from being misassigned
WORTH_A_LOW_MODE = 0.005  # beside off less is enough, since a lamp or a pump announces the rest
REST_CELLS = 8  # off for this long is a rest, however quietly it began
FLICKER_CELLS = 3.5  # modes that take turns faster than this are one fluctuating mode
BEGUN = 0.1
BRIEF_CELLS = 16
SLIGHT = 0.2  # of the appliance's highest level
LEVELS = 200  # levels are pooled this finely before they are clustered


@dataclass(frozen=True, eq=False)
class Trace:
    """An unbroken stretch of the mains, and what one appliance drew above its standby meanwhile."""

    frames: Frames
    power_w: Floats
    others_w: Floats  # what the other plugs drew
    resting_w: float = SMALLEST_W  # less than this is off

    @cached_property
    def period_s(self) -> float:
        return float(self.frames.time_s[-1] - self.frames.time_s[0]) / (len(self.frames) - 1)

    @cached_property
    def cell(self) -> int:
        """The frames in one of the detector's cells."""
        return max(round(CELL_S / self.period_s), 1)


@dataclass(frozen=True, slots=True)
class Visit:
    """One stay in a mode. Mode 0 is off, and the others rise in power."""

    trace: Trace
    first: int
    end: int
    mode: int

    @property
    def power_w(self) -> Floats:
        return self.trace.power_w[self.first : self.end]

    @property
    def start_s(self) -> float:
        return float(self.trace.frames.time_s[self.first])

    @property
    def lasts_s(self) -> float:
        return (self.end - self.first) * self.trace.period_s

    @property
    def cells(self) -> float:
        return (self.end - self.first) / self.trace.cell


def find_visits(traces: Sequence[Trace]) -> list[list[Visit]]:
    """For each trace, the visits that cover it."""
    segments = [[Visit(trace, first, end, 0) for first, end in pairwise(_cuts(trace))] for trace in traces]
    levels_w = [np.array([_level_w(segment) for segment in run]) for run in segments]
    # A level that is held for a frame or two is a switch caught halfway, or a glitch of the plug.
    lasts_s = np.array([segment.lasts_s * (1 if segment.cells > 2 else 1e-3) for run in segments for segment in run])
    borders_w = _borders(np.concatenate(levels_w), lasts_s, float(np.median([trace.resting_w for trace in traces])))
    while True:
        visits = [
            _joined(run, np.searchsorted(borders_w, level_w)) for run, level_w in zip(segments, levels_w, strict=True)
        ]
        flickering = _flickering(visits, len(borders_w))
        if flickering is None:
            return _renumbered(visits)
        del borders_w[flickering]


def absorbed(runs: Sequence[Sequence[Visit]], unseen: Container[Visit]) -> list[list[Visit]]:
    """Without the brief, slight visits that the mains did not show: to the bank they are part of their neighbours."""
    peak_w = max(_level_w(visit) for run in runs for visit in run if visit.cells > BRIEF_CELLS or visit is run[0])
    kept = []
    for run in runs:
        modes = [visit.mode for visit in run]
        for index in sorted(range(1, len(run) - 1), key=lambda index: run[index].cells):
            visit = run[index]
            if visit.cells < BRIEF_CELLS and visit in unseen:
                near = min(index - 1, index + 1, key=lambda near: abs(_level_w(run[near]) - _level_w(visit)))
                if abs(_level_w(run[near]) - _level_w(visit)) < SLIGHT * peak_w or visit.cells < FLICKER_CELLS:
                    modes[index] = modes[near]
        kept.append(_joined(run, modes))
    return _renumbered(kept)


def _level_w(visit: Visit) -> float:
    level_w = float(np.median(visit.power_w))
    return level_w if level_w >= visit.trace.resting_w else 0.0


def _cuts(trace: Trace) -> list[int]:
    power_w, time_s = trace.power_w, trace.frames.time_s
    cuts = {0, len(power_w)}
    rise_w, from_w, busy_until_s = 0.0, 0.0, -np.inf
    for look in looks_at(trace.frames, power_w):
        if change := look.change:
            follows, busy_until_s = look.start_s <= busy_until_s, look.end_s + 4 * trace.cell * trace.period_s
            sudden = -np.diff(change.power_w[change.first - 1 :]).min() > max(-0.7 * change.step_w, rise_w / 2)
            if follows and rise_w > 0 > change.step_w and look.level_w > from_w + trace.resting_w and not sudden:
                continue  # the start is still dying away
            rise_w, from_w = change.step_w, look.level_w - change.step_w
            begun = change.power_w[change.first :] > from_w + max(BEGUN * rise_w, 4 * change.frame_noise_w)
            begins_s = change.time_s[change.first + begun.argmax()] if rise_w > 0 and begun.any() else np.inf
            cuts.add(int(time_s.searchsorted(min(change.halfway_s, begins_s))))
    # A drum's last turn is no larger than the ones before it, so the detector does not see it stop.
    resting = np.diff((power_w < trace.resting_w).astype(int), prepend=0, append=0).nonzero()[0].reshape(-1, 2)
    known = np.array(sorted(cuts))
    for edge in resting[resting[:, 1] - resting[:, 0] >= REST_CELLS * trace.cell].ravel().tolist():
        if np.abs(known - edge).min() > 2 * trace.cell:
            cuts.add(edge)
    return sorted(cuts)


def _borders(levels_w: Floats, lasts_s: Floats, resting_w: float) -> list[float]:
    """Cluster the levels bottom up, always joining the neighbours whose joining misassigns the least energy."""
    levels_w, lasts_s = np.append(levels_w, 0), np.append(lasts_s, lasts_s.sum())
    pooled = np.unique(np.round(np.log1p(levels_w) * LEVELS / 10), return_inverse=True)[1]
    weights = np.bincount(pooled, lasts_s)
    levels_w = np.bincount(pooled, lasts_s * levels_w) / weights
    energy = float(weights @ levels_w)

    def centre(first: int, end: int) -> float:
        share = weights[first:end].cumsum()
        return float(levels_w[first + share.searchsorted(share[-1] / 2)])

    def misfit(first: int, end: int) -> float:
        return float(weights[first:end] @ np.abs(levels_w[first:end] - centre(first, end)))

    def cost(first: int, middle: int, end: int) -> float:
        ratio = centre(middle, end) / (centre(first, middle) + 0.7 * resting_w)
        if ratio < SAME_LEVEL:
            return ratio - SAME_LEVEL
        lost = (misfit(first, end) - misfit(first, middle) - misfit(middle, end)) / energy
        return lost / (WORTH_A_MODE if first else WORTH_A_LOW_MODE)

    edges = list(range(len(levels_w) + 1))
    costs = [cost(*edges[index : index + 3]) for index in range(len(edges) - 2)]
    while costs and (min(costs) < 1 or len(costs) >= MOST_MODES):
        index = int(np.argmin(costs))
        del edges[index + 1], costs[index]
        for near in range(max(index - 1, 0), min(index + 1, len(costs))):
            costs[near] = cost(*edges[near : near + 3])
    return [float(levels_w[edge - 1] + levels_w[edge]) / 2 for edge in edges[1:-1]]


def _joined(segments: Sequence[Visit], modes: Sequence[int]) -> list[Visit]:
    visits: list[Visit] = []
    for segment, mode in zip(segments, modes, strict=True):
        first = visits.pop().first if visits and visits[-1].mode == mode else segment.first
        visits.append(Visit(segment.trace, first, segment.end, int(mode)))
    return visits


def _flickering(visits: Sequence[Sequence[Visit]], borders: int) -> int | None:
    """The border between two running modes that is crossed back and forth too quickly to follow, if there is one."""
    for border in range(1, borders):
        stays = [
            visit.cells
            for run in visits
            for before, visit, after in zip(run, run[1:], run[2:], strict=False)
            if before.mode == after.mode and {before.mode, visit.mode} == {border, border + 1}
        ]
        if len(stays) >= 10 and np.median(stays) < FLICKER_CELLS:
            return border
    return None


def _renumbered(visits: list[list[Visit]]) -> list[list[Visit]]:
    used = sorted({0, *(visit.mode for run in visits for visit in run)})
    return [_joined(run, [used.index(visit.mode) for visit in run]) for run in visits]
