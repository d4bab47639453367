"""Each equation of docs/model.md by itself."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

from edged.nilm.bank.densities import student
from edged.nilm.bank.dwell import AGES_S, LOG_AGES, dwell
from edged.nilm.bank.hypotheses import Hypothesis
from edged.nilm.bank.layout import lay_out
from edged.nilm.bank.levels import Levels
from edged.nilm.bank.observations import SIGNED, Observation
from edged.nilm.bank.runs import Run
from edged.nilm.bank.starts import GenericStarts, Start
from edged.nilm.bank.switches import Switches
from edged.nilm.bank.tuning import Tuning
from edged.nilm.bank.unknown import OpenLoad, UnknownLoads
from edged.nilm.devices.background import Background
from edged.nilm.devices.device import OFF, Device, Mode, Switch, Varying
from edged.nilm.devices.dynamics import Dynamics

TUNING = Tuning()
FLOOR_W = 100.0
INRUSH = Dynamics(step_s=0.125, a=[[0.7]], b=[0.3], c=[-3], d=4, scatter=0)


def device(id="pump", lasts_s=(600,), seen=50, switch=None, **on):
    off = Mode(power_w=0, next={"on": Switch(seen=seen, after_s=(3000,), **(switch or {}))})
    on = Mode(**{"power_w": 1000} | on, next={OFF: Switch(seen=seen, after_s=lasts_s, **(switch or {}))})
    return Device(id=id, reactive="signed", modes={OFF: off, "on": on})


def observation(time_s=0.0, **fields):
    seen = Observation()
    times = dict.fromkeys(("start_s", "time_s", "level_s", "end_s"), time_s)
    for name, value in (times | {"period_s": 1.0, "threshold_w": 12.0, "error_w": 2.0} | fields).items():
        setattr(seen, name, value)
    return seen


def edge(step_w, time_s=0.0, **fields):
    levels = {"before_w": FLOOR_W + max(-step_w, 0), "level_w": FLOOR_W + max(step_w, 0)}
    frames = {"frames_s": [time_s - 1, time_s, time_s + 1], "frames_w": [0.0, float(step_w), float(step_w)]}
    return observation(time_s, **{"is_edge": True, "step_w": step_w} | levels | frames | fields)


class OneRun:
    """A device that entered a mode at time 0, and what the bank makes of an observation of it."""

    def __init__(self, device, mode="on", tuning=TUNING):
        self._tuning = tuning
        generic, background = GenericStarts(tuning.start_weight), Background(always_on_w=FLOOR_W)
        models = lay_out([device], generic, tuning)
        model = next(each for each in models[0].modes if each.name == mode)
        self._run = Run(model, 0.0, model.mains_w, 0.0)
        self._switches = Switches(models, generic, UnknownLoads(background, tuning), tuning)
        self._levels = Levels(background, 0.0, 0.0, (), tuning)

    def survival(self, seen):
        self._run.age(seen, self._tuning)
        return self._run.survival

    def odds(self, edge):
        self.survival(edge)
        moves = self._switches.moves
        first = moves.count
        self._switches.weigh_moves(self._run, edge, 0.0)
        return sum(move.odds for move in moves.all[first : moves.count])

    def unseen(self, seen, elapsed_s):
        self.survival(seen)
        self._switches.weigh_second_moves(self._run, seen, elapsed_s, 0.0)
        return self._switches.moves.all[-1].odds

    def likelihood(self, name, seen, *elapsed_s):
        self.survival(seen)
        hypothesis = Hypothesis([self._run], None, 1.0)
        return getattr(self._levels, name)(hypothesis, seen, *elapsed_s)


def hazard_at(device, mode, age_s):
    return sum(dwell(device, mode, TUNING).hazards.values())[np.abs(LOG_AGES - np.log(age_s)).argmin()]


def survival_at(device, mode, ages_s):
    return np.exp(-np.interp(np.log(ages_s), LOG_AGES, dwell(device, mode, TUNING).cumulative))


@pytest.mark.parametrize("miss", [0, 3, -40, 1e4])
def test_the_density_is_students_with_three_degrees_of_freedom(miss):
    assert student(miss, 25) == pytest.approx(stats.t.pdf(miss, 3, scale=5), rel=1e-5)


@pytest.mark.parametrize("mode", [OFF, "on"])
def test_2_the_hazard_integrates_to_the_cumulative_hazard(mode):
    hazards, cumulative = dwell(device(lasts_s=(300, 600, 2000)), mode, TUNING)
    per_bin = sum(hazards.values()) * AGES_S * np.diff(LOG_AGES)[0]
    alive = cumulative < 6
    assert per_bin.min() > 0
    assert_allclose((per_bin.cumsum() - per_bin / 2)[alive], cumulative[alive], rtol=0.03, atol=0.01)


def test_2_runs_end_when_they_were_seen_to_and_few_examples_leave_doubt():
    assert survival_at(device(), "on", [300, 600, 1200]) == pytest.approx([1, 0.5, 0], abs=0.03)
    early, late = survival_at(device(seen=1), "on", [400, 900])
    assert early < 0.9 and late > 0.1


def test_2_the_ways_out_of_a_mode_share_its_hazard_as_often_and_when_they_were_taken():
    ways = {OFF: Switch(seen=300, after_s=(100,)), "high": Switch(seen=100, after_s=(1000,))}
    modes = {OFF: Mode(power_w=0), "low": Mode(power_w=100, next=ways), "high": Mode(power_w=2000)}
    hazards, cumulative = dwell(Device(id="pump", modes=modes), "low", TUNING)
    taken = {name: hazard * np.exp(-cumulative) * AGES_S * np.diff(LOG_AGES)[0] for name, hazard in hazards.items()}
    assert (taken[OFF].sum(), taken["high"].sum()) == pytest.approx((0.75, 0.25), abs=0.01)
    assert AGES_S[[taken[OFF].argmax(), taken["high"].argmax()]] == pytest.approx([100, 1000], rel=0.06)


def test_2_a_type_bounds_a_run_that_was_never_timed():
    assert survival_at(Device.from_wattage("pump", 2000), "on", 8 * 3600) > 0.01
    assert survival_at(Device.from_wattage("kettle", 2000), "on", 8 * 3600) < 1e-20


def test_3_the_rate_of_unknown_steps_adds_up_to_those_that_the_home_makes():
    unknown = UnknownLoads(Background(days=1000, steps={700: 40_000}), TUNING)
    sizes_w = np.geomspace(50, 10_000, 3000)
    rises, falls = (np.array([unknown.rate(sign * size_w, 0.0) for size_w in sizes_w]) for sign in (1, -1))
    assert 86_400 * np.trapezoid(rises, sizes_w) == pytest.approx(TUNING.spontaneous * 40 / 2, rel=0.02)
    assert sizes_w[rises.argmax()] == pytest.approx(700, rel=0.03)
    assert_allclose(falls, TUNING.unpaired * rises)


def test_3_an_unknown_step_makes_its_like_likelier_for_a_while():
    unknown, sizes_w = UnknownLoads(Background(), TUNING), np.geomspace(50, 10_000, 3000)

    def rises_per_s(time_s):
        unknown.advance(time_s)
        return np.trapezoid([unknown.rate(size_w, 0.0) for size_w in sizes_w], sizes_w)

    usual = rises_per_s(0.0)
    unknown.note(edge(700), 1.0)
    at_once = TUNING.excitation / TUNING.excitation_s / 2
    assert rises_per_s(0.0) - usual == pytest.approx(at_once, rel=0.02)
    assert rises_per_s(TUNING.excitation_s) - usual == pytest.approx(at_once / np.e, rel=0.02)


def test_3_an_unknown_load_lasts_by_the_lomax_law_and_its_energy_and_falls_by_what_it_rose():
    law, load = stats.lomax(TUNING.unknown_shape, scale=TUNING.unknown_s), OpenLoad(1500.0, 0.0, None)
    energy = stats.expon(scale=3600 * TUNING.unknown_wh / 1500)
    load.age(observation(100), TUNING)
    load.age(edge(-1480, 30_000), TUNING)
    assert load.survival == pytest.approx(law.sf(30_000) / law.sf(100) * energy.sf(29_900))
    size = stats.t.pdf(20, 3, scale=np.sqrt(2 * 2**2 + (TUNING.unknown_spread * 1480) ** 2 + 4))
    assert load.closing == pytest.approx((law.pdf(30_000) / law.sf(30_000) + energy.pdf(0)) * size, rel=1e-4)


def step_response(dynamics, steps):
    system = np.array(dynamics.a), np.array([dynamics.b]).T, np.array([dynamics.c]), dynamics.d, dynamics.step_s
    return signal.dstep(system, n=steps)[1][0].ravel()


def test_4_a_start_is_its_systems_response_to_a_step():
    start, ages_s = Start(INRUSH, 1.0), INRUSH.step_s * np.arange(40)
    shown = [1 + start.transient(age_s, age_s + INRUSH.step_s) for age_s in ages_s]
    assert_allclose(shown, step_response(INRUSH, 40), atol=0.003)
    assert 1 + start.transient(0, 1) == pytest.approx(step_response(INRUSH, 8).mean())


def rise(frames_w, noise_w):
    frames_s = INRUSH.step_s * np.arange(len(frames_w))
    frames = {"frames_s": frames_s.tolist(), "frames_w": frames_w.tolist(), "frame_noise_w": noise_w}
    return edge(frames_w[-4:].mean(), period_s=INRUSH.step_s, level_s=frames_s[-4], **frames)


@pytest.mark.parametrize("seed", range(5))
def test_5_the_input_and_the_onset_are_those_of_least_squares(seed):
    random, frames = np.random.default_rng(seed), 20
    responses = np.array([np.pad(step_response(INRUSH, frames - onset), (onset, 0)) for onset in range(10)])
    deviation_w = random.uniform(100, 900) * responses[random.integers(1, 7)] + random.normal(0, 5, frames)
    fits = [np.linalg.lstsq(response[:, None], deviation_w) for response in responses]
    onset = np.argmin([squares[0] for _, squares, *_ in fits])

    start = Start(INRUSH, 1.0)
    start.fit(rise(deviation_w, 5.0))
    assert start.onset_s == onset * INRUSH.step_s
    assert start.input_w == pytest.approx(fits[onset][0][0], rel=1e-4)
    assert start.error_w == pytest.approx(5 / np.linalg.norm(responses[onset]), rel=1e-3)
    misses_w = deviation_w - start.input_w * responses[onset]
    expected = stats.t.logpdf(misses_w, 4, scale=5).sum() - frames * stats.t.logpdf(0, 4)
    assert start.log_likelihood == pytest.approx(expected, abs=0.3)


def test_5_a_start_beats_the_generic_ones_only_on_a_rise_of_its_shape():
    generic, start = GenericStarts(TUNING.start_weight), Start(INRUSH, TUNING.start_weight)
    own_w, plain_w = (300 * np.pad(shape, (3, 0)) for shape in (step_response(INRUSH, 17), np.ones(17)))
    assert generic.log_ratio(start, rise(own_w, 5.0)) > 5
    assert generic.log_ratio(start, rise(plain_w, 5.0)) < -5


def test_6_over_all_sizes_of_fall_the_odds_of_a_stop_come_to_its_hazard():
    pump, falls_w = device(switch={"missed": 0}), np.arange(100.0, 3000, 2)
    run = OneRun(pump)
    odds = np.array([run.odds(edge(-fall_w, 600)) for fall_w in falls_w])
    assert falls_w[odds.argmax()] == 1000
    assert np.trapezoid(odds, falls_w) == pytest.approx(hazard_at(pump, "on", 600) * (1 + TUNING.loose_share), rel=0.01)
    assert run.odds(edge(1000, 600)) == 0
    assert run.odds(edge(-1000, 600, is_gradual=True)) == pytest.approx(TUNING.gradual * odds.max())


def test_6_a_run_starts_only_within_its_limits():
    run = OneRun(device(switch={"missed": 0}, min_w=900, max_w=1100), OFF)
    assert [run.odds(edge(step_w, 3000)) > 0 for step_w in (880, 920, 1080, 1120)] == [False, True, True, False]


def test_6_a_reactive_step_counts_for_a_switch_or_against_it():
    run = OneRun(device(switch={"missed": 0, "step_var": 600, "spread_var": 20}), OFF)
    unmeasured = run.odds(edge(1000, 3000))
    usual, unlike = (run.odds(edge(1000, 3000, reactive=SIGNED, step_var=var)) / unmeasured for var in (600, 0))
    unknown = np.mean([stats.t.pdf(600, 3, scale=np.hypot(spread, 2)) for spread in (40, 600)])
    assert usual == pytest.approx(TUNING.odd_reactive + stats.t.pdf(0, 3, scale=20) / unknown, rel=1e-3)
    assert unlike == pytest.approx(TUNING.odd_reactive, rel=0.01)


def test_7_survivals_multiply_to_the_same_however_often_a_run_is_observed():
    seldom, often = OneRun(device()), OneRun(device())
    whole = np.prod([often.survival(observation(time_s)) for time_s in range(10, 701, 10)])
    assert seldom.survival(observation(700)) == pytest.approx(whole, rel=1e-4)
    assert whole == pytest.approx(survival_at(device(), "on", 700), rel=1e-4)


def test_9_a_large_switch_seldom_goes_unseen_and_a_small_one_mostly_does():
    large, small = (device(power_w=watts, switch={"missed": 0.1}) for watts in (1000, 3))
    expected = 60 * hazard_at(large, "on", 600)
    assert OneRun(large).unseen(observation(600), 60) == pytest.approx(expected * TUNING.hidden * 0.1, rel=1e-3)
    assert 0.5 * expected < OneRun(small).unseen(observation(600), 60) <= expected


def test_10_a_device_cannot_be_on_while_the_house_draws_less():
    run, spread_w = OneRun(device()), np.hypot(1000 * TUNING.level_spread, 3)
    chances = [run.likelihood("possible", observation(level_w=watts)) for watts in (5000, 1000, 1000 - spread_w, 200)]
    assert chances == pytest.approx([1, 1, np.exp(-0.5), 0], abs=2e-4)


def test_10_the_level_is_likeliest_where_the_rest_is_idle_and_counts_by_the_time_that_it_lasts():
    run, levels_w = OneRun(device()), np.arange(300.0, 4000, 10)

    def likelihoods(elapsed_s):
        return np.array([run.likelihood("level_likelihood", observation(level_w=w), elapsed_s) for w in levels_w])

    assert levels_w[likelihoods(120).argmax()] == FLOOR_W + 1000
    assert_allclose(likelihoods(120) ** 5, likelihoods(600))
    above, below = (likelihoods(TUNING.below_floor_s)[levels_w == FLOOR_W + 1000 + rest_w] for rest_w in (500, -500))
    assert below < above / 15


@pytest.mark.parametrize("flutter_w", [0, 40])
def test_11_the_flutter_is_that_of_the_noisier_of_the_devices_and_the_rest(flutter_w):
    run, random = OneRun(device(flutter_w=flutter_w)), np.random.default_rng(0)
    known = random.logistic(np.log(flutter_w + 2), 0.3, 400_000)
    rest = random.logistic(np.log(np.where(random.random(400_000) < TUNING.quiet, 3.0, 3.5)), 0.45)
    counts, borders = np.histogram(np.maximum(known, rest), np.linspace(np.log(2), 7, 40))
    middles_w = np.exp((borders[1:] + borders[:-1]) / 2) - 2
    seen = [observation(level_w=1100, flutter_w=watts, flutter_s=TUNING.flutter_s) for watts in middles_w]
    densities = [run.likelihood("flutter_likelihood", each) for each in seen]
    assert_allclose(densities, counts / 400_000 / np.diff(borders), atol=0.02)


@pytest.mark.parametrize("varying", [None, Varying(drift_w=100)])
def test_12_drift_has_a_density_which_is_wide_only_while_a_varying_load_runs(varying):
    run, drifts_w = OneRun(device(varying=varying)), np.arange(-4000.0, 4000)
    densities = np.array([run.likelihood("drift_likelihood", observation(drift_w=w), 120) for w in drifts_w])
    assert densities.sum() == pytest.approx(1, abs=0.002)
    moving = 2 * stats.t.sf(100, 3, scale=np.sqrt(6**2 + 100**2 * 2**1.5)) * (1 - TUNING.calm)
    assert densities[np.abs(drifts_w) > 100].sum() == pytest.approx(moving if varying else 0, abs=0.003)


def test_14_a_heater_is_expected_at_the_square_of_the_voltage():
    run, rises_w = OneRun(device(rated_v=240), OFF, replace(TUNING, loose_share=0)), np.arange(700.0, 1300, 2)
    odds = [run.odds(edge(rise_w, 3000, voltage_v=228)) for rise_w in rises_w]
    assert rises_w[np.argmax(odds)] == pytest.approx(1000 * (228 / 240) ** 2, abs=4)
