"""Each train's type: what the recogniser makes of it, weighed with what it makes of the rest of the home."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Flags, Floats, Indices
from edged.nilm.devices.catalogue import CATALOGUE
from edged.nilm.discover.oddities import TIMED_TYPES, odd_trains
from edged.nilm.discover.recogniser import OTHER, TYPES
from edged.nilm.discover.trains import SAME_SIZE, TRAITS, Train

ONE_A_HOME = ("dishwasher", "washer", "dryer", "kettle", "microwave", "toaster", "shower")
IMPLAUSIBLE = 0.02  # the weight left to a type that has no such size or length
LIKENESS = {"size": 0.05, "first": 0.3, "pulses": 0.6, "flutter_soon": 0.7}  # how far one appliance's trains spread
BURST_S, NEXT_BURST_S = 300.0, 4200.0  # long bursts of one size, this near each other, are mostly one programme's
NEXT_BURST = 2.0  # and count so much, beside a train that is alike
MARK_WEIGHT = 4.0  # beside a train that is only recognised
TWIN = 0.25  # in those spreads: a train so like a marked one is that appliance's, whatever it resembles
AGREEMENT = 0.3  # how far a train follows the others of its size
COMMON = 0.12  # any type with this share of a size will do, since a washer, a dishwasher and an oven often share one
UNSURE = 0.3  # with less, the like trains of one appliance would be scattered among several types
A_WASH = 0.2  # a lone burst that is this likely a washer's is one, since that heats only once
THERMOSTAT_PULSES = 3
NO_TYPE = -1


def plausible(trains: Sequence[Train], probabilities: Floats) -> Floats:
    """Less for each type of which no appliance has about such a size, and runs about that long."""
    sizes_w, longest_s = np.array([(train.size_w, train.longest_s) for train in trains]).T
    weights = np.full(probabilities.shape, IMPLAUSIBLE)
    weights[:, TYPES.index(OTHER)] = 1
    for variant in CATALOGUE:
        fits = (sizes_w > 0.8 * variant.burst_w[0]) & (sizes_w < 1.25 * variant.burst_w[1] + variant.low_w[1])
        fits &= longest_s > 60 * min(variant.first_min[0], variant.later_min[0] or np.inf) / 3
        fits &= longest_s < variant.longest_s(variant.first_min)
        weights[fits, TYPES.index(variant.type)] = 1
    weighted: Floats = probabilities * weights / (probabilities * weights).sum(axis=1, keepdims=True)
    return weighted


def with_shared_evidence(trains: Sequence[Train], traits: Floats, probabilities: Floats, is_marked: Flags) -> Floats:
    """Trains that are alike share their evidence, and so do the bursts of one use."""
    points = traits[:, [TRAITS.index(name) for name in LIKENESS]] / np.array(list(LIKENESS.values()))
    start_s, sizes, longest_s = np.array([(train.start_s, np.log(train.size_w), train.longest_s) for train in trains]).T
    weights = np.where(is_marked, MARK_WEIGHT, 1)
    result = probabilities.copy()
    for index in np.flatnonzero(~is_marked):
        apart = np.linalg.norm(points - points[index], axis=1)
        if (twins := is_marked & (apart < TWIN)).any():
            result[index] = probabilities[twins].mean(axis=0)
            continue
        near = weights * np.exp(-0.5 * apart**2)
        if longest_s[index] > BURST_S:
            is_beside = (np.abs(start_s - start_s[index]) < NEXT_BURST_S) & (start_s != start_s[index])
            near += NEXT_BURST * (is_beside & (longest_s > BURST_S) & (np.abs(sizes - sizes[index]) < SAME_SIZE))
        result[index] += (near @ probabilities + probabilities[index]) / (near.sum() + 1)
        result[index] /= 2
    return result


def choose_types(trains: Sequence[Train], probabilities: Floats, is_marked: Flags, period_s: float) -> Indices:
    """Each train's column of `TYPES`, or `NO_TYPE`."""
    choices = np.where(
        is_marked, probabilities.argmax(axis=1), _one_size_each(trains, probabilities, is_marked, period_s)
    )
    for type in TIMED_TYPES:
        own = np.flatnonzero(choices == TYPES.index(type))
        for index in own[odd_trains([trains[index] for index in own.tolist()], type) & ~is_marked[own]].tolist():
            # A lone burst may yet be the programme's, with the rest hidden. As another load, it would take its runs.
            is_thermostat = len(trains[index].pulses) >= THERMOSTAT_PULSES
            second = np.where(np.array(TYPES) == type, 0, probabilities[index]).argmax()
            is_a_wash = TYPES[second] == "washer" and probabilities[index, second] > A_WASH
            choices[index] = second if is_thermostat or is_a_wash else NO_TYPE
    return choices


def _one_size_each(trains: Sequence[Train], probabilities: Floats, is_marked: Flags, period_s: float) -> Indices:
    """A type that a home has only one of goes to the size that has most of it, surest first."""
    weights, sizes = np.sqrt([train.energy_j for train in trains]), np.log([train.size_w for train in trains])
    near = np.exp(-0.5 * ((sizes[:, None] - sizes) / SAME_SIZE) ** 2, dtype=np.float32)
    near += 0.3 * near**0.15  # a programme's pump may start or stop together with its heater
    below = np.where([train.is_brief(period_s) for train in trains], -0.5, -2.5 * SAME_SIZE)
    allowed, waiting = probabilities + 1e-9, [TYPES.index(type) for type in ONE_A_HOME]
    while waiting:
        votes = _agreed(near, weights, allowed) ** 2 * (weights * np.where(is_marked, 100, 1))[:, None]
        support = near @ votes.astype(np.float32)
        column = max(waiting, key=lambda column: support[:, column].max())
        apart = sizes - sizes[support[:, column].argmax()]
        elsewhere = (apart > 2.5 * SAME_SIZE) | (apart < below)
        allowed[elsewhere, TYPES.index(OTHER)] += allowed[elsewhere, column] / 2
        allowed[elsewhere, column] = 0
        waiting.remove(column)
    agreed = _agreed(near, weights, allowed)
    choices = (agreed * np.where(np.array(TYPES) == OTHER, 0.4, 1)).argmax(axis=1)
    return np.where(agreed[np.arange(len(trains)), choices] < UNSURE, TYPES.index(OTHER), choices)


def _agreed(near: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """A home has few appliances of one size, so a type is likelier for a train if others of its size have it."""
    shares = probabilities
    for _ in range(3):
        among = near @ (shares * weights[:, None]).astype(np.float32)
        shares = probabilities * (np.minimum(among / among.sum(axis=1, keepdims=True), COMMON) + 0.01) ** AGREEMENT
        shares /= shares.sum(axis=1, keepdims=True)
    return shares
