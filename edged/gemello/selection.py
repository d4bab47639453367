"""Which homes to submeter: the middle one of each cluster, as the paper suggests in section 3."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from edged.gemello.evaluation import accuracy_with, cohorts, matching, random_choices
from edged.gemello.homes import Homes
from edged.gemello.matching import FEWEST_HOMES
from edged.gemello.traits import AREA, BASELOAD, LEVEL, OCCUPANTS, SWING, Yardstick
from edged.meter.frames import Floats, Indices

CLUSTERED = [BASELOAD, LEVEL, AREA, OCCUPANTS, SWING]
SAMPLE_HOMES = 20_000  # more do not move the clusters
RUN_HOMES = 50_000
DRAWS = 30


@dataclass(frozen=True, slots=True)
class Comparison:
    chosen: float
    at_random: Floats  # one a draw


class Selection:
    def __init__(self, homes: Homes, count: int) -> None:
        sample = np.random.default_rng(0).permutation(len(homes))[:SAMPLE_HOMES]
        yardstick = Yardstick(homes[sample])
        runs = (homes[first : first + RUN_HOMES] for first in range(0, len(homes), RUN_HOMES))
        self._places = np.concatenate([yardstick.traits(run).scores[:, CLUSTERED] for run in runs])
        self._sample = self._places[sample]
        clusters = min(count, len(np.unique(self._sample, axis=0)))
        centres = KMeans(clusters, n_init=10, random_state=0).fit(self._sample).cluster_centers_
        chosen: list[int] = []
        for centre in np.resize(centres, (count, centres.shape[1])):
            distance = ((self._places - centre) ** 2).sum(axis=1)
            distance[chosen] = np.inf
            chosen.append(int(distance.argmin()))
        self.chosen: Indices = np.array(chosen)

    def stands_for(self) -> Indices:
        """For each chosen home, the number of homes to which it is the nearest."""
        nearest = pairwise_distances_argmin_min(self._places, self._places[self.chosen])[0]
        return np.bincount(nearest, minlength=len(self.chosen))

    def distance(self) -> Comparison:
        """From a home to the nearest submetered one, on average: this needs no truth."""
        choices = [self.chosen, *random_choices(len(self._places), len(self.chosen), DRAWS)]
        means = [pairwise_distances_argmin_min(self._sample, self._places[choice])[1].mean() for choice in choices]
        return Comparison(means[0], np.array(means[1:]))


def trial(fleet: Homes, count: int) -> dict[str, Comparison]:
    """Where the truth is known: for each appliance, choose among the homes that have it, and break down the rest."""
    results = {}
    for name, cohort in cohorts(fleet):
        if FEWEST_HOMES <= count <= len(cohort) - FEWEST_HOMES:
            choices = [Selection(cohort, count).chosen, *random_choices(len(cohort), count, DRAWS)]
            accuracies = accuracy_with(cohort, choices, matching("twins"))
            results[name] = Comparison(accuracies[0], accuracies[1:])
    return results
