"""How well a fleet breaks down homes that it has not seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edged.base.arrays import Floats, Indices, known_median
from edged.gemello.accuracy import accuracy, scored_months, standard_error
from edged.gemello.breakdown import Estimate
from edged.gemello.homes import Homes
from edged.gemello.matching import FEWEST_HOMES, Matcher, Method
from edged.gemello.national import national_breakdown

Predictor = Callable[[Homes, Homes], Mapping[str, Estimate]]
"""From a fleet and the homes to break down. Only the oracle looks at their appliances."""

FLEET_SIZES = (3, 7, 15, 30, 60, 120, 240)
SIZE_DRAWS = 10  # fleets of each size
ORACLE_SHORTLIST = 300  # homes whose pairs are tried


@dataclass(frozen=True, slots=True)
class FleetScore:
    homes: int
    accuracy: float
    standard_error: float
    bias: float  # estimated energy over true energy
    in_range: float  # the share of months in which the range held the truth


def matching(method: Method, *, use_ami: bool = True) -> Predictor:
    def predict(fleet: Homes, homes: Homes) -> Mapping[str, Estimate]:
        # The paper's appliances do not share a bill, so those that will not be scored need not be fitted.
        wanted = {
            name: kwh for name, kwh in fleet.appliances_kwh.items() if method != "paper" or homes.cohort(name).any()
        }
        matcher = Matcher(replace(fleet, appliances_kwh=wanted, ami=fleet.ami if use_ami else {}), method)
        return matcher.match(homes).appliances

    return predict


def no_fleet(_: Homes, homes: Homes) -> Mapping[str, Estimate]:
    return national_breakdown(homes).appliances


def fleet_median(fleet: Homes, homes: Homes) -> Mapping[str, Estimate]:
    medians = {name: np.nan_to_num(known_median(kwh)) for name, kwh in fleet.appliances_kwh.items()}
    return {name: _bare(np.tile(median, (len(homes), 1))) for name, median in medians.items()}


def oracle(fleet: Homes, homes: Homes) -> Mapping[str, Estimate]:
    """The best one or two fleet homes, picked with the truth in hand: what perfect matching could give."""
    estimates = {}
    for name, kwh in fleet.appliances_kwh.items():
        if fleet.cohort(name).any():
            months, best_kwh = scored_months(name, kwh), np.zeros((len(homes), 12))
            lenders = np.nan_to_num(kwh[fleet.cohort(name)][:, months])
            for home in np.flatnonzero(homes.cohort(name)):
                truth = homes.appliances_kwh[name][home, months]
                near = lenders[np.argsort(-accuracy(lenders, truth).sum(axis=1))[:ORACLE_SHORTLIST]]
                first, second = np.triu_indices(len(near))
                pairs = (near[first] + near[second]) / 2
                best_kwh[home, months] = pairs[accuracy(pairs, truth).sum(axis=1).argmax()]
            estimates[name] = _bare(best_kwh)
    return estimates


def cross_validate(
    fleet: Homes, predictor: Predictor, folds: int, advance: Callable[[int], object] = lambda _: None
) -> dict[str, FleetScore]:
    """Folds go by row number. As many folds as homes leaves one out at a time."""
    figures = {name: np.full((3, len(fleet), 12), np.nan) for name in fleet.appliances_kwh}
    for fold in range(min(folds, len(fleet))):
        asked = np.arange(len(fleet)) % folds == fold
        for name, estimate in predictor(fleet[~asked], fleet[asked]).items():
            if name in figures:
                figures[name][:, asked] = estimate.kwh, estimate.low_kwh, estimate.high_kwh
        advance(1)
    scores = {name: _score(name, fleet.appliances_kwh[name], *figures[name]) for name in figures}
    return {name: score for name, score in scores.items() if score}


def cohorts(fleet: Homes) -> Iterator[tuple[str, Homes]]:
    """For each appliance, the homes that have it in every scored month, with that appliance alone."""
    for name, kwh in fleet.appliances_kwh.items():
        if (whole := fleet.cohort(name) & np.isfinite(kwh[:, scored_months(name, kwh)]).all(axis=1)).any():
            yield name, replace(fleet, appliances_kwh={name: kwh})[whole]


def accuracy_with(cohort: Homes, choices: Sequence[Indices], predictor: Predictor) -> Floats:
    """For each choice of homes to submeter, the accuracy on the rest."""
    [(name, kwh)] = cohort.appliances_kwh.items()
    months, results = scored_months(name, kwh), []
    for chosen in choices:
        rest = cohort[np.setdiff1d(np.arange(len(cohort)), chosen)]
        estimate = predictor(cohort[chosen], rest)[name]
        results.append(accuracy(estimate.kwh, rest.appliances_kwh[name])[:, months].mean())
    return np.array(results)


def random_choices(homes: int, count: int, draws: int) -> list[Indices]:
    random = np.random.default_rng(0)
    return [random.choice(homes, count, replace=False) for _ in range(draws)]


def by_fleet_size(fleet: Homes, predictor: Predictor) -> dict[str, dict[int, Floats]]:
    """The paper's figure 6: for each appliance and size, the accuracy of fleets drawn at random."""
    return {
        name: {
            size: accuracy_with(cohort, random_choices(len(cohort), size, SIZE_DRAWS), predictor)
            for size in FLEET_SIZES
            if size <= len(cohort) * 2 / 3  # enough are left to score
        }
        for name, cohort in cohorts(fleet)
    }


def _score(appliance: str, truth: Floats, kwh: Floats, low_kwh: Floats, high_kwh: Floats) -> FleetScore | None:
    months = scored_months(appliance, truth)
    homes = np.isfinite(truth + kwh)[:, months].all(axis=1)
    if homes.sum() < FEWEST_HOMES or not months.any():
        return None
    truth, kwh, low_kwh, high_kwh = (figure[np.ix_(homes, months)] for figure in (truth, kwh, low_kwh, high_kwh))
    by_home = accuracy(kwh, truth).mean(axis=1)
    return FleetScore(
        homes=len(by_home),
        accuracy=by_home.mean(),
        standard_error=standard_error(by_home),
        bias=kwh.sum() / truth.sum() if truth.any() else np.nan,
        in_range=np.nan if np.isnan(low_kwh).any() else ((low_kwh <= truth) & (truth <= high_kwh)).mean(),
    )


def _bare(kwh: Floats) -> Estimate:
    no_range = np.full_like(kwh, np.nan)
    return Estimate(kwh, no_range, no_range, np.empty((len(kwh), 0), object))
