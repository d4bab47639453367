"""What an appliance draws in each of its modes: the level, the start, and how far it strays from them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from edged.base.arrays import Floats, known_median
from edged.nilm.bank.changes import SMALLEST_W
from edged.nilm.bank.looks import Change
from edged.nilm.bank.starts import Starts
from edged.nilm.devices.dynamics import Dynamics
from edged.nilm.learn.arx import fit_start
from edged.nilm.learn.figures import apart
from edged.nilm.learn.modes import Visit
from edged.nilm.learn.stretches import noise_w, onset

LONGEST_START_S = 1200.0
MOST_VISITS = 60  # more add nothing to a median
ENOUGH = 6  # starts; a response is followed for as long as so many, or half, are still running
LONGEST = 20_000  # frames of a visit; likewise


class Profile:
    """Lists are by mode, and watts are on top of standby."""

    def __init__(self, visits: Sequence[Visit], shown: Mapping[Visit, Change]) -> None:
        """`shown` has the change in the mains with which a visit began, where that is known."""
        self._shown = shown
        self.stays = [[v for v in visits if v.mode == mode] for mode in range(max(v.mode for v in visits) + 1)]
        self._samples = [stays[:: len(stays) // MOST_VISITS + 1] for stays in self.stays]
        medians_w = [np.median(np.concatenate([v.power_w for v in stays])) for stays in self._samples[1:]]
        self.levels_w = [0.0, *(max(float(median_w), 1.0) for median_w in medians_w)]
        self.dynamics: list[Dynamics | None] = [None]
        for mode in range(1, len(self.stays)):
            self.dynamics.append(self._fit_start(mode))
        self.starts = Starts(self.dynamics)

    def transient_w(self, visit: Visit, from_s: Floats, to_s: Floats) -> Floats:
        rise_w = self.levels_w[visit.mode] - self.levels_w[visit.came_from or 0] if visit.rose else 0.0
        return rise_w * self.starts.transient(visit.mode, from_s, to_s)

    @cached_property
    def misses_w(self) -> list[list[Floats]]:
        """What the model leaves of each visit in the sample."""

        def miss_w(visit: Visit) -> Floats:
            power_w, period_s = visit.power_w[:LONGEST], visit.trace.period_s
            ages_s = np.arange(len(power_w), dtype=np.float64) * period_s
            return power_w - (self.levels_w[visit.mode] + self.transient_w(visit, ages_s, ages_s + period_s))

        return [[miss_w(visit) for visit in visits] for visits in self._samples]

    def mean_miss_w(self, mode: int) -> float:
        """A glitch of the plug counts as no more than the mode's own size."""
        misses_w = np.abs(np.concatenate([[0], *self.misses_w[mode]]))
        return float(np.minimum(misses_w, self.levels_w[mode] or np.inf).mean())

    def flutter_w(self, mode: int) -> float:
        """The noise that the detector would measure. A drum that shows only at the plug is of no use in the mains."""
        plug_w, mains_w = self._noises_w(mode)
        own_w = apart(min(plug_w, mains_w), resting_w := self._noises_w(0)[0])
        return own_w if own_w > resting_w else 0.0

    @property
    def explained(self) -> float | None:
        """The share of its running energy that the model reproduces, given the switches."""
        times_s = np.array([sum(visit.lasts_s for visit in stays) for stays in self.stays[1:]])
        misses_w = [self.mean_miss_w(mode) for mode in range(1, len(self.stays))]
        return 1 - float(times_s @ misses_w / (times_s @ self.levels_w[1:])) if len(times_s) else None

    def _noises_w(self, mode: int) -> tuple[float, float]:
        moves_w = [np.empty((2, 0))]
        for visit, miss_w in zip(self._samples[mode], self.misses_w[mode], strict=True):
            trace = visit.trace
            rows = slice(visit.first, visit.first + min(visit.end - visit.first, LONGEST) // trace.cell * trace.cell)
            cells_w = (
                (
                    np.array([trace.power_w[rows], trace.frames.house_w[rows]])
                    - (trace.power_w[rows] - miss_w[: rows.stop - rows.start])
                )
                .reshape(2, -1, trace.cell)
                .mean(axis=2)
            )
            moves_w.append(cells_w[:, 2:] - cells_w[:, :-2])
        plug_w, mains_w = np.hstack(moves_w)
        return noise_w(plug_w), noise_w(mains_w)

    def _fit_start(self, mode: int) -> Dynamics | None:
        """The dynamics of the mode's median start. Its level becomes the power at which they come to rest."""
        if not (rises := [visit for visit in self.stays[mode] if visit.rose]):
            return None
        level_w, period_s = self.levels_w[mode], rises[0].trace.period_s
        rises = [visit for visit in rises if 0.8 < visit.trace.period_s / period_s < 1.25]
        rises = rises[:: len(rises) // MOST_VISITS + 1]
        lengths = sorted(len(visit.power_w) for visit in rises)
        length = min(lengths[max(len(lengths) // 2, len(lengths) - ENOUGH)], round(LONGEST_START_S / period_s))
        responses, froms_w = np.full((len(rises), length), np.nan), [self.levels_w[v.came_from or 0] for v in rises]
        for response, visit, from_w in zip(responses, rises, froms_w, strict=True):
            response[: len(visit.power_w)] = (visit.power_w[:length] - from_w) / max(level_w - from_w, 1)
            if change := self._shown.get(visit):
                _open_as_the_mains_does(response, change)
        # Runs differ in size, which would bend the median as the shorter ones drop out of it.
        early = slice(lengths[len(lengths) // 2])
        sizes = known_median((responses / np.maximum(known_median(responses), 0.1))[:, early].T)
        dynamics, gain = fit_start(known_median(responses / np.clip(sizes, 0.5, 2)[:, None]), period_s)
        if dynamics:
            from_w = float(np.median(froms_w))
            self.levels_w[mode] = max(from_w + gain * (level_w - from_w), 1.0)
        return dynamics


def _open_as_the_mains_does(response: Floats, change: Change) -> None:
    """A plug meter smooths the first frames, and it is the mains' that the bank will be shown."""
    shares = (change.power_w - change.before_w) / change.step_w
    moving = shares[onset(change, SMALLEST_W) : change.last]
    settled = response[len(moving) : len(moving) + len(shares) - change.last]
    if len(settled) and np.isfinite(settled).all():
        response[: len(moving)] = moving * settled.mean()
