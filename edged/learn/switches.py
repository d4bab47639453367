"""What the mains shows of an appliance's switches. Plug and mains disagree in size, and by a few frames in time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged.bank.changes import Change, Look
from edged.bank.starts import Starts
from edged.devices.device import Switch
from edged.learn.modes import Visit
from edged.meter.frames import Floats

SKEW_CELLS = 3  # how far a plug's clock may be from the mains'
MAINS_PER_PLUG = (0.5, 2.5)  # apparent against real power, or one leg of two
SAME_STEP = 0.25  # a step further than this share from the usual had company
PRIOR_EXAMPLES = 2.0  # few examples need broad priors: these count as much as so many
PRIOR_SPREAD = 0.025  # of the step
PRIOR_SPREAD_W = 2.0
PRIOR_MISSED = 0.05
TIMES = 9  # a dwell is summed up by this many typical times


@dataclass(slots=True)
class Sighting:
    """One switch at the plug, and the change in the mains that it was."""

    before: Visit
    after: Visit
    plug_w: float
    nearby: list[Change]
    rise_w: float = 0.0  # with which the mode before began
    change: Change | None = None
    step_w: float = np.nan
    error_w: float = np.nan


def sight(before: Visit, after: Visit, looks: Sequence[Look]) -> Sighting:
    """`looks` are the mains' changes, in order."""
    trace = after.trace
    skew_s, cells = SKEW_CELLS * trace.cell * trace.period_s, 4 * trace.cell
    plug_w = float(np.median(after.power_w[:cells]) - np.median(before.power_w[-cells:]))
    first = bisect_left(looks, after.start_s - skew_s / 2, key=lambda look: look.end_s)
    end = bisect_right(looks, after.start_s + skew_s, key=lambda look: look.start_s)
    rising = after.mode > before.mode
    nearby = [look.change for look in looks[first:end] if look.change and (look.change.step_w > 0) == rising]
    around = trace.others_w[max(after.first - cells, 0) : after.first + cells]
    if abs(around[-1] - around[0]) > SAME_STEP * abs(plug_w):
        nearby = []  # another plug switched too, so the mains' step is not this one's
    return Sighting(before, after, plug_w, nearby)


def match(sightings: Sequence[Sighting], starts: Starts) -> list[Sighting]:
    """Give each sighting of one kind of switch its change, if the mains showed it alone. Returns those that have one."""
    ratios = [
        min(near, key=lambda ratio: abs(np.log(ratio)))
        for sighting in sightings
        if (
            near := [
                r
                for c in sighting.nearby
                if MAINS_PER_PLUG[0] < (r := c.step_w / (sighting.plug_w or 1e-9)) < MAINS_PER_PLUG[1]
            ]
        )
    ]
    if not ratios:
        return []
    ratio = float(np.median(ratios))
    for sighting in sightings:
        expected_w = ratio * sighting.plug_w
        change = min(sighting.nearby, key=lambda change: abs(change.step_w - expected_w), default=None)
        if change and abs(change.step_w - expected_w) < SAME_STEP * abs(expected_w) + 2 * change.error_w:
            sighting.change, sighting.step_w, sighting.error_w = change, change.step_w, change.error_w
            if change.step_w > 0:
                fits = starts.fit(change, change.power_w, np.array([sighting.after.mode]))
                sighting.step_w = float(fits.input_w[0])
            if sighting.rise_w:  # what was left of the start before belongs to that mode's dynamics
                age_s = np.array([sighting.before.lasts_s])
                sighting.step_w += float(
                    sighting.rise_w * starts.transient(sighting.before.mode, age_s, 1.1 * age_s)[0]
                )
    return [sighting for sighting in sightings if sighting.change]


def centre_and_spread(values: Floats, errors: Floats, prior: float) -> tuple[float, float]:
    """Where the next value will fall, apart from its own error of measurement. Outliers count for little."""
    centre = float(np.median(values))
    scale = max(1.4826 * float(np.median(np.abs(values - centre))), prior / 2)
    clipped = np.clip(values - centre, -2 * scale, 2 * scale)
    squares = max(float(((clipped - clipped.mean()) ** 2).sum() - (errors**2).sum() / 2), 0)
    variance = (squares + PRIOR_EXAMPLES * prior**2) / (len(values) - 1 + PRIOR_EXAMPLES)
    return centre + float(clipped.mean()), float(np.sqrt(variance + (variance + np.median(errors) ** 2) / len(values)))


def fit_switch(sightings: Sequence[Sighting], shared_w: float, timed: bool) -> Switch:
    """`shared_w` is the part of the step's spread that the two modes' own sizes account for."""
    matched = [sighting for sighting in sightings if sighting.change]
    # A wait that began before the recording did is, on average, twice what was seen of it.
    waits = [sighting.before for sighting in sightings]
    lasts_s = [w.lasts_s * (1 if w.first else 2) for w in waits if w.first or (not w.mode and w.lasts_s > 3600)]
    figures: dict[str, object] = {"seen": len(sightings)}
    if timed and lasts_s:
        count = min(len(lasts_s), TIMES)
        figures["after_s"] = [
            rounded(time) for time in np.quantile(lasts_s, (np.arange(count) + 0.5) / count, method="inverted_cdf")
        ]
    figures["missed"] = rounded((len(sightings) - len(matched) + 3 * PRIOR_MISSED) / (len(sightings) + 3), 2)
    if matched:
        steps_w = np.array([sighting.step_w for sighting in matched])
        prior_w = PRIOR_SPREAD_W + PRIOR_SPREAD * abs(float(np.median(steps_w)))
        step_w, spread_w = centre_and_spread(steps_w, np.array([sighting.error_w for sighting in matched]), prior_w)
        figures |= {
            "step_w": rounded(step_w, 4),
            "spread_w": rounded(np.sqrt(max(spread_w**2 - shared_w**2, spread_w**2 / 4))),
        }
        if changes := [sighting.change for sighting in matched if sighting.change and sighting.change.reactive]:
            steps_var, errors_var = np.array([(change.step_var, change.error_var) for change in changes]).T
            prior_var = PRIOR_SPREAD_W + 0.1 * abs(float(np.median(steps_var))) + 0.01 * abs(step_w)
            step_var, spread_var = centre_and_spread(steps_var, errors_var, prior_var)
            figures |= {"step_var": rounded(step_var), "spread_var": rounded(spread_var)}
    return Switch.model_validate(figures)


def rounded(value: float, digits: int = 3) -> float:
    """Few enough digits for a person to read."""
    return float(f"{value:.{digits}g}")
