"""Frames in, records out: the one way to history, for the daemon, replay, import and recompute alike.

It does no I/O and reads no clock. To go on after a restart, build it with its last snapshot and feed it the frames
after `settled_until_s`. Those up to `fed_until_s` are only settled: nothing is counted or given out a second time.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from itertools import pairwise
from typing import Any

import numpy as np

from edged.base.errors import InputError
from edged.ledger import NEVER_S, Quarters, Rollup
from edged.ledger.calendar import Calendar
from edged.ledger.means import Averager, Means
from edged.ledger.merger import EventMerger, Merger
from edged.ledger.runs import OpenRuns
from edged.ledger.switching import metered_events
from edged.meter.frames import Frames
from edged.nilm.bank.bank import SETTLE_S, Bank
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates, Event, Split
from edged.nilm.devices.library import Library

SNAPSHOT_VERSION = 2
_NO_FRAMES = Frames.join([])


@dataclass(frozen=True, slots=True)
class Records:
    """What became known. Each frame, interval and event is given once."""

    frames: Frames  # as measured
    # By appliance, to be shown and sent:
    live: Estimates
    settled: Estimates
    live_means: Means
    settled_means: Means
    live_events: tuple[Event, ...]
    events: tuple[Event, ...]
    # By device, to be stored:
    device_events: tuple[Event, ...]
    quarters: Quarters  # to be added to what is stored

    @property
    def split(self) -> Split:
        """By appliance."""
        return Split(self.live, self.settled, self.live_events, self.events)


class Pipeline:
    def __init__(
        self,
        library: Library,
        *,
        zone: tzinfo = UTC,  # of the dates on which appliances were installed and retired
        every_s: float | None = 5.0,  # None keeps every frame
        settle_s: float = SETTLE_S,
        metered: Collection[str] = (),
        live: bool = True,
        snapshot: Mapping[str, Any] | None = None,
    ) -> None:
        if snapshot and snapshot["version"] != SNAPSHOT_VERSION:
            raise InputError(f"the saved state has version {snapshot['version']}, which this edged cannot read")
        saved = snapshot or {}
        self.every_s, self.rollup = every_s, Rollup(saved.get("rollup"))
        self._calendar, self._settle_s, self._live = Calendar(zone), settle_s, live
        self._live_until_s: float = saved.get("live_until_s", NEVER_S)
        self._live_means = Averager(every_s, saved.get("live_means"))
        self._settled_means = Averager(every_s, saved.get("settled_means"))
        self._banked_until_s = self.settled_until_s
        self._runs = OpenRuns(saved.get("runs"))
        self._take_up(library, metered, saved.get("bank"))
        self._events = EventMerger(self._merger, self._runs.running.values())
        self._live_events = EventMerger(self._merger, self._runs.running.values())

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
        splits = [split for piece in self._pieces(frames) for split in self._split(piece)]
        return self._records(frames, splits or [self._counted(self._bank.feed(frames))])

    def flush(self) -> Records:
        """Settle everything and give the means that are still open: at a gap, a stop or the end of a file."""
        return self._records(_NO_FRAMES, [self._counted(self._bank.flush())], close=True)

    def finish(self) -> Records:
        """As `flush`, and give the open quarter-hour too."""
        return self._with_open_quarters(self.flush())

    def change_library(self, library: Library, metered: Collection[str] | None = None) -> Records:
        """Settle and give all that the old library has seen, and go on with the new one from the next frame."""
        records = self._with_open_quarters(self._records(_NO_FRAMES, [self._counted(self._bank.flush())]))
        self._take_up(library, self.metered if metered is None else metered, self._bank.memory())
        ended = self._runs.end_all_but(self._bank.parts)
        return replace(
            records,
            live_events=(*records.live_events, *self._live_events.follow(self._merger, self.settled_until_s)),
            events=(
                *records.events,
                *self._events.follow(self._merger, self.settled_until_s),
                *self._events.feed(ended),
            ),
            device_events=(*records.device_events, *ended),
        )

    def move(self, shift_s: float) -> None:
        """After `finish`: what was fed so far has turned out to be this much later."""
        self.rollup.move(shift_s)
        self._runs.until_s = self._banked_until_s = self._live_until_s = self.fed_until_s
        self._live_means, self._settled_means = Averager(self.every_s), Averager(self.every_s)
        self._begin_bank(self._bank.memory() if shift_s > 0 else None)  # a bank cannot go back in time

    def snapshot(self) -> dict[str, Any]:
        """Small, and plain JSON values. It holds no frames."""
        return {
            "version": SNAPSHOT_VERSION,
            "library_revision": self.library.revision,
            "live_until_s": self._live_until_s,
            "bank": self._bank.memory(),
            "runs": self._runs.snapshot(),
            "rollup": self.rollup.snapshot(),
            "live_means": self._live_means.snapshot(),
            "settled_means": self._settled_means.snapshot(),
        }

    def _take_up(self, library: Library, metered: Collection[str], memory: Mapping[str, Any] | None) -> None:
        self.library, self.metered, self._merger = library, tuple(metered), Merger(library, metered)
        self._dates = sorted({*library.installed.values(), *library.retired.values()})
        self._dates_s = np.array([self._calendar.midnight_s(day) for day in self._dates], np.float64)
        self._dates_passed = int(self._dates_s.searchsorted(self._banked_until_s))
        self._begin_bank(memory)

    def _begin_bank(self, memory: Mapping[str, Any] | None) -> None:
        in_use = self.library.in_use_on(self._dates[self._dates_passed - 1] if self._dates_passed else None)
        self._bank = Bank(in_use, settle_s=self._settle_s, metered=self.metered, live=self._live, memory=memory)
        self._runs.note_new_bank()

    def _pieces(self, frames: Frames) -> list[Frames]:
        """Each is estimated throughout or not at all, and has the same appliances in use."""
        if not (self._dates or frames.estimated.any()):
            return [frames] if len(frames) else []
        cuts = {0, len(frames), *(np.flatnonzero(np.diff(frames.estimated)) + 1).tolist()}
        cuts |= set(frames.time_s.searchsorted(self._dates_s, "right").tolist())
        return [frames[first:end] for first, end in pairwise(sorted(cuts))]

    def _split(self, frames: Frames) -> Iterator[Split]:
        self._banked_until_s = frames.time_s.item(-1)
        if self._dates and (passed := int(self._dates_s.searchsorted(frames.time_s[0]))) != self._dates_passed:
            yield self._counted(self._bank.flush())
            self._dates_passed = passed
            self._begin_bank(self._bank.memory())
        if not frames.estimated[0]:
            self.rollup.measure(frames)
            yield self._counted(self._bank.feed(frames))
            return
        yield self._counted(self._bank.flush())
        self.rollup.measure(frames)
        self.rollup.pass_unsplit()
        read = frames[~frames.after_gap]  # the other is the counters' word on a gap, which has no power to show
        unsplit = Estimates(read.time_s, read.span_s, read.house_w, (UNEXPLAINED,), read.house_w[None])
        yield Split(unsplit if self._live else _after(unsplit, np.inf), unsplit, (), ())

    def _counted(self, split: Split) -> Split:
        self.rollup.attribute(split.settled, self._merger.wholes)
        events = split.events
        if switched := metered_events(split.settled, self.metered, self.library, self._runs.running):
            events = tuple(sorted((*events, *switched), key=lambda event: event.time_s))
        return Split(split.live, split.settled, split.live_events, self._runs.follow(split.settled, events))

    def _records(self, frames: Frames, splits: Sequence[Split], close: bool = False) -> Records:
        live = _joined([self._merger.estimates(split.live) for split in splits])
        settled = _joined([self._merger.estimates(split.settled) for split in splits])
        live_events = self._live_events.feed(event for split in splits for event in split.live_events)
        device_events = tuple(event for split in splits for event in split.events)
        if len(live) and live.time_s[0] <= self._live_until_s:  # frames fed again after a restart
            live = _after(live, self._live_until_s)
            live_events = tuple(event for event in live_events if event.time_s > self._live_until_s)
        if len(live):
            self._live_until_s = live.time_s.item(-1)
        return Records(
            frames=frames,
            live=live,
            settled=settled,
            live_means=self._live_means.feed(live, close=close),
            settled_means=self._settled_means.feed(settled, close=close),
            live_events=live_events,
            events=self._events.feed(device_events),
            device_events=device_events,
            quarters=self.rollup.take_finished(),
        )

    def _with_open_quarters(self, records: Records) -> Records:
        return replace(records, quarters=Quarters.sum([records.quarters, self.rollup.take_all()]))


def _after(estimates: Estimates, time_s: float) -> Estimates:
    new = slice(np.searchsorted(estimates.time_s, time_s, "right"), None)
    return Estimates(
        estimates.time_s[new], estimates.span_s[new], estimates.house_w[new], estimates.parts, estimates.watts[:, new]
    )


def _joined(blocks: Sequence[Estimates]) -> Estimates:
    if len(blocks) == 1:
        return blocks[0]
    time_s, span_s, house_w = np.hstack([[block.time_s, block.span_s, block.house_w] for block in blocks])
    return Estimates(time_s, span_s, house_w, blocks[0].parts, np.hstack([block.watts for block in blocks]))
