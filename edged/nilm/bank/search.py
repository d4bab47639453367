"""One step of the filter bank: every hypothesis branches on what may have happened, and the likeliest are kept."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.nilm.bank.changes import LOOK_EVERY_S
from edged.nilm.bank.drift import Drift
from edged.nilm.bank.evidence import weigh
from edged.nilm.bank.explaining import Explainer, Left
from edged.nilm.bank.hypotheses import EXCESS, LEAST_BRANCH, MODE, SINCE, Hypotheses, Moment, certain
from edged.nilm.bank.levels import IMPOSSIBLE, LEVEL_S, Levels
from edged.nilm.bank.looks import Look
from edged.nilm.bank.models import SPENT, Models
from edged.nilm.bank.unknown import Unknown

BATCH = 64  # changes that are weighed together; their arrays then fit in a cache
HIDDEN = 0.03  # the share of missed switches that leave no step at all
MOST_UNSEEN = 3.0  # the odds that an overdue switch has happened since the last look
CLOUD = 10.0  # a start without a step of its own must be this many times the doubt: a cloud may have raised the level
LEAP = 5.0  # after a step of this many thresholds, the noise that was heard is of other loads than now run


class Generation(NamedTuple):
    """The hypotheses after one look, and the share of each that came from each of those before."""

    look: Look
    origins: Floats
    hypotheses: Hypotheses
    always_on_w: float


class Search:
    def __init__(self, models: Models, unknown: Unknown, levels: Levels, drift: Drift) -> None:
        self._models, self._levels, self._drift = models, levels, drift
        self._explainer = Explainer(models, unknown, levels, drift)
        self._present = certain(models, models.off, np.zeros(len(models.ids)))
        self._recovered_s = self._leapt_s = -np.inf
        self._lost = True

    def lose_track(self) -> None:
        self._lost = True

    def resume(self, present: Hypotheses, time_s: float) -> None:
        self._present, self._recovered_s, self._lost = self._aged(present, time_s), time_s, False

    def follow(self, looks: Sequence[Look]) -> Iterator[Generation]:
        for first in range(0, len(looks), BATCH):
            batch = looks[first : first + BATCH]
            changes = [look.change for look in batch if look.change]
            evidence = iter(weigh(self._models, changes) if changes and self._models.ids else ())
            for look in batch:
                origins = self._advance(look, next(evidence, None) if look.change else None)
                yield Generation(look, origins, self._present, self._levels.always_on_w)

    def _advance(self, look: Look, evidence: Floats | None) -> Floats:
        origins, left = None, None
        due = self._lost or look.slow or look.end_s >= self._recovered_s + LOOK_EVERY_S
        if look.slow or not self._models.ids:  # there is only the floor to follow
            self._lost = look.slow
        elif self._lost:
            origins, self._lost = self._guess(look), False
        else:
            if look.change and evidence is not None:
                if abs(look.change.step_w) > LEAP * look.threshold_w:
                    self._leapt_s = look.start_s
                self._present, origins, left = self._explainer.explain(self._present, look, look.change, evidence)
            if due or left:
                origins = self._recover(look, left) if origins is None else self._recover(look, left) @ origins
        if due:
            self._levels.note(look)
            self._recovered_s = look.end_s
        return np.eye(len(self._present.weight)) if origins is None else origins

    def _recover(self, look: Look, left: Left | None) -> Floats:
        """Any device may have switched unseen since the last time; the level of the house says which did."""
        models, levels, time_s = self._models, self._levels, look.change.halfway_s if look.change else look.start_s
        now = Moment(models, self._present, look.end_s)  # when the level was seen: by then an inrush is over
        elapsed_s = max(look.end_s - self._recovered_s, LOOK_EVERY_S / 10)
        too_small = 1 / (1 + (models.step_w / look.threshold_w) ** 6)
        unseen = np.maximum(HIDDEN * models.missed, too_small)
        odds = np.minimum(now.hazard * elapsed_s, MOST_UNSEEN) * unseen.take(now.switch)
        if left:
            odds += self._explainer.second_switch(now, left)
        if look.doubt_w:
            odds *= ((models.step_w <= 0) | (models.step_w >= CLOUD * look.doubt_w)).take(now.switch)
        odds[:, -1] = 1
        _, rows, modes, weight = now.branches(odds, LEAST_BRANCH * IMPOSSIBLE**0.5)
        runs, places = self._usual_runs(modes, time_s), models.device.take(modes)
        totals = now.totals_after(rows, places, modes, runs, 0)
        weight *= levels.possible(look, totals) * levels.suits(look, totals, elapsed_s)
        if self._leapt_s < look.heard_from_s:
            weight *= levels.sounds(look, totals, elapsed_s)
        self._present, origins, _ = now.survivors(rows, places, runs, totals, weight)
        return origins

    def _guess(self, look: Look) -> Floats:
        """After a gap nothing is known but the level: each device may be in any mode, as often as it usually is."""
        models, time_s = self._models, look.start_s
        present = certain(models, models.off, time_s - models.usual_age_s[models.off])
        for device in range(len(models.ids) + 1):
            now = Moment(models, self._aged(present, time_s), time_s)
            _, rows, modes, weight = now.branches(np.where(models.device == device, models.share, 0)[None])
            runs, places = self._usual_runs(modes, time_s - models.usual_age_s[modes]), models.device.take(modes)
            totals = now.totals_after(rows, places, modes, runs, 0)
            if device == len(models.ids):  # all are placed
                weight *= self._levels.possible(look, totals)
                weight *= self._levels.suits(look, totals, LEVEL_S * bool(self._levels.lows_w))
            present = now.survivors(rows, places, runs, totals, weight)[0]
        before, self._present = self._present.weight, self._aged(present, time_s)
        return np.tile(before, (len(present.weight), 1))

    def _aged(self, hypotheses: Hypotheses, time_s: float) -> Hypotheses:
        """Taken as they are at this time, and not charged for having lasted until it."""
        return hypotheses._replace(spent=Moment(self._models, hypotheses, time_s).totals[:, SPENT])

    def _usual_runs(self, modes: Indices, since_s: Floats | float) -> Floats:
        runs = np.zeros((len(modes), 4))
        runs[:, MODE], runs[:, SINCE], runs[:, EXCESS] = modes, since_s, self._drift.excess_w.take(modes)
        return runs
