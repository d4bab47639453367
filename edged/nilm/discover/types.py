"""What a load may be, from its power, shape, duration and rhythm."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.discover.profiles import PROFILES
from edged.nilm.learn.stretches import true_spans

BRIDGED_S = 8.0  # a shorter dip does not end a burst
MOST_BURSTS = 12  # a day; more say nothing further
AFTERMATH_S = 900.0
RESTLESS_W = 12.0  # a drum moves the power by more than this from one frame to the next
USUAL_RESTLESSNESS = 0.35  # any house with people in it may have this much
USUAL_SHARE = 0.02  # below this share of the time, how much a load is used says more of its owner than of it
TAILS = 4.0  # degrees of freedom: one odd trait must not rule a type out
STRANGEST = 3.0  # a type that the traits miss by more than this, in squared spreads, is not suggested
FURTHEST_POWER = 3.5  # in spreads: no rhythm makes a lamp of 7 kW

Profile = tuple[int, tuple[float, ...], tuple[float, ...]]
"""The number of plugs behind it, the centres of the traits, and their spreads."""


class Traits(NamedTuple):
    """Logs. They speak of the bursts of its main power, since the mains may hide its pumps and lamps."""

    power_w: float
    burst_s: float
    bursts_per_day: float  # on which it is used
    share_of_time: float
    decay: float  # from the beginning of a burst to its end
    restlessness: float  # the share of restless frames after a burst


def describe(frames: Frames, power_w: Floats) -> Traits:
    """`power_w` is the load's own, above standby, in frames some seconds apart. Fine detail is taken from the house."""
    time_s, levels_w = frames.span_s.cumsum(), np.sort(power_w)
    main_w = levels_w[_middle(levels_w)]
    on = power_w > main_w / 2
    firsts, ends = true_spans(on).T
    parted = time_s[firsts[1:]] - time_s[ends[:-1]] > BRIDGED_S
    firsts, lasts = firsts[np.append(True, parted)], ends[np.append(parted, True)] - 1
    lengths_s = time_s[lasts] - time_s[firsts] + frames.span_s[firsts]
    burst_s = np.sort(lengths_s)[_middle(np.sort(lengths_s))]
    usual = lengths_s >= burst_s / 3
    firsts, lasts = firsts[usual], lasts[usual]
    days = len(np.unique(time_s[firsts] // 86_400))
    moves_w = np.abs(frames.house_w - np.roll(frames.house_w, 2))
    after = ~on & (time_s - np.maximum.accumulate(np.where(on, time_s, -np.inf)) < AFTERMATH_S)
    inset = np.minimum((lasts - firsts) // 4, 4)
    return Traits(
        *np.log(
            [
                main_w,
                burst_s,
                min(len(firsts) / days, MOST_BURSTS),
                on.mean() + USUAL_SHARE,
                np.median((power_w[firsts + inset] + 1) / (power_w[lasts - inset] + 1)),
                max((moves_w[after] > RESTLESS_W).sum() / max(after.sum(), 1), USUAL_RESTLESSNESS),
            ]
        ).tolist()
    )


def suggest(traits: Traits, profiles: Mapping[str, Profile] = PROFILES) -> str | None:
    plugs, centres, spreads = map(np.array, zip(*profiles.values(), strict=True))
    apart = (np.array(traits) - centres) / spreads
    misfits = (TAILS + 1) * np.log1p(apart**2 / TAILS)
    possible = (np.abs(apart[:, 0]) < FURTHEST_POWER) & (misfits.mean(axis=1) < STRANGEST)
    unlikely = (misfits / 2 + np.log(spreads)).sum(axis=1) - np.log(plugs)
    return list(profiles)[np.where(possible, unlikely, np.inf).argmin()] if possible.any() else None


def _middle(rising: Floats) -> int:
    """Where half of their sum is reached."""
    return int(rising.cumsum().searchsorted(rising.sum() / 2))
