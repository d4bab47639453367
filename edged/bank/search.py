"""One step of the filter bank: every hypothesis branches on what may have happened, and the likeliest are kept."""

from dataclasses import dataclass

import numpy as np

from edged.bank.changes import LOOK_EVERY_S, Change, Look
from edged.bank.dwell import age_bins
from edged.bank.hypotheses import EXCESS, RISE, SINCE, SPENT, Hypotheses, survivors
from edged.bank.models import SPREAD_W, Models
from edged.bank.unknown import Unknown, peak, reactive_density, undoing
from edged.meter.frames import Floats, Indices

COINCIDENT_W = 150.0  # the typical size of a step that falls together with another
HIDDEN = 0.03  # the share of missed switches that leave no step at all
SHAPE_LIMIT = 6.0  # no start is so odd, or so fitting, that it settles the matter
IMPOSSIBLE = 1e-4  # the weight left to a hypothesis that draws more than the house
BELOW_FLOOR = 0.01  # and, per LEVEL_S, to one that draws more than the house less its always-on
BELOW = 3
LEVEL_S = 3600.0  # the rest of the house gives a fresh level about this often
FLUTTER_S = 400.0
IDLE_W = 12.0  # how near its floor an idle house is
BUSY_W = 400.0  # and how far from it a busy one
ODD_REACTIVE = 0.05  # the share of switches whose reactive step is unlike the usual
LOOSE = 0.1
LOOSE_SHARE = 0.15
DROOP = 1.5e-5
ODD_START = 0.3
SAG = 0.1
SUPPLY = 0.02
SUPPLY_S = 900.0
ACTIVE = 1.0
ACTIVE_S = 600.0
DRIFT = 0.03  # how much of each sure step's surprise goes into the device's size
MOST_DRIFT = 0.3


@dataclass(frozen=True, slots=True)
class Generation:
    """The hypotheses after one look, and the rows that they came from."""

    look: Look
    parents: Indices
    hypotheses: Hypotheses
    always_on_w: float


class Search:
    def __init__(self, models: Models, unknown: Unknown, gains: Floats) -> None:
        self.models, self.unknown = models, unknown
        self.gains = gains  # each device's size now, over its size in the library
        self._supply, self._supply_s = 0.0, -np.inf
        self._activity, self._activity_s = 0.0, -np.inf
        self._modes = np.arange(len(models.device))
        self._reactive = {
            kind: np.array([own == kind for own in models.reactive], bool) for kind in ("signed", "non_active")
        }
        self._rising = models.step_w > 0
        self._present = Hypotheses.certain(models, models.off, np.zeros(len(models.ids)))
        self._recovered_s = -np.inf
        self._lost = True

    def lose_track(self) -> None:
        self._lost = True

    def resume(self, present: Hypotheses, time_s: float) -> None:
        present.age(self.models, time_s)
        present.weight = np.ones(1)
        self._present, self._recovered_s, self._lost = present, time_s, False

    def advance(self, look: Look) -> Generation:
        parents = np.arange(len(self._present.weight))
        if look.slow or not self.models.ids:
            self.unknown.note_level(look.level_w)
            self._lost = True
        elif self._lost:
            parents = self._guess(look)
        else:
            if look.change:
                parents = self._explain(look, look.change)
            if look.end_s >= self._recovered_s + LOOK_EVERY_S or self._possible(look, *self._rest(look, 1))[0] < 0.1:
                parents = parents[self._recover(look)]
        return Generation(look, parents, self._present, self.unknown.always_on_w)

    def _explain(self, look: Look, change: Change) -> Indices:
        """A step is one device's switch, alone or together with something else, or it is an unknown load's."""
        models, present = self.models, self._present
        power_w = change.power_w - self._predicted_w(change)
        before_w = power_w[: change.first].sum() / change.first
        step_w = float(power_w[change.last :].sum() / (len(power_w) - change.last) - before_w)
        if step_w * np.sign(change.step_w) < max(0.5 * abs(change.step_w), 0.7 * look.threshold_w):
            return np.arange(len(present.weight))  # the prediction holds
        halfway_s = change.halfway_s

        # What each switch would make of this step, whoever is in a position to make it.
        self._supply *= np.exp((self._supply_s - look.end_s) / SUPPLY_S)
        self._activity *= np.exp((self._activity_s - look.end_s) / ACTIVE_S)
        self._supply_s = self._activity_s = look.end_s
        usual_w = self._usual_excess_w()
        beneath_w = look.level_w - max(step_w, 0)
        expected_w = models.step_w * (1 - DROOP * np.nan_to_num(min(beneath_w, 6000) - models.beneath_w)) + usual_w[models.switch_to]
        typical_w = expected_w - usual_w[models.switch_from]
        input_w, onset_s = np.full(len(self._modes), step_w), np.full(len(self._modes), halfway_s)
        error, shape = np.full(len(self._modes), change.error_w**2), np.ones(len(self._modes))
        if step_w > 0:
            near = self._near(step_w, typical_w)
            if len(near):
                fits = models.starts.fit(change, power_w, near)
                input_w[near], onset_s[near] = fits.input_w, fits.onset_s
                error[near] = np.maximum(fits.error_w**2, error[near] * (fits.input_w / step_w) ** 2)
                shape[near] = np.exp(np.minimum(fits.log_ratio, SHAPE_LIMIT)) + ODD_START
        to = models.switch_to
        between = models.spread_w**2
        beneath_w = look.level_w - max(step_w, 0)
        variance = models.step_spread_w**2 + (between + error)[to] + (SAG * min(beneath_w / 1e4, 1) * models.step_w) ** 2
        alone = (1 - models.missed) * shape[to] * self._reactive_ratio(change) * (models.step_w * step_w > 0)
        together = models.missed * peak(step_w - typical_w, COINCIDENT_W**2 + (0.1 * expected_w) ** 2)

        ages = present.age(models, halfway_s)
        switch = models.first_switch[present.mode].take(models.device, axis=1) + self._modes
        miss_w = input_w - expected_w[switch] + self._excess_w(ages).take(models.device, axis=1)
        variance = variance[switch]
        wider = ((LOOSE * models.step_w) ** 2)[switch]
        tight, loose = peak(miss_w, variance), peak(miss_w, variance + wider) * LOOSE_SHARE
        wider *= loose > tight
        excess_w = miss_w * (between + wider * self._rising[switch]) / (variance + wider)
        most_w = 3 * models.spread_w + LOOSE * models.mains_w
        excess_w = np.clip(excess_w, -most_w, most_w)
        size_w = models.mains_w + excess_w
        alone = alone[switch] * (tight + loose) * ((size_w >= models.min_w) & (size_w <= models.max_w))
        together = together[switch]
        undone = undoing(change, step_w, present.open[:, :, 0], halfway_s - present.open[:, :, 1])
        fresh = self.unknown.rate(step_w, halfway_s)
        weights = np.empty((len(switch), len(self._modes) + 1))
        stirred = (1 + ACTIVE * self._activity * models.by_hand)[switch]
        self._activity += 1
        weights[:, :-1] = models.hazard[switch, ages.take(models.device, axis=1)] * (alone + together) * stirred
        weights[:, -1] = undone.sum(axis=1) + fresh
        weights *= present.weight[:, None]

        rows, columns, weight = survivors(models, present, ages, weights)
        self._present = successors = present.rows(rows, weight)
        known = (columns < len(self._modes)).nonzero()[0]
        row, mode = rows[known], columns[known]
        clean = alone[row, mode] > together[row, mode]
        made = switch[row, mode]
        excess = excess_w[row, mode] * clean
        rise_w = (typical_w[made] + excess) * self._rising[made]
        self._enter(successors, known, mode, np.where(clean, onset_s[mode], halfway_s), excess + usual_w[mode], rise_w)

        other = (columns == len(self._modes)).nonzero()[0]
        if len(other):
            undone, open_loads = undone[rows[other]], successors.open[other]
            faded = (np.abs(open_loads[:, :, 0]) / (halfway_s + 60 - open_loads[:, :, 1])).argmin(axis=1)
            slot = np.where(undone.max(axis=1) > fresh, undone.argmax(axis=1), faded)
            successors.open[other, slot] = step_w, halfway_s
            self.unknown.note_step(step_w, weight[other].sum())
        if len(known) and known[0] == 0 and clean[0] and weight[known[mode == mode[0]]].sum() > 0.9:
            self._drift(made[0], input_w[mode[0]] / typical_w[made[0]], variance[0 + row[0], mode[0]])
        successors.weight = weight * self._possible(look, *self._rest(look))
        return rows

    def _recover(self, look: Look) -> Indices:
        """Any device may have switched unseen since the last time; the level of the house says which did."""
        models, present = self.models, self._present
        elapsed_s = max(look.end_s - self._recovered_s, LOOK_EVERY_S / 10)
        time_s = look.change.halfway_s if look.change else look.start_s
        ages = present.age(models, time_s)
        switch = models.first_switch[present.mode].take(models.device, axis=1) + self._modes
        too_small = 1 / (1 + (models.step_w / look.threshold_w) ** 6)
        unseen = np.maximum(HIDDEN * models.missed, too_small)
        weights = np.ones((len(switch), len(self._modes) + 1))
        weights[:, :-1] = (
            np.minimum(models.hazard[switch, ages.take(models.device, axis=1)] * elapsed_s, 3) * unseen[switch]
        )
        weights *= present.weight[:, None] * self._levels(
            look, min(elapsed_s / LEVEL_S, 1), min(elapsed_s / FLUTTER_S, 1)
        )
        rows, columns, weight = survivors(models, present, ages, weights)
        self._present = present.rows(rows, weight)
        known = (columns < len(self._modes)).nonzero()[0]
        self._enter(self._present, known, columns[known], time_s, self._usual_excess_w()[columns[known]], 0.0)
        if look.end_s >= self._recovered_s + LOOK_EVERY_S:
            self.unknown.note_level(look.level_w - models.least_w)
            self.unknown.note_noise(look.noise_w)
            self._recovered_s = look.end_s
        return rows

    def _guess(self, look: Look) -> Indices:
        """After a gap nothing is known but the level: each device may be in any mode, as often as it usually is."""
        models = self.models
        self._present = Hypotheses.certain(models, models.off, look.start_s - models.usual_age_s[models.off])
        for device in range(len(models.ids)):
            present = self._present
            weights = np.zeros((len(present.weight), len(self._modes) + 1))
            weights[:, :-1] = present.weight[:, None] * np.exp(models.log_share) * (models.device == device)
            rows, modes, weight = survivors(models, present, np.zeros_like(present.mode), weights)
            self._present = present.rows(rows, weight)
            self._enter(self._present, np.arange(len(rows)), modes, look.start_s - models.usual_age_s[modes], 0.0, 0.0)
        present = self._present
        weight = present.weight * self._levels(look, 1 if self.unknown.floors_w else 0, 0)[:, -1]
        present.age(models, look.start_s)
        order = (-weight).argsort(kind="stable")
        self._present = present.rows(order, weight[order] / weight.sum())
        self.unknown.note_level(look.level_w - models.least_w)
        self._recovered_s, self._lost = look.end_s, False
        return np.zeros(len(order), np.intp)

    def _enter(
        self,
        hypotheses: Hypotheses,
        rows: Indices,
        mode: Indices,
        since_s: Floats | float,
        excess_w: Floats | float,
        rise_w: Floats | float,
    ) -> None:
        runs = np.zeros((len(rows), 4))
        runs[:, SINCE], runs[:, EXCESS], runs[:, RISE] = since_s, excess_w, rise_w
        device = self.models.device[mode]
        hypotheses.mode[rows, device], hypotheses.runs[rows, device] = mode, runs

    def _near(self, step_w: float, expected_w: Floats) -> Indices:
        """The modes whose start could be a rise of about this size."""
        models = self.models
        to = models.switch_to
        leeway_w = 4 * (models.step_spread_w + models.spread_w[to]) + 0.2 * step_w
        near = (step_w < (expected_w + leeway_w) * models.starts.peak[to]) & self._rising
        near &= step_w > (expected_w - leeway_w) * models.starts.dip[to]
        return np.bincount(to, near).nonzero()[0]

    def _predicted_w(self, change: Change) -> Floats | float:
        """What the likeliest hypothesis expects of the starts that are still under way."""
        best = self._present.weight.argmax()
        mode, runs, time_s = self._present.mode[best], self._present.runs[best], change.time_s
        period_s = (time_s[-1] - time_s[0]) / (len(time_s) - 1)
        predicted_w: Floats | float = 0.0
        for device in ((runs[:, RISE] > 0) & (time_s[0] - runs[:, SINCE] < self.models.starts.lasts_s[mode])).nonzero()[
            0
        ]:
            age_s = time_s - runs[device, SINCE]
            predicted_w += runs[device, RISE] * self.models.starts.transient(mode[device], age_s, age_s + period_s)
        return predicted_w

    def _reactive_ratio(self, change: Change) -> Floats | float:
        if not change.reactive:
            return 1.0
        models = self.models
        # A larger run of the same appliance has the same power factor.
        scale = np.clip(change.step_w / np.where(models.step_w, models.step_w, 1), 0.5, 2)
        variance = (scale * models.spread_var) ** 2 + change.error_var**2
        if change.reactive == "non_active":
            # Non-active powers add as vectors, so a step shows less when there is some beneath it.
            hidden = np.minimum(np.abs(models.step_var), change.beneath_var)
            variance = variance + (0.5 * hidden) ** 2
        ratio = peak(change.step_var - scale * models.step_var, variance) / reactive_density(change)
        return np.where(self._reactive[change.reactive] & (ratio >= 0), ODD_REACTIVE + ratio, 1.0)

    def _rest(self, look: Look, most: int | None = None) -> tuple[Floats, Floats]:
        """What each hypothesis leaves of the house, and the variance of that."""
        models, present = self.models, self._present
        mode = present.mode[:most]
        drawn_w = (models.mains_w[mode] + present.runs[:most, :, EXCESS]).sum(axis=1)
        return look.level_w - models.standby_w.sum() - drawn_w, self._variance()[mode].sum(axis=1)

    def _variance(self) -> Floats:
        return self.models.wander_w**2 + (0.05 * self.models.mains_w) ** 2

    def _possible(self, look: Look, rest_w: Floats, variance: Floats) -> Floats:
        short_w = np.minimum(rest_w + self.models.standby_w.sum(), 0)
        return np.exp(-0.5 * short_w**2 / (variance + look.noise_w**2 + SPREAD_W**2)) + IMPOSSIBLE

    def _levels(self, look: Look, power: float, heard: float) -> Floats:
        """How well the level suits each hypothesis after each switch, and after none."""
        models, present = self.models, self._present
        rest_w, variance = (np.repeat(column[:, None], len(self._modes) + 1, axis=1) for column in self._rest(look))
        size_w, own = models.mains_w, self._variance()
        rest_w[:, :-1] += (size_w[present.mode] + present.runs[:, :, EXCESS]).take(models.device, axis=1) - size_w
        variance[:, :-1] += own - own[present.mode].take(models.device, axis=1)
        above_w, idle = rest_w - self.unknown.always_on_w, min(self.unknown.idle, 0.998)
        wide = variance + look.noise_w**2 + IDLE_W**2
        busy = np.exp(-0.5 * np.minimum(above_w, 0) ** 2 / wide) + BELOW_FLOOR
        level = (idle * peak(above_w, wide) + (1 - idle) / BUSY_W) * busy**BELOW
        own = models.flutter_w**2
        flutter = np.repeat(own[present.mode].sum(axis=1, keepdims=True), len(self._modes) + 1, axis=1)
        flutter[:, :-1] += own - own[present.mode].take(models.device, axis=1)
        calm = self.unknown.noise_density(look.noise_w, flutter, rest_w)
        return self._possible(look, rest_w, variance) * level**power * calm**heard

    def _usual_excess_w(self) -> Floats:
        return self.models.mains_w * (self.gains[self.models.device] - 1 + self._supply)

    def _excess_w(self, ages: Indices) -> Floats:
        runs = self._present.runs
        return runs[:, :, EXCESS] + runs[:, :, RISE] * self.models.transient[self._present.mode, ages]

    def _drift(self, switch: int, ratio: float, variance: float) -> None:
        models = self.models
        if models.step_w[switch] > 0:
            self._supply += (
                min(max(ratio - 1, -0.06), 0.06) * SUPPLY**2 / (SUPPLY**2 + variance / models.step_w[switch] ** 2)
            )
        device = models.device[models.switch_to[switch]]
        if abs(models.step_w[switch]) > 0.5 * models.mains_w[models.device == device].max():
            gain = self.gains[device] * (1 + DRIFT * min(max(ratio - 1, -0.1), 0.1))
            self.gains[device] = min(max(gain, 1 - MOST_DRIFT), 1 + MOST_DRIFT)
