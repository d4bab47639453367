"""What an appliance draws in one of its modes: the level, the start, and how far it strays from them."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats, Indices, known_median
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.observations import Observation
from edged.nilm.bank.starts import PLAIN, GenericStarts, Start
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.dynamics import Dynamics
from edged.nilm.learn.arx import fit_start
from edged.nilm.learn.signals import LONGEST_START_S, onset_s, response_bins
from edged.nilm.learn.stays import Stay, typical_w

MOST_RISES = 60  # more add nothing to a median
ENOUGH = 6  # starts; a response is followed for as long as so many, or half, are still running
SCATTERS = (0.2, 0.4, 0.8, 1.6)  # the least is believed only of many starts
MANY = 10
ODD_SHARES = np.array([0.05, 0.1, 0.2, 0.4, 0.7])  # before any example, one start in four is thought odd


class Profile:
    """Watts are on top of standby. `rises` has each stay that was entered from below, and the level before it."""

    def __init__(self, stays: Sequence[Stay], rises: Sequence[tuple[Stay, float]], *, watched: bool) -> None:
        self.stays = stays
        self.level_w = max(typical_w(stays), 1.0) if stays and stays[0].mode else 0.0
        lasts_s, watts, wander_w = np.array([(1e-9, 0, 0), *(level for stay in stays for level in stay.levels)]).T
        self.time_s = float(lasts_s.sum())
        misses_w = np.minimum(np.hypot(watts - self.level_w, wander_w), self.level_w or np.inf)
        self.miss_w = float(np.average(misses_w, weights=lasts_s))
        """The mean distance from the level."""
        self._watched = watched
        self.dynamics = self._fit_start([(stay, from_w) for stay, from_w in rises if stay.response_w is not None])
        self.start = Start(self.dynamics or PLAIN, Tuning().start_weight)

    def _fit_start(self, rises: Sequence[tuple[Stay, float]]) -> Dynamics | None:
        """The dynamics of the median start. The level becomes the power at which they come to rest."""
        if not rises:
            return None
        period_s = rises[len(rises) // 2][0].period_s
        bins = response_bins(period_s)
        rises = [rise for rise in rises if np.array_equal(response_bins(rise[0].period_s), bins)]
        rises = rises[:: len(rises) // MOST_RISES + 1]
        lengths = [min(stay.lasts_s, LONGEST_START_S) / period_s + 0.5 for stay, _ in rises]
        shown = [len(np.asarray(stay.response_w)) for stay, _ in rises]
        counts: list[int] = np.minimum(bins.searchsorted(lengths) - 1, shown).tolist()
        ordered = sorted(counts)
        points = ordered[max(len(counts) // 2, len(counts) - ENOUGH)]
        if points < 3:
            return None
        responses = np.full((len(rises), points), np.nan)
        for response, (stay, from_w), count in zip(responses, rises, counts, strict=True):
            own_w = np.asarray(stay.response_w)[: min(count, points)]
            response[: len(own_w)] = (own_w - from_w) / max(self.level_w - from_w, 1)
            if stay.edge and self._watched:
                _open_as_the_mains_does(response, stay.edge, bins)
        # Runs differ in size, which would bend the median as the shorter ones drop out of it.
        early = slice(max(ordered[len(counts) // 2], 1))
        widths = np.diff(bins[: points + 1])
        ratios = (responses / np.maximum(known_median(responses), 0.1))[:, early]
        sizes = known_median(ratios.repeat(np.ceil(widths[early] ** 0.5).astype(int), axis=1).T)
        response = known_median(responses / np.clip(np.nan_to_num(sizes, nan=1), 0.5, 2)[:, None])
        known = np.isfinite(response)
        middles = (bins[:points] + (widths - 1) / 2)[known]
        dynamics, gain = fit_start(np.interp(np.arange(bins[points]), middles, response[known]), period_s)
        if dynamics is None:
            return None
        from_w = float(np.median([from_w for _, from_w in rises]))
        self.level_w = max(from_w + gain * (self.level_w - from_w), 1.0)
        return _with_scatter(dynamics, [stay.edge for stay, _ in rises if stay.edge and stay.edge.step_w > 0])


def _open_as_the_mains_does(response: Floats, edge: Observation, bins: Indices) -> None:
    """A plug meter smooths the first frames, and it is the mains' that the bank will be shown."""
    if not edge.frames_s:
        return
    first, level = (edge.frames_s.index(time_s) for time_s in (onset_s(edge, SMALLEST_W), edge.level_s))
    moving = np.array(edge.frames_w[first:level]) / edge.step_w
    points = int(bins.searchsorted(len(moving), "right")) - 1
    settled = response[points : max(bins.searchsorted(len(edge.frames_s) - first), points + 1)]
    if points and len(settled) and np.isfinite(settled).all():
        response[:points] = (
            np.add.reduceat(moving[: bins[points]], bins[:points]) / np.diff(bins[: points + 1]) * settled.mean()
        )


def _with_scatter(dynamics: Dynamics, rises: Sequence[Observation]) -> Dynamics:
    """With the scatter, and the share of odd ones, under which the starts that the mains showed are likeliest."""
    if not rises:
        return dynamics
    tuning = Tuning()
    options = [dynamics.model_copy(update={"scatter": scatter}) for scatter in SCATTERS[len(rises) < MANY :]]
    generic, starts = GenericStarts(tuning.start_weight), [Start(option, tuning.start_weight) for option in options]
    log_ratios = np.array([[generic.log_ratio(start, rise) for start in starts] for rise in rises])
    ratios = np.exp(np.minimum(log_ratios, tuning.surest_start))[:, :, None]
    prior = np.log(ODD_SHARES) + 3 * np.log(1 - ODD_SHARES)
    likelihood = np.log((1 - ODD_SHARES) * ratios + ODD_SHARES).sum(axis=0) + prior
    option, odd = np.unravel_index(likelihood.argmax(), likelihood.shape)
    return options[option].model_copy(update={"odd": float(ODD_SHARES[odd])})
