"""Readings in; estimates, totals and points out. One thread runs all of this, and the time is passed in."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from edged.app.config import Config
from edged.app.daemon.clock import FURTHEST_SLOWED_S, Clock
from edged.app.daemon.health import Share, health, health_fields
from edged.app.daemon.jobs import Job, Schedule
from edged.app.daemon.library_file import LibraryFile
from edged.app.daemon.outputs import Outputs
from edged.io.sources.health import Health as NodeHealth
from edged.io.store.journal import MEMBER_FRAMES, Entry
from edged.io.store.raw import TIME_DECIMALS
from edged.io.store.store import Store
from edged.meter.meter import Arrival, Block, Meter
from edged.nilm.bank.track import LOOKAHEAD_S
from edged.pipeline import Pipeline, Records

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 9.0  # with a second for the card to sync, a power cut loses 10 s at most
HEALTH_EVERY_S = 60.0
HEARD = 30  # the latest readings of each node, for judging it
EARLY_S = 0.25  # a frame is looked at this long before its lookahead runs out


class Daemon:
    def __init__(
        self,
        config: Config,
        wall_s: float,
        monotonic_s: float,
        *,
        jobs: Callable[["Daemon"], Sequence[Job]] = lambda _: (),
        node_health: Callable[[], Mapping[str, NodeHealth]] = dict,
        wake: Callable[[], None] = lambda: None,  # called from other threads when a step would find work
    ) -> None:
        self.config, self.node_health = config, node_health
        self.heard: dict[str, deque[Arrival]] = {name: deque(maxlen=HEARD) for name in config.nodes}
        self.watchers: list[Callable[[Records], None]] = []  # each is shown all that becomes known
        self.library_file = LibraryFile(config.library_path)
        self.store = Store(config.state_dir, config.storage.outbox_mb * 1e6, config.storage.recordings_days)
        saved = self.store.state()
        self.clock = Clock(wall_s, monotonic_s, saved.get("clock"))
        self.outputs = Outputs(config, self.store, wake, saved.get("announced", ()))
        self.pipeline = self._new_pipeline(saved.get("pipeline"))
        self.schedule = Schedule(jobs(self), monotonic_s, saved.get("jobs"))
        self._commit_at_s = self.feed_at_s = -math.inf
        """On the monotonic clock. Readings may wait until `feed_at_s`, since no estimate is late before then."""
        self._meter = Meter(config.nodes, config.channels, self.clock.offset_s, saved.get("meter"))
        self._share = Share(*saved.get("share", ()))
        self._monotonic_s, self._live = monotonic_s, False
        self._report_at_s = monotonic_s + COMMIT_EVERY_S
        self._uncommitted: list[Entry] = []
        unsettled = self.store.frames_after(self.pipeline.settled_until_s)
        self._take(self.pipeline.feed(unsettled[unsettled.time_s <= self.pipeline.fed_until_s]))
        self._take(self.pipeline.flush())
        self.outputs.announce(self.pipeline.library)
        self.outputs.start()
        self.commit()

    @property
    def step_by_s(self) -> float:
        """When the next step is due, on the monotonic clock, even if nothing arrives."""
        return min(self._commit_at_s, self.outputs.tell_at_s)

    def step(self, arrivals: Sequence[Arrival], wall_s: float, monotonic_s: float) -> None:
        self._monotonic_s = monotonic_s
        for arrival in arrivals:
            self.heard[arrival.node].append(arrival)
        for block in self._meter.feed(arrivals):
            self._feed(block)
        self._watch_silence()
        self.outputs.tell_power(monotonic_s, self._live)
        self._follow_clock(wall_s)
        self.library_file.refresh()
        self.schedule.step(monotonic_s, self.clock.time_s)
        self._follow_library()
        if monotonic_s >= self._commit_at_s or sum(len(entry.frames) for entry in self._uncommitted) > MEMBER_FRAMES:
            self.commit()
        if not self.clock.expects_correction:
            self.deliver()

    def deliver(self) -> bool:
        """Move the outbox along. True while a delivery is under way."""
        for courier in self.outputs.couriers.values():
            courier.step(self._monotonic_s, self.clock.time_s)
        return any(courier.busy for courier in self.outputs.couriers.values())

    def commit(self, *, last: bool = False) -> None:
        self._stage_frames()
        report = self._report()
        self.outputs.seal()
        state = {
            "clock": self.clock.snapshot(),
            "meter": self._meter.snapshot(),
            "pipeline": self.pipeline.snapshot(),
            "share": [self._share.joules],
            "jobs": self.schedule.ran_s,
            "announced": self.outputs.announced(),
            "health": report,
        }
        if self.store.commit(state, self.pipeline.settled_until_s, last=last) and self.pipeline.fed_until_s > 0:
            self.outputs.tell_energy(self.pipeline.rollup.totals_kwh)
        self._commit_at_s = self._monotonic_s + COMMIT_EVERY_S

    def settle(self) -> None:
        """The first half of a clean stop. What can be delivered before `close` is then up to date."""
        self.schedule.stop()
        for block in self._meter.flush():
            self._feed(block)
        self._take(self.pipeline.flush())
        self.commit()
        for courier in self.outputs.couriers.values():
            courier.hurry()

    def close(self) -> None:
        self.commit(last=True)
        self.outputs.stop()
        self.store.close()

    def _new_pipeline(self, snapshot: dict[str, Any] | None) -> Pipeline:
        config = self.config
        return Pipeline(
            self.library_file.library,
            zone=config.home.timezone,
            billing=config.billing,
            every_s=(config.influxdb.every_s or None) if config.influxdb else None,
            settle_s=config.settle_s,
            metered=config.metered,
            snapshot=snapshot,
        )

    def _feed(self, block: Block) -> None:
        # As they will be recorded, so that a replay of the recording decides every tie the same way.
        frames = replace(block.frames, time_s=block.frames.time_s.round(TIME_DECIMALS))
        if block.estimated:
            self._take(self.pipeline.flush())
            self.pipeline.rollup.bridge(frames)
            if len(frames) == 1 and frames.after_gap[0]:
                return  # the counters' word on a gap, not a reading
        else:
            self._take(self.pipeline.feed(frames))
        self.outputs.take_measured(frames, split=not block.estimated)
        self._uncommitted.append(Entry(frames, block.clamps))

    def _take(self, records: Records) -> None:
        self.outputs.take(records)
        self._share.add(records.settled)
        for watcher in self.watchers:
            watcher(records)
        if len(records.live):
            self.feed_at_s = float(records.live.time_s[-1]) - self.clock.offset_s + LOOKAHEAD_S - EARLY_S

    def _watch_silence(self) -> None:
        was_live, self._live = self._live, self._meter.is_live(self._monotonic_s)
        if was_live and not self._live:
            log.warning("The grid's node has gone silent")
            for block in self._meter.flush():
                self._feed(block)
            self._take(self.pipeline.flush())
        elif self._live and not was_live:
            log.info("Readings are arriving")

    def _follow_clock(self, wall_s: float) -> None:
        correction = self.clock.observe(wall_s, self._monotonic_s)
        step_s = self.clock.offset_s - self._meter.offset_s
        if step_s > 0 or step_s < -FURTHEST_SLOWED_S:
            self._take(self.pipeline.flush())
            self._stage_frames()
            self.outputs.seal()
            self._commit_at_s = self.feed_at_s = -math.inf
        if correction:
            self.store.correct_times(*correction)
        if step_s < -FURTHEST_SLOWED_S:
            self._begin_calendar_anew()
        self._meter.offset_s = self.clock.offset_s

    def _begin_calendar_anew(self) -> None:
        """The clock was far ahead for long enough to be believed. Only the running totals hold good."""
        log.error("The clock has gone back by more than a day: open periods begin anew, and the totals go on")
        totals = {"totals_uj": self.pipeline.rollup.snapshot()["totals_uj"]}
        self.pipeline = self._new_pipeline(self._new_pipeline(None).snapshot() | {"rollup": totals})
        self._meter = Meter(self.config.nodes, self.config.channels, self.clock.offset_s)
        self.store.give_up_settling()

    def _follow_library(self) -> None:
        if (library := self.library_file.library) is not self.pipeline.library:
            self._take(self.pipeline.change_library(library))
            self.outputs.announce(library)
            log.info("Took up revision %d of the library, with %d appliances", library.revision, len(library.devices))

    def _stage_frames(self) -> None:
        if self._uncommitted:
            self.store.add_frames(Entry.join(self._uncommitted))
            self._uncommitted = []

    def _report(self) -> dict[str, Any]:
        problems = [f"cannot save: {self.store.trouble}" if self.store.trouble else "", self.library_file.problem]
        problems.append("" if self._live else "no readings are arriving")
        rate_hz = self._meter.rate_hz if self._live else 0.0
        report = health(rate_hz, self._share, self.node_health(), self.outputs, list(filter(None, problems)))
        if self._monotonic_s >= self._report_at_s:
            self._report_at_s, time_s = self._monotonic_s + HEALTH_EVERY_S, self.clock.time_s
            self.outputs.report("edged_health", "power", health_fields(report, self.store, time_s), time_s)
        return report
