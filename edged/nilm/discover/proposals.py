"""All the loads that a survey shows, beside those that are known."""

from collections.abc import Sequence

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.discover.apparent import in_real_power
from edged.nilm.discover.appliances import fit_group
from edged.nilm.discover.beside_varying import defrosts_of, is_from_beneath, is_part_of, switched_w
from edged.nilm.discover.decoding import background_beside, decode
from edged.nilm.discover.defrosts import with_defrosts
from edged.nilm.discover.groups import find_groups
from edged.nilm.discover.loads import Load
from edged.nilm.discover.marks import Marks, marked_by_type
from edged.nilm.discover.plateaus import find_varying
from edged.nilm.discover.pulses import Pulse, find_pulses
from edged.nilm.discover.recogniser import Recogniser
from edged.nilm.discover.recurrence import has_recurring_load
from edged.nilm.discover.small_loads import SIZES_W, find_small, has_fridge, is_small
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import LEAST_W

IS_A_DEFROST = 0.4  # a load with this share of its edges among the fridges' is a defrost heater
CONFIRMED = 0.2  # the bank must give a proposal this share of the energy that it was proposed for


def propose(survey: Survey, known: Sequence[Load], recogniser: Recogniser, marks: Marks | None = None) -> list[Load]:
    """A load that explains some of the `marks` has their id as its `marked`."""
    marks = marks or {}
    claimed = {edge for load in known for edge in load.edges}
    known_w = sum((load.power_w(survey) for load in known), np.zeros(len(survey.frames)))
    pulses = find_pulses(survey, [edge for edge in survey.edges if edge not in claimed])
    if not (marks or claimed or has_recurring_load(pulses, survey.period_s, survey.days) or has_fridge(survey, pulses)):
        return []
    pulses = [pulse for pulse in pulses if pulse.size_w < LEAST_W or _share(survey, pulse, known_w) < 0.5]

    varying = find_varying(survey, pulses, known_w + switched_w(survey, pulses), marks)
    switched = {id: spans for id, spans in marks.items() if all(load.marked != id for load in varying)}
    small_marks = {id: spans for id, spans in switched.items() if is_small(survey, id, spans)}
    large_marks = {id: spans for id, spans in switched.items() if id not in small_marks}

    varying_w = sum((load.power_w(survey) for load in (*known, *varying) if load.is_varying), np.zeros(len(known_w)))
    from_beneath = {pulse for pulse in pulses if is_from_beneath(survey, pulse, varying_w)}
    pulses = [pulse for pulse in pulses if pulse not in from_beneath]
    groups = find_groups(survey, pulses, recogniser, large_marks)
    groups = [group for group in groups if group.marked or not is_part_of(survey, group, varying_w)]
    groups += [group for load in varying if (group := defrosts_of(load, from_beneath))]
    appliances = [load for group in groups if (load := fit_group(survey, group, pulses))]
    claimed = {edge for load in appliances for edge in load.edges}
    pulses = [pulse for pulse in pulses if pulse.rise not in claimed]

    beside = [load for load in (*known, *varying) if load.is_varying or load.largest_w < 2 * SIZES_W[1]]
    small_loads = find_small(survey, pulses, beside, small_marks)
    claimed = {edge for load in (*known, *small_loads) for edge in load.edges}
    for place, load in enumerate(small_loads):
        if load.device.suggestion == "fridge":
            small_loads[place] = with_defrosts(survey, in_real_power(survey, load, [*known, *appliances]), claimed)
            claimed.update(small_loads[place].edges)
    appliances = [
        load
        for load in appliances
        if load.marked or len(claimed.intersection(load.edges)) <= IS_A_DEFROST * len(load.edges)
    ]
    return marked_by_type(survey, _confirmed(survey, known, [*varying, *appliances, *small_loads]), marks)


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


def _share(survey: Survey, pulse: Pulse, power_w: Floats) -> float:
    """Of the pulse's time, in which this is of about its size."""
    first = survey.row(pulse.start_s)
    during_w = power_w[first : max(survey.row(pulse.end_s), first + 1)]
    return float(np.mean((during_w > 0.6 * pulse.size_w) & (during_w < 1.5 * pulse.size_w)))
