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

LONG_S = 1500.0  # a longer pulse is a switched load's only if it is flat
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

    varying = find_varying(survey, pulses, known_w + _switched_w(survey, pulses), marks)
    marks = {id: spans for id, spans in marks.items() if all(load.marked != id for load in varying)}
    small = {id: spans for id, spans in marks.items() if is_cycling(survey, id, pulses, spans)}
    large = {id: spans for id, spans in marks.items() if id not in small}

    varying_w = sum((load.power_w(survey) for load in (*known, *varying) if load.is_varying), np.zeros(len(known_w)))
    pulses = [pulse for pulse in pulses if not _is_varying_loads(survey, pulse, varying_w)]
    groups = find_groups(survey, pulses, recogniser, large)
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


def _switched_w(survey: Survey, pulses: Sequence[Pulse]) -> Floats:
    """The large pulses that began and ended as a switch does, and held their level."""
    sudden = [p for p in pulses if p.size_w > LEAST_W and not any(e.is_gradual for e in (p.rise, p.fall) if e)]
    long = [pulse for pulse in sudden if pulse.lasts_s > LONG_S and not pulse.taper_s]
    wavering = [pulse for pulse in long if not _is_flat(survey, pulse)]
    if len(wavering) > max(len(long) / 3, 5):  # then a varying load is about, and it may hold still by chance
        low_w, high_w = np.quantile([pulse.size_w for pulse in wavering], (0.1, 0.9))
        wavering += [pulse for pulse in long if low_w < pulse.size_w < high_w]
    power_w = np.zeros(len(survey.frames))
    for pulse in sorted(set(sudden) - set(wavering), key=lambda pulse: pulse.start_s):
        power_w[survey.row(pulse.start_s) : survey.row(pulse.end_s)] += pulse.size_w
    return power_w


def _is_flat(survey: Survey, pulse: Pulse) -> bool:
    """Other loads may come on top of it, so only the lower half of its levels is looked at."""
    low_w, middle_w = np.quantile(survey.house_w(pulse.start_s, pulse.end_s), (0.08, 0.5))
    return bool(middle_w - low_w < 0.05 * pulse.size_w + 50)


def _is_varying_loads(survey: Survey, pulse: Pulse, varying_w: Floats) -> bool:
    """Whether it rose from beneath a varying load, as a defrost does, or the whole of a run."""
    rows = survey.frames.time_s.searchsorted(
        [pulse.start_s - 400, pulse.start_s + pulse.lasts_s / 2, pulse.end_s + 400]
    )
    before_w, during_w, after_w = varying_w[np.minimum(rows, len(varying_w) - 1)]
    level_w = max(during_w, min(before_w, after_w))
    is_its_size = 0.5 * level_w < pulse.size_w < 2.5 * level_w
    return bool(pulse.rise and not pulse.taper_s and is_its_size and pulse.rise.before_w < survey.floor_w + level_w / 2)


def _share(survey: Survey, pulse: Pulse, power_w: Floats) -> float:
    """Of the pulse's time, in which this is of about its size."""
    first = survey.row(pulse.start_s)
    during_w = power_w[first : max(survey.row(pulse.end_s), first + 1)]
    return float(np.mean((during_w > 0.6 * pulse.size_w) & (during_w < 1.5 * pulse.size_w)))
