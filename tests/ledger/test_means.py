import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from edged.ledger.means import Averager
from edged.nilm.bank.estimates import Estimates

START_S = 1_768_392_000


def estimates(seconds, spans_s, watts, parts=("unexplained",)):
    watts = np.array(watts, float).reshape(len(parts), -1)
    return Estimates(START_S + np.array(seconds, float), np.array(spans_s, float), watts.sum(axis=0), parts, watts)


def test_a_mean_is_weighted_by_time_and_stamped_at_its_start():
    means = Averager(5).feed(estimates([1, 7, 10], [1, 6, 3], [100, 600, 100]))
    assert (means.time_s - START_S).tolist() == [0, 5]
    assert means.house_w.tolist() == [500, 300]


def test_a_gap_is_no_zero():
    means = Averager(5).feed(estimates([2, 60], [2, 1], [100, 300]))
    assert (means.time_s - START_S).tolist() == [0, 55]
    assert means.house_w.tolist() == [100, 300]


def test_an_interval_given_early_is_not_given_again():
    averager = Averager(5)
    assert averager.feed(estimates([2], [2], [100]), close=True).house_w.tolist() == [100]
    assert (averager.feed(estimates([4, 10], [2, 6], [1, 1])).time_s - START_S).tolist() == [5]


def test_a_forgotten_appliances_share_of_the_open_interval_becomes_unexplained():
    averager = Averager(4)
    averager.feed(estimates([2], [2], [100, 10], ("kettle", "unexplained")))
    assert averager.feed(estimates([4], [2], [10])).of("unexplained").tolist() == [60]


@given(
    st.lists(
        st.tuples(st.sampled_from([1, 2, 5, 40, 130]), st.sampled_from([0, 0, 0, 3, 77]), st.booleans()), min_size=1
    ),
    st.sampled_from([1, 7, 50]),
)
def test_means_match_a_plain_sum_wherever_blocks_are_cut_and_restored(frames, every):
    spans, gaps, cut = np.array(frames).T  # in tenths of a second
    ends, watts = np.cumsum(spans + gaps), np.arange(len(spans)) * 37 % 101
    by_interval = {}
    for end, span, power_w in zip(ends, spans, watts, strict=True):
        for tenth in range(end - span, end):
            by_interval.setdefault((START_S * 10 + tenth) // every, []).append(power_w)

    averager, given_out = Averager(every / 10), []
    for first, last in pairwise([0, *np.flatnonzero(cut), len(ends), len(ends)]):
        block = estimates(ends[first:last] / 10, spans[first:last] / 10, watts[first:last])
        given_out.append(averager.feed(block, close=first == len(ends)))
        averager = Averager(every / 10, json.loads(json.dumps(averager.snapshot())))
    assert np.concatenate([m.time_s for m in given_out]) == pytest.approx(
        np.array(list(by_interval)) * every / 10, abs=1e-3
    )
    assert_allclose(np.concatenate([m.house_w for m in given_out]), list(map(np.mean, by_interval.values())), atol=0.01)
