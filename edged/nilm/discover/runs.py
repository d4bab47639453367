"""Runs of loads that nobody knows yet: steps that add up to nothing (after Hart, 1992)."""

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.steps import Step
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.stretches import noise_w

LONGEST_S = 8 * 3600.0
LONGEST_PROGRAMME_S = 2 * 3600.0
LOOKED_AHEAD = 400  # steps
LEFT_OVER_AHEAD = 10  # of the steps that found no partner
SPREAD, SPREAD_W = 0.03, 3.0  # between a run's rise and its fall
SPREAD_VAR = 0.08  # of the watts
ALIKE, ROUGHLY_ALIKE = 2.0, 4.5  # in such spreads
WORST_MISFIT = 5.5
PASSED_OVER = 1.5  # the misfit of each like step within a run, which might as well have been its end
STILL_ON = 0.7  # the house stays at least this share of a running load above its floor
STRAYS = 0.3  # a level that strays by this share has been joined by something that the detector missed

Match = tuple[float, tuple[int, ...]]
"""A misfit, and the steps that would make a run."""


class Run(NamedTuple):
    """A run may have two levels. Its size and length are those of the one with more energy."""

    first: int  # row
    power_w: Floats
    size_w: float = np.nan
    lasts_s: float = np.nan
    var_per_w: float = np.nan
    flutter_w: float = 0.0  # of the house meanwhile

    @property
    def end(self) -> int:
        return self.first + len(self.power_w)


def find_runs(survey: Survey, steps: Sequence[Step]) -> list[Run]:
    """Good pairs first; then threes, as when a motor and a heater start together and stop apart; then rough pairs."""
    floor_w, runs = float(np.quantile(survey.frames.house_w, 0.01)), []
    for alike in (ALIKE, None, ROUGHLY_ALIKE):
        taken: set[int] = set()
        for _, members in sorted(_pairs(steps, floor_w, alike) if alike else _threes(steps, floor_w)):
            if taken.isdisjoint(members):
                taken.update(members)
                runs.append(_run(survey, [steps[member] for member in members]))
        steps = [step for index, step in enumerate(steps) if index not in taken]
    return sorted(runs, key=lambda run: run.first)


def power_of(survey: Survey, runs: Sequence[Run]) -> Floats:
    power_w = np.zeros(len(survey.frames))
    for run in runs:
        power_w[run.first : run.end] += run.power_w
    return power_w


def in_turn(runs: Sequence[Run]) -> list[Run]:
    """As many as one load can have made, since it cannot run twice at once."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: run.end):
        if not kept or run.first >= kept[-1].end:
            kept.append(run)
    return kept


def _pairs(steps: Sequence[Step], floor_w: float, alike: float) -> Iterator[Match]:
    _, _, time_s, stretch, before_w, step_w, settled_w, error_w, step_var = np.reshape(steps, (-1, len(Step._fields))).T
    for rise in np.flatnonzero(step_w > 0).tolist():
        later = slice(rise + 1, rise + LOOKED_AHEAD)
        low_w, high_w = sorted((step_w[rise], settled_w[rise]))
        size_w, size_var = np.abs(step_w[later]), np.sign(step_w[later]) * step_var[later]
        spread_w = np.hypot(SPREAD_W + SPREAD * low_w, np.hypot(error_w[rise], error_w[later]))
        apart_var = np.nan_to_num(size_var - step_var[rise]) / (spread_w + SPREAD_VAR * low_w)
        apart = np.hypot((size_w - size_w.clip(low_w, high_w)) / spread_w, apart_var)
        like = apart < ALIKE
        misfit = 2.5 * np.log1p(apart**2 / 4) + PASSED_OVER * (like.cumsum() - like)  # Student's tails
        misfit += 0.4 * np.log1p(np.arange(len(misfit)))  # the more steps, the likelier a match by chance
        possible = (step_w[later] < 0) & (stretch[later] == stretch[rise]) & (time_s[later] < time_s[rise] + LONGEST_S)
        possible &= np.minimum.accumulate(before_w[later]) > floor_w + STILL_ON * low_w
        for fall in np.flatnonzero(possible & (apart < alike) & (misfit < WORST_MISFIT)).tolist():
            yield float(misfit[fall]), (rise, rise + 1 + fall)


def _threes(steps: Sequence[Step], floor_w: float) -> Iterator[Match]:
    for first, rise in enumerate(steps):
        later = range(first + 1, min(first + LEFT_OVER_AHEAD, len(steps)) if rise.step_w > 0 else 0)
        for second, third in combinations(later, 2):
            middle, fall = steps[second], steps[third]
            sizes_w = sorted(abs(step.settled_w) for step in (rise, middle, fall))
            spread_w = 2 * SPREAD_W + SPREAD * sizes_w[2]
            apart = abs(rise.settled_w + middle.settled_w + fall.step_w) / spread_w
            if (
                apart < 1
                and sizes_w[0] > ALIKE * spread_w
                and fall.stretch == rise.stretch
                and fall.time_s < rise.time_s + LONGEST_PROGRAMME_S
                and 0 < -STILL_ON * fall.step_w < fall.before_w - floor_w
            ):
                yield apart**2 + np.log(third - first), (first, second, third)


def _run(survey: Survey, steps: Sequence[Step]) -> Run:
    """The mains shows each level until something else switches; from there on it is drawn straight."""
    levels, level_w = [], 0.0
    for step, following in pairwise(steps):
        length, from_w, level_w = max(following.row - step.row, 1), level_w, level_w + step.settled_w
        last_w = -following.step_w if following is steps[-1] else level_w
        rows = slice(step.row, max(min(step.quiet_until, following.row), step.row + 1))
        seen_w = survey.frames.house_w[rows] - step.before_w + from_w
        seen_w = seen_w[: 3 + np.append(abs(seen_w[3:] / level_w - 1) > STRAYS, True).argmax()]
        power_w = np.append(seen_w, np.linspace(level_w, last_w, length - len(seen_w))).clip(level_w / 2)
        levels.append(Run(step.row, power_w, (level_w + last_w) / 2, max(following.time_s - step.time_s, 1)))
    main = max(levels, key=lambda level: level.power_w.sum())
    largest = max(steps, key=lambda step: abs(step.step_w))
    power_w = np.concatenate([level.power_w for level in levels])
    house_w, var_per_w = survey.frames.house_w[main.first : main.end], largest.step_var / largest.settled_w
    return Run(steps[0].row, power_w, main.size_w, main.lasts_s, var_per_w, noise_w(house_w[2:] - house_w[:-2]))
