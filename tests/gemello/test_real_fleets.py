"""Accuracy on Pecan Street's homes in Austin."""

import numpy as np
import pytest

from edged.gemello.evaluation import cross_validate, matching
from edged.gemello.selection import trial
from edged.io.fleets.reading import HomesFile


def austin(shared, year):
    return HomesFile(shared / f"data/fleets/austin{year}.csv").fleet()


def mean(scores, figure="accuracy"):
    return np.mean([getattr(score, figure) for score in scores.values()])


def test_the_papers_method_gives_the_published_accuracy(shared):
    scores = cross_validate(austin(shared, 2013), matching("paper"), folds=57)
    assert scores["hvac"].accuracy == pytest.approx(76.2, abs=3)
    assert mean(scores) == pytest.approx(50.9, abs=4)


def test_twins_do_better_on_the_papers_homes(shared):
    scores = cross_validate(austin(shared, 2013), matching("twins"), folds=57)
    assert scores["hvac"].accuracy >= 82
    assert mean(scores) >= 54


@pytest.mark.parametrize(("year", "target"), [(2014, 61), (2015, 65)])
def test_twins_are_accurate_their_ranges_honest_and_totals_unbiased(shared, year, target):
    twins, totals = (cross_validate(austin(shared, year), matching(method), 10) for method in ("twins", "totals"))
    assert mean(twins) >= target
    assert all(0.75 <= score.in_range <= 0.85 for score in twins.values())
    assert all(0.9 <= score.bias <= 1.1 for score in totals.values())


def test_seven_chosen_homes_beat_seven_at_random(shared):
    results = trial(austin(shared, 2015), 7).values()
    assert np.mean([each.chosen.mean() - each.at_random.mean() for each in results]) > 0
