"""Trains: large pulses of one size that follow each other closely. Their traits are what the recogniser reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.surroundings import SURROUNDINGS, surroundings
from edged.nilm.discover.survey import Survey

LEAST_W = 300.0
SAME_SIZE = 0.08  # in log watts
LONGEST_REST_S = 360.0
BRIEF_REST_S, AFTER_A_DIP = 45.0, 0.3  # so brief a rest may not show its depth, and sizes either side of it may differ
NEIGHBOUR_S = 5400.0  # a programme's bursts are no further apart

TRAITS = (
    *("size", "pulses", "first", "typical", "longest", "span", "duty", "rest", "rests_differ", "sizes_differ"),
    *("fall_per_rise", "taper", "rise_lasts", "fall_lasts", "flutter_during", "flutter_before", "flutter_soon"),
    *(
        "flutter_later",
        "edges_soon",
        "edges_later",
        "level_before",
        "level_soon",
        "level_later",
        "level_in_rests",
        "since_like",
    ),
    *("until_like", "earlier_lasts", "next_lasts", "like_nearby", "long_nearby", "like_a_day", "same_length", "period"),
    *SURROUNDINGS,
)


class Train(NamedTuple):
    pulses: list[Pulse]
    size_w: float

    @property
    def start_s(self) -> float:
        return self.pulses[0].start_s

    @property
    def end_s(self) -> float:
        return self.pulses[-1].end_s

    @property
    def on_s(self) -> float:
        return sum(pulse.lasts_s for pulse in self.pulses)

    @property
    def longest_s(self) -> float:
        return max(pulse.lasts_s for pulse in self.pulses)

    @property
    def energy_j(self) -> float:
        return sum(pulse.lasts_s * pulse.size_w for pulse in self.pulses)

    def is_brief(self, period_s: float) -> bool:
        return all(is_brief(pulse, period_s) for pulse in self.pulses)


def is_brief(pulse: Pulse, period_s: float) -> bool:
    """Whether no frame may have held all of it, so that it shows smaller than it is."""
    return pulse.lasts_s < 2.5 * period_s


def find_trains(pulses: Sequence[Pulse], period_s: float) -> list[Train]:
    trains: list[Train] = []
    recent: list[int] = []
    for pulse in pulses:
        if pulse.size_w < LEAST_W:
            continue
        recent = [index for index in recent if trains[index].end_s + LONGEST_REST_S > pulse.start_s]
        misfits = [(_misfit(trains[index], pulse, period_s), index) for index in recent]
        misfit, index = min(misfits, default=(np.inf, 0))
        if misfit < SAME_SIZE:
            own = [*trains[index].pulses, pulse]
            whole = [each.size_w for each in own if not is_brief(each, period_s)]
            trains[index] = Train(
                own, float(np.median(whole[-9:])) if whole else max(trains[index].size_w, pulse.size_w)
            )
        else:
            recent.append(len(trains))
            trains.append(Train([pulse], pulse.size_w))
    return trains


def _misfit(train: Train, pulse: Pulse, period_s: float) -> float:
    if pulse.start_s < train.end_s:
        return np.inf
    apart = float(np.log(pulse.size_w / train.size_w))
    may_be_smaller = (
        is_brief(pulse, period_s) if apart < 0 else is_brief(train.pulses[-1], period_s) and train.on_s < 10 * period_s
    )
    if pulse.start_s - train.end_s < max(BRIEF_REST_S, 2.5 * period_s) and abs(apart) < AFTER_A_DIP:
        return min(abs(apart), 0.9 * SAME_SIZE)
    return min(abs(apart), 0.9 * SAME_SIZE) if may_be_smaller and abs(apart) < 1 else abs(apart)


def describe(survey: Survey, trains: Sequence[Train]) -> Floats:
    """A row of `TRAITS` for each. Most are logarithms."""
    figures = [(train.start_s, train.end_s, np.log(train.size_w), train.on_s, len(train.pulses)) for train in trains]
    start_s, end_s, sizes, on_s, counts = np.reshape(figures, (-1, 5)).T
    rows = []
    for index, train in enumerate(trains):
        like = np.abs(sizes - sizes[index]) < SAME_SIZE
        like[index] = False
        # Brief pulses of the same size are some other appliance's, as far as a long burst's programme goes.
        peers = like & (on_s > min(on_s[index] / 4, 240))
        since_s = np.where(peers & (end_s <= train.start_s), train.start_s - end_s, np.inf)
        until_s = np.where(peers & (start_s >= train.end_s), start_s - train.end_s, np.inf)
        nearby = like & (np.abs(start_s - train.start_s) < 2 * NEIGHBOUR_S)
        neighbours = [
            _log_min(min(since_s.min(), 3 * NEIGHBOUR_S)),
            _log_min(min(until_s.min(), 3 * NEIGHBOUR_S)),
            _log_min(on_s[since_s.argmin()] * (since_s.min() < NEIGHBOUR_S)),
            _log_min(on_s[until_s.argmin()] * (until_s.min() < NEIGHBOUR_S)),
            np.log1p(counts[nearby].sum()),
            np.log1p((nearby & peers).sum()),
            np.log(0.3 + (like.sum() + 1) / max(survey.days, 2)),
            ((like & (np.abs(on_s - on_s[index]) < 0.1 * on_s[index] + survey.period_s / 2)).sum() + 0.5)
            / (peers.sum() + 3),
        ]
        rows.append([*_shape(train), *_surroundings(survey, train), *neighbours, np.log(survey.period_s)])
    spans = [(train.start_s, train.end_s, train.size_w, _beneath_w(survey, train)) for train in trains]
    return np.hstack([np.reshape(rows, (-1, len(TRAITS) - len(SURROUNDINGS))), surroundings(survey, spans)])


def _beneath_w(survey: Survey, train: Train) -> float:
    return min((pulse.rise.before_w for pulse in train.pulses[:3] if pulse.rise), default=survey.floor_w)


def _shape(train: Train) -> list[float]:
    lengths_s = np.array([pulse.lasts_s for pulse in train.pulses])
    rests_s = np.array([b.start_s - a.end_s for a, b in zip(train.pulses, train.pulses[1:], strict=False)] or [0.0])
    main = train.pulses[int(lengths_s.argmax())]
    rise, fall = main.rise, main.fall
    return [
        np.log(train.size_w),
        np.log(len(lengths_s)),
        _log_min(lengths_s[0]),
        _log_min(_median(lengths_s)),
        _log_min(main.lasts_s),
        _log_min(train.end_s - train.start_s),
        train.on_s / max(train.end_s - train.start_s, 1),
        _log_min(_median(rests_s)),
        float(np.abs(np.log((rests_s + 1) / (_median(rests_s) + 1))).mean()),
        float(np.abs(np.log([pulse.size_w / train.size_w for pulse in train.pulses])).mean()) ** 0.5,
        float(np.tanh(10 * np.log(-fall.step_w / rise.step_w))) if rise and fall else 0.0,
        _log_min(main.taper_s),
        _log_min(rise.level_s - rise.start_s if rise else 0),
        _log_min(fall.level_s - fall.start_s if fall else main.taper_s),
    ]


def _surroundings(survey: Survey, train: Train) -> list[float]:
    """A drum shows as flutter and small edges around the burst, and a pump as a raised level."""
    main = max(train.pulses, key=lambda pulse: pulse.lasts_s)
    margin_s, start_s, end_s = 2 * survey.period_s, train.start_s, train.end_s + main.taper_s
    during = survey.house_w(main.start_s + margin_s, main.end_s - margin_s)
    before = survey.house_w(start_s - 300 - margin_s, start_s - margin_s)
    soon = survey.house_w(end_s + margin_s, end_s + 900)
    later = survey.house_w(end_s + 900, end_s + 2700)
    around_w = np.append(survey.house_w(start_s - 7200, start_s - 1800), survey.house_w(end_s + 5400, end_s + 9000))
    base_w = float(np.quantile(around_w, 0.3)) if len(around_w) else survey.floor_w
    first, middle, last = survey.edges_s.searchsorted([end_s + margin_s, end_s + 900, end_s + 2700])
    return [
        *(np.log(2 + flutter_w(power_w, survey.period_s)) for power_w in (during, before, soon, later)),
        np.log1p(middle - first),
        np.log1p(last - middle),
        *(np.arcsinh((_median(power_w) - base_w) / 100) if len(power_w) else 0.0 for power_w in (before, soon, later)),
        np.arcsinh(_raised_in_rests_w(train) / 100),
    ]


def _raised_in_rests_w(train: Train) -> float:
    """A dryer's motor starts with the first pulse, and runs on between them."""
    rises = [pulse.rise for pulse in train.pulses[:4] if pulse.rise]
    return _median(np.array([rise.before_w for rise in rises[1:]])) - rises[0].before_w if len(rises) > 1 else 0.0


def flutter_w(power_w: Floats, period_s: float) -> float:
    apart = 1 if period_s > 20 else 2
    return _median(np.abs(power_w[apart:] - power_w[:-apart])) if len(power_w) > apart else 0.0


def _median(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


def _log_min(seconds: float) -> float:
    return float(np.log(0.1 + seconds / 60))
