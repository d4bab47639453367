"""The daemon's time: monotonic time plus an offset that follows the wall clock warily.

A step of the wall clock is believed only once it has lasted, so a brief leap leaves no mark. A step forward is then
taken at once. A step back of up to a day is taken by running slow, since the times in between have been used.
"""

import logging
import math
from typing import Any, NamedTuple

log = logging.getLogger(__name__)

SAME_S = 1.0  # two offsets this close are one; reading two clocks on a busy machine is not exact
BELIEVE_AFTER_S = 30.0
FAR_S = 4 * 365 * 86_400.0  # a stale clock is behind by less than this, so a longer step is likely a fault
BELIEVE_FAR_AFTER_S = 600.0
AWAIT_SYNC_S = 3600.0  # a clock that starts behind our last frame is stale; no use slowing down to meet it yet
SLOWNESS = 0.05  # seconds given back each second: less between two feeds than a frame lasts
FURTHEST_SLOWED_S = 86_400.0  # to give back more would take weeks, so time does go back


class Correction(NamedTuple):
    """Times from `since_s` on were stamped `shift_s` too early."""

    since_s: float
    shift_s: float


class Clock:
    def __init__(self, wall_s: float, monotonic_s: float, snapshot: dict[str, Any] | None = None) -> None:
        last_s = snapshot["time_s"] if snapshot else wall_s
        self._believed_s = (last_s if wall_s - last_s > FAR_S else wall_s) - monotonic_s
        self.offset_s = max(self._believed_s, last_s - monotonic_s)
        self._monotonic_s, self._slow_from_s = monotonic_s, monotonic_s + AWAIT_SYNC_S
        self._new_offset_s, self._believe_at_s = self._believed_s, math.inf
        # Only the first step after a boot ends a stale clock. An unchanged offset shows that this is the same boot.
        self._unconfirmed_since_s: float | None = self.time_s
        if snapshot and abs(snapshot["believed_s"] - self._believed_s) < SAME_S:
            self._unconfirmed_since_s = snapshot["unconfirmed_since_s"]

    @property
    def time_s(self) -> float:
        """At the last observation."""
        return self._monotonic_s + self.offset_s

    @property
    def expects_correction(self) -> bool:
        """The wall clock has stepped ahead, and what is not yet sent will be corrected if it stays there."""
        return self._unconfirmed_since_s is not None and self._new_offset_s > self.offset_s + SAME_S

    def snapshot(self) -> dict[str, Any]:
        return {"time_s": self.time_s, "believed_s": self._believed_s, "unconfirmed_since_s": self._unconfirmed_since_s}

    def observe(self, wall_s: float, monotonic_s: float) -> Correction | None:
        elapsed_s, self._monotonic_s = monotonic_s - self._monotonic_s, monotonic_s
        if monotonic_s >= self._slow_from_s:
            self.offset_s = max(self._believed_s, self.offset_s - SLOWNESS * elapsed_s)
            if self.offset_s - self._believed_s > FURTHEST_SLOWED_S:
                self.offset_s = self._believed_s
        if abs(wall_s - monotonic_s - self._new_offset_s) > SAME_S:
            self._new_offset_s = wall_s - monotonic_s
            step_s = abs(self._new_offset_s - self._believed_s)
            wait_s = math.inf if step_s <= SAME_S else BELIEVE_FAR_AFTER_S if step_s > FAR_S else BELIEVE_AFTER_S
            self._believe_at_s = monotonic_s + wait_s
        return self._believe() if monotonic_s >= self._believe_at_s else None

    def _believe(self) -> Correction | None:
        log.warning("The wall clock has stepped by %+.0f s", self._new_offset_s - self._believed_s)
        self._believed_s, self._believe_at_s, self._slow_from_s = self._new_offset_s, math.inf, self._monotonic_s
        since_s, self._unconfirmed_since_s = self._unconfirmed_since_s, None
        shift_s = max(self._believed_s - self.offset_s, 0.0)
        self.offset_s += shift_s
        return Correction(since_s, shift_s) if shift_s and since_s is not None else None
