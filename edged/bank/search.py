"""One step of the filter bank: every hypothesis branches on what may have happened, and the likeliest are kept."""

from collections.abc import Iterator, Sequence
from math import exp
from typing import NamedTuple

import numpy as np

from edged.bank.changes import LASTING, LOOK_EVERY_S
from edged.bank.drift import LARGE_W, Drift
from edged.bank.evidence import weigh
from edged.bank.hypotheses import EXCESS, LEAST_BRANCH, MODE, RISE, SINCE, Hypotheses, Moment, certain
from edged.bank.levels import IMPOSSIBLE, LEVEL_S, Levels
from edged.bank.looks import Change, Look
from edged.bank.models import SPENT, Models
from edged.bank.student import peak, peak_at
from edged.bank.unknown import Unknown, undoes
from edged.meter.frames import Floats, Indices

BATCH = 64  # changes that are weighed together; their arrays then fit in a cache
HIDDEN = 0.03  # the share of missed switches that leave no step at all
MOST_UNSEEN = 3.0  # the odds that an overdue switch has happened since the last look
CLOUD = 10.0  # nothing starts unseen that is less than this many times the doubt: a cloud may have raised the level
ACTIVE_S = 600.0  # each change shows for this long that someone is about, and so likelier to switch something on
LEAP = 5.0  # after a step of this many thresholds, the noise that was heard is of other loads than now run
MOVING_W = 2.0  # a start that moves less than this during a change has died away
DOUBTED = 0.5  # if less than this of the weight is possible after a change, a second switch is searched for at once
ACCOMPANIED = 0.02  # and if this much of it needs something else to have switched too
TOGETHER_S = 3.0  # switches this near each other, plus a frame, make one change
PAIR_SPREAD = 0.02  # of the first switch, in what it leaves
SURE = 0.9  # the weight that a switch needs before a device's size is learnt from it


class Generation(NamedTuple):
    """The hypotheses after one look, and the share of each that came from each of those before."""

    look: Look
    origins: Floats
    hypotheses: Hypotheses
    always_on_w: float


class Left(NamedTuple):
    """By hypothesis: what its switch left of a step, and the odds that a second switch gains by explaining that."""

    step_w: Floats
    odds: Floats


class Search:
    def __init__(self, models: Models, unknown: Unknown, levels: Levels, drift: Drift) -> None:
        self._models, self._unknown, self._levels, self._drift = models, unknown, levels, drift
        self._present = certain(models, models.off, np.zeros(len(models.ids)))
        self._recovered_s = self._active_s = self._leapt_s = -np.inf
        self._activity = 0.0
        self._lost = True

    def lose_track(self) -> None:
        self._lost = True

    def resume(self, present: Hypotheses, time_s: float) -> None:
        self._present, self._recovered_s, self._lost = self._aged(present, time_s), time_s, False

    def follow(self, looks: Sequence[Look]) -> Iterator[Generation]:
        for first in range(0, len(looks), BATCH):
            batch = looks[first : first + BATCH]
            changes = [look.change for look in batch if look.change]
            evidence = iter(weigh(self._models, changes) if changes else ())
            for look in batch:
                origins = self._advance(look, next(evidence) if look.change else None)
                yield Generation(look, origins, self._present, self._levels.always_on_w)

    def _advance(self, look: Look, evidence: Floats | None) -> Floats:
        origins, left = None, None
        due = self._lost or look.slow or look.end_s >= self._recovered_s + LOOK_EVERY_S
        if look.slow:
            self._lost = True
        elif self._lost:
            origins, self._lost = self._guess(look), False
        else:
            if look.change and evidence is not None:
                if abs(look.change.step_w) > LEAP * look.threshold_w:
                    self._leapt_s = look.start_s
                origins, left = self._explain(look, look.change, evidence)
            if due or left:
                origins = self._recover(look, left) if origins is None else self._recover(look, left) @ origins
        if due:
            self._levels.note(look)
            self._recovered_s = look.end_s
        return np.eye(len(self._present.weight)) if origins is None else origins

    def _explain(self, look: Look, change: Change, evidence: Floats) -> tuple[Floats | None, Left | None]:
        """A step is one device's switch, alone or together with something else, or it is an unknown load's."""
        models, time_s = self._models, change.halfway_s
        now = Moment(models, self._present, time_s)
        if (predicted_w := self._predicted_w(now, change)) is not None:
            seen_w, change = change.step_w, change.less(predicted_w)
            if change.step_w / seen_w < max(0.5, LASTING * look.threshold_w / abs(seen_w)):
                return None, None  # the prediction holds
            evidence = weigh(models, [change])[0]

        miss_w, tight, tight_width, loose, loose_width, together = evidence[0].take(now.switch, axis=1)
        miss_w += now.excess_w.take(models.device, axis=1) - self._drift.excess_w
        squared = miss_w * miss_w
        tight, loose = peak_at(squared, tight, tight_width), peak_at(squared, loose, loose_width)
        density = tight + loose + together
        odds = now.hazard * density * self._stirred(time_s).take(now.switch)
        open_loads = now.runs[:, len(models.ids) + 1 :]
        open_w, age_s = open_loads[:, :, RISE], time_s - open_loads[:, :, SINCE]
        fresh = self._unknown.rate(change)
        undone = undoes(change, open_w) * models.undone.take(now.aged[:, len(models.ids) + 1 :])
        odds[:, -1] = np.add.reduce(undone, axis=1) + fresh
        # An unknown step takes the place of the one that it undoes, or else of the slightest and oldest.
        open_place = np.where(undone > fresh, undone, np.abs(open_w) / (-60 - age_s)).argmax(axis=1) + 1

        at, rows, modes, weight = now.branches(odds)
        onset_s, usual_w, rise_w, tight_gain, loose_gain, most_w = evidence[1].take(now.switch.take(at), axis=1)
        tight, loose = (tight / density).take(at), (loose / density).take(at)
        own_w = miss_w.take(at) * (tight * tight_gain + loose * loose_gain)
        own_w = np.minimum(np.maximum(own_w, -most_w), most_w) + self._drift.excess_w.take(modes)
        unknown = modes == models.nothing
        places = models.device.take(modes) + unknown * open_place.take(rows)
        modes += unknown * (2 if change.step_w > 0 else 1)
        runs = np.array([modes, onset_s, usual_w + own_w, rise_w + own_w * (rise_w > 0)]).T
        totals = now.totals_after(rows, places, modes, runs, look.end_s - time_s)
        possible = self._levels.possible(look, totals)
        total, alone = np.add.reduce(weight), weight * (tight + loose)
        accompanied = weight @ ~unknown - np.add.reduce(alone)
        doubted = accompanied > ACCOMPANIED * total or weight @ possible < DOUBTED * total
        self._present, origins, kept = now.survivors(
            rows, places, runs, totals, weight if doubted else weight * possible
        )

        best = kept[0]
        self._unknown.note(change, weight @ unknown / total)
        if change.step_w > 0 and not unknown[best] and weight @ (modes == modes[best]) > SURE * total:
            self._drift.note_device(now.switch.item(at[best]), miss_w.item(at[best]) / change.step_w)
        if change.step_w > LARGE_W and (known := np.add.reduce(alone)):
            self._drift.note_supply(alone @ miss_w.take(at) / known / change.step_w, known / total, time_s)
        at = at.take(kept)
        return origins, Left(miss_w.take(at), ~unknown.take(kept) / density.take(at)) if doubted else None

    def _recover(self, look: Look, left: Left | None) -> Floats:
        """Any device may have switched unseen since the last time; the level of the house says which did."""
        models, time_s = self._models, look.change.halfway_s if look.change else look.start_s
        now, elapsed_s = Moment(models, self._present, time_s), max(look.end_s - self._recovered_s, LOOK_EVERY_S / 10)
        too_small = 1 / (1 + (models.step_w / look.threshold_w) ** 6)
        unseen = np.maximum(HIDDEN * models.missed, too_small)
        unseen[(models.step_w > 0) & (models.step_w < CLOUD * look.doubt_w)] = 0
        odds = np.minimum(now.hazard * elapsed_s, MOST_UNSEEN) * unseen.take(now.switch)
        if left and look.change:
            miss_w = left.step_w[:, None] - models.step_w.take(now.switch) + now.excess_w.take(models.device, axis=1)
            variance = (models.step_spread_w**2 + models.spread_w.take(models.target) ** 2).take(now.switch)
            variance += look.change.error_w**2 + (PAIR_SPREAD * (look.change.step_w - left.step_w[:, None])) ** 2
            odds += (
                now.hazard
                * ((TOGETHER_S + look.change.period_s) * (1 + self._activity * models.by_hand)).take(now.switch)
                * peak(miss_w, variance)
                * left.odds[:, None]
            )
        odds[:, -1] = 1
        _, rows, modes, weight = now.branches(odds, LEAST_BRANCH * IMPOSSIBLE**0.5)
        runs = self._usual_runs(modes, time_s)
        totals, levels = now.totals_after(rows, models.device.take(modes), modes, runs, 0), self._levels
        weight *= levels.possible(look, totals) * levels.suits(look, totals, elapsed_s)
        if self._leapt_s < look.heard_from_s:
            weight *= levels.sounds(look, totals, elapsed_s)
        self._present, origins, _ = now.survivors(rows, models.device.take(modes), runs, totals, weight)
        return origins

    def _guess(self, look: Look) -> Floats:
        """After a gap nothing is known but the level: each device may be in any mode, as often as it usually is."""
        models, time_s = self._models, look.start_s
        present = certain(models, models.off, time_s - models.usual_age_s[models.off])
        for device in range(len(models.ids) + 1):
            now = Moment(models, self._aged(present, time_s), time_s)
            _, rows, modes, weight = now.branches(np.where(models.device == device, models.share, 0)[None])
            runs = self._usual_runs(modes, time_s - models.usual_age_s[modes])
            totals = now.totals_after(rows, models.device.take(modes), modes, runs, 0)
            if device == len(models.ids):  # all are placed
                weight *= self._levels.possible(look, totals)
                weight *= self._levels.suits(look, totals, LEVEL_S * bool(self._levels.lows_w))
            present = now.survivors(rows, models.device.take(modes), runs, totals, weight)[0]
        before, self._present = self._present.weight, self._aged(present, time_s)
        return np.tile(before, (len(present.weight), 1))

    def _aged(self, hypotheses: Hypotheses, time_s: float) -> Hypotheses:
        """Taken as they are at this time, and not charged for having lasted until it."""
        return hypotheses._replace(spent=Moment(self._models, hypotheses, time_s).totals[:, SPENT])

    def _usual_runs(self, modes: Indices, since_s: Floats | float) -> Floats:
        runs = np.zeros((len(modes), 4))
        runs[:, MODE], runs[:, SINCE], runs[:, EXCESS] = modes, since_s, self._drift.excess_w.take(modes)
        return runs

    def _stirred(self, time_s: float) -> Floats:
        """By switch: how much likelier it is now than in an empty house."""
        activity = self._activity * exp(min(self._active_s - time_s, 0) / ACTIVE_S)
        self._activity, self._active_s = activity + 1, time_s
        stirred: Floats = 1 + activity * self._models.by_hand
        return stirred

    def _predicted_w(self, now: Moment, change: Change) -> Floats | None:
        """What the likeliest hypothesis expects of the starts that are still under way, if there are any."""
        devices, time_s = slice(len(self._models.ids)), change.time_s
        runs = now.runs[0, devices]
        moving = (
            runs[:, RISE] * self._models.slope.take(now.aged[0, devices]) > MOVING_W / (time_s[-1] - time_s[0])
        ).nonzero()[0]
        if not len(moving):
            return None
        predicted_w = np.zeros(len(time_s))
        for mode, since_s, _, rise_w in runs[moving]:
            age_s = time_s - since_s
            predicted_w += rise_w * self._models.starts.transient(int(mode), age_s, age_s + change.period_s)
        return predicted_w
