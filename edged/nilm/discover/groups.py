"""Which trains are one appliance's: those of one size that the recogniser, or the owner, takes for one type."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log

import numpy as np

from edged.base.arrays import Indices, known_median
from edged.nilm.devices.types import type_of
from edged.nilm.discover.choices import ONE_A_HOME, choose_types, plausible, with_shared_evidence
from edged.nilm.discover.marks import Marks, marked_trains
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.recogniser import OTHER, TYPES, Recogniser
from edged.nilm.discover.recurrence import chance_of
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import SAME_SIZE, Train, describe, find_trains
from edged.nilm.learn.figures import weighted_median

SPIN_W, WASH_S = 900.0, (900.0, 5400.0)  # a drum makes pulses up to this size, so long before and after a heater
MOST_TRAINS = 3000  # with the most energy
NEIGHBOURHOOD = 0.4  # in log size: the pulses this near show how many chance would bring
CHANCE = 0.01
SURE, SURE_KWH = 0.33, 0.05  # a few trains will do, if their type is this likely and they take this much
LEAST_MEAN_W = 0.5  # on average: 4 kWh a year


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
    own = plausible(trains, recogniser.probabilities(traits, float(known_median(survey.frames.voltage_v))))
    owners: dict[int, str] = {}
    for id, spans in marks.items():
        type = type_of(id)
        chances = own[:, TYPES.index(type)] if type in TYPES else np.ones(len(trains))
        shown = np.flatnonzero(marked_trains(survey, trains, spans, chances))
        free = [place for place in shown.tolist() if place not in owners]
        own[free] = np.eye(len(TYPES))[TYPES.index(type) if type in TYPES else own[free].sum(axis=0).argmax()]
        owners |= dict.fromkeys(free, id)
    is_marked = np.isin(np.arange(len(trains)), list(owners))
    probabilities = with_shared_evidence(trains, traits, own, is_marked)
    choices = choose_types(trains, probabilities, is_marked, survey.period_s)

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
    return _without_drums(_without_coincidences(_beyond_chance(survey, groups)))


def _by_size(trains: Sequence[Train], period_s: float, width: float) -> Iterator[Indices]:
    """The places of trains of one size, the size with most energy first. Brief ones join a larger size."""
    sizes, energies = np.reshape([(np.log(train.size_w), train.energy_j) for train in trains], (-1, 2)).T
    below = np.where([train.is_brief(period_s) for train in trains], -0.5, -width * SAME_SIZE)
    free = np.ones(len(trains), bool)
    while free.any():
        own = sizes[free]
        density = np.exp(-0.5 * ((own[:, None] - own) / (SAME_SIZE / 2)) ** 2) @ np.sqrt(energies[free])
        apart = sizes - own[density.argmax()]
        members = free & (apart < width * SAME_SIZE) & (apart > below)
        yield np.flatnonzero(members)
        free &= ~members


def _beyond_chance(survey: Survey, groups: Sequence[Group]) -> list[Group]:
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
    if group.energy_j < LEAST_MEAN_W * survey.days * 86400:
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


def _without_drums(groups: Sequence[Group]) -> list[Group]:
    """A washer's drum and its spin make pulses of their own."""
    heating = [train for group in groups if group.type == "washer" for train in group.trains if train.size_w > SPIN_W]

    def is_in_a_wash(train: Train) -> bool:
        return any(each.start_s - WASH_S[0] < train.start_s < each.end_s + WASH_S[1] for each in heating)

    return [
        group
        for group in groups
        if group.marked or group.size_w > SPIN_W or np.mean(list(map(is_in_a_wash, group.trains))) < 0.7
    ]
