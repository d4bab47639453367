"""Which homes to submeter: the middle one of each cluster, as the paper suggests in section 3."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from edged.base.arrays import Floats, Indices
from edged.gemello.evaluation import accuracy_with, cohorts, matching, random_choices
from edged.gemello.homes import Homes
from edged.gemello.matching import FEWEST_HOMES
from edged.gemello.traits import AREA, BASELOAD, JITTER, LEVEL, OCCUPANTS, SWING, FleetNorms

CLUSTERED = [BASELOAD, LEVEL, AREA, OCCUPANTS, SWING]
INWARD = 0.7  # a home on the fleet's side of a cluster's centre is less likely to be an oddity
SAMPLE_HOMES = 20_000  # more do not move the clusters
RUN_HOMES = 50_000
DRAWS = 20
POOL = 0.6  # of the homes, from which each draw of a trial chooses


@dataclass(frozen=True, slots=True)
class Comparison:
    chosen: Floats  # one a draw, or one for all
    at_random: Floats


class Selection:
    def __init__(self, homes: Homes, count: int) -> None:
        sample = np.random.default_rng(0).permutation(len(homes))[:SAMPLE_HOMES]
        norms = FleetNorms(homes[sample])
        runs = (homes[first : first + RUN_HOMES] for first in range(0, len(homes), RUN_HOMES))
        scores = np.concatenate([norms.traits(run).scores for run in runs])
        self._points = scores[:, CLUSTERED]
        # A home with erratic bills or unknown statics is a poor one to learn from.
        handicap = np.maximum(scores[:, JITTER] + 0.5, 0.0) ** 2 / 2 + np.isnan(homes.statics).mean(axis=1)
        self._sample = self._points[sample]
        clusters = min(count, len(np.unique(self._sample, axis=0)))
        centres = KMeans(clusters, n_init=3, random_state=0).fit(self._sample).cluster_centers_
        chosen: list[int] = []
        for centre in np.resize(centres, (count, centres.shape[1])):
            distance = ((self._points - INWARD * centre) ** 2).sum(axis=1) + handicap
            distance[chosen] = np.inf
            chosen.append(int(distance.argmin()))
        self.chosen: Indices = np.array(chosen)

    def stands_for(self) -> Indices:
        """For each chosen home, the number of homes to which it is the nearest."""
        nearest = pairwise_distances_argmin_min(self._points, self._points[self.chosen])[0]
        return np.bincount(nearest, minlength=len(self.chosen))

    def distance(self) -> Comparison:
        """From a home to the nearest submetered one, on average: this needs no truth."""
        choices = [self.chosen, *random_choices(len(self._points), len(self.chosen), DRAWS)]
        means = [pairwise_distances_argmin_min(self._sample, self._points[choice])[1].mean() for choice in choices]
        return Comparison(np.array(means[:1]), np.array(means[1:]))


def trial(fleet: Homes, count: int) -> dict[str, Comparison]:
    """Where the truth is known: for each appliance, choose among the homes that have it, and break down the rest.

    One choice is mostly luck, so each draw chooses afresh from a part of the homes.
    """
    results = {}
    for name, cohort in cohorts(fleet):
        if FEWEST_HOMES <= count < POOL * len(cohort) - 1:
            pools = random_choices(len(cohort), int(POOL * len(cohort)), DRAWS)
            choices = [pool[Selection(cohort[pool], count).chosen] for pool in pools], [pool[:count] for pool in pools]
            results[name] = Comparison(*(accuracy_with(cohort, each, matching("twins")) for each in choices))
    return results
