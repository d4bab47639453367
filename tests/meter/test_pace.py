import math

import numpy as np
import pytest

from edged.meter.pace import Pace, is_gap


def stamp(seqs, arrivals_s):
    pace = Pace()
    return np.array([pace.stamp(seq, at_s) for seq, at_s in zip(seqs, arrivals_s, strict=True)]), pace


@pytest.mark.parametrize("period_s", [0.08, 1 / 12, 9.85])
def test_a_burst_after_a_stall_keeps_its_spacing(period_s):
    made_s = np.arange(400) * period_s
    arrivals_s = made_s.copy()
    arrivals_s[200 : 200 + int(45 / period_s) // 4 + 3] = 0
    late = np.flatnonzero(arrivals_s[1:] == 0) + 1
    arrivals_s[late] = made_s[late[-1]]
    times_s, pace = stamp(range(400), arrivals_s)
    assert times_s == pytest.approx(made_s, abs=1e-3)
    assert pace.period_s == pytest.approx(period_s)


def test_jitter_is_smoothed_and_a_drifting_mains_is_followed():
    made_s = np.cumsum(0.08 * (1 + 0.004 * np.sin(np.arange(20_000) / 1500)))
    arrivals_s = np.maximum.accumulate(made_s + np.random.default_rng(1).exponential(0.02, len(made_s)))
    times_s, _ = stamp(range(len(made_s)), arrivals_s)
    assert (times_s <= arrivals_s + 1e-3).all()
    assert abs(times_s - made_s)[200:].max() < 0.02
    assert np.diff(times_s)[200:].std() < 0.001


@pytest.mark.parametrize(("first_s", "then_s"), [(9.8, 0.5), (0.5, 9.8), (0.08, 0.1)])
def test_a_new_period_is_taken_up(first_s, then_s):
    made_s = np.cumsum([first_s] * 100 + [then_s] * 400)
    times_s, pace = stamp(range(500), made_s)
    assert times_s[-100:] == pytest.approx(made_s[-100:], abs=1e-3)
    assert pace.period_s == pytest.approx(then_s)


@pytest.mark.parametrize("wrong", [90, 1, 9_000_000, math.nan])
def test_a_damaged_counter_moves_no_frame(wrong):
    seqs = [*range(850, 900), wrong, *range(901, 950)]
    times_s, _ = stamp(seqs, np.arange(100) * 10.0)
    assert times_s == pytest.approx(np.arange(100) * 10.0)


def test_frames_that_arrive_together_still_get_rising_times():
    times_s, _ = stamp(range(50), [7.0] * 50)
    assert (np.diff(times_s) > 0).all()


def test_silence_is_a_gap_but_jitter_and_a_few_lost_frames_are_not():
    assert is_gap(np.array([60.001, 240, 300]), 60).tolist() == [False, False, True]
    assert not is_gap(1.0, 0.08)
