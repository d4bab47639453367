"""Which trains are one appliance's: those of one size that the recogniser, or the owner, takes for one type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import log

import numpy as np

from edged.base.arrays import Flags, Floats, Indices, known_median
from edged.nilm.devices.catalogue import CATALOGUE
from edged.nilm.devices.types import type_of
from edged.nilm.discover.marks import Marks, marked_trains
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.recogniser import OTHER, TYPES, Recogniser
from edged.nilm.discover.recurrence import chance_of
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import SAME_SIZE, TRAITS, Train, describe, find_trains, is_brief
from edged.nilm.learn.figures import weighted_median

ONE_A_HOME = ("dishwasher", "washer", "dryer", "kettle", "microwave", "toaster", "shower")
SEVERAL_SIZES = ("hvac", "oven", "ev_charger")  # one such appliance may show as several loads
LIKENESS = {"size": 0.05, "first": 0.3, "pulses": 0.6, "flutter_soon": 0.7}  # how far one appliance's trains spread
MARK_WEIGHT = 4.0  # beside a train that is only recognised
AGREEMENT = 0.6  # how far a train follows the others of its size
COMMON = 0.12  # any type with this share of a size will do, since a washer, a dishwasher and an oven often share one
MOST_TRAINS = 3000  # with the most energy
NEIGHBOURHOOD = 0.4  # in log size: the pulses this near show how many chance would bring
CHANCE = 0.01
SURE, SURE_KWH = 0.4, 0.05  # a few trains will do, if their type is this likely and they take this much
LEAST_W = 0.5  # on average: 4 kWh a year


@dataclass(frozen=True)
class Group:
    trains: Sequence[Train]
    type: str
    probability: float
    marked: str | None = None  # the id that the owner's marks give it

    @property
    def size_w(self) -> float:
        return weighted_median(*np.array([(train.size_w, train.energy_j) for train in self.trains]).T)

    @property
    def energy_j(self) -> float:
        return sum(train.energy_j for train in self.trains)


def find_groups(survey: Survey, pulses: Sequence[Pulse], recogniser: Recogniser, marks: Marks) -> list[Group]:
    trains = sorted(find_trains(pulses, survey.period_s), key=lambda train: -train.energy_j)[:MOST_TRAINS]
    if not trains:
        return []
    traits = describe(survey, trains)
    own = recogniser.probabilities(traits, float(known_median(survey.frames.voltage_v)))
    own *= _plausible(trains)
    own /= own.sum(axis=1, keepdims=True)
    owners: dict[int, str] = {}
    for id, spans in marks.items():
        free = [place for place in np.flatnonzero(marked_trains(survey, trains, spans)).tolist() if place not in owners]
        type = type_of(id)
        own[free] = np.eye(len(TYPES))[TYPES.index(type) if type in TYPES else own[free].sum(axis=0).argmax()]
        owners |= dict.fromkeys(free, id)
    is_marked = np.isin(np.arange(len(trains)), list(owners))
    probabilities = np.where(is_marked[:, None], own, _shared(traits, own, np.where(is_marked, MARK_WEIGHT, 1)))
    choices = np.where(is_marked, own.argmax(axis=1), _choices(survey, trains, probabilities, is_marked))

    groups, weights = [], np.sqrt([train.energy_j for train in trains])
    for column, type in enumerate(TYPES):
        places = np.flatnonzero(choices == column)
        for members in _by_size(
            [trains[place] for place in places], survey.period_s, 4 if type in ONE_A_HOME else 1.25
        ):
            chosen = places[members]
            # Trains err together, so many are only a little surer than one.
            pooled = np.average(probabilities[chosen], axis=0, weights=weights[chosen]) ** (1 + 0.2 * log(len(chosen)))
            probability = float(pooled[column] / pooled.sum())
            ids: list[str | None] = list(dict.fromkeys(owners[p] for p in chosen.tolist() if p in owners)) or [None]
            # Where two marked appliances cannot be told apart, the first gets the trains that neither has marked.
            for owner in ids:
                own_trains = [trains[place] for place in chosen.tolist() if owners.get(place, ids[0]) == owner]
                groups.append(Group(own_trains, type, probability, owner))
    return _with_other_sizes(_without_coincidences(_real(survey, groups)))


def _shared(traits: Floats, probabilities: Floats, weights: Floats) -> Floats:
    """Trains that are alike share their evidence."""
    places = traits[:, [TRAITS.index(name) for name in LIKENESS]] / np.array(list(LIKENESS.values()))
    shared = np.empty_like(probabilities)
    for index, place in enumerate(places):
        near = weights * np.exp(-0.5 * ((places - place) ** 2).sum(axis=1))
        shared[index] = (near @ probabilities + probabilities[index]) / (near.sum() + 1)
    return (probabilities + shared) / 2


def _choices(survey: Survey, trains: Sequence[Train], probabilities: Floats, is_marked: Flags) -> Indices:
    """Each train's type. One that a home has only one of goes to the size that has most of it, surest first."""
    weights, sizes = np.sqrt([train.energy_j for train in trains]), np.log([train.size_w for train in trains])
    near = np.exp(-0.5 * ((sizes[:, None] - sizes) / SAME_SIZE) ** 2, dtype=np.float32)
    near += 0.3 * near**0.15  # a programme's pump may start or stop together with its heater
    below = np.where([_is_brief(train, survey.period_s) for train in trains], -0.5, -2.5 * SAME_SIZE)
    allowed, waiting = probabilities + 1e-9, [TYPES.index(type) for type in ONE_A_HOME]
    while waiting:
        support = near @ (
            _agreed(near, weights, allowed) ** 2 * (weights * np.where(is_marked, 100, 1))[:, None]
        ).astype(np.float32)
        column = max(waiting, key=lambda column: support[:, column].max())
        apart = sizes - sizes[support[:, column].argmax()]
        elsewhere = (apart > 2.5 * SAME_SIZE) | (apart < below)
        allowed[elsewhere, TYPES.index(OTHER)] += allowed[elsewhere, column] / 2
        allowed[elsewhere, column] = 0
        waiting.remove(column)
    choices: Indices = (_agreed(near, weights, allowed) * np.where(np.array(TYPES) == OTHER, 0.4, 1)).argmax(axis=1)
    return choices


def _agreed(near: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """A home has few appliances of one size, so a type is likelier for a train if others of its size have it."""
    shares = probabilities
    for _ in range(3):
        among = near @ (shares * weights[:, None]).astype(np.float32)
        shares = probabilities * (np.minimum(among / among.sum(axis=1, keepdims=True), COMMON) + 0.01) ** AGREEMENT
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _by_size(trains: Sequence[Train], period_s: float, width: float) -> Iterator[Indices]:
    """The places of trains of one size, the size with most energy first. Brief ones join a larger size."""
    sizes, energies = np.reshape([(np.log(train.size_w), train.energy_j) for train in trains], (-1, 2)).T
    below = np.where([_is_brief(train, period_s) for train in trains], -0.5, -width * SAME_SIZE)
    free = np.ones(len(trains), bool)
    while free.any():
        own = sizes[free]
        density = np.exp(-0.5 * ((own[:, None] - own) / (SAME_SIZE / 2)) ** 2) @ np.sqrt(energies[free])
        apart = sizes - own[density.argmax()]
        members = free & (apart < width * SAME_SIZE) & (apart > below)
        yield np.flatnonzero(members)
        free &= ~members


def _is_brief(train: Train, period_s: float) -> bool:
    return all(is_brief(pulse, period_s) for pulse in train.pulses)


def _real(survey: Survey, groups: Sequence[Group]) -> list[Group]:
    """One that is picked out no longer hides its neighbours, so each is looked at twice."""
    waiting, real = sorted(groups, key=lambda group: -len(group.trains)), []
    for group in 2 * waiting:
        others = [train for other in waiting if other is not group for train in other.trains]
        if len(waiting) > len(rest := [other for other in waiting if other is not group]) and _stands_out(
            survey, group, others
        ):
            waiting = rest
            real.append(group)
    return real


def _stands_out(survey: Survey, group: Group, others: Sequence[Train]) -> bool:
    """Whether more of its pulses are of one size than chance would bring, among pulses that last as long."""
    if group.marked:
        return True
    if group.energy_j < LEAST_W * survey.days * 86400:
        return False
    longest_s = weighted_median(*np.array([(train.longest_s, train.energy_j) for train in group.trains]).T)
    own = np.log([pulse.size_w for train in group.trains for pulse in train.pulses[:4]])
    peers = np.log([train.size_w for train in others if longest_s / 2.5 < train.longest_s < 2.5 * longest_s])
    width = SAME_SIZE / 2
    inside = np.abs(own[:, None] - own[:: len(own) // 100 + 1]) < width
    centre = own[:: len(own) // 100 + 1][inside.sum(axis=0).argmax()]
    apart = np.abs(np.append(own, peers) - centre)
    around = np.count_nonzero((apart > 2 * width) & (apart < NEIGHBOURHOOD))
    count = int(inside.sum(axis=0).max()) - 1  # one pulse only marks the place
    chance = chance_of(count, count + int(around), width / (NEIGHBOURHOOD - width))
    if group.type != OTHER and group.probability > SURE and group.energy_j > SURE_KWH * 3.6e6:
        return bool(chance < 0.3 or around < 3 or group.probability > 0.6)
    return chance < CHANCE and len(group.trains) >= 2 + (group.type == OTHER)


def _without_coincidences(groups: Sequence[Group]) -> list[Group]:
    """A kettle and a microwave that are often started together are not a third appliance."""
    kept = []
    for group in groups:
        commoner = [other.size_w for other in groups if len(other.trains) > 2 * len(group.trains)]
        if (
            group.marked
            or all(abs(log(sum(pair) / group.size_w)) > SAME_SIZE / 2 for pair in combinations(commoner, 2))
            or group.energy_j > len(group.trains) * 1e6
        ):
            kept.append(group)
    return kept


def _plausible(trains: Sequence[Train]) -> Floats:
    """By train and type: whether any appliance of that type has about such a size, and runs that long."""
    sizes_w, longest_s = np.array([(train.size_w, train.longest_s) for train in trains]).T
    plausible = np.full((len(trains), len(TYPES)), 0.02)
    plausible[:, TYPES.index(OTHER)] = 1
    for variant in CATALOGUE:
        fits = (sizes_w > 0.8 * variant.burst_w[0]) & (sizes_w < 1.25 * variant.burst_w[1] + variant.low_w[1])
        fits &= longest_s > 60 * min(variant.first_min[0], variant.later_min[0] or np.inf) / 3
        plausible[fits, TYPES.index(variant.type)] = 1
    return plausible


def _with_other_sizes(groups: Sequence[Group]) -> list[Group]:
    ids = {group.type: group.marked for group in groups if group.marked and group.type in SEVERAL_SIZES}
    return [
        replace(group, marked=group.marked or ids.get(group.type)) if group.probability > SURE else group
        for group in groups
    ]
