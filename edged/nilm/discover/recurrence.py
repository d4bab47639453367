"""Whether anything recurs at all. Noise, clouds and loads of ever new sizes make pulses too, but no two alike."""

from collections.abc import Sequence
from math import exp, lgamma, log

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.nilm.discover.pulses import Pulse

SIZE_WIDTHS = (0.025, 0.35)  # in logs: the same, and the neighbourhood that shows what chance would bring
LOOSE_SIZE_WIDTHS = (0.07, 0.45)  # a compressor draws more on a hot day
LENGTH_WIDTHS = (0.06, 0.7)
SPREAD_W = 100.0  # added to sizes, so that small loads spread as large ones do
CHANCE = 1e-3  # in a day; more days and more pulses give chance more tries
MOST_PULSES = 1500


def has_recurring_load(pulses: Sequence[Pulse], period_s: float, days: float) -> bool:
    """Whether some pulses agree in size, or in length, more closely than those around them would by chance."""
    pulses = [pulse for pulse in pulses if pulse.rise and pulse.fall and pulse.lasts_s > 2.5 * period_s]
    # Sizes crowd just above the detector's threshold, whatever makes them.
    pulses = [pulse for pulse in pulses if pulse.rise and pulse.size_w > 3 * pulse.rise.noise_w][-MOST_PULSES:]
    sizes_w, lengths_s = np.reshape([(pulse.size_w, pulse.lasts_s) for pulse in pulses], (-1, 2)).T
    sizes, lengths = (np.abs(values[:, None] - values) for values in (np.log(sizes_w + SPREAD_W), np.log(lengths_s)))
    is_large, is_long = sizes_w > SPREAD_W / 2, lengths_s > 25 * period_s
    as_long = lengths[is_large] < 2 * LENGTH_WIDTHS[1]
    by_size = min(_least_chance(sizes[is_large], as_long, *widths) for widths in (SIZE_WIDTHS, LOOSE_SIZE_WIDTHS))
    by_length = _least_chance(lengths[is_long], sizes[is_long] < SIZE_WIDTHS[1] / 2, *LENGTH_WIDTHS)
    return min(by_size, by_length) * max(min(days**2, len(pulses) / 4), 1) < CHANCE


def _least_chance(apart: Floats, peers: Flags, same: float, neighbourhood: float) -> float:
    inside = np.count_nonzero(peers & (apart < same), axis=1) - 1  # one pulse only marks the place
    near = np.count_nonzero(peers & (apart < neighbourhood), axis=1) - 1
    share = 1.3 * same / neighbourhood  # a little more, since pulses are not quite evenly scattered
    return min((chance_of(*pair, share) for pair in set(zip(inside.tolist(), near.tolist(), strict=True))), default=1.0)


def chance_of(count: int, trials: int, share: float) -> float:
    """The binomial chance of so many or more."""
    if count <= trials * share:
        return 1.0
    log_ways = (lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1) for k in range(count, trials + 1))
    terms = zip(range(count, min(count + 30, trials + 1)), log_ways, strict=False)
    return sum(exp(ways + k * log(share) + (trials - k) * log(1 - share)) for k, ways in terms)
