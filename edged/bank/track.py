"""From hypotheses to watts: decide each look once, within a set delay, and draw the frames that it covers."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from edged.bank.estimates import Estimates, Event
from edged.bank.hypotheses import EXCESS, RISE, SINCE
from edged.bank.models import Models
from edged.bank.search import Generation
from edged.meter.frames import Floats, Indices

LOOKAHEAD_S = 2.0  # or two frames, whichever is longer
AGREED = 0.999  # a look is settled early once its likeliest account has this much of the weight


@dataclass(frozen=True, slots=True)
class Piece:
    """What every device does from one frame until the next piece begins."""

    begin_s: float
    mode: Indices
    runs: Floats
    steady_w: Floats  # by device, then always-on


class Track:
    """The live estimates are a track with no delay, and the settled ones a track with a long one."""

    def __init__(self, models: Models, parts: tuple[str, ...], delay_s: float) -> None:
        self._models, self._parts, self._delay_s = models, parts, max(delay_s, LOOKAHEAD_S)
        self._eager = delay_s <= LOOKAHEAD_S
        self._undecided: deque[Generation] = deque()
        self._ancestors = np.zeros((1, 0), np.intp)  # by present hypothesis and undecided look
        self._weight = np.ones(1)
        devices = len(models.ids)
        self._pieces = [Piece(-np.inf, models.off, np.zeros((devices, 4)), np.zeros(devices + 1))]
        self._events: list[Event] = []
        self._frames = np.empty((len(parts) - devices + 1, 0))  # time, span, house, then each metered device
        self.drawn_until_s = -np.inf

    @property
    def last_drawn(self) -> Piece:
        return self._pieces[0]

    def resume(self, mode: Indices) -> None:
        self._pieces = [Piece(-np.inf, mode, self._pieces[0].runs, self._pieces[0].steady_w)]

    def extend(self, frames: Floats) -> None:
        self._frames = np.concatenate([self._frames, frames], axis=1)

    def follow(self, generation: Generation) -> None:
        self._decide_overdue(generation.look.end_s)
        weight = generation.hypotheses.weight
        self._weight = weight / weight.sum()
        ancestors = np.empty((len(weight), len(self._undecided) + 1), np.intp)
        ancestors[:, :-1], ancestors[:, -1] = self._ancestors[generation.parents], np.arange(len(weight))
        self._ancestors = ancestors
        self._undecided.append(generation)
        while self._undecided:
            support = np.bincount(self._ancestors[:, 0], self._weight)
            if not self._eager and support.max() < AGREED:
                break
            self._decide(support)

    def decide_all(self) -> None:
        self._decide_overdue(np.inf)

    def draw(self, open_from_s: float) -> tuple[Estimates, tuple[Event, ...]]:
        """Everything that can no longer change, given that no look is yet to start before `open_from_s`."""
        time_s = self._frames[0]
        if len(time_s):
            self._decide_overdue(time_s[-1])
            if len(time_s) > 1:
                open_from_s = max(open_from_s, min(time_s[-1] - self._delay_s, time_s[-2]))
        if self._undecided:
            open_from_s = min(open_from_s, self._earliest_s(self._undecided[0]))
        count = int(time_s.searchsorted(open_from_s))
        frames, self._frames = self._frames[:, :count], self._frames[:, count:]
        estimates = Estimates(frames[0], frames[1], frames[2], self._parts, self._watts(frames))
        if count:
            self.drawn_until_s = float(frames[0, -1])
        drawn = sum(event.time_s <= self.drawn_until_s or self._eager for event in self._events)
        events, self._events = tuple(self._events[:drawn]), self._events[drawn:]
        return estimates, events

    def _earliest_s(self, generation: Generation) -> float:
        """No frame is drawn with the help of one that came more than the delay after it."""
        look = generation.look
        return max(look.start_s, min(look.end_s - self._delay_s, look.two_back_s))

    def _decide_overdue(self, now_s: float) -> None:
        while self._undecided and self._earliest_s(self._undecided[0]) + self._delay_s < now_s:
            self._decide(np.bincount(self._ancestors[:, 0], self._weight))

    def _decide(self, support: Floats) -> None:
        generation, models, last = self._undecided.popleft(), self._models, self._pieces[-1]
        self._ancestors = self._ancestors[:, 1:]
        modes, runs = generation.hypotheses.mode[: len(support)], generation.hypotheses.runs
        best = support.argmax()
        if support[best] > 0.5:
            mode, run = modes[best], runs[best].copy()
        else:
            # Each device's median, which is the guess that misassigns the least energy.
            order, devices = models.power_w[modes].argsort(axis=0, kind="stable"), np.arange(modes.shape[1])
            rows = order[(support[order].cumsum(axis=0) < 0.5).sum(axis=0), devices]
            mode, run = modes[rows, devices], runs[rows, devices]
        steady_w = np.zeros(len(mode) + 1)
        steady_w[-1] = generation.always_on_w
        if generation.look.slow:
            mode, run = models.off, np.zeros_like(run)
        else:
            size_w = models.power_w[mode] + run[:, EXCESS] * models.plug_per_mains[mode]
            steady_w[:-1] = np.maximum(size_w, 0) + models.standby_w
        begin_s = max(self._earliest_s(generation), last.begin_s, np.nextafter(self.drawn_until_s, np.inf))
        switched = (mode != last.mode).nonzero()[0].tolist()
        begin_s = max([begin_s, *(run[device, SINCE] for device in switched)])
        for device in switched:
            confidence = min(float(support @ (modes[:, device] == mode[device])), 1.0)
            name, power_w = models.names[mode[device]], float(steady_w[device])
            self._events.append(Event(float(begin_s), models.ids[device], name, power_w, confidence))
        self._pieces.append(Piece(begin_s, mode, run, steady_w))

    def _watts(self, frames: Floats) -> Floats:
        (time_s, span_s, house_w), metered_w = frames[:3], frames[3:]
        models, devices = self._models, len(self._models.ids)
        watts = np.empty((len(self._parts), len(time_s)))
        if not len(time_s):
            return watts
        edges = time_s.searchsorted([piece.begin_s for piece in self._pieces] + [np.inf])
        shown = int((edges < len(time_s)).sum())
        pieces, self._pieces = self._pieces[:shown], self._pieces[shown - 1 :]
        edges = edges[: shown + 1]
        steady_w = np.array([piece.steady_w for piece in pieces]).T.repeat(edges[1:] - edges[:-1], axis=1)
        watts[:devices], watts[devices:-2] = steady_w[:-1], metered_w
        mode, runs = np.array([piece.mode for piece in pieces]), np.array([piece.runs for piece in pieces])
        ends = time_s.searchsorted(runs[:, :, SINCE] + models.starts.lasts_s[mode])
        starting = (runs[:, :, RISE] > 0) & (np.minimum(ends, edges[1:, None]) > edges[:-1, None])
        for start in np.unique(mode[starting]).tolist():
            device = models.device[start]
            piece = (starting[:, device] & (mode[:, device] == start)).nonzero()[0]
            counts = np.minimum(ends[piece, device], edges[piece + 1]) - edges[piece]
            rows = np.arange(counts.sum()) + (edges[piece] - counts.cumsum() + counts).repeat(counts)
            age_s = np.maximum(time_s[rows] - runs[piece, device, SINCE].repeat(counts), 0)
            rise_w = (runs[piece, device, RISE] * models.plug_per_mains[start]).repeat(counts)
            transient_w = rise_w * models.starts.transient(start, age_s, age_s + span_s[rows])
            watts[device, rows] = np.maximum(watts[device, rows] + transient_w, 0)
        room_w = np.maximum(house_w - metered_w.sum(axis=0), 0)
        drawn_w = watts[:devices].sum(axis=0)
        over = (drawn_w > room_w).nonzero()[0]
        watts[:devices, over] *= room_w[over] / drawn_w[over]
        left_w = np.maximum(room_w - drawn_w, 0)
        np.minimum(steady_w[-1], left_w, out=watts[-2])
        np.subtract(left_w, watts[-2], out=watts[-1])
        return watts
