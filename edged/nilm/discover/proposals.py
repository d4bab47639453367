"""All the loads that a survey shows, beside those that are known."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.appliances import fit_group
from edged.nilm.discover.cycling import SIZES_W, find_cycling, is_cycling
from edged.nilm.discover.decoding import background_beside, decode
from edged.nilm.discover.defrosts import with_defrosts
from edged.nilm.discover.groups import Group, find_groups
from edged.nilm.discover.loads import Load
from edged.nilm.discover.marks import Marks
from edged.nilm.discover.plateaus import find_varying
from edged.nilm.discover.pulses import Pulse, find_pulses
from edged.nilm.discover.recogniser import OTHER, Recogniser
from edged.nilm.discover.recurrence import has_recurring_load
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import LEAST_W

CONFIRMED = 0.2  # the bank must give a proposal this share of the energy that it was proposed for


def propose(survey: Survey, known: Sequence[Load], recogniser: Recogniser, marks: Marks | None = None) -> list[Load]:
    """A load that explains some of the `marks` has their id as its `marked`."""
    marks = dict(marks or {})
    claimed = {edge for load in known for edge in load.edges}
    known_w = sum((load.power_w(survey) for load in known), np.zeros(len(survey.frames)))
    pulses = find_pulses(survey, [edge for edge in survey.edges if edge not in claimed])
    if not (marks or claimed or has_recurring_load(pulses, survey.period_s, survey.days)):
        return []
    pulses = [pulse for pulse in pulses if pulse.size_w < LEAST_W or _share(survey, pulse, known_w) < 0.5]

    varying = find_varying(survey, pulses, known_w + _sudden_w(survey, pulses), marks)
    marks = {id: spans for id, spans in marks.items() if all(load.marked != id for load in varying)}
    small = {id: spans for id, spans in marks.items() if is_cycling(survey, id, pulses, spans)}
    large = {id: spans for id, spans in marks.items() if id not in small}

    groups = find_groups(survey, pulses, recogniser, large)
    varying_w = sum((load.power_w(survey) for load in (*known, *varying) if load.is_varying), np.zeros(len(known_w)))
    groups = [group for group in groups if group.marked or not _is_part_of(survey, group, varying_w)]
    appliances = [load for group in groups if (load := fit_group(survey, group, pulses))]
    claimed = {edge for load in appliances for edge in load.edges}
    pulses = [pulse for pulse in pulses if pulse.rise not in claimed]

    beside = [load for load in (*known, *varying) if load.is_varying or load.largest_w < 2 * SIZES_W[1]]
    cycling = find_cycling(survey, pulses, beside, small)
    claimed = {edge for load in (*known, *cycling) for edge in load.edges}
    for place, load in enumerate(cycling):
        if load.device.suggestion == "fridge":
            cycling[place] = with_defrosts(survey, load, claimed)
            claimed.update(cycling[place].edges)
    return _confirmed(survey, known, [*varying, *appliances, *cycling])


def _confirmed(survey: Survey, known: Sequence[Load], proposals: Sequence[Load]) -> list[Load]:
    """Those that hold their own when the bank follows all of them together."""
    if not proposals:
        return []
    every = [*known, *proposals]
    decoded = decode(survey, [load.device for load in every], background_beside(survey, every)).loads[len(known) :]
    kept = []
    for proposal, followed in zip(proposals, decoded, strict=True):
        proposed_w = proposal.power_w(survey)
        if proposal.marked or np.minimum(proposed_w, followed.power_w(survey)).sum() > CONFIRMED * proposed_w.sum():
            kept.append(proposal)
    return kept


def _is_part_of(survey: Survey, group: Group, varying_w: Floats) -> bool:
    """A varying load's own moves may pair up as pulses of no particular type."""
    if group.type not in (OTHER, "hvac", "ev_charger", "heater"):
        return False
    beside_s = [(pulse.start_s - 120, pulse.end_s + 120) for train in group.trains for pulse in train.pulses]
    return bool(
        np.mean([varying_w[survey.row(from_s) : survey.row(until_s)].any() for from_s, until_s in beside_s]) > 0.6
    )


def _sudden_w(survey: Survey, pulses: Sequence[Pulse]) -> Floats:
    """The large pulses that began and ended as a switch does."""
    power_w = np.zeros(len(survey.frames))
    for pulse in pulses:
        if pulse.size_w > LEAST_W and not any(edge.is_gradual for edge in (pulse.rise, pulse.fall) if edge):
            power_w[survey.row(pulse.start_s) : survey.row(pulse.end_s)] += pulse.size_w
    return power_w


def _share(survey: Survey, pulse: Pulse, power_w: Floats) -> float:
    """Of the pulse's time, in which this is of about its size."""
    first = survey.row(pulse.start_s)
    during_w = power_w[first : max(survey.row(pulse.end_s), first + 1)]
    return float(np.mean((during_w > 0.6 * pulse.size_w) & (during_w < 1.5 * pulse.size_w)))
