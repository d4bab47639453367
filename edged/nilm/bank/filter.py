"""The multiple-hypothesis filter: at each observation every hypothesis branches, and the likeliest are kept.

The numbers in brackets are equations of docs/model.md.
"""

import math
from math import inf

from edged.nilm.bank.densities import clip, student
from edged.nilm.bank.hypotheses import Beam, Hypothesis, normalise
from edged.nilm.bank.levels import Levels
from edged.nilm.bank.models import DeviceModel
from edged.nilm.bank.observations import LASTING, Observation
from edged.nilm.bank.runs import Move, Run, new_run
from edged.nilm.bank.switches import Switches
from edged.nilm.bank.tuning import Tuning
from edged.nilm.bank.unknown import MOST_OPEN, UnknownLoads, closing_variance, new_load

USUAL_REST_W = 40.0  # small loads that nothing follows keep a house about this far above its floor


class Filter:
    """What it says of the latest observation holds only until the next."""

    def __init__(
        self, devices: list[DeviceModel], switches: Switches, unknown: UnknownLoads, levels: Levels, tuning: Tuning
    ) -> None:
        self._devices = devices
        self._switches = switches
        self._unknown = unknown
        self._levels = levels
        self._tuning = tuning
        self._beam = Beam()  # gathers the next hypotheses
        self._spare_beam = Beam()  # holds the present ones
        self._has_varying = False
        for device in devices:
            for mode in device.modes:
                self._has_varying = self._has_varying or mode.is_varying
        self._has_track = False
        self.hypotheses: list[Hypothesis] = []
        self.explained: list[Hypothesis] = []
        """After an edge's main cause. The hypotheses descend from these, if there are any, and these from the last."""
        self.is_restart = False  # the hypotheses owe nothing to the last
        self._observed_s = -inf
        self._weighed_s = -inf  # when the level was last taken as evidence
        self._is_resumed = False
        self.log_likelihood = 0.0
        """Of the observations so far, but for terms that are the same for any library."""

    def lose_track(self) -> None:
        self._has_track = False

    def resume(self, runs: list[Run], time_s: float) -> None:
        self.hypotheses = [Hypothesis(runs, None, 1.0)]
        self._observed_s = self._weighed_s = time_s
        self._has_track = self._is_resumed = True

    def update(self, observation: Observation) -> None:
        self.is_restart = observation.is_slow or not self._has_track
        is_due = self.is_restart or observation.end_s >= self._weighed_s + self._tuning.check_s
        self.explained = []
        self._switches.advance(observation)
        self._unknown.advance(observation.time_s)
        if self.is_restart:
            self._guess(observation)
        else:
            self._predict(observation)
            if observation.is_edge:
                self._explain(observation)
                self.explained = self.hypotheses
            self._add_second_switches(observation, is_due)
            self._close_unseen(observation)
            if self._has_varying:
                self._follow_varying(observation)
        self._observed_s = observation.end_s
        if is_due:
            self._weighed_s = observation.end_s
            self._switches.drift_w = 0.0
            if not self.hypotheses[0].has_varying() or not self._levels.lows_w:
                self._levels.note_level(observation)
        self._has_track = not observation.is_slow

    def always_on_w(self) -> float:
        return self._levels.always_on_w

    def _predict(self, observation: Observation) -> None:
        """Every run and every open load has lasted until now (7)."""
        tuning = self._tuning
        decay_w = 0.0
        for run in self.hypotheses[0].runs:
            run.age(observation, tuning)
            decay_w += run.watts - run.before_w
        if observation.is_edge and decay_w:
            # An edge may be no more than the starts that are under way.
            step_w = observation.step_w - decay_w
            if step_w / observation.step_w < max(0.5, LASTING * observation.threshold_w / abs(observation.step_w)):
                observation.is_edge = False
                step_w = 0.0
            observation.step_w = step_w
        for hypothesis in self.hypotheses:
            survival = 1.0
            for run in hypothesis.runs:
                if run.aged is not observation:
                    run.age(observation, tuning)
                survival *= run.survival
            if hypothesis.open_loads is not None:
                hypothesis.open_loads.age(observation, tuning)
                survival *= hypothesis.open_loads.survival
            if not self._is_resumed:
                hypothesis.weight = hypothesis.weight * survival + 1e-200  # however long it was, something is left
            hypothesis.move = None
            hypothesis.recount()
        self._is_resumed = False
        self.log_likelihood += math.log(normalise(self.hypotheses))

    def _explain(self, edge: Observation) -> None:
        """The main cause of an edge is an unknown load, a switch or a varying load's jump (8)."""
        tuning = self._tuning
        beam = self._beam
        rate = self._unknown.rate(edge.step_w, edge.error_w)
        unknown_weight = 0.0
        for parent in self.hypotheses:
            unknown_weight += self._add_unknown(parent, edge, rate)
        total_weight = unknown_weight
        least_share = tuning.least_weight / 10  # lower, since the level has yet to be weighed
        for parent in self.hypotheses:
            for run in parent.runs:
                if not run.is_weighed:
                    self._switches.weigh_moves(run, edge, least_share * beam.best_weight)
                for number in reversed(range(run.first_move, run.end_move)):
                    move = self._switches.moves.all[number]
                    weight = parent.weight * move.odds
                    if weight > least_share * beam.best_weight:
                        total_weight += weight
                        move.begin(edge, tuning)
                        beam.add(parent, move, parent.open_loads, weight)
        self.log_likelihood += math.log(self._prune(least_share))
        self._unknown.note(edge, unknown_weight / total_weight)
        self._switches.note_edge()
        if edge.step_w > 0:
            self._note_start(edge)

    def _prune(self, least_share: float) -> float:
        """The beam's likeliest become the hypotheses. Returns what their weights added up to."""
        self.hypotheses = self._beam.prune(self._tuning.hypotheses, least_share, self._tuning.fairness)
        self._beam, self._spare_beam = self._spare_beam, self._beam
        return normalise(self.hypotheses)

    def _add_unknown(self, parent: Hypothesis, edge: Observation, rate: float) -> float:
        """A rise opens a load. A fall closes the one that it is most like, if any is like it."""
        loads = parent.open_loads
        closing = closed_w = 0.0
        if edge.step_w > 0:
            if loads is not None and loads.count >= MOST_OPEN:
                loads = loads.without(loads.slightest(edge.time_s))
            loads = new_load(edge.step_w, edge.time_s, loads)
        elif loads is not None:
            closing = loads.closing
            closed = loads.likeliest_closed()
            closed_w = closed.size_w
            loads = loads.without(closed) if closed.own_closing > rate else loads.lessened(-edge.step_w)
        if loads is not None:
            loads.age(edge, self._tuning)
        weight = parent.weight * (rate + closing) * (self._tuning.gradual if edge.is_gradual else 1.0)
        child = self._beam.add(parent, None, loads, weight)
        if child is not None:
            child.closed_w = closed_w
            child.closed_share = closing / (rate + closing)
        return weight

    def _note_start(self, edge: Observation) -> None:
        best = self.hypotheses[0].move
        sureness = chance = miss_w = 0.0
        for hypothesis in self.hypotheses:
            move = hypothesis.move
            if move is not None:
                weight = hypothesis.weight * move.alone
                chance += weight
                miss_w += weight * move.miss_w
                if best is not None and move.mode is best.mode:
                    sureness += weight
        if chance:
            self._switches.note_supply(edge, miss_w / chance, chance)
        if best is not None and sureness > 0.9:
            self._switches.note_ageing(edge, best)

    def _add_second_switches(self, observation: Observation, is_due: bool) -> None:
        """Any device may have switched unseen, or within the edge (9). The level of the house says which did."""
        tuning = self._tuning
        beam = self._beam
        possible = 0.0
        for parent in self.hypotheses:
            beam.add(parent, None, parent.open_loads, parent.weight)
            possible = max(possible, parent.weight * self._levels.possible(parent, observation))
        elapsed_s = observation.end_s - self._weighed_s
        unseen_s = elapsed_s if is_due else observation.end_s - self._observed_s if possible < 0.01 else 0.0
        least = tuning.least_weight * possible
        for parent in self.hypotheses:
            self._add_second_switches_of(parent, observation, unseen_s, least)
        for index in range(beam.count):
            child = beam.merged[index]
            child.weight *= self._likelihood(child, observation, elapsed_s if is_due else 0.0)
        if not math.isnan(observation.flutter_w):
            self._levels.note_flutter(observation)
        self.log_likelihood += math.log(self._prune(tuning.least_weight))

    def _add_second_switches_of(
        self, parent: Hypothesis, observation: Observation, unseen_s: float, least: float
    ) -> None:
        """One within the edge makes what the main cause left of it, and is weighed against that cause alone."""
        main = parent.move
        left_w = variance = per_density = unknown_share = 0.0
        if main is None:
            unknown_share = 1 - parent.closed_share
            if parent.closed_share and observation.is_edge:
                left_w = parent.closed_w + observation.step_w
                variance = closing_variance(observation, self._tuning)
                per_density = parent.closed_share / student(left_w, variance)
        elif main.density:
            left_w = main.miss_w
            variance = main.variance
            per_density = 1 / main.density
        is_free = main is not None and not main.density  # a varying load takes whatever is left
        for run in parent.runs:
            if main is not None and run is main.run:
                continue
            if not run.is_weighed_second:
                self._switches.weigh_second_moves(run, observation, unseen_s, least)
            for number in reversed(range(run.first_second_move, run.end_second_move)):
                move = self._switches.moves.all[number]
                odds = move.odds + move.within_unknown * unknown_share + move.within_edge * is_free
                if per_density:
                    odds += move.within_edge * per_density * student(left_w - move.miss_w, variance + move.variance)
                if parent.weight * odds > least:
                    move.begin(observation, self._tuning)
                    self._beam.add(parent, move, parent.open_loads, parent.weight * odds)

    def _likelihood(self, hypothesis: Hypothesis, observation: Observation, elapsed_s: float) -> float:
        levels = self._levels
        likelihood = levels.possible(hypothesis, observation)
        if elapsed_s:
            likelihood *= levels.level_likelihood(hypothesis, observation, elapsed_s)
        if not math.isnan(observation.flutter_w):
            likelihood *= levels.flutter_likelihood(hypothesis, observation)
        if self._has_varying:
            likelihood *= levels.drift_likelihood(hypothesis, observation, observation.end_s - self._observed_s)
        return likelihood

    def _close_unseen(self, observation: Observation) -> None:
        """Unknown loads that the house no longer has room for have gone off without an edge of their own."""
        for hypothesis in self.hypotheses:
            loads = hypothesis.open_loads
            if loads is not None:
                excess_w = loads.total_w - max(self._levels.rest_w(observation, hypothesis.least_w), 0.0)
                if excess_w > 0.1 * loads.total_w + 10 + 2 * observation.noise_w:
                    loads = loads.lessened(excess_w)
                    if loads is not None:
                        loads.age(observation, self._tuning)
                    hypothesis.open_loads = loads

    def _follow_varying(self, observation: Observation) -> None:
        """Varying loads take the drift at once, and in time whatever else nothing explains (13)."""
        tuning = self._tuning
        gain = 1 - math.exp((self._observed_s - observation.end_s) / tuning.follow_s)
        for hypothesis in self.hypotheses:
            if not hypothesis.has_varying():
                continue
            rest_w = self._levels.rest_w(observation, hypothesis.watts)
            drift_w = observation.drift_w
            share = gain
            for run in hypothesis.runs:
                if run.mode.is_varying and run.since_s == observation.time_s:
                    drift_w = 0.0
                    if not observation.is_edge:
                        share = 1.0
            open_w = 0.0 if hypothesis.open_loads is None else hypothesis.open_loads.briefly_held_w
            change_w = min(drift_w + share * (rest_w - open_w - USUAL_REST_W - drift_w), rest_w)
            for run in hypothesis.runs:
                mode = run.mode
                if mode.is_varying:
                    steady_w = clip(
                        run.steady_w + change_w * mode.drift_w**2 / hypothesis.drift_variance, mode.min_w, mode.max_w
                    )
                    moved = new_run(mode, run.since_s, max(steady_w, 1.0), 0.0)
                    moved.age(observation, tuning)
                    hypothesis.change(moved)

    def _guess(self, observation: Observation) -> None:
        """After a gap nothing is known but the level: each device may be in any mode, as often as it usually is."""
        tuning = self._tuning
        runs = []
        for device in self._devices:
            runs.append(self._usual_move(device, 0, observation).begin(observation, tuning))
        self.hypotheses = [Hypothesis(runs, None, 1.0)]
        if observation.is_slow:
            return
        for device in self._devices:
            for index in range(len(device.modes)):
                move = self._usual_move(device, index, observation)
                move.begin(observation, tuning)
                for parent in self.hypotheses:
                    self._beam.add(parent, move, None, parent.weight * move.odds)
            is_last = device.index == len(self._devices) - 1
            for number in range(self._beam.count):
                child = self._beam.merged[number]
                child.weight *= self._levels.possible(child, observation)
                if is_last and self._levels.lows_w:
                    child.weight *= self._levels.level_likelihood(child, observation, tuning.level_s)
            self._prune(tuning.least_weight)

    def _usual_move(self, device: DeviceModel, index: int, observation: Observation) -> Move:
        mode = device.modes[index]
        steady_w = self._switches.usual_w(mode, observation.voltage_v)
        if mode.is_varying:
            steady_w = clip(self._levels.rest_w(observation, USUAL_REST_W), max(mode.min_w, 1.0), mode.max_w)
        return self._switches.moves.add(mode, observation.start_s - mode.usual_age_s, steady_w, mode.share)
