"""One simulated appliance. Each day is drawn from its own seed, so any stretch can be had without those before it."""

from dataclasses import astuple
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.simulation.catalogue import ApplianceKind, PowerCurve
from edged.simulation.noise import wander

DAY_S = 86_400.0
DAY_STARTS_H = 3.5  # nothing is running then, so no run crosses from one day's draw into the next
SIZE_SPREAD, HABIT_SPREAD_H = 0.12, 0.7  # between homes
START_SPREAD_H, RUN_SPREAD = 0.8, 0.006  # between runs
REST_S = 120.0
RIPPLE_S = 3.0


class Draw(NamedTuple):
    power_w: Floats  # at the nominal voltage
    resistive_w: Floats  # the part of it that follows the voltage
    reactive_var: Floats


class Appliance:
    def __init__(self, kind: ApplianceKind, seed: tuple[int, ...], pace: float) -> None:
        """A `pace` of 2 packs two days' habits into one, and leaves the starts as they are."""
        random = np.random.default_rng(seed)
        self._kind, self._seed, self._pace = kind, seed, pace
        self._size, self._length = np.exp(random.uniform(-1, 1, 2) * SIZE_SPREAD)
        self._keenness = random.uniform(0.75, 1.25)
        self._hours = np.add(kind.hours, random.normal(0, HABIT_SPREAD_H))
        self._origin_s = DAY_STARTS_H * 3600 if kind.runs_per_day else random.uniform(0, DAY_S)
        self._ripple_seed = int(random.integers(2**32))
        self._loads = np.array([astuple(step.load or PowerCurve(0.0)) for step in kind.programme])
        self._day = lru_cache(maxsize=4)(self._draw_day)

    def switches(self, start_s: float, end_s: float) -> int:
        times_s = np.unique(self._stretches(start_s, end_s)[:2].round(3))
        return int(np.count_nonzero((times_s > start_s) & (times_s <= end_s)))

    def draw(self, time_s: Floats, span_s: float) -> Draw:
        """The exact mean over each frame, so that a start looks right at any rate."""
        on_s, off_s, step, gain = self._stretches(time_s[0] - span_s, time_s[-1])
        first = np.searchsorted(time_s, on_s, "right")
        counts = np.minimum(np.searchsorted(time_s, off_s + span_s), len(time_s)) - first
        stretch = np.repeat(np.arange(len(counts)), counts)
        frame = np.arange(len(stretch)) + (first + counts - np.cumsum(counts))[stretch]
        loads = self._loads[step.astype(np.intp)].T
        power_w, var_per_w, inrush, inrush_s, warm_up, warm_up_s, ripple, resistive = loads[:, stretch]

        since_s = time_s[frame] - on_s[stretch]
        from_s = np.maximum(since_s - span_s, 0)
        to_s = np.maximum(np.minimum(since_s, (off_s - on_s)[stretch]), from_s)
        seconds = to_s - from_s
        for share, decay_s in ((inrush, inrush_s), (warm_up, warm_up_s)):
            young = np.flatnonzero(from_s < 40 * decay_s)  # after that, nothing is left in a float
            decay_s = decay_s[young]
            seconds[young] += (
                share[young] * decay_s * (np.exp(-from_s[young] / decay_s) - np.exp(-to_s[young] / decay_s))
            )
        watts = power_w * gain[stretch] * seconds / span_s
        if ripple.any():
            ripple = ripple * min(1.0, (RIPPLE_S / span_s) ** 0.5)  # a long frame averages it away
            watts *= np.maximum(1 + ripple * wander(time_s[frame], RIPPLE_S, self._ripple_seed), 0.1)
        active, heating, reactive = (
            np.bincount(frame, watts * part, len(time_s)) for part in (1, resistive, var_per_w)
        )
        return Draw(*np.array([active + self._kind.standby_w, heating, reactive], np.float64))

    def _stretches(self, start_s: float, end_s: float) -> Floats:
        """Rows of start, end, step of the programme and gain, with a column for each stretch that draws power."""
        first, last = (int((time_s - self._origin_s) * self._pace // DAY_S) for time_s in (start_s, end_s))
        stretches = np.hstack([self._day(day) for day in range(first, last + 1)])
        return stretches[:, (stretches[1] > start_s) & (stretches[0] < end_s)]

    def _draw_day(self, day: int) -> Floats:
        kind, random = self._kind, np.random.default_rng((*self._seed, day % 2**32))
        usual_s = np.array([step.duration_s for step in kind.programme]) * self._length
        if kind.runs_per_day:
            runs = int(kind.runs_per_day * self._keenness * random.uniform(0.7, 1.3) + random.random())
        else:
            runs = round(DAY_S / usual_s.sum())
        spreads = [step.spread for step in kind.programme]
        lengths_s = usual_s * np.exp(random.normal(0, spreads, (runs, len(usual_s))))
        if kind.runs_per_day:
            hours = random.choice(self._hours, runs) + random.normal(0, START_SPREAD_H, runs)
            starts_s = np.sort((hours - DAY_STARTS_H) % 24 * 3600)
            for run in range(1, runs):
                starts_s[run] = max(starts_s[run], starts_s[run - 1] + lengths_s[run - 1].sum() + REST_S)
        else:
            lengths_s *= (DAY_S - 1) / lengths_s.sum()
            starts_s = np.cumsum(lengths_s.sum(axis=1)) - lengths_s.sum(axis=1)
        ends_s = starts_s[:, None] + np.cumsum(lengths_s, axis=1)
        steps = np.broadcast_to(np.arange(len(usual_s)), ends_s.shape)
        gains = self._size * (1 + random.normal(0, RUN_SPREAD, ends_s.shape))
        drawing = (ends_s[:, -1:] < DAY_S) & (self._loads[:, 0] > 0)
        times_s = self._origin_s + (day * DAY_S + np.array([ends_s - lengths_s, ends_s])) / self._pace
        stretches: Floats = np.array([*times_s, steps, gains])[:, drawing]
        return stretches
