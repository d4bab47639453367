"""The paper's method (sections 3 and 4.4): the mean of the nearest homes, in features chosen by extra trees."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from edged.base.arrays import Flags, Floats, Indices, known_median
from edged.gemello.accuracy import accuracy
from edged.gemello.monthly import derived_features
from edged.gemello.neighbours import closeness, nearest
from edged.gemello.traits import Traits

MOST_NEIGHBOURS = 6
MOST_FEATURES = 10
TREES = 100  # with the paper's 10, the ranking is largely chance
MONTHLY, STATIC = 21, 3  # features


@dataclass(frozen=True, slots=True)
class _Choice:
    accuracy: float
    features: Indices
    neighbours: int
    left_out_kwh: Floats


class Neighbours:
    """The features, their number and the number of neighbours are chosen by leaving out each fleet home in turn."""

    def __init__(self, traits: Traits, kwh: Floats, scored: Flags, use_ami: bool) -> None:
        features = _features(traits)
        self._least, self._range = features.min(axis=0), np.ptp(features, axis=0)
        self._range[self._range == 0] = np.inf
        self._fleet = (features - self._least) / self._range
        self._kwh = _completed(kwh)
        every = np.arange(features.shape[1])
        sets = [every[:MONTHLY], every[MONTHLY : MONTHLY + STATIC], every[: MONTHLY + STATIC]]
        sets += [every[MONTHLY + STATIC :], every] if use_ami else []
        choices = (self._best_of(self._ranked(columns, scored), kwh, scored) for columns in sets)
        self._choice = max(choices, key=lambda choice: choice.accuracy)
        self.left_out_kwh = self._choice.left_out_kwh

    def estimate(self, traits: Traits) -> tuple[Floats, Indices]:
        features = ((_features(traits) - self._least) / self._range)[:, self._choice.features]
        twins = nearest(closeness(features, self._fleet[:, self._choice.features]), self._choice.neighbours)
        return self._kwh[twins].mean(axis=1), twins

    def _ranked(self, columns: Indices, scored: Flags) -> Indices:
        """The trees are grown one by one, unchecked: scikit-learn's forest takes five times as long on so few homes."""
        features, mean_kwh = self._fleet[:, columns].astype(np.float32), self._kwh[:, scored].mean(axis=1)
        tree = ExtraTreeRegressor(random_state=np.random.RandomState(0))
        grown = (tree.fit(features, mean_kwh, check_input=False) for _ in range(TREES))
        with config_context(skip_parameter_validation=True):
            importance = np.sum([each.feature_importances_ for each in grown], axis=0)
        return columns[np.argsort(-importance, kind="stable")[:MOST_FEATURES]]

    def _best_of(self, ranked: Indices, kwh: Floats, scored: Flags) -> _Choice:
        choices = []
        for count in range(1, len(ranked) + 1):
            close = closeness(self._fleet[:, ranked[:count]], self._fleet[:, ranked[:count]])
            np.fill_diagonal(close, -np.inf)
            sums = self._kwh[nearest(close, min(MOST_NEIGHBOURS, len(kwh) - 1))].cumsum(axis=1)
            for neighbours in range(1, sums.shape[1] + 1):
                left_out_kwh = sums[:, neighbours - 1] / neighbours
                score = accuracy(left_out_kwh[:, scored], kwh[:, scored]).mean()
                choices.append(_Choice(float(score), ranked[:count], neighbours, left_out_kwh))
        return max(choices, key=lambda choice: choice.accuracy)


def _features(traits: Traits) -> Floats:
    derived = derived_features(traits.bills_kwh).values()
    return np.column_stack((traits.bills_kwh, *derived, traits.statics, traits.ami))


def _completed(kwh: Floats) -> Floats:
    """The paper's homes have every month. Where one of ours lacks a month, the fleet's median stands in."""
    typical = known_median(kwh)
    return np.where(np.isnan(kwh), np.where(np.isnan(typical), known_median(typical), typical), kwh)
