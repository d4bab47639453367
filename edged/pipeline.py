"""Frames in, records out: the one path under both the daemon and replay. It does no I/O and reads no clock.

To go on after a restart, build it with its last snapshot and feed it the frames after `settled_until_s`. Those up
to `fed_until_s` are only settled: nothing is counted or given out a second time.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any

import numpy as np

from edged.base.errors import InputError
from edged.ledger import NEVER_S, Billing, Period, Rollup
from edged.ledger.means import Averager, Means
from edged.ledger.merger import Merger
from edged.meter.frames import Frames
from edged.nilm.bank.bank import SETTLE_S, Bank
from edged.nilm.bank.estimates import Estimates, Event, Split
from edged.nilm.devices.library import Library

SNAPSHOT_VERSION = 1
_NO_FRAMES = Frames.join([])


@dataclass(frozen=True, slots=True)
class Records:
    """What became known. Each frame, interval, event and period is given once."""

    frames: Frames  # as measured
    live: Estimates
    settled: Estimates
    live_means: Means
    settled_means: Means
    live_events: tuple[Event, ...]
    events: tuple[Event, ...]
    periods: tuple[Period, ...]  # closed


class Pipeline:
    def __init__(
        self,
        library: Library,
        *,
        zone: tzinfo = UTC,
        billing: Billing | None = None,
        every_s: float | None = 5.0,  # None keeps every frame
        settle_s: float = SETTLE_S,
        metered: Collection[str] = (),
        live: bool = True,
        snapshot: dict[str, Any] | None = None,
    ) -> None:
        if snapshot and snapshot["version"] != SNAPSHOT_VERSION:
            raise InputError(f"the saved state has version {snapshot['version']}, which this edged cannot read")
        saved = snapshot or {}
        self.library, self.every_s = library, every_s
        self.rollup = Rollup(zone, billing, saved.get("rollup"))
        self._settle_s, self.metered, self._live = settle_s, tuple(metered), live
        self._live_until_s: float = saved.get("live_until_s", NEVER_S)
        self._live_means = Averager(every_s, saved.get("live_means"))
        self._settled_means = Averager(every_s, saved.get("settled_means"))
        self._banked_until_s = self.settled_until_s
        self._begin_bank(saved.get("bank"))

    @property
    def parts(self) -> tuple[str, ...]:
        return self._merger.parts

    @property
    def fed_until_s(self) -> float:
        return self.rollup.measured_until_s

    @property
    def settled_until_s(self) -> float:
        return self.rollup.settled_until_s

    def feed(self, frames: Frames) -> Records:
        if len(frames) and frames.time_s[0] <= self._banked_until_s:
            frames = frames[frames.time_s > self._banked_until_s]
        if len(frames):
            self._banked_until_s = float(frames.time_s[-1])
        return self._records(frames, self._bank.feed(frames))

    def flush(self) -> Records:
        """Settle everything and give the means that are still open: at a gap, a stop or the end of a file."""
        return self._records(_NO_FRAMES, self._bank.flush(), close=True)

    def change_library(self, library: Library) -> Records:
        """Settle what the old library has seen, and go on with the new one from the next frame."""
        records = self._records(_NO_FRAMES, self._bank.flush())
        self.library = library
        self._begin_bank(self._bank.memory())
        return records

    def snapshot(self) -> dict[str, Any]:
        """Small, and plain JSON values. It holds no frames."""
        return {
            "version": SNAPSHOT_VERSION,
            "library_revision": self.library.revision,
            "live_until_s": self._live_until_s,
            "bank": self._bank.memory(),
            "rollup": self.rollup.snapshot(),
            "live_means": self._live_means.snapshot(),
            "settled_means": self._settled_means.snapshot(),
        }

    def _begin_bank(self, memory: dict[str, Any] | None) -> None:
        self._bank = Bank(
            self.library,
            settle_s=self._settle_s,
            metered=self.metered,
            live=self._live,
            memory=memory,
        )
        self._merger = Merger(self._bank.parts, self.library.wholes)

    def _records(self, frames: Frames, split: Split, close: bool = False) -> Records:
        split = self._merger.merged(split)
        live, live_events = split.live, split.live_events
        if len(live) and live.time_s[0] <= self._live_until_s:  # frames fed again after a restart
            new = slice(np.searchsorted(live.time_s, self._live_until_s, "right"), None)
            live = Estimates(live.time_s[new], live.span_s[new], live.house_w[new], live.parts, live.watts[:, new])
            live_events = tuple(event for event in live_events if event.time_s > self._live_until_s)
        if len(live):
            self._live_until_s = float(live.time_s[-1])
        return Records(
            frames=frames,
            live=live,
            settled=split.settled,
            live_means=self._live_means.feed(live, close=close),
            settled_means=self._settled_means.feed(split.settled, close=close),
            live_events=live_events,
            events=split.events,
            periods=tuple(self.rollup.feed(frames, split.settled)),
        )
