"""From hypotheses to one account: each look is decided once, when they agree on it or when its time is up."""

from collections import deque

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.drawing import Drawing, Piece
from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.bank.hypotheses import EXCESS, MODE, SINCE
from edged.nilm.bank.models import Models
from edged.nilm.bank.search import Generation

LOOKAHEAD_S = 2.0  # or two frames, whichever is longer
AGREED = 0.999  # a look is settled early once one account of it has this much of the weight
PATIENCE = 1 / 6  # hindsight costs as much as there is to settle, so it is taken after this share of that time


class Track:
    """The live estimates are a track with no delay, and the settled ones a track with a long one."""

    def __init__(self, models: Models, drawing: Drawing, delay_s: float) -> None:
        self._models, self._delay_s, self._eager = models, max(delay_s, LOOKAHEAD_S), delay_s <= LOOKAHEAD_S
        self._undecided: deque[tuple[float, Generation]] = deque()
        self._due_s = -np.inf
        self._confidences = np.ones(len(models.ids))  # of the last look that was decided
        self._events: list[Event] = []
        self.drawing = drawing

    def follow(self, generation: Generation) -> None:
        look = generation.look
        self.decide_before(look.end_s)
        # No frame is drawn with the help of one that came more than the delay after it.
        self._undecided.append((max(look.start_s, min(look.end_s - self._delay_s, look.two_back_s)), generation))
        if self._eager:
            self.decide_before(np.inf)
        elif look.end_s >= self._due_s:
            self._due_s = look.end_s + PATIENCE * (look.end_s - self._undecided[0][0])
            self._look_back(self._due_s)

    def decide_before(self, now_s: float) -> None:
        if self._undecided and self._undecided[0][0] + self._delay_s < now_s:
            self._look_back(now_s, agreed=False)

    def draw(self, open_from_s: float) -> tuple[Estimates, tuple[Event, ...]]:
        """Everything that can no longer change, given that no look is yet to start before `open_from_s`."""
        if len(time_s := self.drawing.waiting_s) > 1:
            self.decide_before(time_s[-1])
            open_from_s = max(open_from_s, min(time_s[-1] - self._delay_s, time_s[-2]))
        estimates = self.drawing.draw(min(open_from_s, self._undecided[0][0]) if self._undecided else open_from_s)
        due = sum(self._eager or event.time_s <= self.drawing.until_s for event in self._events)
        events, self._events = tuple(self._events[:due]), self._events[due:]
        return estimates, events

    def _look_back(self, now_s: float, agreed: bool = True) -> None:
        """Weigh each undecided look with all that came after. Decide those whose time is up, and any agreed on."""
        supports = [self._undecided[-1][1].hypotheses.weight]
        for index in range(len(self._undecided) - 1, 0, -1):
            supports.append(supports[-1].dot(self._undecided[index][1].origins))
        for support in reversed(supports):
            earliest_s, generation = self._undecided[0]
            every = generation.hypotheses.runs[:, : len(self._models.ids)]
            runs = every[support.argmax()]
            confidences = support.dot(every[:, :, MODE] == runs[:, MODE])
            least = min(confidences.tolist(), default=1)
            if earliest_s + self._delay_s >= now_s and not (agreed and least >= AGREED):
                return
            if least < 0.5:
                runs = self._medians(every, support)
                confidences = support.dot(every[:, :, MODE] == runs[:, MODE])
            self._undecided.popleft()
            self._decide(generation, earliest_s, self.drawing.idle if generation.look.slow else runs, confidences)

    def _decide(self, generation: Generation, earliest_s: float, runs: Floats, confidences: Floats) -> None:
        models, last, look = self._models, self.drawing.pieces[-1], generation.look
        modes = runs[:, MODE].tolist()
        switched = [] if modes == last.modes else [d for d, mode in enumerate(modes) if mode != last.modes[d]]
        begin_s = max(earliest_s, last.begin_s, *(runs.item(device, SINCE) for device in switched))
        for device in switched:
            mode = int(modes[device])
            # It is a switch only if the mode before was right too.
            confidence = min(max(self._confidences.item(device) + confidences.item(device) - 1, 0.0), 1.0)
            power_w = float(self.drawing.steady_w(mode, runs.item(device, EXCESS)))
            self._events.append(Event(begin_s, models.ids[device], models.names[mode], power_w, confidence))
        piece = Piece(begin_s, modes, runs.copy(), generation.always_on_w, look.slow)
        if switched and look.change:
            self.drawing.add_switch(piece, look.change, earliest_s)
        else:
            self.drawing.pieces.append(piece)
        self._confidences = confidences

    def _medians(self, every: Floats, support: Floats) -> Floats:
        """Each device's median run, which is the guess that misassigns the least energy."""
        order = self._models.power_w[every[:, :, MODE].astype(np.intp)].argsort(axis=0, kind="stable")
        devices = np.arange(every.shape[1])
        runs: Floats = every[order[(support[order].cumsum(axis=0) < 0.5).sum(axis=0), devices], devices]
        return runs
