"""What the mains' edges say of an appliance's switches, and of the sizes of its modes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.devices.device import Switch
from edged.nilm.learn.figures import apart, centre_and_spread, rounded
from edged.nilm.learn.profiles import Profile
from edged.nilm.learn.stays import Stay, switches

PRIOR_SPREAD = 0.03  # of a step
PRIOR_SPREAD_W = 2.0
PRIOR_SPREAD_VAR = 0.1
SHARED = 0.8  # of that spread, between runs
APPARENT = 1.7  # a mains that shows less than this many times the plug's step may be reading apparent power
PRIOR_MISSED, PRIOR_SWITCHES = 0.05, 3
LEANING = 0.7  # the weight of a mode's size at the plug, beside one step in the mains


class Step(NamedTuple):
    """One switch. Its size is between the two modes' levels, without their starts; NaN if the mains did not show it."""

    before: Stay
    after: Stay
    watts: float


Steps = dict[tuple[int, int], list[Step]]
"""By the modes before and after."""


def measure(stays: Sequence[Stay], profiles: Sequence[Profile]) -> Steps:
    """Size each step as the bank will: a rise by equation 5, and both without what is left of the start before."""
    steps: Steps = defaultdict(list)
    rises_w: dict[Stay, float] = {}
    for before, after in switches(stays):
        rises_w[after] = max(profiles[after.mode].level_w - profiles[before.mode].level_w, 0)
        step_w = np.nan
        if edge := after.edge:
            step_w = edge.step_w
            if step_w > 0 and rises_w[after]:
                profiles[after.mode].start.fit(edge)
                step_w = profiles[after.mode].start.input_w
            age_s = max(before.lasts_s - before.period_s, 0)
            step_w += rises_w.get(before, 0) * profiles[before.mode].start.transient(age_s, age_s + before.period_s)
        steps[before.mode, after.mode].append(Step(before, after, step_w))
    return dict(steps)


def prior_spread_w(mains_w: float, plug_w: float) -> float:
    """Apparent power depends on what else is running, by as much as it differs from the plug's."""
    return max(PRIOR_SPREAD * mains_w, abs(mains_w - plug_w) / 2 if mains_w < APPARENT * plug_w else 0)


def fit_switch(steps: Sequence[Step], plug_w: float, shared_w: float) -> Switch:
    """Its size alone. `shared_w` is the part of the step's spread that the two modes' own sizes account for."""
    edges = [step.after.edge for step in steps if step.after.edge]
    missed = (len(steps) - len(edges) + PRIOR_SWITCHES * PRIOR_MISSED) / (len(steps) + PRIOR_SWITCHES)
    figures = {"missed": rounded(missed, 2)}
    if edges:
        steps_w = _shown_w(steps)
        size_w = abs(float(np.median(steps_w)))
        prior_w = PRIOR_SPREAD_W + prior_spread_w(size_w, abs(plug_w))
        step_w, spread_w = centre_and_spread(steps_w, prior_w, np.array([edge.error_w for edge in edges]))
        figures |= {"step_w": rounded(step_w, 4), "spread_w": rounded(max(apart(spread_w, shared_w), spread_w / 2))}
        if reactive := [(edge.step_var, edge.error_var) for edge in edges if edge.reactive]:
            steps_var, errors_var = np.array(reactive).T
            prior_var = PRIOR_SPREAD_W + PRIOR_SPREAD_VAR * (abs(float(np.median(steps_var))) + size_w / 10)
            step_var, spread_var = centre_and_spread(steps_var, prior_var, errors_var)
            figures |= {"step_var": rounded(step_var), "spread_var": rounded(spread_var)}
    return Switch.model_validate(figures)


def fit_varying_switch(steps: Sequence[Step]) -> Switch:
    """Into or out of a varying mode, where steps are of any size, or too gentle to show."""
    steps_w = np.array([step.after.edge.step_w for step in steps if step.after.edge])
    missed = rounded((len(steps) - len(steps_w) + 0.5) / (len(steps) + 1), 2)
    if not len(steps_w):
        return Switch(missed=missed)
    step_w = float(np.median(steps_w))
    spread_w = float(np.mean(np.abs(steps_w - step_w))) + (0.02 + 0.5 / len(steps_w)) * abs(step_w) + 10
    return Switch(missed=missed, step_w=rounded(step_w), spread_w=rounded(spread_w))


def mains_levels_w(levels_w: Sequence[float], steps: Steps, fixed: Collection[int]) -> Floats:
    """Each mode's size in the mains: the sizes whose differences best fit the steps, leaning on the plug's."""
    unit = np.eye(len(levels_w))
    leanings = np.array([100.0 if mode in fixed else LEANING for mode in range(len(levels_w))])
    rows, targets = [*(leanings * unit)], [*(leanings * levels_w)]
    for (before, after), alike in steps.items():
        if len(steps_w := _shown_w(alike)):
            rows.append(np.sqrt(len(steps_w)) * (unit[after] - unit[before]))
            targets.append(np.sqrt(len(steps_w)) * np.median(steps_w))
    mains_w = np.append(0, np.linalg.lstsq(np.array(rows)[:, 1:], targets)[0])
    at_least_half_w: Floats = np.maximum(mains_w, np.array(levels_w) / 2)
    return at_least_half_w


def run_spread_w(mode: int, steps: Steps, step_prior_w: float) -> float:
    """The spread between runs: the part of a step up that comes back in the step down."""
    into: dict[Stay, float] = {}
    out_of: dict[Stay, float] = {}
    for (before, after), alike in steps.items():
        if mode in (before, after) and len(steps_w := _shown_w(alike)):
            usual_w = float(np.median(steps_w))
            if after == mode:
                into |= {step.after: step.watts - usual_w for step in alike if step.after.edge}
            else:
                out_of |= {step.before: usual_w - step.watts for step in alike if step.after.edge}
    prior_w = SHARED * step_prior_w
    if into and not out_of:  # only starts were recorded; a stop takes away what the start added
        return 0.9 * centre_and_spread(np.array([*into.values()]), prior_w)[1]
    if not (pairs := [(into[stay], out_of[stay]) for stay in into if stay in out_of]):
        return prior_w
    ups_w, downs_w = np.array(pairs).T
    together_w = centre_and_spread((ups_w + downs_w) / 2, prior_w)[1]
    return apart(together_w, centre_and_spread((ups_w - downs_w) / 2, prior_w / 2)[1])


def _shown_w(steps: Sequence[Step]) -> Floats:
    return np.array([step.watts for step in steps if step.after.edge])
