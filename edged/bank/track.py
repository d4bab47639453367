"""From hypotheses to one account: each look is decided once, when they agree on it or when its time is up."""

from collections import deque

import numpy as np

from edged.bank.drawing import Drawing, Piece
from edged.bank.estimates import Estimates, Event
from edged.bank.hypotheses import EXCESS, MODE, SINCE
from edged.bank.models import Models
from edged.bank.search import Generation
from edged.meter.frames import Floats

LOOKAHEAD_S = 2.0  # or two frames, whichever is longer
AGREED = 0.999  # a look is settled early once its likeliest account has this much of the weight


class Track:
    """The live estimates are a track with no delay, and the settled ones a track with a long one."""

    def __init__(self, models: Models, drawing: Drawing, delay_s: float) -> None:
        self._models, self._delay_s, self._eager = models, max(delay_s, LOOKAHEAD_S), delay_s <= LOOKAHEAD_S
        self._undecided: deque[tuple[float, Generation]] = deque()
        self._ancestors = np.zeros((0, 1), np.intp)  # by undecided look and present hypothesis
        self._weight = np.ones(1)
        self._events: list[Event] = []
        self.drawing = drawing

    def follow(self, generation: Generation) -> None:
        look, parents = generation.look, generation.parents
        self.decide_before(look.end_s)
        self._weight = generation.hypotheses.weight
        self._ancestors = np.concatenate([self._ancestors.take(parents, axis=1), np.arange(len(parents))[None]])
        # No frame is drawn with the help of one that came more than the delay after it.
        self._undecided.append((max(look.start_s, min(look.end_s - self._delay_s, look.two_back_s)), generation))
        while self._undecided and self._decide(0 if self._eager else AGREED):
            pass

    def decide_before(self, now_s: float) -> None:
        while self._undecided and self._undecided[0][0] + self._delay_s < now_s:
            self._decide(0)

    def draw(self, open_from_s: float) -> tuple[Estimates, tuple[Event, ...]]:
        """Everything that can no longer change, given that no look is yet to start before `open_from_s`."""
        if len(time_s := self.drawing.waiting_s) > 1:
            self.decide_before(time_s[-1])
            open_from_s = max(open_from_s, min(time_s[-1] - self._delay_s, time_s[-2]))
        estimates = self.drawing.draw(min(open_from_s, self._undecided[0][0]) if self._undecided else open_from_s)
        due = sum(self._eager or event.time_s <= self.drawing.until_s for event in self._events)
        events, self._events = tuple(self._events[:due]), self._events[due:]
        return estimates, events

    def _decide(self, needed: float) -> bool:
        support: Floats = np.bincount(self._ancestors[0], self._weight).view(np.float64)
        best = support.argmax()
        if support[best] < needed:
            return False
        (earliest_s, generation), self._ancestors = self._undecided.popleft(), self._ancestors[1:]
        models, last, look = self._models, self.drawing.last, generation.look
        every = generation.hypotheses.runs[: len(support), : len(models.ids)]
        runs = (
            self.drawing.idle if look.slow else every[best] if support[best] > 0.499 else self._medians(every, support)
        )
        modes = runs[:, MODE].tolist()
        switched = [] if modes == last.modes else [d for d, mode in enumerate(modes) if mode != last.modes[d]]
        begin_s = max(earliest_s, last.begin_s, *(runs.item(device, SINCE) for device in switched))
        for device in switched:
            mode, confidence = int(modes[device]), float(support @ (every[:, device, MODE] == modes[device]))
            power_w = float(self.drawing.steady_w(mode, runs.item(device, EXCESS)))
            self._events.append(Event(begin_s, models.ids[device], models.names[mode], power_w, calibrated(confidence)))
        self.drawing.add(
            Piece(begin_s, modes, runs.copy(), generation.always_on_w, look.level_w, look.end_s, look.slow)
        )
        return True

    def _medians(self, every: Floats, support: Floats) -> Floats:
        """Each device's median run, which is the guess that misassigns the least energy."""
        order = self._models.power_w[every[:, :, MODE].astype(np.intp)].argsort(axis=0, kind="stable")
        devices = np.arange(every.shape[1])
        runs: Floats = every[order[(support[order].cumsum(axis=0) < 0.5).sum(axis=0), devices], devices]
        return runs


def calibrated(weight: float) -> float:
    return min(weight, 1.0)
