"""When a node's frames were made, as opposed to when they arrived."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, overload

from edged.base.arrays import Flags, Floats

GAP_SPACINGS = 4.5  # three frames in a row may be lost; jitter is far less
SHORTEST_GAP_S = 2.0  # a busy host or a network stalls for less
ASSUMED_S = 60.0  # the spacing before one has been seen
SLOWEST_S = 900.0  # the longest spacing that is believed
MAX_DELAY_S = 60.0  # no buffer on the way holds frames longer
WINDOW_S, WINDOW_FRAMES = 2.0, 4  # long enough for a backlog to drain, so that one frame in it is prompt
TOGETHER_S = 1e-3  # frames that arrive closer were buffered, and say nothing of their spacing
MIN_STEP_S = 2e-5  # times must rise


@overload
def is_gap(silence_s: float, usual_s: float) -> bool: ...
@overload
def is_gap(silence_s: Floats, usual_s: Floats | float) -> Flags: ...
def is_gap(silence_s: Floats | float, usual_s: Floats | float) -> Flags | bool:
    return (silence_s > GAP_SPACINGS * usual_s) & (silence_s > SHORTEST_GAP_S)


def rate_hz(arrivals_s: Sequence[float]) -> float:
    """Frames a second over a short listen; 0 if there were too few to tell."""
    elapsed_s = arrivals_s[-1] - arrivals_s[0] if arrivals_s else 0.0
    return (len(arrivals_s) - 1) / elapsed_s if elapsed_s else 0.0


class _Arrived(NamedTuple):
    seq: float
    at_s: float


class Pace:
    """A frame can arrive late but never early, so the promptest frames give the counter's phase and period.

    Arrivals are gathered in windows of a few seconds, and the promptest of each becomes an anchor. A frame's time is
    the last anchor's, plus one period for each frame that the node has counted since.
    """

    def __init__(self) -> None:
        self.time_s = -math.inf  # of the latest frame
        self.period_s: float | None = None
        self._last = _Arrived(math.nan, -math.inf)
        self._spacings_s: deque[float] = deque(maxlen=9)
        self._anchors: deque[_Arrived] = deque(maxlen=8)
        self._window: list[_Arrived] = []

    def repeats(self, seq: float, at_s: float) -> bool:
        """Whether this is the latest frame again, as when a broker delivers twice."""
        return seq == self._last.seq and at_s - self._last.at_s < min((self.period_s or 0.0) / 2, 1.0)

    @property
    def usual_s(self) -> float:
        return min(self.period_s or ASSUMED_S, SLOWEST_S)

    def stamp(self, seq: float, at_s: float) -> float:
        """The time of a frame that arrived at `at_s`. `seq` is NaN from a node that does not count."""
        arrival = _Arrived(seq, at_s)
        steps = seq - self._last.seq
        time_s = at_s
        # A counter that restarted, or leapt further than the time allows, makes the anchors useless.
        leapt = (steps - 1) * (self.period_s or 0.0) > at_s - self._last.at_s + MAX_DELAY_S
        if not steps > 0 or leapt or (self._anchors and self._delay_s(arrival) > MAX_DELAY_S):
            self._anchors.clear()
            self._window.clear()
            steps = 1
        if self._anchors:
            time_s -= max(self._delay_s(arrival), 0.0)
        elif (elapsed_s := at_s - self._last.at_s) < math.inf:  # with no anchor, the period is the median spacing
            if is_gap(elapsed_s, self.usual_s):
                self._window.clear()
            if elapsed_s > TOGETHER_S:
                self._spacings_s.append(elapsed_s / steps)
                self.period_s = sorted(self._spacings_s)[(len(self._spacings_s) - 1) // 2]
        if not math.isnan(seq):
            self._update_anchors(arrival)
        self._last = arrival
        self.time_s = max(time_s, self.time_s + MIN_STEP_S)
        return self.time_s

    def _delay_s(self, arrival: _Arrived) -> float:
        anchor = self._anchors[-1]
        return arrival.at_s - anchor.at_s - (arrival.seq - anchor.seq) * (self.period_s or 0.0)

    def _update_anchors(self, arrival: _Arrived) -> None:
        self._window.append(arrival)
        first = self._window[0]
        if arrival.at_s - first.at_s < WINDOW_S or len(self._window) < WINDOW_FRAMES:
            return
        period_s = _period_s(first, arrival) if not self._anchors else self.period_s or 0.0
        promptest = min(reversed(self._window), key=lambda arrival: arrival.at_s - arrival.seq * period_s)
        self._window.clear()
        if len(self._anchors) > 1 and abs(self._delay_s(promptest)) > max(period_s / 2, 0.25):
            self._anchors.clear()  # the node paused, or was given another period
        self._anchors.append(promptest)
        far_apart = promptest.at_s - self._anchors[0].at_s >= WINDOW_S
        self.period_s = _period_s(self._anchors[0], promptest) if far_apart else period_s


def _period_s(earlier: _Arrived, later: _Arrived) -> float:
    return (later.at_s - earlier.at_s) / (later.seq - earlier.seq)
