"""One stream of estimates, live or settled: it holds frames until they are decided or their time is up."""

import math

import numpy as np

from edged.base.arrays import Floats
from edged.nilm.bank.drawing import Drawing, Piece
from edged.nilm.bank.estimates import Estimates, Event
from edged.nilm.bank.smoother import Smoother

LOOKAHEAD_S = 2.0  # or two frames, whichever is longer
TIME, SPAN, HOUSE, ROOM, METERED = range(5)
"""The rows of waiting frames. The room is what the metered devices leave of the house."""


class Track:
    def __init__(
        self,
        parts: tuple[str, ...],
        devices: int,
        piece: Piece,
        delay_s: float,
        last_frame: list[float] | None,
        is_one_path: bool = False,
    ) -> None:
        self._parts = parts
        self._devices = devices
        self._delay_s = max(delay_s, LOOKAHEAD_S)
        self._is_live = delay_s <= LOOKAHEAD_S
        self.drawing = Drawing(piece, devices)
        self.smoother = Smoother(self.drawing, 0 if self._is_live else delay_s, self._devices, is_one_path)
        self._waiting = np.empty((METERED + len(parts) - self._devices - 2, 0))
        self._recent_s = np.full(3, -np.inf)
        self._due_s = -math.inf
        self.last_frame = last_frame
        """The time, the span and the room of the last frame given out."""

    @property
    def until_s(self) -> float:
        return self.last_frame[0] if self.last_frame else -math.inf

    def extend(self, columns: Floats, rows: list[int]) -> list[float]:
        """Take in frames. For each of these rows: the time before which frames may not wait for that row's news."""
        self._waiting = np.concatenate([self._waiting, columns], axis=1) if self._waiting.size else columns
        time_s = np.concatenate([self._recent_s, columns[TIME]])
        self._recent_s = time_s[-3:]
        self._due_s = min(time_s[-1] - self._delay_s, time_s[-2])
        at = np.array(rows, np.intp) + 3
        due_s: list[float] = np.minimum(time_s[at] - self._delay_s, time_s[at - 2]).tolist()
        return due_s

    def draw(self, open_from_s: float) -> tuple[Estimates, tuple[Event, ...]]:
        """All that can no longer change, given that no observation is yet to start before `open_from_s`."""
        self.smoother.decide_before(math.inf if open_from_s == math.inf else self._due_s)
        before_s = min(max(open_from_s, self._due_s), self.smoother.undecided_from_s())
        count = int(self._waiting[TIME].searchsorted(before_s))
        frames, self._waiting = self._waiting[:, :count], self._waiting[:, count:]
        watts = np.empty((len(self._parts), count))
        if count:
            watts[self._devices : -2] = frames[METERED:]
            self.drawing.draw(frames[TIME], frames[SPAN], frames[ROOM], watts)
            self.last_frame = frames[[TIME, SPAN, ROOM], -1].tolist()
        events = self.drawing.events
        due = len(events) if self._is_live else sum(event.time_s <= self.until_s for event in events)
        self.drawing.events = events[due:]
        return Estimates(frames[TIME], frames[SPAN], frames[HOUSE], self._parts, watts), tuple(events[:due])
