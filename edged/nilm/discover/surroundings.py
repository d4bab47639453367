"""What the house does in the hour or so around each train. These traits need no edges, which a drum can hide."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.survey import Survey

BEFORE_MIN = (-80, -45, -20, -6, -1)
AFTER_MIN = (1, 6, 20, 45, 80)
LARGEST_FLUTTER_W = 250.0  # a move counts for at most this towards the flutter
HEATER_W = 500.0  # and a larger one is a heater's
PATTERN_MIN = np.arange(-70, 100, 2)  # from the start of a train
ANOTHER_USE_S = 3 * 3600.0
SAME_SIZE = 0.08  # in log watts

WINDOWS = (*(f"before_{-m}" for m in BEFORE_MIN[:-1]), *(f"after_{m}" for m in AFTER_MIN[1:]))
SURROUNDINGS = (
    *(f"{trait}_{window}" for trait in ("as_high", "switching", "unrest") for window in WINDOWS),
    *("best_repeat", "third_repeat"),
)


def surroundings(survey: Survey, trains: Sequence[tuple[float, float, float, float]]) -> Floats:
    """A row of `SURROUNDINGS` for each train's start, end, size and the level beneath it."""
    start_s, end_s, size_w, beneath_w = np.reshape(trains, (-1, 4)).T[:, :, None]
    time_s, house_w = survey.frames.time_s, survey.frames.house_w
    moves_w = np.abs(np.diff(house_w, prepend=house_w[0]))
    from_s, until_s = (
        np.hstack([start_s + 60 * np.array(BEFORE_MIN[part]), end_s + 60 * np.array(AFTER_MIN[part])])
        for part in (slice(-1), slice(1, None))
    )

    def is_as_high(at_s: Floats) -> Floats:
        rows = np.minimum(time_s.searchsorted(at_s), len(time_s) - 1)
        is_seen = np.abs(time_s[rows] - at_s) < 300
        return np.where(is_seen & (house_w[rows] > beneath_w + 0.6 * size_w), 1.0, 0.0)

    def mean(values: Floats) -> Floats:
        sums, first, end = np.append(0, values.cumsum()), time_s.searchsorted(from_s), time_s.searchsorted(until_s)
        means: Floats = (sums[end] - sums[first]) / np.maximum(end - first, 1)
        return means

    as_high = np.mean([is_as_high(from_s + share * (until_s - from_s)) for share in np.linspace(0, 1, 24)], axis=0)
    switching = np.log1p(mean(np.where(moves_w > HEATER_W, moves_w, 0)) / size_w * 1800 / survey.period_s)
    unrest = np.log(4 + mean(np.where(moves_w > HEATER_W, 0, np.minimum(moves_w, LARGEST_FLUTTER_W))))
    repeats = _repeats(is_as_high(start_s + 60 * PATTERN_MIN + survey.period_s), start_s[:, 0], np.log(size_w[:, 0]))
    return np.hstack([as_high, switching, unrest, repeats])


def _repeats(patterns: Floats, start_s: Floats, sizes: Floats) -> Floats:
    """A timer gives the same pattern at every use. This is how well the best and the third best other uses agree."""
    repeats = np.zeros((len(patterns), 2))
    for index, pattern in enumerate(patterns):
        is_other_use = np.abs(start_s - start_s[index]) > ANOTHER_USE_S
        others = patterns[is_other_use & (np.abs(sizes - sizes[index]) < SAME_SIZE)]
        common = others @ pattern
        agreement = np.sort(np.append(common / (others.sum(axis=1) + pattern.sum() - common + 2), np.zeros(3)))
        repeats[index] = agreement[[-1, -3]]
    return repeats
