"""Small loads: those that a thermostat switches all day, such as fridges, and those that are left on for hours.

Each is proposed from the pulses that are densest in size and length.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from statistics import median
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.nilm.devices.catalogue import variants
from edged.nilm.devices.types import type_of
from edged.nilm.discover.fridges import in_rhythm, is_fridge, is_regular, with_suggestions
from edged.nilm.discover.loads import Entry, Load, fit_load, stays_of
from edged.nilm.discover.marks import MATCHED, WELL_MATCHED, Marks, MarkSpan, filling, match
from edged.nilm.discover.pulses import LONGEST_S, Pulse
from edged.nilm.discover.selection import FEWEST_RUNS, Selection, is_real, refitted
from edged.nilm.discover.survey import Survey

SIZES_W = (14.0, 330.0)
MOST_LOADS = 10
MOST_FAILURES = 3  # rounds in which no proposal is worth having
MOST_OBSERVATIONS = 600_000  # that are decoded in all, which bounds the time
CROWDED_S = 240.0  # a pulse counts half if other edges come this often around it
SHARED_EDGES = 0.6  # a proposal is given up once another load has this share of its edges
LIKE_THE_MARKED = (0.12, 0.4)  # in log size and log length
BETTER = 0.1  # a load that was made from the marks matches them this much better even if it is no better
NO_RHYTHM = 0.6  # the weight of a match between a fridge's marks and a load that keeps no rhythm
UNPAIRED = 0.3  # the share of a proposal's switches that are thought to be missed, until the bank has looked


class Family(NamedTuple):
    """Of loads whose pulses agree in one of these ways."""

    widths: tuple[tuple[float, float], ...]  # in log size and log length
    lengths_s: tuple[float, float]
    has_rhythm: bool


# In apparent power only a fridge's length is steady, and with its door in use only its size.
THERMOSTATS = Family(((0.07, 0.2), (0.25, 0.04), (0.04, 0.8)), (180.0, 4 * 3600.0), has_rhythm=True)
LIGHTS_AND_SCREENS = Family(((0.035, 1.5), (0.07, 0.7)), (1500.0, LONGEST_S), has_rhythm=False)


def is_small(survey: Survey, id: str, spans: Sequence[MarkSpan]) -> bool:
    """Whether these marks are of a small load."""
    if (type := type_of(id)) in ("fridge", "freezer") or variants(type):
        return not variants(type)
    sizes_w = [pulse.size_w for pulse in filling(survey, spans)]
    return bool(sizes_w) and median(sizes_w) < SIZES_W[1]


def has_fridge(survey: Survey, pulses: Sequence[Pulse]) -> bool:
    """Whether the bank finds one whose runs are too regular to be chance."""
    selection = Selection(survey, [])
    _add_densest(survey, selection, _small(pulses), THERMOSTATS)
    return any(is_fridge(load) and is_regular(load) for load in selection.loads)


def find_small(survey: Survey, pulses: Sequence[Pulse], known: Sequence[Load], marks: Marks) -> list[Load]:
    """The `known` loads are followed together with the proposals."""
    pulses = _small(pulses)
    selection = _selected(survey, pulses, known, {})
    if (matched := _matched(survey, selection.loads, marks)) < WELL_MATCHED * len(marks):
        # The marked loads may have been passed over, or lumped with others. So they go first, as the marks show them.
        seeded = _selected(survey, pulses, known, marks)
        selection = seeded if _matched(survey, seeded.loads, marks) > matched + BETTER else selection
    owners = _owners(survey, selection.loads, marks)
    loads = [replace(refitted(survey, load, starts=True), marked=owners.get(load)) for load in selection.loads]
    # Later loads may have changed an earlier one's runs.
    loads = with_suggestions(loads, known)
    return [load for load in loads if load.marked or load.device.suggestion or is_real(survey, load)]


def _small(pulses: Sequence[Pulse]) -> list[Pulse]:
    return [pulse for pulse in pulses if pulse.fall and SIZES_W[0] < pulse.size_w < SIZES_W[1]]


def _selected(survey: Survey, pulses: Sequence[Pulse], known: Sequence[Load], marks: Marks) -> Selection:
    selection = Selection(survey, known)
    for spans in marks.values():
        _add_like(survey, selection, pulses, _small(filling(survey, spans)))
    for family in (THERMOSTATS, LIGHTS_AND_SCREENS):
        _add_densest(survey, selection, pulses, family)
    return selection


def _owners(survey: Survey, loads: Sequence[Load], marks: Marks) -> dict[Load, str]:
    """The loads that are the marked appliances."""
    owners: dict[Load, str] = {}
    for id, spans in marks.items():
        matches = {load: _match(survey, load, id, spans) for load in loads if load not in owners}
        if max(matches.values(), default=0) > MATCHED:
            owners[max(matches, key=matches.__getitem__)] = id
    return owners


def _match(survey: Survey, load: Load, id: str, spans: Sequence[MarkSpan]) -> float:
    is_unlike = type_of(id) in ("fridge", "freezer") and not is_fridge(load)
    return match(survey, load, spans) * (NO_RHYTHM if is_unlike else 1)


def _matched(survey: Survey, loads: Sequence[Load], marks: Marks) -> float:
    return sum(_match(survey, load, id, marks[id]) for load, id in _owners(survey, loads, marks).items())


def _add_like(survey: Survey, selection: Selection, pulses: Sequence[Pulse], marked: Sequence[Pulse]) -> None:
    """A load of the marked pulses, and of the others like them."""
    if not marked:
        return
    is_like = (np.abs(_figures(pulses) - np.median(_figures(marked), axis=0)) < LIKE_THE_MARKED).all(axis=1)
    members = sorted({*marked, *compress(pulses, is_like & _unclaimed(selection, pulses))}, key=lambda p: p.start_s)
    if proposal := _proposal(survey, members, has_rhythm=True):
        fitted = selection.trial(proposal).load
        selection.keep(fitted if fitted.edges else proposal)


def _add_densest(survey: Survey, selection: Selection, pulses: Sequence[Pulse], family: Family) -> None:
    """Each round brings a proposal for each width. The best is kept, and the other good ones are tried beside it."""
    pulses = [pulse for pulse in pulses if family.lengths_s[0] < pulse.lasts_s < family.lengths_s[1]]
    figures = _figures(pulses)
    energies = np.exp(figures.sum(axis=1))
    weights = energies**0.25 * _calmness(survey, pulses) if family.has_rhythm else energies**0.5
    untried = [np.ones(len(pulses), bool) for _ in family.widths]
    waiting: list[Load] = []
    failures = 0
    while (
        failures < MOST_FAILURES
        and len(selection.loads) < MOST_LOADS
        and selection.observations_decoded < MOST_OBSERVATIONS
    ):
        unclaimed = _unclaimed(selection, pulses)
        for widths, free in zip(family.widths, untried, strict=True):
            members = _densest(figures / widths, free & unclaimed, weights)
            free &= ~members
            seeds = list(compress(pulses, members))
            if len(seeds) >= FEWEST_RUNS and (proposal := _proposal(survey, seeds, has_rhythm=family.has_rhythm)):
                waiting.append(proposal)
        trials = sorted(map(selection.trial, waiting), key=lambda trial: trial.margin)
        waiting = [trial.load for trial in trials if trial.margin > 0]
        if waiting:
            selection.keep(waiting.pop())
        else:
            failures += 1
        claimed = selection.edges
        waiting = [load for load in waiting if len(claimed.intersection(load.edges)) < SHARED_EDGES * len(load.edges)]


def _unclaimed(selection: Selection, pulses: Sequence[Pulse]) -> Flags:
    claimed = selection.edges
    return np.array([pulse.rise not in claimed and pulse.fall not in claimed for pulse in pulses], bool)


def _figures(pulses: Sequence[Pulse]) -> Floats:
    """Log size and log length. Falls spread less than rises. The added watts make small loads spread as large ones."""
    figures = [(20 - pulse.fall.step_w if pulse.fall else pulse.size_w, max(pulse.lasts_s, 1)) for pulse in pulses]
    logs: Floats = np.log(np.reshape(figures, (-1, 2)))
    return logs


def _calmness(survey: Survey, pulses: Sequence[Pulse]) -> Floats:
    """Among many edges, some pair up by chance. A pulse of a quiet night says far more."""
    from_s, until_s = np.reshape([(pulse.start_s - 600, pulse.end_s + 600) for pulse in pulses], (-1, 2)).T
    edges = survey.edges_s.searchsorted(until_s) - survey.edges_s.searchsorted(from_s)
    calmness: Floats = 1 / (1 + (edges * CROWDED_S / (until_s - from_s)) ** 2)
    return calmness


def _densest(points: Floats, free: Flags, weights: Floats) -> Flags:
    """The pulses around the size and length that has most of them."""
    if not free.any():
        return free
    cells, cell = np.unique(np.round(2 * points[free]) / 2, axis=0, return_inverse=True)
    density = np.exp(-0.5 * ((cells[:, None] - cells) ** 2).sum(axis=2)) @ np.bincount(cell.ravel(), weights[free])
    members: Flags = free & (np.abs(points - cells[density.argmax()]) < (1.8, 2.2)).all(axis=1)
    return members


def _proposal(survey: Survey, pulses: Sequence[Pulse], *, has_rhythm: bool) -> Load | None:
    entries: list[Entry] = []
    for pulse in pulses:
        if not entries or pulse.start_s > entries[-1].time_s:
            entries += [Entry(pulse.start_s, 1, pulse.size_w, pulse.rise), Entry(pulse.end_s, 0, 0.0, pulse.fall)]
    stays = stays_of(survey, entries)
    load = fit_load(survey, in_rhythm(stays) if has_rhythm else stays, starts=False)
    if load is None:
        return None
    modes = {
        name: mode.model_copy(
            update={"next": {to: way.model_copy(update={"missed": UNPAIRED}) for to, way in mode.next.items()}}
        )
        for name, mode in load.device.modes.items()
    }
    return Load(load.device.model_copy(update={"modes": modes}), stays)
