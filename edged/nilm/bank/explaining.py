"""Explaining a change: it is one device's switch, alone or together with something else, or an unknown load's."""

from math import exp
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.nilm.bank.changes import LASTING
from edged.nilm.bank.drift import LARGE_W, Drift
from edged.nilm.bank.evidence import weigh
from edged.nilm.bank.hypotheses import RISE, SINCE, Hypotheses, Moment
from edged.nilm.bank.levels import Levels
from edged.nilm.bank.looks import Change, Look
from edged.nilm.bank.models import Models
from edged.nilm.bank.student import peak, peak_at
from edged.nilm.bank.unknown import Unknown, undoes

MOVING, MOVING_W = 0.005, 2.0  # a start that moves less, as a share of a change or in watts, is ignored
RESHAPING = 0.25  # and one that moves by less than this alters its size, but not its shape
ACTIVE_S = 600.0  # each change shows for this long that someone is about, and so likelier to switch something on
DOUBTED = 0.5  # if less than this of the weight is possible after a change, a second switch is searched for
ACCOMPANIED = 0.02  # and if this much of it needs something else to have switched too
TOGETHER_S = 3.0  # switches this near each other, plus a frame, make one change
PAIR_SPREAD = 0.02  # of the first switch, in what it leaves
SURE = 0.9  # the weight that a switch needs before a device's size is learnt from it


class Left(NamedTuple):
    """By hypothesis: what its switch left of a change, and one over the density that it was charged for that."""

    change: Change
    step_w: Floats
    refund: Floats


class Explainer:
    def __init__(self, models: Models, unknown: Unknown, levels: Levels, drift: Drift) -> None:
        self._models, self._unknown, self._levels, self._drift = models, unknown, levels, drift
        self._activity, self._active_s = 0.0, -np.inf
        self._any_by_hand = bool(models.by_hand.any())

    def explain(
        self, present: Hypotheses, look: Look, change: Change, evidence: Floats
    ) -> tuple[Hypotheses, Floats | None, Left | None]:
        """The successors and their origins; and what is left, if that calls for a second switch."""
        models, drift = self._models, self._drift
        seen_w, change = change.step_w, self._deviation(present, change)
        if change.step_w / seen_w < max(0.5, LASTING * look.threshold_w / abs(seen_w)):
            return present, None, None  # the prediction holds
        if abs(change.step_w / seen_w - 1) > RESHAPING:
            seen_w, evidence = change.step_w, weigh(models, [change])[0]

        now = Moment(models, present, change.halfway_s)
        miss_w, tight, tight_width, loose, loose_width, together = evidence[0].take(now.switch, axis=1)
        miss_w += now.excess_w.take(models.device, axis=1) + (change.step_w - seen_w - drift.excess_w)
        squared = miss_w * miss_w
        tight, loose = peak_at(squared, tight, tight_width), peak_at(squared, loose, loose_width)
        density = tight + loose + together
        odds = self._hazard(now) * density
        odds[:, -1], open_place = self._as_unknown(now, change)

        at, rows, modes, weight = now.branches(odds)
        miss_w, density = miss_w.take(at), density.take(at)
        tight, loose = tight.take(at) / density, loose.take(at) / density
        switch, unknown = now.switch.take(at), modes == models.nothing
        onset_s, usual_w, rise_w, tight_gain, loose_gain, most_w = evidence[1].take(switch, axis=1)
        own_w = np.minimum(np.maximum(miss_w * (tight * tight_gain + loose * loose_gain), -most_w), most_w)
        own_w += drift.excess_w.take(modes)
        places = models.device.take(modes) + unknown * open_place.take(rows)
        modes += unknown * (2 if change.step_w > 0 else 1)
        runs = np.array([modes, onset_s, usual_w + own_w, rise_w + own_w * (rise_w > 0)]).T
        totals = now.totals_after(rows, places, modes, runs, look.end_s - change.halfway_s)

        weight /= np.add.reduce(weight)
        possible, alone = self._levels.possible(look, totals), tight + loose
        alone_share, unknown_share = weight.dot(alone), weight.dot(unknown)
        doubted = 1 - unknown_share - alone_share > ACCOMPANIED or weight.dot(possible) < DOUBTED
        successors, origins, kept = now.survivors(rows, places, runs, totals, weight if doubted else weight * possible)

        self._note(change, unknown_share)
        if change.step_w > 0 and alone_share > SURE and weight.dot(modes == modes[best := kept[0]]) > SURE:
            drift.note_device(switch.item(best), miss_w.item(best) / change.step_w)
        if change.step_w > LARGE_W and alone_share:
            drift.note_supply(weight.dot(alone * miss_w) / alone_share / change.step_w, alone_share, change.halfway_s)
        return successors, origins, Left(change, miss_w[kept], (~unknown / density)[kept]) if doubted else None

    def second_switch(self, now: Moment, left: Left) -> Floats:
        """The odds of each switch having made what the first left of the change."""
        models, change, left_w = self._models, left.change, left.step_w[:, None]
        miss_w = left_w - models.step_w.take(now.switch) + now.excess_w.take(models.device, axis=1)
        variance = (models.step_spread_w**2 + models.spread_w.take(models.target) ** 2).take(now.switch)
        variance += change.error_w**2 + (PAIR_SPREAD * (change.step_w - left_w)) ** 2
        odds: Floats = (
            self._hazard(now) * peak(miss_w, variance) * (TOGETHER_S + change.period_s) * left.refund[:, None]
        )
        return odds

    def _hazard(self, now: Moment) -> Floats:
        hazard: Floats = now.hazard
        if self._any_by_hand:
            hazard = hazard * (1 + self._activity_at(now.time_s) * self._models.by_hand).take(now.switch)
        return hazard

    def _activity_at(self, time_s: float) -> float:
        return self._activity * exp(min(self._active_s - time_s, 0) / ACTIVE_S)

    def _note(self, change: Change, unknown_share: float) -> None:
        self._activity, self._active_s = self._activity_at(change.halfway_s) + 1, change.halfway_s
        self._unknown.note(change, unknown_share)

    def _as_unknown(self, now: Moment, change: Change) -> tuple[Floats, Indices]:
        """By hypothesis: the odds that this is an unknown load's step, and where it would be remembered."""
        first = len(self._models.ids) + 1
        open_w, fresh = now.runs[:, first:, RISE], self._unknown.rate(change)
        undone = undoes(change, open_w) * self._models.undone.take(now.aged[:, first:])
        # It takes the place of the step that it undoes, or else of the slightest and oldest.
        slightness = np.abs(open_w) / (now.runs[:, first:, SINCE] - (now.time_s + 60))
        return np.add.reduce(undone, axis=1) + fresh, np.where(undone > fresh, undone, slightness).argmax(axis=1) + 1

    def _deviation(self, present: Hypotheses, change: Change) -> Change:
        """Less what the likeliest hypothesis expects of the starts that are still under way."""
        models, time_s = self._models, change.time_s
        least_per_s = max(MOVING * abs(change.step_w), MOVING_W) / (time_s.item(-1) - time_s.item(0))
        for mode, since_s, _, rise_w in present.runs[0, : len(models.ids)].tolist():
            if rise_w and rise_w * models.slope(int(mode), change.halfway_s - since_s) > least_per_s:
                age_s = time_s - since_s
                change = change.less(rise_w * models.starts.transient(int(mode), age_s, age_s + change.period_s))
        return change
