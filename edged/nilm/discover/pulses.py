"""Pulses: a rise, and the fall that undoes it (after Hart, 1992)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edged.nilm.bank.observations import Observation
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.varying import TAPER_S

SMALLEST_W = 12.0
LONGEST_S = 14 * 3600.0
LOOKED_AHEAD = 300  # edges
SPREAD, SPREAD_W = 0.03, 4.0  # between a pulse's rise and its fall
SETTLING_W = 45.0  # a compressor falls by up to this, or a quarter, as it runs
ALIKE, ROUGHLY_ALIKE = 2.0, 5.0  # in such spreads
WORST_MISFIT = 6.5
PASSED_OVER = 1.5  # the misfit of each like edge within a pulse, which might as well have been its end
STILL_ON = 0.75  # the house stays at least this share of a running load above its floor
LARGE_W = 900.0  # a rise of this size is followed in the level, where no one fall ends it


class Pulse(NamedTuple):
    start_s: float
    end_s: float
    size_w: float
    rise: Observation | None
    fall: Observation | None
    taper_s: float = 0.0  # after its end, in which it dies away

    @property
    def lasts_s(self) -> float:
        return self.end_s - self.start_s


def size_of(rise: Observation, fall: Observation) -> float:
    """A rise may hold an inrush, so it counts for little more than the fall."""
    return (min(rise.step_w, -1.25 * fall.step_w) - fall.step_w) / 2


def find_pulses(survey: Survey, edges: Sequence[Observation]) -> list[Pulse]:
    """Charges that taper first; then good pairs and rough ones; then large rises that end with something else."""
    edges = [edge for edge in edges if abs(edge.step_w) > max(SMALLEST_W, 4 * edge.doubt_w)]
    faded = [pulse for edge in edges if edge.step_w > LARGE_W and (pulse := _faded(survey, edge))]
    pulses = [
        pulse for pulse in faded if pulse.taper_s > max(TAPER_S, 4 * survey.period_s) and _is_taper(survey, pulse)
    ]
    tapers_s = np.array([(pulse.end_s, pulse.end_s + pulse.taper_s + survey.period_s) for pulse in pulses]).ravel()
    begun = {pulse.rise for pulse in pulses}
    edges = [
        edge
        for edge in edges
        if edge not in begun and not (edge.step_w < 0 and np.count_nonzero(tapers_s <= edge.time_s) % 2)
    ]
    for alike in (ALIKE, ROUGHLY_ALIKE):
        taken: set[int] = set()
        for _, first, last in sorted(_pairs(survey, edges, alike)):
            if first not in taken and last not in taken:
                taken |= {first, last}
                rise, fall = edges[first], edges[last]
                pulses.append(Pulse(rise.time_s, fall.time_s, size_of(rise, fall), rise, fall))
        edges = [edge for index, edge in enumerate(edges) if index not in taken]
    unpaired = set(edges)
    pulses += [pulse._replace(taper_s=0.0) for pulse in faded if pulse.rise in unpaired]
    return sorted(pulses, key=lambda pulse: pulse.start_s)


def _pairs(survey: Survey, edges: Sequence[Observation], alike: float) -> Iterator[tuple[float, int, int]]:
    """The misfit of each pair that could be a pulse, and the places of its two edges."""
    figures = [(edge.time_s, edge.step_w, edge.error_w, edge.step_var) for edge in edges]
    time_s, step_w, error_w, step_var = np.reshape(figures, (-1, 4)).T
    lowest_w = (
        np.minimum.reduceat(survey.frames.house_w, survey.frames.time_s.searchsorted([e.end_s for e in edges]))
        if edges
        else step_w
    )
    broken_s = survey.unbroken_s[survey.unbroken_s[:, 0].searchsorted(time_s, "right") - 1, 1]
    ends = time_s.searchsorted(np.minimum(time_s + LONGEST_S, broken_s))
    for rise in np.flatnonzero(step_w > 0).tolist():
        size_w = step_w[rise]
        end = min(ends[rise], rise + LOOKED_AHEAD)
        # The frames of a fall lie before its end, so the lowest level before it says nothing of that fall itself.
        gone = np.flatnonzero(lowest_w[rise : end - 1] < survey.floor_w + STILL_ON * size_w - SETTLING_W)
        later = slice(rise + 1, rise + 2 + gone[0] if len(gone) else end)
        sizes_w = np.abs(step_w[later])
        spread_w = np.hypot(SPREAD_W + SPREAD * size_w, np.hypot(error_w[rise], error_w[later]))
        apart_w = sizes_w - sizes_w.clip(size_w - min(SETTLING_W, size_w / 4), size_w)
        apart_var = (np.sign(step_w[later]) * step_var[later] - step_var[rise]) / (spread_w + 0.08 * size_w)
        apart = np.hypot(apart_w / spread_w, apart_var)
        like = apart < ALIKE
        misfit = 2.5 * np.log1p(apart**2 / 4) + PASSED_OVER * (like.cumsum() - like)  # Student's tails
        misfit += 0.4 * np.log1p(np.arange(len(misfit)))  # the more edges, the likelier a match by chance
        fits = (step_w[later] < 0) & (apart < alike) & (misfit < WORST_MISFIT) & (np.abs(apart_w) < 0.3 * size_w)
        for fall in np.flatnonzero(fits).tolist():
            yield float(misfit[fall]), rise, rise + 1 + fall


def _is_taper(survey: Survey, pulse: Pulse) -> bool:
    """Whether it is long, and falls by small moves rather than by another load's one step."""
    moves_w = np.diff(
        survey.house_w(pulse.end_s - survey.period_s, pulse.end_s + min(pulse.taper_s, 1800))[
            :: max(round(60 / survey.period_s), 1)
        ]
    )
    small_w = moves_w[np.abs(moves_w) < 0.3 * pulse.size_w]
    return bool(pulse.lasts_s > 1200 and -small_w.sum() > 0.4 * pulse.size_w)


def _faded(survey: Survey, rise: Observation) -> Pulse | None:
    """The pulse that holds this rise's level until the house drops below it, if it is flat."""
    first = survey.row(rise.level_s)
    time_s = survey.frames.time_s[first : survey.row(rise.level_s + LONGEST_S)]
    share = (survey.frames.house_w[first : first + len(time_s)] - rise.before_w) / rise.step_w
    ended = np.flatnonzero(share < 0.15)
    if not len(ended) or np.diff(time_s[: ended[0] + 1], prepend=time_s[0]).max() > 300:
        return None
    full = np.flatnonzero(share[: ended[0]] > 0.85)
    if len(full) < 3 or len(full) < 0.8 * full[-1] or np.quantile(share[full], 0.3) > 1.12:
        return None
    end_s = time_s[full[-1] + 1]
    return Pulse(rise.time_s, end_s, rise.step_w, rise, None, min(time_s[ended[0]] - end_s, end_s - rise.time_s))
