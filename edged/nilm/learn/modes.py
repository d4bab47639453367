"""Blind identification, first half: from an appliance's power alone, its modes and when it was in each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import log
from statistics import median

import numpy as np

from edged.nilm.learn.figures import weighted_median
from edged.nilm.learn.stays import Level, Stay, joined, renumbered, switches

MOST_MODES = 6
SAME_LEVEL = 1.1  # levels nearer than this ratio are one mode
WORTH_A_MODE = 0.02  # a mode must save this share of the appliance's energy from being misassigned
WORTH_A_LOW_MODE = 0.005  # beside off less is enough, since a lamp or a pump announces the rest
OFTEN = 6  # and a mode whose switches the mains showed this often is real, however little it uses
FLICKER_CELLS = 3.5  # modes that take turns faster than this are one fluctuating mode
FLICKER_W = 1200.0  # unless they are this far apart, as a heater and its fan are
BRIEF_CELLS = 16  # a stay shorter than this
SLIGHT = 0.2  # and within this share of the highest level from its neighbour matters only if the mains shows it
MAINS_PER_PLUG = (0.5, 2.5)  # apparent against real power, or one leg of two
POOLED_EXAMPLES = 2  # what the appliance's other switches are worth, in examples of this one
LEVELS_PER_STEP = 1.3  # levels further apart than this many times the plug's step were reached in several
SAME_STEP = 0.25  # a step further than this share from the usual had company


def standby_w(stays: Sequence[Stay], resting_w: float) -> float:
    """The lowest level that the appliance keeps coming back to. Below it lie dropouts, and days without the plug."""
    lasts_s, watts, cells = np.array([(stay.lasts_s, stay.level_w, stay.cells) for stay in stays]).T
    shown = np.array([any(abs(e.step_w / stay.plug_step_w - 1) < SAME_STEP for e in stay.nearby) for stay in stays])
    while True:
        lowest = watts < watts.min() + 0.75 * resting_w
        level_w = weighted_median(watts[lowest], lasts_s[lowest])
        if lowest.all():
            return max(level_w, 0.0)
        others_w = weighted_median(watts[~lowest], lasts_s[~lowest])
        usual = ~lowest & (np.abs(watts - others_w) < resting_w + 0.1 * others_w)
        returns, usual_returns = (np.count_nonzero(which & (cells > BRIEF_CELLS)) for which in (lowest, usual))
        is_rare = lasts_s[lowest].sum() < lasts_s[usual].sum() / 2 and returns < 0.2 * usual_returns
        if not is_rare or shown[lowest].mean() > 0.4 or (others_w > 0.25 * watts.max() and (cells[lowest] > 4).any()):
            return max(level_w, 0.0)
        lasts_s, watts, cells, shown = (values[~lowest] for values in (lasts_s, watts, cells, shown))


def above_standby(stays: Sequence[Stay], standby_w: float, resting_w: float) -> list[Stay]:
    """Without the stays below standby, in which the plug was out."""
    kept: list[Stay] = []
    is_whole = True
    for stay in stays:
        if (level_w := stay.level_w - standby_w) < -0.75 * resting_w:
            is_whole &= stay.follows and stay.cells < BRIEF_CELLS
            continue
        level = Level(stay.lasts_s, level_w if level_w >= resting_w else 0.0, stay.levels[0].wander_w)
        response_w = None if stay.response_w is None else stay.response_w - standby_w
        kept.append(replace(stay, levels=[level], follows=stay.follows and is_whole, response_w=response_w))
        is_whole = True
    return kept


def in_modes(stays: Sequence[Stay], resting_w: float) -> list[Stay]:
    """With the modes that are worth having and that the bank can follow, and each switch's edge in the mains."""
    borders_w = _borders(stays, resting_w)
    while True:
        result = joined(stays, np.searchsorted(borders_w, [stay.level_w for stay in stays]))
        if (flickering := _flickering(result, len(borders_w))) is None:
            break
        del borders_w[flickering]
    for _ in range(2):  # absorbing a stay may lay its neighbour open to the same
        result = _absorbed(with_edges(result))
    result = with_edges(_supported(with_edges(renumbered(result))))
    return with_edges(_distinct(result))


def with_edges(stays: list[Stay]) -> list[Stay]:
    """Find each switch in the mains. Plug and mains disagree in size, and by a few frames in time."""
    alike = defaultdict(list)
    for before, after in switches(stays):
        # A slow plug meter may show one switch as several steps.
        if (between_w := after.level_w - before.level_w) / (after.plug_step_w or np.inf) > LEVELS_PER_STEP:
            after.plug_step_w = between_w
        alike[before.mode, after.mode].append(after)
        after.edge = None
    shown = [(ratio, abs(stay.plug_step_w)) for _, stay in switches(stays) if (ratio := _likeliest_ratio(stay))]
    for entered in alike.values():
        if ratios := [ratio for stay in entered if (ratio := _likeliest_ratio(stay))]:
            # A switch may have been seen only a few times, and then in company.
            usual = median([*ratios, *[weighted_median(*np.transpose(shown))] * POOLED_EXAMPLES])
            for stay in entered:
                step_w = usual * stay.plug_step_w
                edge = min(stay.nearby, key=lambda edge: abs(edge.step_w - step_w), default=None)
                if edge and abs(edge.step_w - step_w) < SAME_STEP * abs(step_w) + 2 * edge.error_w:
                    stay.edge = edge
    return stays


def _likeliest_ratio(stay: Stay) -> float | None:
    ratios = (edge.step_w / stay.plug_step_w for edge in stay.nearby)
    return min(
        (r for r in ratios if MAINS_PER_PLUG[0] < r < MAINS_PER_PLUG[1]), key=lambda r: abs(log(r)), default=None
    )


def _absorbed(stays: Sequence[Stay]) -> list[Stay]:
    """Without the brief, slight stays that the mains did not show: to the bank they are part of their neighbours."""
    levels_w = [stay.level_w for stay in stays]
    slight_w = SLIGHT * max((w for w, stay in zip(levels_w, stays, strict=True) if stay.cells > BRIEF_CELLS), default=0)
    modes = [stay.mode for stay in stays]
    for index in sorted(range(1, len(stays) - 1), key=lambda index: stays[index].cells):
        stay, following = stays[index], stays[index + 1]
        if stay.cells < BRIEF_CELLS and stay.follows and following.follows and not (stay.edge and following.edge):
            apart_w, near = min((abs(levels_w[near] - levels_w[index]), near) for near in (index - 1, index + 1))
            if apart_w < slight_w or stay.cells < FLICKER_CELLS:
                modes[index] = modes[near]
    return joined(stays, modes)


def _supported(stays: Sequence[Stay]) -> list[Stay]:
    """Without the modes that the bank could never follow, or that a glitch made. Each joins the nearest in power."""
    modes, lasts_s, levels_w = np.array([(stay.mode, stay.lasts_s, stay.level_w) for stay in stays]).T
    times_s, energies = (np.bincount(modes.astype(int), weights) for weights in (lasts_s, lasts_s * levels_w))
    shown = [stay.mode for pair in switches(stays) if pair[1].edge for stay in pair]
    edges = np.bincount(shown, minlength=len(times_s))
    kept = (edges > 0) & (energies > WORTH_A_LOW_MODE * energies.sum()) | (edges >= OFTEN)
    kept[[0, energies.argmax()]] = True
    means_w = energies / np.maximum(times_s, 1e-9)
    nearest = np.where(kept, np.abs(means_w - means_w[:, None]), np.inf).argmin(axis=1)
    return renumbered(joined(stays, [nearest[stay.mode] for stay in stays]))


def _distinct(stays: Sequence[Stay]) -> list[Stay]:
    """Modes that the mains shows at one size are one mode, however a slow plug meter has smeared them."""
    sizes_w = defaultdict(list)
    for before, after in switches(stays):
        if after.edge and after.mode > before.mode and before.level_w < after.level_w / 4:
            sizes_w[after.mode].append(before.level_w + after.edge.step_w)
    same: dict[int, int] = {}
    for lower, higher in pairwise(sorted(sizes_w)):
        if 1 / SAME_LEVEL < median(sizes_w[higher]) / median(sizes_w[lower]) < SAME_LEVEL:
            same[higher] = same.get(lower, lower)
    return renumbered(joined(stays, [same.get(stay.mode, stay.mode) for stay in stays]))


def _borders(stays: Sequence[Stay], resting_w: float) -> list[float]:
    """Cluster the levels bottom up, always joining the neighbours whose joining misassigns the least energy."""
    # A level that is held for a frame or two is a switch caught halfway, or a glitch of the plug.
    lasts_s = [stay.lasts_s * (1 if stay.cells > 2 else 1e-3) for stay in stays]
    each_w, each_s = np.array([0, *(stay.level_w for stay in stays)]), np.array([sum(lasts_s), *lasts_s])
    pools = np.unique(np.round(np.log1p(each_w) / 0.05), return_inverse=True)[1]
    weights = np.bincount(pools, each_s).astype(np.float64)
    levels_w = np.bincount(pools, each_s * each_w) / weights

    def centre(first: int, end: int) -> float:
        return weighted_median(levels_w[first:end], weights[first:end])

    def misfit(first: int, end: int) -> float:
        return float(weights[first:end] @ np.abs(levels_w[first:end] - centre(first, end)))

    def cost(first: int, middle: int, end: int) -> float:
        if (ratio := centre(middle, end) / (centre(first, middle) + 0.7 * resting_w)) < SAME_LEVEL:
            return ratio - SAME_LEVEL
        lost = (misfit(first, end) - misfit(first, middle) - misfit(middle, end)) / float(weights @ levels_w)
        return lost / (WORTH_A_MODE if first else WORTH_A_LOW_MODE)

    edges = list(range(len(levels_w) + 1))
    costs = [cost(*edges[index : index + 3]) for index in range(len(edges) - 2)]
    while costs and (min(costs) < 1 or len(costs) >= MOST_MODES):
        index = int(np.argmin(costs))
        del edges[index + 1], costs[index]
        for near in range(max(index - 1, 0), min(index + 1, len(costs))):
            costs[near] = cost(*edges[near : near + 3])
    return [float(levels_w[edge - 1] + levels_w[edge]) / 2 for edge in edges[1:-1]]


def _flickering(stays: Sequence[Stay], borders: int) -> int | None:
    """The border between two running modes that is crossed back and forth too quickly to follow, if there is one."""
    for border in range(1, borders):
        cells = [
            stay.cells
            for before, stay, after in zip(stays, stays[1:], stays[2:], strict=False)
            if before.mode == after.mode and {stay.mode, after.mode} == {border, border + 1}
        ]
        lower_w, upper_w = (
            max((stay.level_w for stay in stays if stay.mode == mode), default=0) for mode in (border, border + 1)
        )
        if upper_w - lower_w < FLICKER_W and len(cells) >= 10 and median(cells) < FLICKER_CELLS:
            return border
    return None
