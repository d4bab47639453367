"""A load is learnt from means over seconds. Where the meter is faster, its start is fitted again at the full rate."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from edged.nilm.bank.looks import Change
from edged.nilm.bank.starts import BEGUN, Starts
from edged.nilm.devices.device import OFF, Device, Mode
from edged.nilm.discover.survey import CLOSE_UP_LEAD, CloseUp, Survey
from edged.nilm.learn.arx import fit_start
from edged.nilm.learn.profile import LONGEST_START_S, MOST_VISITS

FEWEST = 3
SAME_RISE = 0.2  # a close-up that ends further than this share from the rise is of something else


def sharpened(survey: Survey, device: Device, changes: Sequence[Change]) -> Device:
    """`changes` are the device's own, among the means."""
    close_ups = [shown for change in changes if change.step_w > 0 and (shown := _close_up(survey, change))]
    modes = dict(device.modes)
    for name, mode in device.modes.items():
        ways_in = [way for other in modes.values() if (way := other.next.get(name)) and (way.step_w or 0) > 0]
        if name != OFF and ways_in:
            modes[name] = _sharpened(mode, max(ways_in, key=lambda way: way.seen).step_w or 0, close_ups)
    return device.model_copy(update={"modes": modes})


def _close_up(survey: Survey, change: Change) -> CloseUp | None:
    """The largest that begins within the change."""
    from_s, to_s = change.time_s[change.first - 1] - change.period_s, change.halfway_s
    first, end = (bisect_left(survey.close_ups, at_s, key=lambda shown: shown.time_s) for at_s in (from_s, to_s))
    return max(survey.close_ups[first:end], key=lambda shown: shown.power_w[-1], default=None)


def _sharpened(mode: Mode, rise_w: float, close_ups: Sequence[CloseUp]) -> Mode:
    if not close_ups:
        return mode
    period_s, length = close_ups[-1].period_s, len(close_ups[-1].power_w) - CLOSE_UP_LEAD
    slow = Starts([mode.start])
    ages_s = np.arange(0, min(max(slow.lasts_s[0], 3 * length * period_s), LONGEST_START_S), period_s)
    response = 1 + slow.transient(0, ages_s, ages_s + period_s)
    seen = []
    for shown in close_ups:
        onset = min(int((shown.power_w > BEGUN * rise_w).argmax()), CLOSE_UP_LEAD)
        power_w = shown.power_w[onset : onset + length]
        size_w = np.median(power_w[-length // 4 :]) / response[length - 1]
        if len(shown.power_w) == length + CLOSE_UP_LEAD and abs(size_w / rise_w - 1) < SAME_RISE:
            seen.append(power_w / size_w)
    if len(seen) < FEWEST:
        return mode
    response[:length] = np.median(seen[-MOST_VISITS:], axis=0)
    return mode.model_copy(update={"start": fit_start(response, period_s)[0]})
