"""Which runs are one load's: those that are alike, and more of them than chance would bring."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc, gammaln

from edged.base.arrays import Flags, Floats, Indices
from edged.nilm.devices.device import OFF, Device, Switch
from edged.nilm.discover.runs import SPREAD, SPREAD_W, Run

SIZE, LENGTH, FACTOR, FLUTTER = range(4)
"""A run's traits: the logs of its size and length, the angle of its power factor, and the log of its flutter."""
USUAL = np.array([0.025, 0.25, 0.05, 0.25])  # how one load's runs spread
BELIEF = np.array([8.0, 1.0, 8.0, 4.0])  # the runs that this guess is worth: a timer spreads less, a person more
RANGE = np.array([5.0, 6.0, 1.5, 2.0])  # how far different loads lie apart
MOST_POOLS = 1000  # keeps the clustering within seconds
FEWEST_RUNS = 3
FEWEST_CYCLES = 8  # a thermostat makes more in a day
WIDEST = 0.03  # in log size; runs that spread more are of several loads, or of none
NEIGHBOURHOOD = 0.4  # in log size: the runs this near show how many chance would bring
CHANCE = 2e-3
SAME_SIZE, SAME_LENGTH = 0.05, 0.7  # in logs
KNOWN_SIZE = 0.12  # what is left this near a known device in log size is its own odd runs
HEATER_W, CALM_W = 1000.0, 4.0  # long runs of a heater differ in flutter: a washer's has a drum beside it
BY_HAND_S, BY_HAND_SPREAD = 300.0, 0.3  # short runs that spread this much in log length may be of any length


def find_clusters(runs: Sequence[Run]) -> tuple[list[list[Run]], list[list[Run]]]:
    """Those that stand out, and those that chance might have made."""
    if not runs:
        return [], []
    values, free = _traits(runs), np.ones(len(runs), bool)
    cores = (members[_core(values[members])] for members in _cluster(values))
    doubtful, sure = sorted((core.tolist() for core in cores if len(core) >= FEWEST_RUNS), key=len, reverse=True), []
    for members in 2 * doubtful:  # a load that is picked out no longer hides its neighbours
        if members in doubtful and (own := _standing_out(members, values, values[free])):
            doubtful.remove(members)
            sure.append(own)
            free[own] = False
    found, rest = ([[runs[member] for member in members] for members in each] for each in (sure, doubtful))
    return found, rest


def alike(one: Sequence[Run], other: Sequence[Run], same_size: float = SAME_SIZE) -> bool:
    """Whether these are more likely one load's runs than two loads'."""
    centres, spreads = np.array([_centre_and_spread(_traits(runs)) for runs in (one, other)]).transpose(1, 0, 2)
    apart = np.abs(centres[0] - centres[1])
    by_hand = centres[:, LENGTH].max() < np.log(BY_HAND_S) and spreads[:, LENGTH].max() > BY_HAND_SPREAD
    same_length = by_hand or apart[LENGTH] < np.clip(2 * spreads[:, LENGTH].sum(), SAME_LENGTH, 2 * SAME_LENGTH)
    return bool(apart[SIZE] < same_size and same_length and (apart < 3 * USUAL)[FACTOR:].all())


def resembles(runs: Sequence[Run], device: Device) -> bool:
    """Whether they are like those that end in any of its ways down. What its model leaves unsaid is taken to agree."""
    sizes_w = {name: mode.mains_w or mode.power_w - device.standby_w for name, mode in device.modes.items()}
    var_per_w, flutter_w = np.median([(run.var_per_w, run.flutter_w) for run in runs], axis=0)
    for name, mode in device.modes.items():
        for following, way in (mode.next or {OFF: Switch()}).items():
            if (step_w := way.step_w or sizes_w[following] - sizes_w[name]) < 0:
                factor = var_per_w if way.step_var is None or np.isnan(var_per_w) else way.step_var / step_w
                times_s = way.after_s or [run.lasts_s for run in runs]
                if alike(
                    runs, [Run(0, np.empty(0), -step_w, time_s, factor, flutter_w) for time_s in times_s], KNOWN_SIZE
                ):
                    return True
    return False


def _traits(runs: Sequence[Run]) -> Floats:
    size_w, lasts_s, var_per_w, flutter_w = np.array([run[2:] for run in runs]).T
    flutter = np.log1p(flutter_w / CALM_W) * (size_w > HEATER_W) * (lasts_s > BY_HAND_S)
    size_w += SPREAD_W / SPREAD  # so that small loads spread as large ones do
    return np.array([np.log(size_w), np.log(lasts_s), np.arctan(np.nan_to_num(var_per_w)), flutter]).T


def _centre_and_spread(values: Floats) -> tuple[Floats, Floats]:
    centre = np.median(values, axis=0)
    return centre, np.maximum(1.25 * np.abs(values - centre).mean(axis=0), USUAL / 3)


def _core(values: Floats) -> Flags:
    near: Flags = np.abs(values[:, SIZE] - np.sort(values[:, SIZE])[len(values) // 2]) < 2.5 * WIDEST
    return near


def _standing_out(members: list[int], values: Floats, free: Floats) -> list[int]:
    """All of them, or else the long ones: a fridge's runs are easily lumped with brief ones of its size."""
    if _stands_out(values[members], free):
        return members
    long = [member for member in members if values[member, LENGTH] > np.log(BY_HAND_S)]
    return long if len(long) >= FEWEST_CYCLES and _stands_out(values[long], free) else []


def _stands_out(own: Floats, free: Floats) -> bool:
    """Whether so many runs this near in size would be rare, were they scattered like the others of their length."""
    centre, spread = _centre_and_spread(own)
    apart, width = np.abs(free - centre), 2 * min(spread[SIZE], WIDEST)
    apart = apart[(apart < 3 * spread)[:, LENGTH:FLUTTER].all(axis=1), SIZE]
    inside, around = (apart < width).sum(), ((apart >= width) & (apart < NEIGHBOURHOOD)).sum()
    # One run only marks the place, and small loads have no neighbours below the smallest step.
    below = min(centre[SIZE] - np.log(SPREAD_W / SPREAD + 15), NEIGHBOURHOOD)
    return bool(inside > 1 and betainc(inside - 1, around + 1, min(2 * width / (NEIGHBOURHOOD + below), 1)) < CHANCE)


def _cluster(values: Floats) -> list[Indices]:
    """Bottom up, joining the two clusters that are likeliest to be one, while any are (Heller and Ghahramani, 2005)."""
    grain = USUAL / 2
    while len((pools := np.unique(np.round(values / grain), axis=0, return_inverse=True))[0]) > MOST_POOLS:
        grain = 1.3 * grain
    owner = pools[1].ravel()
    sums = np.zeros((len(pools[0]), 3, values.shape[1]))
    np.add.at(sums, owner, values[:, None] ** np.arange(3)[:, None])
    measured = np.abs(values).max(axis=0) > 0
    alone = _evidence(sums, measured)

    def gains(one: int) -> Floats:
        gain: Floats = _evidence(sums + sums[one], measured) - alone - alone[one]
        gain[one] = -np.inf
        return gain

    table = np.array([gains(one) for one in range(len(sums))])
    while table.flat[best := int(table.argmax())] > 0:
        one, other = divmod(best, len(table))
        sums[one] += sums[other]
        owner[owner == other] = one
        alone[one], alone[other] = _evidence(sums[[one]], measured)[0], np.inf
        table[one] = table[:, one] = gains(one)
        table[other] = table[:, other] = -np.inf
    return [np.flatnonzero(owner == one) for one in np.unique(owner)]


def _evidence(sums: Floats, measured: Flags) -> Floats:
    """By cluster, from its count, sums and sums of squares: the log likelihood that its runs are one load's."""
    count, total, squares = sums.transpose(1, 0, 2)
    scatter = BELIEF * USUAL**2 + squares - total**2 / count
    freedom = BELIEF + count - 1
    each = gammaln(freedom / 2) - gammaln(BELIEF / 2) + BELIEF / 2 * np.log(BELIEF * USUAL**2)
    each -= freedom / 2 * np.log(scatter) + (count - 1) / 2 * np.log(np.pi) + np.log(count) / 2 + np.log(RANGE)
    evidence: Floats = each @ measured + gammaln(count[:, 0])  # a load that is common takes in more
    return evidence
