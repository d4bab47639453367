"""What a home's bills and statics say of it, measured against a fleet."""

from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Flags, Floats, known_median
from edged.gemello.homes import Homes
from edged.gemello.monthly import baseload_kwh

BASELOAD, LEVEL, AREA, ROOMS, OCCUPANTS, SWING, TILT, SKEW, JITTER = range(9)  # the columns of `Traits.scores`

FLOOR_KWH = 5.0  # an empty house, so that every bill has a logarithm
LEAST_STATICS = (200.0, 1.0, 0.7)  # likewise
CLIP = 3.0  # standard deviations: nothing is extrapolated further
UNLIKE = 4.0  # standard deviations over size, area and season together
CHANGE = 5.0  # standard errors; above the usual 3, since 60 runs of months are tried and bills have heavy tails
CHANGE_RATIO = 1.5  # a smaller step does not spoil a match

_APART = np.abs(np.arange(12) - np.arange(12)[:, None])
# How log bills vary, for a fleet too small to say: in level, by season, and from month to month.
_PRIOR_COVARIANCE = 0.2 + 0.02 * (np.cos(_APART * np.pi / 6) + np.cos(_APART * np.pi / 3)) + 0.015 * np.eye(12)
_PRIOR_HOMES = 8
_RUNS = np.array([np.roll(np.arange(12) < n, start) for n in range(2, 7) for start in range(12)], np.float64).T


@dataclass(frozen=True, slots=True)
class Traits:
    """A row a home."""

    bills_kwh: Floats  # with unknown months filled in
    unusual: Floats  # log of each month's bill over that of a typical home of the same level
    scores: Floats  # a column a trait, in standard deviations from the fleet's median; unknown is 0
    occupants: Floats  # log of their number over the fleet's median; unknown is 0
    statics: Floats  # unknown is the fleet's median
    ami: Floats  # scored like the traits

    def __getitem__(self, rows: Flags) -> "Traits":
        return Traits(*(getattr(self, name)[rows] for name in self.__slots__))


class Scale:
    """Scores columns by a median and a spread that a few wild values cannot move."""

    def __init__(self, columns: Floats, least_spread: float = 1e-9) -> None:
        self.median = known_median(columns)
        known = [column[~np.isnan(column)] for column in columns.T]
        spreads = [np.clip(k, *np.percentile(k, (3, 97))).std() if len(k) else 1.0 for k in known]
        self._spread = np.maximum(spreads, least_spread)

    def scores(self, columns: Floats, limit: float = CLIP) -> Floats:
        scores: Floats = np.clip(np.nan_to_num((columns - self.median) / self._spread), -limit, limit)
        return scores


class FleetNorms:
    """The fleet's usual bills and their usual variation."""

    def __init__(self, fleet: Homes) -> None:
        logs = _logs(fleet.bills_kwh)
        level = known_median(logs, axis=1)[:, None]
        self._mean = known_median(level) + np.nan_to_num(known_median(logs - level))
        whole = logs[np.isfinite(logs).all(axis=1)]
        if len(whole) >= _PRIOR_HOMES:
            self._mean = whole.mean(axis=0)
        apart = whole - self._mean
        self._covariance = (apart.T @ apart + _PRIOR_HOMES * _PRIOR_COVARIANCE) / (len(whole) + _PRIOR_HOMES)
        bills_kwh = self._filled(fleet.bills_kwh)
        self._shape = np.median(_less_mean(_logs(bills_kwh)), axis=0)
        unusual = _less_mean(_logs(bills_kwh)) - self._shape
        self._components = np.linalg.eigh(unusual.T @ unusual)[1][:, :-4:-1]
        self._scale = Scale(raw := self._raw(fleet, bills_kwh)[0], least_spread=0.03)
        self._statics = np.nan_to_num(known_median(_statics(fleet)))
        self._unlike = max(UNLIKE, np.percentile(self._oddness(raw), 95, method="lower"))
        self.ami_names = list(fleet.ami)
        self._ami_scale = Scale(fleet.ami_columns(self.ami_names))

    def traits(self, homes: Homes) -> Traits:
        bills_kwh = self._filled(homes.bills_kwh)
        raw, unusual = self._raw(homes, bills_kwh)
        return Traits(
            bills_kwh,
            unusual,
            self._scale.scores(raw),
            np.clip(np.nan_to_num(raw[:, OCCUPANTS] - self._scale.median[OCCUPANTS]), -1.5, 1.5),
            np.where(np.isnan(statics := _statics(homes)), self._statics, statics),
            self._ami_scale.scores(homes.ami_columns(self.ami_names)),
        )

    def is_unlike(self, homes: Homes, traits: Traits) -> Flags:
        unlike: Flags = self._oddness(self._raw(homes, traits.bills_kwh)[0]) > self._unlike
        return unlike

    def has_changed(self, traits: Traits) -> Flags:
        """Whether a run of months stands above or below the rest by more than the seasons explain.

        Each column is the latest of its month, so a change in use may begin at any month and wrap round the year.
        """
        weighted = np.linalg.solve(self._covariance, _RUNS)
        precision = (weighted * _RUNS).sum(axis=0)
        step = np.abs((_logs(traits.bills_kwh) - self._mean) @ weighted) / precision
        changed: Flags = (step > np.maximum(CHANGE / np.sqrt(precision), np.log(CHANGE_RATIO))).any(axis=1)
        return changed

    def _oddness(self, raw: Floats) -> Floats:
        scores = self._scale.scores(raw, np.inf)[:, [LEVEL, AREA, SWING, TILT]]
        oddness: Floats = np.sqrt((scores * scores).sum(axis=1))
        return oddness

    def _raw(self, homes: Homes, bills_kwh: Floats) -> tuple[Floats, Floats]:
        logs = _logs(bills_kwh)
        unusual = _less_mean(logs) - self._shape
        jitter = np.abs(unusual - (np.roll(unusual, 1, axis=1) + np.roll(unusual, -1, axis=1)) / 2).mean(axis=1)
        whole = np.isfinite(homes.bills_kwh).all(axis=1)  # months that were filled in are too smooth to judge
        columns = (
            _logs(baseload_kwh(bills_kwh)),
            logs.mean(axis=1),
            np.log(np.maximum(_statics(homes), LEAST_STATICS)),
            unusual @ self._components,
            np.where(whole, np.log(jitter + 0.005), np.nan),
        )
        return np.column_stack(columns), unusual

    def _filled(self, bills_kwh: Floats) -> Floats:
        """An unknown month gets its expected value given the known ones, taking log bills as jointly normal."""
        filled = bills_kwh.copy()
        rows = np.isnan(bills_kwh).any(axis=1)
        known = ~np.isnan(bills_kwh[rows])
        among_known = np.where(known[:, :, None] & known[:, None, :], self._covariance, np.eye(12))
        weights = np.linalg.solve(among_known, np.nan_to_num(_logs(bills_kwh[rows]) - self._mean)[..., None])[..., 0]
        filled[rows] = np.where(known, bills_kwh[rows], np.exp(self._mean + weights @ self._covariance))
        return filled


def _statics(homes: Homes) -> Floats:
    """A home may have no occupants, but no area or no rooms stands for unknown."""
    return np.where(homes.statics > (0, 0, -1), homes.statics, np.nan)


def _logs(kwh: Floats) -> Floats:
    return np.log(np.maximum(kwh, FLOOR_KWH))


def _less_mean(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    return centred
