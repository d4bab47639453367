import numpy as np
import pytest

from edged.ledger.bills import projected


@pytest.mark.parametrize("known_days", [7, 28])
def test_the_range_holds_nine_times_in_ten_though_each_day_is_like_the_one_before(known_days):
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        spells = np.convolve(random.normal(size=200), 0.8 ** np.arange(50), "valid")
        costs = (10 + spells + random.normal(size=len(spells)))[: known_days + 21]
        rest, margin = projected(costs[:known_days], np.arange(known_days)[::-1], 21)
        held.append(abs(costs[known_days:].sum() - rest) <= margin)
    assert 0.85 < np.mean(held) < 0.995


def test_a_few_days_that_happen_to_be_alike_promise_no_exact_bill():
    assert projected(np.full(3, 2.0), np.arange(3), 20) == pytest.approx((40, 4))
