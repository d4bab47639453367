"""The last half-hour of live estimates, for the chart. The daemon's thread adds, and any other may read."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Floats
from edged.ledger.means import Averager, Means
from edged.nilm.bank.estimates import Estimates, Event

WINDOW_S, EVERY_S = 1800.0, 5.0
KEPT_EVENTS = 2000  # more than the longest settling holds


@dataclass(frozen=True, slots=True)
class Chart:
    start_s: float
    every_s: float
    known: list[int]
    watts: dict[str, list[int]]


class Recent:
    def __init__(self) -> None:
        self._averager, self._until_s = Averager(EVERY_S), -math.inf
        self._blocks: deque[Means] = deque()
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)

    def add(self, estimates: Estimates) -> None:
        if not len(estimates):
            return
        if estimates.time_s[-1] < self._until_s:  # the clock has gone back
            self._averager, self._blocks = Averager(EVERY_S), deque()
        self._until_s = estimates.time_s.item(-1)
        if len(means := self._averager.feed(estimates)):
            self._blocks.append(means)
            while self._blocks[0].time_s[-1] < means.time_s[-1] - WINDOW_S:
                self._blocks.popleft()

    def chart(self, now_s: float, counted_as: Callable[[str], str]) -> Chart:
        """A column for each interval up to now. `known` is 0 for those in which nothing was measured."""
        count = round(WINDOW_S / EVERY_S)
        start_s = (now_s // EVERY_S - count) * EVERY_S
        known, watts = np.zeros(count), dict[str, Floats]()
        groups: dict[tuple[str, ...], list[Means]] = {}
        for means in list(self._blocks):
            groups.setdefault(means.parts, []).append(means)
        for parts, blocks in groups.items():
            columns = np.rint((np.concatenate([means.time_s for means in blocks]) - start_s) / EVERY_S).astype(np.intp)
            inside = (columns >= 0) & (columns < count)
            known[columns[inside]] = 1
            for part, row in zip(parts, np.hstack([means.watts for means in blocks])[:, inside], strict=True):
                if row.any():
                    watts.setdefault(counted_as(part), np.zeros(count))[columns[inside]] += row
        rows = {part: np.rint(row).astype(int).tolist() for part, row in watts.items()}
        return Chart(start_s, EVERY_S, known.astype(int).tolist(), rows)
