"""A load that was found in the mains, and its model from the times at which it switched."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.observations import Observation
from edged.nilm.devices.device import Device
from edged.nilm.discover.survey import CloseUp, Survey, response_w
from edged.nilm.learn.fitting import StayHistory, fit_device
from edged.nilm.learn.programmes import LONGEST_PAUSE_S, uses
from edged.nilm.learn.stays import Level, Stay, joined, renumbered
from edged.nilm.learn.varying import VaryingRange


class Entry(NamedTuple):
    """A load entered a mode. Mode 0 is off, and the others rise in power."""

    time_s: float
    mode: int
    watts: float = 0.0
    edge: Observation | None = None
    wander_w: float = 0.0


@dataclass(frozen=True, eq=False)
class Load:
    device: Device
    stays: Sequence[Stay]
    longest_pause_s: float = LONGEST_PAUSE_S
    jumps: Sequence[Observation] = ()  # of a varying load
    marked: str | None = None  # the id that the owner's marks give it

    @property
    def edges(self) -> list[Observation]:
        return [*(stay.edge for stay in self.stays if stay.edge), *self.jumps]

    @property
    def runs(self) -> int:
        return sum(bool(stay.mode) for stay in self.stays)

    @property
    def energy_j(self) -> float:
        return sum(level.lasts_s * level.watts for stay in self.stays for level in stay.levels)

    @property
    def largest_w(self) -> float:
        return self.device.largest_w

    @property
    def is_varying(self) -> bool:
        return any(mode.varying for mode in self.device.modes.values())

    @property
    def runs_s(self) -> list[tuple[float, float]]:
        """The start and end of each run, or of each whole programme."""
        is_programme = any(name.startswith("pause") or name.endswith("_2") for name in self.device.modes)
        spans = uses(self.stays, self.longest_pause_s if is_programme else 0)
        return [(self.stays[span[0]].start_s, self.stays[span[-1]].end_s) for span in spans]

    def power_w(self, survey: Survey) -> Floats:
        power_w = np.zeros(len(survey.frames))
        for stay in self.stays:
            if stay.mode:
                ends_s = stay.start_s + np.cumsum([level.lasts_s for level in stay.levels])
                rows = slice(survey.row(stay.start_s), survey.row(stay.end_s))
                places = ends_s[:-1].searchsorted(survey.frames.time_s[rows], "right")
                power_w[rows] = np.array([level.watts for level in stay.levels])[places]
        return power_w

    def suggested(self, type: str | None, probability: float) -> "Load":
        return self.labelled(suggestion=type, probability=round(probability, 2)) if type else self

    def labelled(self, **labels: object) -> "Load":
        return replace(self, device=self.device.model_copy(update=labels))


def stays_of(survey: Survey, entries: Iterable[Entry]) -> list[Stay]:
    """Over the whole survey, which begins with the load off."""
    stays, waiting, current = [], sorted(entries, key=lambda entry: entry.time_s)[::-1], Entry(0, 0)
    for from_s, until_s in survey.unbroken_s.tolist():
        while waiting and waiting[-1].time_s <= from_s:
            current = waiting.pop()._replace(edge=None)
        start_s = from_s
        while start_s < until_s:
            end_s = min(waiting[-1].time_s, until_s) if waiting else until_s
            if end_s > start_s:
                level = Level(end_s - start_s, current.watts, current.wander_w)
                follows = start_s > from_s
                stays.append(
                    Stay(
                        current.mode,
                        start_s,
                        end_s,
                        survey.period_s,
                        [level],
                        follows,
                        current.edge if follows else None,
                    )
                )
            if end_s < until_s:
                current = waiting.pop()
            start_s = end_s
    return renumbered(joined(stays, [stay.mode for stay in stays]))


def sampled(survey: Survey, stay: Stay, power_w: Floats) -> list[Level]:
    """A varying load's levels in one stay, every minute or so."""
    own_w = power_w[survey.row(stay.start_s) : survey.row(stay.end_s) : max(round(60 / survey.period_s), 1)]
    return [Level(stay.lasts_s / len(own_w), watts) for watts in own_w.tolist()] or stay.levels


def fit_load(
    survey: Survey,
    stays: Sequence[Stay],
    *,
    longest_pause_s: float = LONGEST_PAUSE_S,
    ranges: Mapping[int, VaryingRange] | None = None,
    starts: bool = True,
) -> Load | None:
    """Without `starts`, which take long to fit, each switch is a plain step."""
    if not any(stay.mode for stay in stays):
        return None
    seen = (
        [_with_start(survey, before, stay) for before, stay in zip([stays[0], *stays], stays, strict=False)]
        if starts
        else stays
    )
    history = StayHistory(
        [replace(stay) for stay in seen], (survey.flutters,), 0.0, True, ranges or {}, longest_pause_s
    )
    device = fit_device("load", history).device
    return Load(device, stays, longest_pause_s) if device else None


def _with_start(survey: Survey, before: Stay, stay: Stay) -> Stay:
    """As the meter saw it begin, at its full rate."""
    if not stay.edge:
        return stay
    if survey.close_ups:
        if stay.edge.level_s < survey.close_ups[0].edge.start_s:  # only the latest days may be at the full rate
            return stay
        if not (close_up := _close_up(survey, stay.edge)):
            return replace(stay, edge=None)
        edge, shown_w = close_up
    else:
        edge, until_s = stay.edge, survey.quiet_until_s[stay.edge]
        shown_w = response_w(survey.frames, edge, until_s, survey.period_s) if edge.step_w > 0 else None
    period_s = survey.full_period_s
    return replace(stay, edge=edge, period_s=period_s, response_w=None if shown_w is None else shown_w + before.level_w)


def _close_up(survey: Survey, edge: Observation) -> CloseUp | None:
    first, end = (
        bisect_left(survey.close_ups, time_s, key=lambda close_up: close_up.edge.time_s)
        for time_s in (edge.start_s - 2 * edge.period_s, edge.level_s + edge.period_s)
    )
    alike = [each for each in survey.close_ups[first:end] if 0.6 < each.edge.step_w / edge.step_w < 4]
    return alike[0] if alike else None
