"""Forward selection of on/off loads. The bank finds each proposal's runs, and it is fitted to those.

It is worth having if it then makes the signal likelier than the unknown-load process does.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edged.nilm.bank.observations import Observation
from edged.nilm.discover.decoding import QUICK, Decoding, background_beside, decode
from edged.nilm.discover.fridges import in_rhythm, is_fridge, rhythm_of
from edged.nilm.discover.loads import Load, fit_load
from edged.nilm.discover.pulses import LONGEST_S, size_of
from edged.nilm.discover.survey import Survey

FEWEST_RUNS = 4
SHORTEST_RUN_S = 90.0
LEAST_SHOWN = 0.3  # of its switches, by an edge of their own
LONG_RUN_S, LONG_SHOWN = 7200.0, 0.65  # the level alone favours any load that is long on, so such a one must show more
LEVEL_PER_STEP = (0.5, 2.0)  # spikes make edges but no level, and a level far above the edges is some larger load's
REFITS = 2

# In log likelihood.
COST, COST_A_RUN = 8.0, 0.2
FRIDGE_COST, FRIDGE_COST_A_RUN = 3.0, 0.1  # nearly every home has one, and most have more
HOPELESS = 12.0  # a proposal that loses this much is not fitted again
TOLERATED_LOSS = 5.0  # a fit to more of the runs is better, even if it loses this much


class Trial(NamedTuple):
    load: Load
    log_likelihood: float
    margin: float  # by which it is worth having


class Selection:
    def __init__(self, survey: Survey, known: Sequence[Load]) -> None:
        """The `known` loads are followed together with the proposals, and are not changed."""
        self._survey = survey
        self._known = list(known)
        self.loads: list[Load] = []
        self.observations_decoded = 0
        self._log_likelihood = self._decode([]).log_likelihood

    @property
    def edges(self) -> set[Observation]:
        return {edge for load in (*self._known, *self.loads) for edge in load.edges}

    def trial(self, proposal: Load) -> Trial:
        best = self._judged(proposal)
        for _ in range(REFITS):
            if best.log_likelihood < self._log_likelihood - HOPELESS:
                break
            trial = self._judged(refitted(self._survey, best.load, starts=False))
            if (
                trial.log_likelihood < best.log_likelihood - TOLERATED_LOSS
                or trial.margin < min(best.margin, 0) - HOPELESS
            ):
                break
            best = trial
        return best

    def keep(self, load: Load) -> None:
        """The earlier loads may have had some of its runs, and are fitted again if that helps."""
        as_they_are = self._decode([*self.loads, load])
        again = self._decode([refitted(self._survey, load, starts=False) for load in as_they_are.loads])
        is_better = again.log_likelihood > as_they_are.log_likelihood and all(
            is_real(self._survey, load) for load in again.loads
        )
        decoding = again if is_better else as_they_are
        self.loads = decoding.loads
        self._log_likelihood = decoding.log_likelihood

    def _judged(self, proposal: Load) -> Trial:
        decoding = self._decode([*self.loads, proposal])
        load = decoding.loads[-1]
        if not is_real(self._survey, load):
            return Trial(load, decoding.log_likelihood, -np.inf)
        cost = FRIDGE_COST + FRIDGE_COST_A_RUN * load.runs if is_fridge(load) else COST + COST_A_RUN * load.runs
        return Trial(load, decoding.log_likelihood, decoding.log_likelihood - self._log_likelihood - cost)

    def _decode(self, loads: Sequence[Load]) -> Decoding:
        self.observations_decoded += len(self._survey.observations)
        every = [*self._known, *loads]
        decoding = decode(self._survey, [load.device for load in every], background_beside(self._survey, every), QUICK)
        return replace(decoding, loads=decoding.loads[len(self._known) :])


def is_real(survey: Survey, load: Load) -> bool:
    """Whether its runs show as edges and as a level, and do not merely soak up whatever else is on."""
    on_s = rhythm_of(load).on_s
    return (
        load.runs >= FEWEST_RUNS
        and len(load.edges) > 2 * load.runs * (LONG_SHOWN if on_s > LONG_RUN_S else LEAST_SHOWN)
        and SHORTEST_RUN_S < on_s < LONGEST_S
        and LEVEL_PER_STEP[0] < _level_per_step(survey, load) < LEVEL_PER_STEP[1]
    )


def refitted(survey: Survey, load: Load, *, starts: bool) -> Load:
    """To its own stays. A run's level is that of its edges, where it has both."""
    for stay, following in pairwise(load.stays):
        if stay.mode and stay.edge and following.edge:
            stay.levels = [stay.levels[0]._replace(lasts_s=stay.lasts_s, watts=size_of(stay.edge, following.edge))]
    fitted = fit_load(survey, in_rhythm(load.stays) if is_fridge(load) else load.stays, starts=starts)
    return replace(fitted, stays=load.stays) if fitted else load


def _level_per_step(survey: Survey, load: Load) -> float:
    """By what share of its size the house typically stands higher in the first minutes of a run than before it."""
    lifts = []
    for stay in load.stays:
        if stay.mode and stay.edge:
            before_w = survey.house_w(stay.start_s - 240, stay.start_s - 60)
            during_w = survey.house_w(stay.start_s + 60, stay.start_s + 240)
            if len(before_w) and len(during_w):
                lifts.append((np.median(during_w) - np.median(before_w)) / stay.level_w)
    return float(np.median(lifts) if lifts else 0)
