"""Weeks of the mains in little memory: means over a few seconds, and the edges as the meter saw them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.bank.edges import SMALLEST_W
from edged.nilm.bank.observations import Observation
from edged.nilm.learn.signals import observe, onset_s, period_s, pooled, regrouped, response_bins, stretches
from edged.nilm.learn.traces import flutters

MEAN_S = 4.0  # faster frames are averaged to about this
MOST_FRAMES = 280_000  # thirteen days of such means, or three of them after 25 days of the kept signal
BLOCK = 50_000  # frames that are averaged together
MOST_CLOSE_UPS = 20_000  # a busy house fills the memory in fewer days


class CloseUp(NamedTuple):
    """An edge at the full rate; and of a rise, the watts above the level before it, until the next edge."""

    edge: Observation
    response_w: Floats | None


@dataclass(frozen=True, eq=False)
class Survey:
    frames: Frames
    close_ups: Sequence[CloseUp] = ()

    @cached_property
    def stretches(self) -> list[slice]:
        """The rows between gaps."""
        parts = stretches(self.frames, self.frames.house_w)
        return [slice(first := self.row(part.time_s[0]), first + len(part)) for part in parts]

    @cached_property
    def observations(self) -> list[Observation]:
        return [each for rows in self.stretches for each in observe(self.frames[rows], self.frames.house_w[rows])]

    @cached_property
    def edges(self) -> list[Observation]:
        return [each for each in self.observations if each.is_edge]

    @cached_property
    def edges_s(self) -> Floats:
        return np.array([edge.time_s for edge in self.edges])

    @cached_property
    def flutters(self) -> Floats:
        """From, until and watts."""
        return np.reshape(flutters(self.observations), (-1, 3))

    @cached_property
    def period_s(self) -> float:
        return float(np.median(self.frames.span_s))

    @cached_property
    def full_period_s(self) -> float:
        return float(np.median([each.edge.period_s for each in self.close_ups])) if self.close_ups else self.period_s

    @cached_property
    def quiet_until_s(self) -> dict[Observation, float]:
        return dict(zip(self.edges, quiet_until_s(self.edges), strict=True))

    @cached_property
    def days(self) -> float:
        return float(self.frames.span_s.sum()) / 86400

    @cached_property
    def floor_w(self) -> float:
        return float(np.quantile(self.frames.house_w, 0.02))

    @cached_property
    def unbroken_s(self) -> Floats:
        """The start and end of each time in which no gap was long enough to lose track of what is on."""
        time_s = self.frames.time_s
        cuts = np.flatnonzero(np.diff(time_s) > 300) + 1
        return np.column_stack([time_s[np.append(0, cuts)], time_s[np.append(cuts - 1, -1)] + self.period_s])

    def row(self, time_s: float) -> int:
        return int(self.frames.time_s.searchsorted(time_s))

    def edges_between(self, from_s: float, until_s: float) -> list[Observation]:
        first, end = self.edges_s.searchsorted([from_s, until_s])
        return self.edges[first:end]

    def house_w(self, from_s: float, until_s: float) -> Floats:
        return self.frames.house_w[self.row(from_s) : self.row(until_s)]


def surveys(blocks: Iterable[Frames], metered: Sequence[str] = ()) -> Iterator[Survey]:
    """As many as it takes. What the `metered` plugs drew is left out, and so are frames too slow to show a switch."""
    means: list[Frames] = []
    close_ups: list[CloseUp] = []
    for block in regrouped((_unmetered(block, metered) for block in blocks), BLOCK):
        for part in stretches(block, block.house_w):
            if sum(map(len, means)) >= MOST_FRAMES or len(close_ups) >= MOST_CLOSE_UPS:
                yield _emptied(means, close_ups)
            mean = downsample(part, MEAN_S)
            if len(mean) < 0.7 * len(part):
                close_ups += _close_ups(part)
            if means and part.time_s[0] - 2 * part.span_s[0] > means[-1].time_s[-1]:  # slow frames were left out
                mean = replace(mean, after_gap=np.append(True, mean.after_gap[1:]))
            means.append(mean)
    if means:
        yield _emptied(means, close_ups)


def _emptied(means: list[Frames], close_ups: list[CloseUp]) -> Survey:
    """The lists are cleared, so that nothing here holds a survey's memory once it has been searched."""
    survey = Survey(Frames.join(means), tuple(close_ups))
    means.clear()
    close_ups.clear()
    return survey


def _unmetered(frames: Frames, metered: Sequence[str]) -> Frames:
    metered_w = sum(np.nan_to_num(frames.plugs_w.get(id, 0.0)) for id in metered)
    return replace(frames, house_w=np.maximum(frames.house_w - metered_w, 0), plugs_w={})


def _close_ups(frames: Frames) -> Iterator[CloseUp]:
    edges = [edge for edge in observe(frames, frames.house_w) if edge.is_edge]
    for edge, until_s in zip(edges, quiet_until_s(edges), strict=True):
        yield CloseUp(edge, response_w(frames, edge, until_s, period_s(frames)) if edge.step_w > 0 else None)


def quiet_until_s(edges: Sequence[Observation]) -> list[float]:
    """For each edge, the start of the next that is not the tail of its inrush."""
    result = []
    for index, edge in enumerate(edges):
        later = (each for each in edges[index + 1 : index + 6] if each.start_s > edge.end_s + 3 or each.step_w > 0)
        result.append(next((each.start_s for each in later), np.inf))
    return result


def response_w(frames: Frames, rise: Observation, until_s: float, period_s: float) -> Floats:
    first, end = frames.time_s.searchsorted([onset_s(rise, SMALLEST_W), until_s])
    return pooled(frames.house_w[first : max(end, first + 1)], response_bins(period_s)) - rise.before_w
