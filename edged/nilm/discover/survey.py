"""Days of the mains in little memory: means over a few seconds, and the rises as the meter saw them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.looks import Look
from edged.nilm.learn.stretches import changes_in, stretches

MEAN_S = 3.0  # faster frames are averaged to about this
MOST_FRAMES = 240_000  # eight days of such means; with the daemon, a search of them stays within 350 MB
PIECE = 30_000  # frames that are averaged together
CLOSE_UP_S = 9.0  # of a rise; what moves more slowly shows in the means
CLOSE_UP_LEAD = 12  # frames before it
MOST_CLOSE_UPS = 4000  # a busy house fills the memory in fewer days
_MEASURED = ("house_w", "doubt_w", "voltage_v", "current_a", "reactive_var")


@dataclass(frozen=True, slots=True)
class CloseUp:
    """A rise at the full rate, in watts over the level before it."""

    time_s: float
    period_s: float
    power_w: Floats


@dataclass(frozen=True, eq=False)
class Survey:
    frames: Frames
    close_ups: Sequence[CloseUp]
    metered: Sequence[str]  # the devices whose plugs were taken off the house

    @cached_property
    def stretches(self) -> list[slice]:
        """The rows between gaps."""
        parts = stretches(self.frames, self.frames.house_w)
        return [slice(first := self.row(part.time_s[0]), first + len(part)) for part in parts]

    @cached_property
    def looks(self) -> list[Look]:
        return [look for rows in self.stretches for look in changes_in(self.frames[rows], self.frames.house_w[rows])]

    @cached_property
    def watched_s(self) -> float:
        return float(self.frames.span_s.sum())

    def row(self, time_s: float) -> int:
        return int(self.frames.time_s.searchsorted(time_s))


def surveys(blocks: Iterable[Frames], metered: Sequence[str] = ()) -> Iterator[Survey]:
    """As many as it takes. What the `metered` plugs drew is left out, and so are frames too slow to show a switch."""
    means: list[Frames] = []
    close_ups: list[CloseUp] = []
    for piece in _pieces(_unmetered(block, metered) for block in blocks):
        for part in stretches(piece, piece.house_w):
            if sum(map(len, means)) >= MOST_FRAMES or len(close_ups) >= MOST_CLOSE_UPS:
                yield _emptied(means, close_ups, metered)
            count = max(round(MEAN_S / float(np.median(part.span_s))), 1)
            means.append(_means(part, count))
            if count > 1:
                close_ups += _close_ups(part)
            if len(means) > 1:  # slow frames may have been left out just before
                means[-1].after_gap[0] |= part.time_s[0] - 2 * part.span_s[0] > means[-2].time_s[-1]
    if means:
        yield _emptied(means, close_ups, metered)


def _emptied(means: list[Frames], close_ups: list[CloseUp], metered: Sequence[str]) -> Survey:
    """The lists are cleared, so that nothing here holds a survey's memory once it has been searched."""
    survey = Survey(Frames.join(means), tuple(close_ups), metered)
    means.clear()
    close_ups.clear()
    return survey


def _unmetered(frames: Frames, metered: Sequence[str]) -> Frames:
    metered_w = sum(np.nan_to_num(frames.plugs_w.get(id, 0.0)) for id in metered)
    return replace(frames, house_w=np.maximum(frames.house_w - metered_w, 0), plugs_w={})


def _pieces(blocks: Iterable[Frames]) -> Iterator[Frames]:
    """Cut in the same places, wherever the blocks were."""
    waiting: list[Frames] = []
    for block in blocks:
        waiting.append(block)
        while sum(map(len, waiting)) >= PIECE:
            whole = Frames.join(waiting)
            waiting = [whole[PIECE:]]
            yield whole[:PIECE]
    yield Frames.join(waiting)


def _means(frames: Frames, count: int) -> Frames:
    firsts = np.arange(0, max(len(frames) - count // 2, 1), count)
    ends = np.append(firsts[1:], len(frames))
    means = {name: np.add.reduceat(getattr(frames, name), firsts) / (ends - firsts) for name in _MEASURED}
    span_s, after_gap = np.add.reduceat(frames.span_s, firsts), frames.after_gap[firsts]
    return Frames.of(frames.time_s[ends - 1], means.pop("house_w"), span_s, after_gap=after_gap, plugs_w={}, **means)


def _close_ups(frames: Frames) -> Iterator[CloseUp]:
    period_s = float(np.median(frames.span_s))
    length = round(CLOSE_UP_S / period_s)
    for look in changes_in(frames, frames.house_w):
        if (change := look.change) and change.step_w > 0:
            first = int(frames.time_s.searchsorted(look.start_s))
            if len(power_w := frames.house_w[first : first + CLOSE_UP_LEAD + length]) == CLOSE_UP_LEAD + length:
                yield CloseUp(look.start_s, period_s, power_w - change.before_w)
