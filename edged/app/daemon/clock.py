"""The daemon's time: monotonic time plus an offset that follows the wall clock warily.

A Pi has no clock battery. It boots with a stale time, which steps forward when the network comes, and a faulty time
server can step it anywhere. So the daemon's time never begins before the last run ended, and a step of the wall clock
is believed only once it has lasted. A step that is believed is one of three things:

- A correction: an earlier gap in the readings was longer or shorter than it seemed. All that came since is moved.
- Any other step forward. It makes a new gap.
- Any other step back. Those times have been used, so the daemon's time runs slow until the wall clock catches up.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from edged.base.units import DAY_S
from edged.io.store.state import ClockState
from edged.ledger.quarters import Tally

log = logging.getLogger(__name__)

EARLIEST_S = 1_704_067_200.0  # 2024: a clock that says less has never been set
SAME_S = 1.0  # two offsets this close are one; reading two clocks on a busy machine is not exact
NUDGE_S = 60.0  # a smaller step is only drift being put right
EXPECTED_FOR_S = 600.0  # after a start, a step is no surprise
BELIEVE_EXPECTED_AFTER_S = 30.0  # how long a step that is no surprise must last
BELIEVE_AFTER_S = 600.0  # and any other
FAR_S = 4 * 365 * DAY_S  # a stale clock is behind by less than this, so a longer step is likely a fault
SET_WITHIN_S = DAY_S  # the network sets a clock within this time of a boot, so a later step is no such correction
HOLD_S = 6 * 3600.0  # while the clock is known to be stale, results wait this long at most to be sent
SLOWNESS = 0.05  # seconds lost each second when running slow; so little that frames stay in order
FURTHEST_SLOWED_S = DAY_S  # to lose more by running slow would take weeks
GO_BACK_AFTER_S = 7 * DAY_S  # a clock that stays further behind than that for so long must be the right one
KEPT_GAPS = 8


@dataclass(slots=True)
class ClockGap:
    """Time with no readings, whose length only the wall clock has given."""

    from_s: float
    to_s: float
    before: Tally  # what its first quarter-hour held when it began
    unset: bool  # it ended in a boot, and the clock has not been seen to be set since
    stepped_s: float = 0.0  # the last step of the clock that went into it


class ClockStep(NamedTuple):
    shift_s: float
    gap: ClockGap | None = None  # the one that it corrects, as it was before


class Clock:
    def __init__(
        self,
        wall_s: float,
        monotonic_s: float,
        saved: ClockState | None,
        last_reading: Callable[[], tuple[float, Tally]],  # its time, and its quarter-hour so far
    ) -> None:
        last_run_s = saved["time_s"] if saved else max(wall_s, EARLIEST_S)
        self.monotonic_s = self._started_s = monotonic_s
        # Three offsets from the monotonic time: the wall clock's as it is believed, as it was last seen, and our own.
        self._believed_s = (last_run_s if wall_s - last_run_s > FAR_S else wall_s) - monotonic_s
        self._new_offset_s = self._believed_s
        self.offset_s = self._believed_s
        self._behind_since_s = monotonic_s
        same_boot = False
        if saved and "gaps" in saved and abs(saved["believed_s"] - self._believed_s) < SAME_S:  # format 1 had no gaps
            same_boot = True
            self.offset_s = saved["offset_s"]
            self._behind_since_s = saved["behind_since_s"]
        self.offset_s = max(self.offset_s, last_run_s - monotonic_s)
        self._believe_at_s = math.inf  # when the new offset will have lasted long enough
        self._may_be_set = False  # whether a step that is not yet believed would be a correction
        self._last_reading = last_reading
        self._gaps = [ClockGap(**gap) for gap in saved.get("gaps", ())] if saved else []
        if not same_boot:
            self._begin_gap(self.time_s, unset=True)

    @property
    def time_s(self) -> float:
        """At the last observation."""
        return self.monotonic_s + self.offset_s

    @property
    def is_stale(self) -> bool:
        """The wall clock began behind the last run, and has not been set since."""
        return bool(self._gaps) and self._gaps[-1].unset and self._behind_s > NUDGE_S

    @property
    def expects_correction(self) -> bool:
        """Then nothing should be sent or recorded, since its time may yet be corrected."""
        if self._believe_at_s < math.inf and self._may_be_set:
            return True
        return self.is_stale and self.monotonic_s < self._behind_since_s + HOLD_S

    def snapshot(self) -> ClockState:
        return {
            "time_s": self.time_s,
            "offset_s": self.offset_s,
            "believed_s": self._believed_s,
            "behind_since_s": self._behind_since_s,
            "gaps": [asdict(gap) for gap in self._gaps],
        }

    def observe(self, wall_s: float, monotonic_s: float) -> ClockStep | None:
        """Take a reading of both clocks. Returns the step that the daemon's time makes now, if any."""
        elapsed_s = monotonic_s - self.monotonic_s
        self.monotonic_s = monotonic_s
        if abs(wall_s - monotonic_s - self._new_offset_s) > SAME_S:
            self._new_offset_s = wall_s - monotonic_s
            fits_gap = self._gap_for(self._new_offset_s - self.offset_s) is not None
            self._may_be_set = fits_gap or (self._may_be_set and self._believe_at_s < math.inf)
            self._believe_at_s = monotonic_s + self._patience_s()
        if monotonic_s >= self._believe_at_s:
            return self._believe()
        behind_for_s = monotonic_s - self._behind_since_s
        if self._behind_s <= FURTHEST_SLOWED_S and not (self.is_stale and behind_for_s < SET_WITHIN_S):
            self.offset_s = max(self._believed_s, self.offset_s - SLOWNESS * elapsed_s)
        elif behind_for_s > GO_BACK_AFTER_S and wall_s > EARLIEST_S:
            log.error("For a week the clock has been far behind the history, and edged now goes by it. Check the date")
            step = ClockStep(-self._behind_s)
            self.offset_s = self._believed_s
            self._gaps = []
            return step
        return None

    @property
    def _behind_s(self) -> float:
        return self.offset_s - self._believed_s

    def _patience_s(self) -> float:
        """How long the new offset must last to be believed."""
        step_s = self._new_offset_s - self._believed_s
        if abs(step_s) <= SAME_S:
            return math.inf
        just_started = self.monotonic_s < self._started_s + EXPECTED_FOR_S and abs(step_s) < FAR_S
        undoes = any(abs(gap.stepped_s + step_s) <= NUDGE_S for gap in self._gaps)
        return BELIEVE_EXPECTED_AFTER_S if self.is_stale or just_started or undoes else BELIEVE_AFTER_S

    def _believe(self) -> ClockStep | None:
        log.warning(
            "This machine's clock has been changed by %+.0f s, and edged follows it",
            self._new_offset_s - self._believed_s,
        )
        shift_s = self._new_offset_s - self.offset_s
        gap = self._gap_for(shift_s)
        self._believed_s = self._new_offset_s
        self._believe_at_s = math.inf
        self._behind_since_s = self.monotonic_s
        if gap:
            step = ClockStep(max(shift_s, gap.from_s - gap.to_s), gap)
            moved = replace(gap, to_s=gap.to_s + step.shift_s, unset=False, stepped_s=step.shift_s)
            self._gaps = [*self._gaps[: self._gaps.index(gap)], moved]
            self.offset_s += step.shift_s
            return step
        if shift_s > NUDGE_S:
            self._begin_gap(self.time_s + shift_s, unset=False, stepped_s=shift_s)
        elif shift_s > -NUDGE_S and self._gaps:  # only a nudge, so the clock was right
            self._gaps[-1].unset = False
        self.offset_s += max(shift_s, 0.0)
        return ClockStep(shift_s) if shift_s > 0 else None

    def _gap_for(self, shift_s: float) -> ClockGap | None:
        """The gap that this step corrects: one made by the opposite step, or else one that ended in a boot."""
        if abs(shift_s) <= NUDGE_S or self.time_s + shift_s < EARLIEST_S:
            return None
        long_enough = [gap for gap in reversed(self._gaps) if gap.to_s + shift_s > gap.from_s - NUDGE_S]
        undone = [gap for gap in long_enough if abs(gap.stepped_s + shift_s) <= NUDGE_S]
        unset = [gap for gap in long_enough if gap.unset and (self.is_stale or self.time_s < gap.to_s + SET_WITHIN_S)]
        return next(iter((*undone, *unset)), None)

    def _begin_gap(self, to_s: float, *, unset: bool, stepped_s: float = 0.0) -> None:
        from_s, before = self._last_reading()
        for gap in self._gaps:
            gap.unset = False
        earlier = [gap for gap in self._gaps if gap.stepped_s]  # only these can still be undone
        self._gaps = [*earlier, ClockGap(min(from_s, to_s), to_s, before, unset, stepped_s)][-KEPT_GAPS:]
