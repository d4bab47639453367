from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.meter.frames import Frames
from edged.meter.resample import downsample, integrate


def uneven(seed, step_s, count=5000):
    random = np.random.default_rng(seed)
    span_s = random.uniform(0.1, 2, count) * step_s
    after_gap = random.random(count) < 0.01
    time_s = 1.7e9 + np.cumsum(span_s + after_gap * 12 * step_s)
    return Frames.of(time_s, random.uniform(0, 3000, count), span_s, after_gap=after_gap)


@pytest.mark.parametrize("slow_frames", [30, 3000])
def test_only_the_fast_frames_of_a_mixed_recording_are_averaged(slow_frames):
    span_s = np.repeat([12.0, 0.08], [slow_frames, 300])
    frames = Frames.of(span_s.cumsum(), np.arange(len(span_s)), span_s)
    assert downsample(frames, 0.24).span_s == pytest.approx([12] * slow_frames + [0.24] * 100)


@given(st.integers(0, 999), st.sampled_from([0.08, 3, 400]))
def test_downsampling_keeps_the_energy_and_every_gap(seed, step_s):
    frames = uneven(seed, step_s)
    slower = downsample(frames, 10)
    assert slower.house_w @ slower.span_s == pytest.approx(frames.house_w @ frames.span_s)
    assert slower.after_gap.sum() == frames.after_gap.sum()


def test_a_mean_ends_where_a_flag_changes_and_passes_over_what_was_not_measured():
    frames = Frames.of([1, 2, 3, 4], 100, 1, estimated=[0, 0, 0, 1], plugs_w={"tv": np.array([40, np.nan, 60, np.nan])})
    slower = downsample(frames, 10)
    assert (slower.time_s.tolist(), slower.estimated.tolist()) == ([3, 4], [False, True])
    np.testing.assert_array_equal(slower.plugs_w["tv"], [50, np.nan])


def test_a_frame_is_shared_by_time_among_the_intervals_that_it_crosses():
    intervals, covered_us, (energy_uj,) = integrate(
        np.array([32.0, 60]), np.array([27.0, 10]), [np.array([2.0, 1])], 10
    )
    assert intervals.tolist() == [0, 1, 2, 3, 5]
    assert (covered_us / 1e6).tolist() == [5, 10, 10, 2, 10]
    assert (energy_uj / 1e6).tolist() == [10, 20, 20, 4, 10]


@given(st.integers(0, 999), st.sampled_from([0.08, 400, 2000]), st.lists(st.integers(1, 4999), max_size=5))
def test_integrals_are_exactly_the_same_wherever_blocks_are_cut(seed, step_s, cuts):
    frames = uneven(seed, step_s)
    whole = integrate(frames.time_s, frames.span_s, [frames.house_w], 900)
    left_uj = dict(zip(whole.intervals.tolist(), whole.sums[0].tolist(), strict=True))
    assert sum(left_uj.values()) / 1e6 == pytest.approx(frames.house_w @ frames.span_s)
    for first, end in pairwise([0, *sorted(cuts), len(frames)]):
        after_s = frames.time_s[first - 1] if first else -np.inf
        piece = integrate(frames.time_s[:end], frames.span_s[:end], [frames.house_w[:end]], 900, after_s)
        for interval, energy_uj in zip(piece.intervals.tolist(), piece.sums[0].tolist(), strict=True):
            left_uj[interval] -= energy_uj
    assert not any(left_uj.values())
