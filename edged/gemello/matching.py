"""A fleet, made ready to break down other homes by any method."""

from typing import Literal, Protocol, get_args

import numpy as np

from edged.base.arrays import Flags, Floats, Indices, known_median
from edged.gemello.accuracy import scored_months
from edged.gemello.breakdown import RANGE, Breakdown, Estimate, missing_bills, within_bills
from edged.gemello.homes import Homes, any_known
from edged.gemello.traits import FleetNorms, Traits
from edged.gemello.twins import Twins

Method = Literal["twins", "totals", "paper"]
METHODS: tuple[Method, ...] = get_args(Method)

FEWEST_HOMES = 2  # with one, none can be left out to see how far off it is
FEWEST_WITH_AMI = 10
FEWEST_FOR_A_MONTH = 9  # with fewer, no two of a month's errors enclose 80%, and all months are pooled
SMALL_KWH = 0.05  # gives zero a logarithm


class Estimator(Protocol):
    left_out_kwh: Floats  # each fleet home's estimate from the others

    def estimate(self, traits: Traits) -> tuple[Floats, Indices]:
        """Each home's energy by month, and its twins."""


class Matcher:
    def __init__(self, fleet: Homes, method: Method = "twins") -> None:
        self._method, self._norms = method, FleetNorms(fleet)
        traits, has_ami = self._norms.traits(fleet), self._has_ami(fleet)
        self._models: dict[str, _ApplianceModel] = {}
        self._ami_models: dict[str, _ApplianceModel] = {}
        for name in fleet.appliances_kwh:
            if (cohort := fleet.cohort(name)).sum() >= FEWEST_HOMES:
                self._models[name] = _ApplianceModel(method, name, fleet[cohort], traits[cohort], use_ami=False)
            if (cohort & has_ami).sum() >= FEWEST_WITH_AMI:
                self._ami_models[name] = _ApplianceModel(method, name, fleet[cohort], traits[cohort], use_ami=True)

    def match(self, homes: Homes) -> Breakdown:
        traits, has_ami = self._norms.traits(homes), self._has_ami(homes)
        appliances = {name: model.estimate(traits) for name, model in self._models.items()}
        for name, model in self._ami_models.items() if has_ami.any() else ():
            appliances[name] = _overlaid(appliances[name], has_ami, model.estimate(traits[has_ami]))
        flags = missing_bills(homes.bills_kwh) | {
            "unlike_fleet": self._norms.is_unlike(homes, traits),
            "use_changed": self._norms.has_changed(traits),
        }
        if self._method != "paper":
            appliances = within_bills(appliances, traits.bills_kwh)
        return Breakdown(homes.ids, appliances, flags)

    def _has_ami(self, homes: Homes) -> Flags:
        return any_known(homes.ami_columns(self._norms.ami_names))


class _ApplianceModel:
    """One appliance. Its errors on the fleet homes, each left out, give the range and take out the bias."""

    def __init__(self, method: Method, appliance: str, cohort: Homes, traits: Traits, use_ami: bool) -> None:
        kwh, self._ids = cohort.appliances_kwh[appliance], cohort.ids
        self._estimator: Estimator
        if method == "paper":
            from edged.gemello.paper import Neighbours  # scikit-learn takes a second to load

            self._estimator = Neighbours(traits, kwh, scored_months(appliance, kwh), use_ami)
        else:
            self._estimator = Twins(traits, kwh, use_ami)
        left_out_kwh = self._estimator.left_out_kwh
        self._low, self._high = _error_bounds((kwh + SMALL_KWH) / (left_out_kwh + SMALL_KWH))
        self._factor = np.ones(12)
        if method == "twins":
            self._factor[known_median(kwh) == 0] = 0.0  # where most of the fleet used nothing, so does this home
        elif method == "totals":
            true, estimated = np.nansum(kwh, axis=0), (left_out_kwh * np.isfinite(kwh)).sum(axis=0)
            self._factor = np.divide(
                true, estimated, out=np.full(12, true.sum() / estimated.sum()), where=estimated > 0
            )

    def estimate(self, traits: Traits) -> Estimate:
        raw_kwh, twins = self._estimator.estimate(traits)
        kwh = raw_kwh * self._factor
        low_kwh, high_kwh = ((raw_kwh + SMALL_KWH) * bound - SMALL_KWH for bound in (self._low, self._high))
        return Estimate(kwh, np.clip(low_kwh, 0.0, kwh), np.maximum(high_kwh, kwh), self._ids[twins])


def _error_bounds(ratios: Floats) -> Floats:
    """For each month, the ranks between which a new home's ratio falls with the wanted chance."""
    months = [month[~np.isnan(month)] for month in ratios.T]
    samples = [month if len(month) >= FEWEST_FOR_A_MONTH else np.concatenate(months) for month in months]
    return np.column_stack([np.quantile(s, ((1 - RANGE) / 2, (1 + RANGE) / 2), method="weibull") for s in samples])


def _overlaid(estimate: Estimate, rows: Flags, better: Estimate) -> Estimate:
    twins = np.full((len(rows), max(estimate.twins.shape[1], better.twins.shape[1])), "", object)
    twins[~rows, : estimate.twins.shape[1]], twins[rows, : better.twins.shape[1]] = estimate.twins[~rows], better.twins
    estimate.kwh[rows], estimate.low_kwh[rows], estimate.high_kwh[rows] = better.kwh, better.low_kwh, better.high_kwh
    return Estimate(estimate.kwh, estimate.low_kwh, estimate.high_kwh, twins)
