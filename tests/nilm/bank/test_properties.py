import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.bank.track import LOOKAHEAD_S
from rigs.homes import START_S, busy_home, plain_library, simulated, split

RATES_HZ = st.sampled_from([12.5, 1.0, 0.1])
FRAMES = 1500


@st.composite
def stretches(draw):
    """Some of a busy home's life, with jitter in its times, and perhaps a gap."""
    rate_hz, from_s = draw(RATES_HZ), draw(st.integers(0, 50_000))
    home, library = busy_home(max(rate_hz, 1.0))
    frames = simulated(home, from_s, from_s + FRAMES / rate_hz, rate_hz)[:FRAMES]
    time_s = frames.time_s + np.random.default_rng(from_s).uniform(-0.3, 0.3, len(frames)) / rate_hz
    span_s, after_gap = np.diff(time_s, prepend=time_s[0] - 1 / rate_hz), np.zeros(len(frames), bool)
    if gap_s := draw(st.sampled_from([0, 0, 100, 5000])):
        time_s[FRAMES // 2 :] += gap_s
        after_gap[FRAMES // 2] = True
    return library, replace(frames, time_s=time_s, span_s=span_s, after_gap=after_gap)


def assert_same(one, other, rows=slice(None)):
    for part in one:
        np.testing.assert_allclose(one[part][rows], other[part][rows], atol=1e-6)


@settings(max_examples=20)
@given(stretches(), st.sampled_from([0, 30, 1800]), st.sampled_from([3, 40, 700]), st.integers(0, 99))
def test_the_output_does_not_depend_on_where_blocks_are_cut(stretch, settle_s, blocks, seed):
    cuts = np.sort(np.random.default_rng(seed).integers(0, FRAMES, blocks))
    whole, cut = split(*stretch, settle_s=settle_s), split(*stretch, cuts, settle_s=settle_s)
    assert_same(whole.live, cut.live)
    assert_same(whole.settled, cut.settled)
    assert whole.switches == cut.switches


@settings(max_examples=25)
@given(stretches(), st.sampled_from([10, 60, 1800]), st.integers(5, FRAMES - 5), st.sampled_from([-900, 60, 2000]))
def test_no_estimate_uses_a_frame_from_beyond_its_delay(stretch, settle_s, fork, surprise_w):
    library, frames = stretch
    later = np.arange(len(frames)) >= fork
    other = replace(frames, house_w=np.maximum(frames.house_w + later * surprise_w, 0))
    one, two = split(library, frames, settle_s=settle_s), split(library, other, settle_s=settle_s)
    ahead_s, well_before = frames.time_s[fork] - frames.time_s, np.arange(len(frames)) < fork - 2
    assert_same(one.live, two.live, well_before & (ahead_s > LOOKAHEAD_S))
    assert_same(one.settled, two.settled, well_before & (ahead_s > settle_s))


@settings(max_examples=6)
@given(stretches(), st.sampled_from([20, 300]))
def test_every_frame_is_given_out_within_its_delay(stretch, settle_s):
    library, frames = stretch
    bank, live, settled = Bank(library, settle_s=settle_s), 0, 0
    for end in range(7, len(frames), 7):
        said = bank.feed(frames[end - 7 : end])
        live, settled, now_s = live + len(said.live), settled + len(said.settled), frames.time_s[end - 1]
        assert live >= end - 2 or now_s - frames.time_s[live] <= LOOKAHEAD_S
        assert settled >= end - 2 or now_s - frames.time_s[settled] <= settle_s


@settings(max_examples=10)
@given(stretches())
def test_with_no_time_to_settle_the_settled_estimates_are_the_live_ones(stretch):
    assert_same(split(*stretch, settle_s=0).settled, split(*stretch).live)


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(st.sampled_from([0, 5, 90, 2000, 2090, 1e5]) | st.floats(0, 12_000), st.integers(1, 40)), min_size=1
    ),
    st.sampled_from([0.02, 0.08, 0.5, 10, 60, 900]),
    st.booleans(),
)
def test_whatever_the_house_does_the_parts_are_never_negative_and_add_up_to_it(levels, period_s, known):
    house_w = np.repeat(*zip(*levels, strict=True)).astype(float)
    library = busy_home(12.5)[1] if known else plain_library()
    time_s = START_S + period_s * np.arange(len(house_w))
    said = split(library, Frames.of(time_s, house_w, period_s, voltage_v=230, current_a=house_w / 200))
    for estimates in (said.live, said.settled):
        assert min(watts.min() for watts in estimates.values()) >= 0
        np.testing.assert_allclose(sum(estimates.values()), house_w, atol=1e-6)
    assert all(0 <= event.confidence <= 1 for event in said.events)


@pytest.mark.parametrize("settle_s", [0, 600])
def test_the_bank_s_memory_does_not_grow_with_the_time_that_it_has_run(settle_s):
    home, library = busy_home(1.0)
    bank, frames = Bank(library, settle_s=settle_s), simulated(home, 0, 48 * 3600, 1.0)
    blocks = [frames[first : first + 3600] for first in range(0, len(frames), 3600)]
    for block in blocks[:8]:
        bank.feed(block)
    before = sys.getallocatedblocks()
    for block in blocks[8:]:
        bank.feed(block)
    assert sys.getallocatedblocks() - before < 5000  # under one for each observation
