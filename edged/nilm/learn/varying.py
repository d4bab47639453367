"""Loads that take any power between limits: a heat pump, a charger that follows the sun, or the end of a charge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.device import Varying
from edged.nilm.learn.figures import rounded, weighted_median
from edged.nilm.learn.stays import Stay, joined, switches, typical_w

LEAST_W = 400.0  # smaller loads are lost in the drift of the rest of the house
STEADY = 0.1  # a switched load keeps within this share of one of a few levels
STEADY_LEVELS = 2
STEADY_SHARE = 0.6  # for this share of its energy
LONG_S = 900.0  # and a varying one runs for at least so long at a time
TAPER_S = 180.0


class VaryingRange(NamedTuple):
    """What a varying mode does."""

    low_w: float
    high_w: float
    spread_w: float
    varying: Varying


def varying_stays(stays: Sequence[Stay], drifts: Floats) -> list[Stay] | None:
    """As off and on, if the load varies."""
    lasts_s, watts, wander_w = np.array([level for stay in stays for level in stay.levels]).T
    energy = lasts_s * watts
    if not energy.any() or (usual_w := weighted_median(watts, energy)) < LEAST_W:
        return None
    # The share of each level's time that lies near it, if it wanders evenly.
    steady = energy * np.minimum(STEADY * watts / (2 * wander_w + 1e-9), 1)
    steady_energy = 0.0
    for _ in range(STEADY_LEVELS):
        centres_w = np.geomspace(usual_w / 8, usual_w * 4, 120)[:, None]
        near = np.abs(watts - centres_w) < STEADY * centres_w
        best = near[(near @ steady).argmax()]
        steady_energy += steady[best].sum()
        steady[best] = 0
    result = joined(stays, (watts > 0.03 * usual_w).astype(int))
    runs_s, runs_j = np.array([(stay.lasts_s, stay.lasts_s * stay.level_w) for stay in result if stay.mode]).T
    moves_w = drifts[:, 3][drifts[:, 3] > STEADY * usual_w]
    ramped_w = moves_w.sum() + sum(abs(stay.plug_step_w) for stay in stays if stay.is_gradual)
    stepped_w = sum(abs(stay.plug_step_w) for stay in stays if not stay.is_gradual)
    if (steady_energy > STEADY_SHARE * energy.sum() and ramped_w < stepped_w) or weighted_median(
        runs_s, runs_j
    ) < LONG_S:
        return None
    return with_any_edges(result)


def tapered_stays(stays: Sequence[Stay]) -> list[Stay] | None:
    """As off, a taper and on, if most of the load's long runs at full power end by falling slowly."""
    running = [stay for stay in stays if stay.level_w]
    if not running or (full_w := typical_w(running)) < 2.5 * LEAST_W:
        return None
    result = joined(stays, [(stay.level_w > 0.03 * full_w) + (stay.level_w > 0.9 * full_w) for stay in stays])
    endings = [after for before, after in switches(result) if before.mode == 2 and before.lasts_s > 2 * LONG_S]
    tapers = [stay for stay in endings if stay.mode == 1 and stay.lasts_s > TAPER_S and stay.level_w > 0.15 * full_w]
    return with_any_edges(result) if len(tapers) > len(endings) / 2 else None


def with_any_edges(stays: list[Stay]) -> list[Stay]:
    """Steps into and out of a varying mode have no usual size."""
    for _, stay in switches(stays):
        stay.edge = min(stay.nearby, key=lambda edge: abs(edge.step_w - stay.plug_step_w), default=None)
    return stays


def fit_range(stays: Sequence[Stay], steps: Sequence[Stay], drifts: Floats) -> VaryingRange:
    """`steps` are the stays that begin with one of the load's own edges, and `drifts` its moves between them."""
    edges_s = np.array([(stay.start_s, stay.end_s) for stay in stays]).ravel()
    lasts_s, watts, wander_w = np.array([level for stay in stays for level in stay.levels]).T
    usual_w = weighted_median(watts, lasts_s)
    _, levels_w, speeds_w, _ = drifts[edges_s.searchsorted(drifts[:, 0]) % 2 == 1].T
    stops_s = {stay.end_s for stay in stays}
    within = [stay for stay in steps if edges_s.searchsorted(stay.start_s) % 2 and stay.start_s not in stops_s]
    # Small steps count for little: they are lost among the house's own.
    sizes_w = np.array([0.3 * usual_w, *(abs(stay.plug_step_w) for stay in within)])
    large = sizes_w > 0.1 * usual_w
    sudden = [not stay.is_gradual for stay in within if abs(stay.plug_step_w) > 0.1 * usual_w]
    varying = Varying(
        drift_w=rounded(float(np.mean([0.02 * usual_w, *speeds_w]))),
        jumps_per_h=rounded(np.count_nonzero(large) / (lasts_s.sum() / 3600 + 0.1)),
        jump_w=rounded(float(np.median(sizes_w[large]))),
        sudden=rounded((sum(sudden) + 1) / (len(sudden) + 2), 2),
    )
    spread_w = float(np.average(np.abs(watts - usual_w) + wander_w, weights=lasts_s))
    return VaryingRange(0.03 * usual_w, 1.15 * max(watts.max(), levels_w.max(initial=0)), spread_w, varying)


def taper_range(full_w: float, lasts_s: float) -> VaryingRange:
    """Of a charge that dies away in this time."""
    varying = Varying(
        drift_w=rounded(full_w * 60 / lasts_s), jumps_per_h=rounded(3600 / lasts_s), jump_w=rounded(full_w / 3)
    )
    return VaryingRange(0.03 * full_w, full_w, full_w / 3, varying)
