"""What an edge says for each switch that a run could make: equations (6) and (9) of docs/model.md."""

import math
from math import inf

from edged.nilm.bank.densities import clip, student
from edged.nilm.bank.models import DeviceModel, ModeModel, SwitchModel
from edged.nilm.bank.observations import NON_ACTIVE, Observation
from edged.nilm.bank.runs import Move, Moves, Run
from edged.nilm.bank.starts import GenericStarts
from edged.nilm.bank.tuning import Tuning
from edged.nilm.bank.unknown import UnknownLoads

LARGE_W = 300.0  # loads this large are mostly heaters, which follow the supply
NEAR = 0.35  # a start is fitted if its size is within this share of the rise; ageing stays inside that
MOST_SAG = 0.15
TOGETHER_S = 3.0  # switches this near each other, plus a frame, make one edge
CLOUD = 10.0  # a start without a step of its own must be this many times the doubt: a cloud may have raised the level
ACTIVE_S = 600.0  # each edge shows for this long that someone is about


def reactive_ratio(switch: SwitchModel, edge: Observation) -> float:
    """How much likelier the reactive step is from this switch than from an unknown load."""
    # A larger run of the same appliance has the same power factor.
    scale = clip(edge.step_w / switch.step_w, 0.5, 2.0) if switch.step_w else 1.0
    # Nothing is known of what a start draws while it is far from its steady size.
    hidden_var = abs(edge.step_w - scale * switch.step_w) / 2
    if edge.reactive == NON_ACTIVE:  # such powers add as vectors, so a step shows less when there is some beneath it
        hidden_var += min(abs(switch.step_var), edge.beneath_var) / 2
    noise = edge.error_var**2
    known = student(edge.step_var - scale * switch.step_var, (scale * switch.spread_var) ** 2 + noise + hidden_var**2)
    heater = student(edge.step_var, (0.04 * edge.step_w) ** 2 + noise + 4)
    motor = student(edge.step_var, (0.6 * edge.step_w) ** 2 + noise + 4)
    return 2 * known / (heater + motor)


class Switches:
    """Works out each run's moves, and follows the supply and how busy people are."""

    def __init__(
        self, devices: list[DeviceModel], generic: GenericStarts, unknown: UnknownLoads, tuning: Tuning
    ) -> None:
        self.moves = Moves()
        self._generic = generic
        self._rises: list[SwitchModel] = []
        for device in devices:
            for mode in device.modes:
                self._rises += [switch for switch in mode.switches if switch.step_w > 0]
        self._compared: Observation | None = None
        self._excess = 0.0
        self._unknown = unknown
        self._tuning = tuning
        self._supply = 0.0  # how much larger than usual the large loads are now
        self._activity = 0.0
        self._time_s = -inf
        self.drift_w = 0.0  # since unseen switches were last looked for

    def advance(self, observation: Observation) -> None:
        elapsed_s = observation.time_s - self._time_s
        self._supply *= math.exp(-elapsed_s / 3600)
        self._activity *= math.exp(-elapsed_s / ACTIVE_S)
        self._time_s = observation.time_s
        self.moves.count = 0
        self.drift_w += observation.drift_w

    def note_edge(self) -> None:
        self._activity += 1

    def note_supply(self, rise: Observation, miss_w: float, chance: float) -> None:
        """All large loads move with the voltage (14). `chance` is how likely this rise was a known device's."""
        if rise.step_w > LARGE_W:
            surprise = clip(miss_w / rise.step_w, -0.05, 0.05)
            self._supply = clip(self._supply + self._tuning.supply * chance * surprise, -0.1, 0.1)

    def note_ageing(self, rise: Observation, move: Move) -> None:
        """A sure start moves its device's size a little, up to where it must be learnt again (14)."""
        device = move.mode.device
        surprise = move.miss_w / rise.step_w
        if rise.step_w > device.largest_w / 2 and abs(surprise) < 0.2:
            device.gain = clip(device.gain + self._tuning.ageing * clip(surprise, -0.1, 0.1), 0.7, 1.3)

    def usual_w(self, mode: ModeModel, voltage_v: float) -> float:
        """What a new run of this mode would draw."""
        gain = mode.device.gain
        ratio = voltage_v / mode.rated_v
        if not math.isnan(ratio):
            gain *= ratio * ratio
        elif mode.mains_w > LARGE_W:
            gain += self._supply
        return gain * mode.mains_w

    def hazard(self, run: Run, switch: SwitchModel) -> float:
        return switch.hazard[run.age_bin] * (1 + self._activity if run.mode.is_by_hand else 1.0)

    def weigh_moves(self, run: Run, edge: Observation, least_odds: float) -> None:
        """Find the switches by which this run may be the main cause of the edge, at these odds or more."""
        run.is_weighed = True
        run.first_move = self.moves.count
        for switch in run.mode.switches:
            if switch.target.is_varying or run.mode.is_varying:
                self._add_varying_move(run, switch, edge, least_odds)
            elif switch.step_w * edge.step_w > 0 or abs(switch.step_w) < 3 * self._tuning.company_w:
                self._add_move(run, switch, edge, least_odds)
        if run.mode.is_varying:
            self._add_jump(run, edge)
        run.end_move = self.moves.count

    def weigh_second_moves(self, run: Run, observation: Observation, elapsed_s: float, least_odds: float) -> None:
        """Find the switches that this run may have made unseen, or within an edge that is mainly something else's."""
        run.is_weighed_second = True
        run.first_second_move = self.moves.count
        for switch in run.mode.switches:
            self._add_second_move(run, switch, observation, elapsed_s, least_odds)
        run.end_second_move = self.moves.count

    def _add_move(self, run: Run, switch: SwitchModel, edge: Observation, least_odds: float) -> None:
        tuning = self._tuning
        target = switch.target
        hazard = self.hazard(run, switch) * (tuning.gradual if edge.is_gradual else 1.0)
        if hazard < least_odds:
            return
        self._weigh(switch, edge)
        usual_w = self.usual_w(target, edge.voltage_v)
        step_w = switch.step_w + (usual_w - target.mains_w) - (run.before_w - run.mode.mains_w)
        miss_w = switch.input_w - step_w
        loose_variance = (tuning.loose * switch.step_w) ** 2
        tight = switch.alone * student(miss_w, switch.variance)
        loose = switch.alone * tuning.loose_share * student(miss_w, switch.variance + loose_variance)
        company = student(edge.step_w - step_w, tuning.company_w**2 + loose_variance)
        if edge.step_w * step_w > step_w * step_w:
            company += 0.05 / (abs(edge.step_w) + tuning.company_w)
        if abs(edge.step_w - step_w) > 2 * abs(step_w):
            company = 0.0
        density = tight + loose + switch.missed * company
        if hazard * density <= least_odds:
            return

        # How much of the miss belongs to the size of this run.
        between = target.spread_w**2
        loose_between = between + loose_variance if switch.step_w > 0 else between
        share = (
            tight * between / switch.variance + loose * loose_between / (switch.variance + loose_variance)
        ) / density
        most_w = 3 * target.spread_w + tuning.loose * target.mains_w
        own_w = clip(share * miss_w, -most_w, most_w)
        move = self.moves.add(target, switch.onset_s, usual_w + own_w, hazard * density)
        move.rise_w = step_w + own_w if switch.step_w > 0 else 0.0
        move.miss_w = miss_w
        move.variance = switch.variance + (0.02 * step_w) ** 2
        move.density = density
        move.alone = (tight + loose) / density

    def _add_varying_move(self, run: Run, switch: SwitchModel, edge: Observation, least_odds: float) -> None:
        """Into a varying mode, at any power within its limits; or out of one, from wherever it had got to."""
        target = switch.target
        after_w = run.before_w + edge.step_w + (edge.drift_w if run.mode.is_varying else 0.0)
        if target.is_varying:
            if not 0.5 * target.min_w < after_w < 1.2 * target.max_w:
                return
            density = student(edge.step_w - switch.step_w, switch.spread_w**2 + edge.error_w**2)
            if not run.steady_w:  # in other weather it may start at any power
                density += 0.2 * (1 / target.max_w - density)
            steady_w = clip(after_w, target.min_w, target.max_w)
        else:
            steady_w = self.usual_w(target, edge.voltage_v)
            variance = edge.error_w**2 + run.mode.wander_w**2 + (0.05 * edge.step_w) ** 2 + target.spread_w**2 + 9
            density = student(after_w - steady_w, variance)
        odds = self.hazard(run, switch) * density * _abruptness(target if target.is_varying else run.mode, edge)
        if odds >= least_odds:
            self.moves.add(target, edge.time_s, steady_w, odds)

    def _add_jump(self, run: Run, edge: Observation) -> None:
        mode = run.mode
        after_w = run.steady_w + edge.step_w
        beyond_w = after_w - clip(after_w, mode.min_w, mode.max_w)
        odds = mode.jumps_per_s * (student(edge.step_w, mode.jump_w**2) + self._tuning.wild_jumps / mode.max_w)
        odds /= 1 + _fourth_power(beyond_w / (0.2 * edge.step_w))
        odds *= _abruptness(mode, edge)
        self.moves.add(mode, run.since_s, after_w - beyond_w, odds)

    def _weigh(self, switch: SwitchModel, edge: Observation) -> None:
        if switch.weighed is edge:
            return
        tuning = self._tuning
        target = switch.target
        start = target.start
        switch.weighed = edge
        switch.input_w = edge.step_w
        switch.onset_s = edge.time_s
        switch.alone = 1 - switch.missed if switch.step_w * edge.step_w > 0 else 0.0
        error_w = edge.error_w
        if switch.step_w > 0 and edge.step_w > 0:
            if _is_near(switch, edge):
                log_ratio = self._generic.log_ratio(start, edge)
                if log_ratio > 1:
                    log_ratio = log_ratio - self._excess_sureness(edge)
                switch.alone *= (1 - start.odd) * math.exp(log_ratio) + start.odd
                switch.input_w = start.input_w
                switch.onset_s = start.onset_s
                error_w = max(start.error_w, error_w * start.input_w / edge.step_w)
                if start.is_too_coarse(edge.period_s):  # nothing is known of how far it has yet to settle
                    error_w += abs(start.input_w - edge.step_w) / 2
            if not target.min_w <= target.mains_w + switch.input_w - switch.step_w <= target.max_w:
                switch.alone = 0.0
        if switch.alone and edge.reactive and edge.reactive == switch.reactive:
            switch.alone *= tuning.odd_reactive + reactive_ratio(switch, edge)
        sag = min(tuning.sag_per_w * min(edge.before_w, edge.level_w), MOST_SAG)
        if edge.reactive:  # then the watts are surely real power, and not apparent power that depends on other loads
            sag /= 3
        switch.variance = switch.spread_w**2 + target.spread_w**2 + error_w**2 + (sag * switch.step_w) ** 2

    def _excess_sureness(self, rise: Observation) -> float:
        """How far the best start's fit is beyond belief. All are lowered by that, which keeps them in their order."""
        if rise is not self._compared:
            self._compared = rise
            self._excess = 0.0
            for switch in self._rises:
                if _is_near(switch, rise):
                    log_ratio = self._generic.log_ratio(switch.target.start, rise)
                    self._excess = max(self._excess, log_ratio - self._tuning.surest_start)
        return self._excess

    def _add_second_move(
        self, run: Run, switch: SwitchModel, observation: Observation, elapsed_s: float, least_odds: float
    ) -> None:
        tuning = self._tuning
        target = switch.target
        hazard = self.hazard(run, switch)
        if hazard * max(elapsed_s, TOGETHER_S + observation.period_s) < least_odds:
            return
        if target.is_varying:
            steady_w = clip(run.steady_w + observation.drift_w, target.min_w, target.max_w)
            too_small = max(switch.missed, _too_small(steady_w - run.steady_w - observation.drift_w, observation))
        else:
            steady_w = self.usual_w(target, observation.voltage_v)
            too_small = _too_small(steady_w - run.steady_w if run.mode.is_varying else switch.step_w, observation)
            if run.mode.is_varying:
                left_w = run.steady_w + observation.drift_w - steady_w
                faded = 1 / (1 + _fourth_power(left_w / (run.mode.wander_w + run.mode.min_w + 10)))
                too_small = max(too_small, faded)
        step_w = steady_w - run.steady_w
        if 0 < step_w < CLOUD * observation.doubt_w:
            return
        if elapsed_s and too_small > 1e-4 and not target.is_varying and not run.mode.is_varying:
            variance = 2 * observation.noise_w**2 + (observation.threshold_w / 3) ** 2
            moved = student(self.drift_w - switch.step_w, variance + switch.spread_w**2)
            too_small *= moved / student(self.drift_w, variance)
        # A switch that is nearly always missed, such as the start of a drum, has no edge to speak of.
        hidden = tuning.hidden * switch.missed + _fourth_power(switch.missed) ** 2
        unseen = min(hazard * elapsed_s, 3.0) * max(hidden, too_small)
        within_edge = within_unknown = 0.0
        if observation.is_edge and not target.is_varying and not run.mode.is_varying:
            lasts_s = observation.level_s - observation.start_s + observation.period_s
            within_edge = hazard * (TOGETHER_S + lasts_s) * tuning.together
            step_w = switch.step_w + (steady_w - target.mains_w) - (run.before_w - run.mode.mains_w)
            rest_w = observation.step_w - step_w
            if abs(rest_w) > tuning.company_w:
                ratio = self._unknown.rate(rest_w, observation.error_w) / self._unknown.edge_rate
                within_unknown = within_edge * 2 * ratio
        if unseen + within_edge + within_unknown < least_odds:
            return
        move = self.moves.add(target, observation.time_s, steady_w, unseen)
        move.miss_w = step_w
        move.variance = switch.spread_w**2 + target.spread_w**2
        move.within_edge = within_edge
        move.within_unknown = within_unknown


def _is_near(switch: SwitchModel, rise: Observation) -> bool:
    """Whether its start could be a rise of about this size, and so is worth fitting."""
    start = switch.target.start
    leeway_w = 4 * (switch.spread_w + switch.target.spread_w) + NEAR * rise.step_w
    return (switch.step_w - leeway_w) * start.dip < rise.step_w < (switch.step_w + leeway_w) * start.peak


def _abruptness(mode: ModeModel, edge: Observation) -> float:
    """The chance that a varying mode's edge is a ramp, or a step, as this one is."""
    return 1 - mode.sudden if edge.is_gradual else mode.sudden


def _fourth_power(value: float) -> float:
    """Compiled, any power but a square is a call to the C library."""
    return (value * value) ** 2


def _too_small(step_w: float, observation: Observation) -> float:
    """The chance that the detector passes over a step of this size."""
    ratio = (step_w / observation.threshold_w) ** 2
    return 1 / (1 + ratio * ratio * ratio)
