"""What the sightings in the mains say of an appliance's switches and of the sizes of its modes."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.device import Switch
from edged.nilm.learn.figures import apart, centre_and_spread, rounded
from edged.nilm.learn.modes import Visit
from edged.nilm.learn.sightings import Sighting, Sightings

PRIOR_SPREAD = 0.03  # of a step
PRIOR_SPREAD_W = 2.0
PRIOR_SPREAD_VAR = 0.1
SHARED = 0.8  # of that spread, between runs
APPARENT = 1.7  # a mains that shows less than this many times the plug's step may be reading apparent power
PRIOR_MISSED, PRIOR_SWITCHES = 0.05, 3
TIMES = 9  # a dwell is summed up by this many typical times
LONG_WAIT_S = 3600.0
LEANING = 0.7  # the weight of a mode's size at the plug, beside one step in the mains


def prior_spread_w(mains_w: float, plug_w: float) -> float:
    """Apparent power depends on what else is running, by as much as it differs from the plug's."""
    return max(PRIOR_SPREAD * mains_w, abs(mains_w - plug_w) / 2 if mains_w < APPARENT * plug_w else 0)


def fit_switch(sightings: Sequence[Sighting], plug_w: float, shared_w: float, timed: bool) -> Switch:
    """`shared_w` is the part of the step's spread that the two modes' own sizes account for."""
    changes = [sighting.change for sighting in sightings if sighting.change]
    missed = (len(sightings) - len(changes) + PRIOR_SWITCHES * PRIOR_MISSED) / (len(sightings) + PRIOR_SWITCHES)
    figures = {"seen": len(sightings), "missed": rounded(missed, 2), "after_s": _times_s(sightings) if timed else ()}
    if changes:
        steps_w = _steps_w(sightings)
        size_w = abs(float(np.median(steps_w)))
        prior_w = PRIOR_SPREAD_W + prior_spread_w(size_w, abs(plug_w))
        step_w, spread_w = centre_and_spread(steps_w, prior_w, np.array([change.error_w for change in changes]))
        figures |= {"step_w": rounded(step_w, 4), "spread_w": rounded(max(apart(spread_w, shared_w), spread_w / 2))}
        if reactive := [(change.step_var, change.error_var) for change in changes if change.reactive]:
            steps_var, errors_var = np.array(reactive).T
            prior_var = PRIOR_SPREAD_W + PRIOR_SPREAD_VAR * (abs(float(np.median(steps_var))) + size_w / 10)
            step_var, spread_var = centre_and_spread(steps_var, prior_var, errors_var)
            figures |= {"step_var": rounded(step_var), "spread_var": rounded(spread_var)}
    return Switch.model_validate(figures)


def mains_levels_w(levels_w: Sequence[float], sightings: Sightings) -> Floats:
    """Each mode's size in the mains: the sizes whose differences best fit the steps, leaning on the plug's."""
    unit = np.eye(len(levels_w))
    rows, targets = [*(LEANING * unit)], [LEANING * level_w for level_w in levels_w]
    for (before, after), alike in sightings.items():
        if len(steps_w := _steps_w(alike)):
            rows.append(np.sqrt(len(steps_w)) * (unit[after] - unit[before]))
            targets.append(np.sqrt(len(steps_w)) * np.median(steps_w))
    mains_w = np.append(0, np.linalg.lstsq(np.array(rows)[:, 1:], targets)[0])
    at_least_half_w: Floats = np.maximum(mains_w, np.array(levels_w) / 2)
    return at_least_half_w


def run_spread_w(mode: int, sightings: Sightings, step_prior_w: float) -> float:
    """The spread between runs: the part of a step up that comes back in the step down."""
    into: dict[Visit, float] = {}
    out_of: dict[Visit, float] = {}
    for (before, after), alike in sightings.items():
        if mode in (before, after) and len(steps_w := _steps_w(alike)):
            seen = zip((sighting for sighting in alike if sighting.change), steps_w - np.median(steps_w), strict=True)
            if after == mode:
                into |= {sighting.after: excess_w for sighting, excess_w in seen}
            else:
                out_of |= {sighting.before: -excess_w for sighting, excess_w in seen}
    prior_w = SHARED * step_prior_w
    if into and not out_of:  # only starts were recorded; a stop takes away what the start added
        return 0.9 * centre_and_spread(np.array([*into.values()]), prior_w)[1]
    if not (pairs := [(into[visit], out_of[visit]) for visit in into if visit in out_of]):
        return prior_w
    ups_w, downs_w = np.array(pairs).T
    return apart(
        centre_and_spread((ups_w + downs_w) / 2, prior_w)[1], centre_and_spread((ups_w - downs_w) / 2, prior_w / 2)[1]
    )


def _steps_w(sightings: Sequence[Sighting]) -> Floats:
    return np.array([sighting.step_w for sighting in sightings if sighting.change])


def _times_s(sightings: Sequence[Sighting]) -> tuple[float, ...]:
    """A long wait that began before the recording did is, on average, twice what was seen of it."""
    stays = [sighting.before for sighting in sightings]
    lasts_s = [stay.lasts_s for stay in stays if stay.first]
    lasts_s += [2 * stay.lasts_s for stay in stays if not stay.first and not stay.mode and stay.lasts_s > LONG_WAIT_S]
    count = min(len(lasts_s), TIMES)
    return tuple(rounded(sorted(lasts_s)[(2 * index + 1) * len(lasts_s) // (2 * count)]) for index in range(count))
