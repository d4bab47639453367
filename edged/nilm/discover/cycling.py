"""Small loads that a thermostat or a timer switches all day, such as fridges.

Each is proposed from pulses of one size and length. The bank then finds its other runs, it is fitted to those, and it
stays if it makes the signal likelier than the unknown-load process does.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise
from math import log
from statistics import median

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.nilm.devices.catalogue import variants
from edged.nilm.devices.types import type_of
from edged.nilm.discover.decoding import QUICK, Decoding, background_beside, decode
from edged.nilm.discover.loads import Entry, Load, fit_load, stays_of
from edged.nilm.discover.marks import MATCHED, WELL_MATCHED, Marks, MarkSpan, filling, match
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.stays import Stay

SIZES_W = (14.0, 330.0)
LENGTHS_S = (180.0, 4 * 3600.0)
WIDTHS = ((0.07, 0.2), (0.22, 0.06))  # in logs: one load's pulses agree closely in size, or else in length
FEWEST_PULSES = 4
MOST_TRIES, MOST_FAILURES = 8, 3
REFITS = 2
LEAST_GAIN, LEAST_GAIN_A_RUN = 8.0, 0.2  # in log likelihood
LEAST_LIFT = 0.5  # spikes make edges too, but no level
LEAST_SHOWN = 0.3  # of its switches, by an edge of their own

# The means and the deviations of the logs of watts, minutes on and minutes off: as the plugs of 38 fridges and freezers
# show them, and broadly for other small loads.
FRIDGE = np.array([[4.65, 3.15, 3.7], [0.42, 0.62, 0.75]])
OTHERS = np.array([[4.6, 2.9, 4.6], [1.0, 1.3, 1.6]])


def is_cycling(survey: Survey, id: str, pulses: Sequence[Pulse], spans: Sequence[MarkSpan]) -> bool:
    """Whether these marks are of a small load."""
    if (type := type_of(id)) in ("fridge", "freezer") or variants(type):
        return not variants(type)
    sizes_w = [pulse.size_w for pulse in filling(survey, pulses, spans)]
    return bool(sizes_w) and median(sizes_w) < SIZES_W[1]


def find_cycling(survey: Survey, pulses: Sequence[Pulse], known: Sequence[Load], marks: Marks) -> list[Load]:
    """The `known` loads are followed together with the proposals."""
    pulses = [pulse for pulse in pulses if pulse.fall and SIZES_W[0] < pulse.size_w < SIZES_W[1]]
    search = _Search(survey, pulses, known)
    search.try_the_densest()
    owners = _owners(survey, search.loads, len(known), marks)
    if _matched(survey, search.loads, owners, marks) < WELL_MATCHED * len(marks):
        # The marked loads may have been passed over, or lumped with others. So they go first, as the marks show them.
        seeded = _Search(survey, pulses, known)
        for spans in marks.values():
            seeded.try_like(filling(survey, pulses, spans))
        seeded.try_the_densest()
        others = _owners(survey, seeded.loads, len(known), marks)
        if _matched(survey, seeded.loads, others, marks) > _matched(survey, search.loads, owners, marks):
            search, owners = seeded, others
    loads = _refitted(survey, search.loads, len(known), starts=True)
    return [replace(named(load), marked=owners.get(place)) for place, load in enumerate(loads) if place >= len(known)]


def _owners(survey: Survey, loads: Sequence[Load], known: int, marks: Marks) -> dict[int, str]:
    """The places of the new loads that are the marked appliances."""
    owners: dict[int, str] = {}
    for id, spans in marks.items():
        matches = {
            place: match(survey, loads[place], spans) for place in range(known, len(loads)) if place not in owners
        }
        if max(matches.values(), default=0) > MATCHED:
            owners[max(matches, key=matches.__getitem__)] = id
    return owners


def _matched(survey: Survey, loads: Sequence[Load], owners: dict[int, str], marks: Marks) -> float:
    return sum(match(survey, loads[place], marks[id]) for place, id in owners.items())


class _Search:
    def __init__(self, survey: Survey, pulses: Sequence[Pulse], known: Sequence[Load]) -> None:
        self._survey, self._pulses, self._known = survey, pulses, len(known)
        self._figures = np.reshape([_figures(pulse) for pulse in pulses], (-1, 2))
        self.loads = list(known)
        self._log_likelihood = self._decode(self.loads).log_likelihood

    def try_the_densest(self) -> None:
        tries = failures = 0
        weights = np.exp(self._figures.sum(axis=1) / 4)
        untried = np.array([LENGTHS_S[0] < pulse.lasts_s < LENGTHS_S[1] for pulse in self._pulses], bool)
        for _ in range(3 * MOST_TRIES):
            free = untried & self._unclaimed()
            members = max(
                (_densest(self._figures / widths, free, weights) for widths in WIDTHS),
                key=lambda members: weights[members].sum(),
            )
            untried &= ~members
            if members.sum() >= FEWEST_PULSES:
                tries += 1
                failures += not self._try(members, is_marked=False)
            if failures >= MOST_FAILURES or tries >= MOST_TRIES or not members.any():
                return

    def try_like(self, marked: Sequence[Pulse]) -> bool:
        """A load of the marked pulses, and of the others like them."""
        if not marked:
            return False
        apart = np.abs(self._figures - np.median([_figures(pulse) for pulse in marked], axis=0))
        is_marked = np.array([pulse in marked for pulse in self._pulses])
        return self._try(is_marked | (self._unclaimed() & (apart < (0.12, 0.4)).all(axis=1)), is_marked=True)

    def _try(self, members: Flags, *, is_marked: bool) -> bool:
        proposal = _proposal(self._survey, list(compress(self._pulses, members)))
        if proposal is None:
            return False
        trial = [*self.loads, proposal]
        for _ in range(REFITS):
            trial = _refitted(self._survey, self._decode(trial).loads, self._known, starts=False)
        decoding = self._decode(trial)
        load, gain = decoding.loads[-1], decoding.log_likelihood - self._log_likelihood
        runs = sum(bool(stay.mode) for stay in load.stays)
        if not is_marked:
            is_shown = len(load.edges) > 2 * LEAST_SHOWN * runs and _traits(load)[1] * 60 > LENGTHS_S[0] / 2
            if named(load).device.suggestion:  # nearly every home has one, and most have more
                gain += LEAST_GAIN + LEAST_GAIN_A_RUN * runs / 2
            is_shown &= _lift(self._survey, load) > LEAST_LIFT
            if runs < FEWEST_PULSES or gain < LEAST_GAIN + LEAST_GAIN_A_RUN * runs or not is_shown:
                return False
        self.loads = [*self.loads[: self._known], *decoding.loads[self._known : -1], load if runs else proposal]
        self._log_likelihood = decoding.log_likelihood
        return True

    def _decode(self, loads: Sequence[Load]) -> Decoding:
        decoding = decode(self._survey, [load.device for load in loads], background_beside(self._survey, loads), QUICK)
        return replace(decoding, loads=[*loads[: self._known], *decoding.loads[self._known :]])

    def _unclaimed(self) -> Flags:
        claimed = {edge for load in self.loads for edge in load.edges}
        return np.array([pulse.rise not in claimed and pulse.fall not in claimed for pulse in self._pulses], bool)


def _lift(survey: Survey, load: Load) -> float:
    """By what share of its size the house typically stands higher in the first minutes of a run than before it."""
    lifts = []
    for stay in load.stays:
        if stay.mode and stay.edge:
            before_w, during_w = (
                survey.house_w(from_s, from_s + 180) for from_s in (stay.start_s - 240, stay.start_s + 60)
            )
            if len(before_w) and len(during_w):
                lifts.append((np.median(during_w) - np.median(before_w)) / stay.level_w)
    return float(np.median(lifts) if lifts else 0)


def _figures(pulse: Pulse) -> tuple[float, float]:
    """Falls spread less than rises. The added watts make small loads spread as large ones do."""
    return log(20 - (pulse.fall.step_w if pulse.fall else -pulse.size_w)), log(max(pulse.lasts_s, 1))


def named(load: Load) -> Load:
    """A fridge is told by its size and its rhythm, and by keeping to that rhythm day and night."""
    # A meter that gives apparent power may show only a third of a small compressor.
    traits = np.log(np.maximum(_traits(load), (55, 0.01, 0.01)))
    fridge, other = (
        -0.5 * (((traits - mean) / deviation) ** 2).sum() - np.log(deviation).sum()
        for mean, deviation in (FRIDGE, OTHERS)
    )
    rests_s = np.array([stay.lasts_s for stay in load.stays if not stay.mode])
    idle = rests_s[rests_s > 3 * np.median(rests_s) + 1800].sum() / sum(stay.lasts_s for stay in load.stays)
    probability = float(1 / (1 + np.exp(other - fridge + 10 * (idle - 0.15))))
    return load.suggested("fridge" if probability > 0.5 else None, probability)


def _traits(load: Load) -> Floats:
    on, off = ([stay for stay in load.stays if bool(stay.mode) == running] for running in (True, False))
    return np.array(
        [
            np.median(values or [1])
            for values in ([s.level_w for s in on], [s.lasts_s / 60 for s in on], [s.lasts_s / 60 for s in off])
        ]
    )


def _densest(places: Floats, free: Flags, weights: Floats) -> Flags:
    """The pulses around the size and length that has most of them."""
    if not free.any():
        return free
    cells, cell = np.unique(np.round(2 * places[free]) / 2, axis=0, return_inverse=True)
    density = np.exp(-0.5 * ((cells[:, None] - cells) ** 2).sum(axis=2)) @ np.bincount(cell.ravel(), weights[free])
    members: Flags = free & (np.abs(places - cells[density.argmax()]) < (1.8, 2.2)).all(axis=1)
    return members


def _proposal(survey: Survey, pulses: Sequence[Pulse]) -> Load | None:
    entries: list[Entry] = []
    for pulse in pulses:
        if not entries or pulse.start_s > entries[-1].time_s:
            entries += [Entry(pulse.start_s, 1, pulse.size_w, pulse.rise), Entry(pulse.end_s, 0, 0.0, pulse.fall)]
    stays = stays_of(survey, entries)
    # A long rest most likely holds runs that were not paired, so it says nothing of the rhythm.
    usual_s = np.quantile([stay.lasts_s for stay in stays if not stay.mode], 0.3)
    load = fit_load(survey, _without_long_rests(stays, 2 * usual_s), starts=False)
    if load is None:
        return None
    modes = {
        name: mode.model_copy(
            update={"next": {to: way.model_copy(update={"missed": 0.3}) for to, way in mode.next.items()}}
        )
        for name, mode in load.device.modes.items()
    }
    return Load(load.device.model_copy(update={"modes": modes}), stays)


def _without_long_rests(stays: Sequence[Stay], longest_s: float) -> list[Stay]:
    kept = []
    for stay in stays:
        kept.append(stay)
        if not stay.mode and stay.lasts_s > longest_s:
            kept[-1] = Stay(
                0, stay.start_s, stay.start_s + longest_s / 2, stay.period_s, stay.levels, stay.follows, stay.edge
            )
    return kept


def _refitted(survey: Survey, loads: Sequence[Load], known: int, *, starts: bool) -> list[Load]:
    return [*loads[:known], *(fit_load(survey, _measured(load.stays), starts=starts) or load for load in loads[known:])]


def _measured(stays: Sequence[Stay]) -> Sequence[Stay]:
    """Each run's level is that of its own edges, where it has them."""
    for stay, following in pairwise(stays):
        if stay.mode and stay.edge and following.edge:
            stay.levels = [
                stay.levels[0]._replace(
                    lasts_s=stay.lasts_s,
                    watts=(min(stay.edge.step_w, -1.25 * following.edge.step_w) - following.edge.step_w) / 2,
                )
            ]
    return stays
