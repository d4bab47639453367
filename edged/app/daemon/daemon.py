"""Readings in; estimates, totals and points out. One thread runs all of this, and the time is passed in."""

import logging
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from edged.app.config import Config
from edged.app.daemon.clock import Clock, ClockStep
from edged.app.daemon.health import UnexplainedShare, health_fields, health_report
from edged.app.daemon.jobs import Job, Schedule
from edged.app.daemon.library_file import LibraryFile
from edged.app.daemon.notes import NoteSender
from edged.app.daemon.outputs import Outputs
from edged.app.daemon.periods import PeriodSender
from edged.app.daemon.prices import PriceFeed
from edged.base.errors import InputError
from edged.io.sources.health import NodeHealth
from edged.io.store.journal import FRAMES_AT_ONCE
from edged.io.store.packing import StoredBlock
from edged.io.store.raw import TIME_DECIMALS
from edged.io.store.state import HealthReport, SavedState, Snapshot
from edged.io.store.store import Store
from edged.ledger import Quarters
from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import Tally, quarter_at
from edged.ledger.restamp import Restamp
from edged.meter.meter import Arrival, Block, Meter
from edged.nilm.bank.track import LOOKAHEAD_S
from edged.pipeline import Pipeline, Records

log = logging.getLogger(__name__)

COMMIT_EVERY_S = 9.0  # with a second for the card to sync, a power cut loses 10 s at most
HEALTH_EVERY_S = 60.0
RECENT_S = 1800.0  # the journal keeps so much even when it has settled, for the chart after a restart
RECOMPUTE = "recompute"  # the job that a new library hurries
KEPT_ARRIVALS = 30  # the latest of each node, by which the page judges it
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
        self.config = config
        self.node_health = node_health
        self.heard: dict[str, deque[Arrival]] = {name: deque(maxlen=KEPT_ARRIVALS) for name in config.nodes}
        self.watchers: list[Callable[[Records], None]] = []  # each is shown all that becomes known
        self.library_file = LibraryFile(config.library_path)
        self.store = Store(
            config.state_dir, config.storage.outbox_mb * 1e6, config.storage.recordings_days, config.storage.signal_days
        )
        saved = self.store.state()
        self.pipeline = self._new_pipeline(saved.get("pipeline"))
        self.fingerprint = self.pipeline.library.fingerprint(config.metered)
        self.store.accept_found_split(self.fingerprint)
        self.outputs = Outputs(config, self.store, wake, saved)
        self._share = UnexplainedShare(*saved.get("share", ()))
        self._supply_stale = False
        self.prices = PriceFeed(config, self.store)
        self._uncommitted: list[StoredBlock] = []
        # What the last run had measured, but not yet settled, is settled now.
        unsettled = self.store.frames_after(self.pipeline.settled_until_s)
        self._take(self.pipeline.feed(unsettled[unsettled.time_s <= self.pipeline.fed_until_s]))
        self._take(self.pipeline.flush())
        self.clock = Clock(wall_s, monotonic_s, saved.get("clock"), self._last_reading)
        self._take(self.pipeline.finish())  # the library may have changed meanwhile, and a recompute should reach all
        self._periods = PeriodSender(
            config.household,
            self.store,
            self.outputs.post_period,
            self.outputs.post_cycle if config.mqtt else None,
            bool(config.influxdb),
            self.clock.time_s,
            saved.get("periods"),
        )
        if saved.get("restored"):
            self._periods.lost.append([self.pipeline.settled_until_s, self.clock.time_s])
        self.schedule = Schedule(jobs(self), monotonic_s, saved.get("jobs"))
        self._commit_at_s = -math.inf
        self.feed_at_s = -math.inf
        """On the monotonic clock. Readings may wait until `feed_at_s`, since no estimate is late before then."""
        self._meter = Meter(config.nodes, config.channels, self.clock.offset_s, saved.get("meter"))
        self.is_live = False  # whether the grid's node is being heard
        self._health_at_s = monotonic_s + COMMIT_EVERY_S
        self.outputs.announce(self.pipeline.library)
        self.outputs.start(monotonic_s, self.clock.time_s - self.pipeline.fed_until_s)
        self.commit(record=True)
        self.watchers.append(NoteSender(config.household, self.pipeline, self.store, self.outputs).take)
        self.schedule.hurry(RECOMPUTE)

    @property
    def step_by_s(self) -> float:
        """When the next step is due, on the monotonic clock, even if nothing arrives."""
        return min(self._commit_at_s, self.outputs.power_due_s)

    def step(self, arrivals: Sequence[Arrival], wall_s: float, monotonic_s: float) -> None:
        for arrival in arrivals:
            self.heard[arrival.node].append(arrival)
        for block in self._meter.feed(arrivals):
            self._feed(block)
        self._watch_silence(monotonic_s)
        self.outputs.publish_power(monotonic_s, self.is_live)
        self._follow_clock(wall_s, monotonic_s)
        self.library_file.refresh()
        self._follow_library()
        self.prices.step(self.clock.time_s)
        self.schedule.step(monotonic_s, self.clock.time_s)
        if monotonic_s >= self._commit_at_s or sum(len(entry.frames) for entry in self._uncommitted) > FRAMES_AT_ONCE:
            self.commit()
        if not self.clock.expects_correction:
            self.deliver()

    def warnings(self) -> dict[str, str]:
        """What makes the figures doubtful though readings arrive, by subject."""
        found = {}
        if self.is_live and self._supply_stale:
            found["solar"] = (
                "the solar or battery node is silent, so what it supplies is missing from the house's use. "
                "Check its power and its link"
            )
        if self.clock.is_stale:
            found["clock"] = (
                "the clock is behind the last reading. Times are put right once it is set: check the network"
            )
        if self.prices.problems:
            found["prices"] = ". ".join(list(self.prices.problems.values()))
        return found

    @property
    def impossible(self) -> Mapping[str, int]:
        """How many of each node's readings were past the limit on power, since the start."""
        return self._meter.impossible

    def deliver(self) -> bool:
        """Move the outbox along. True while a delivery is under way."""
        for delivery in self.outputs.deliveries.values():
            delivery.step(self.clock.monotonic_s, self.clock.time_s)
        return any(delivery.busy for delivery in self.outputs.deliveries.values())

    def commit(self, *, record: bool | None = None) -> None:
        """Save everything. `record` says whether the recordings are brought up to date, as they are now and then."""
        times_may_move = self.clock.expects_correction
        if times_may_move and record is None:
            record = False
        if self._save(record) and not times_may_move:
            with suppress(InputError):  # the store reports its own faults
                if self._periods.send(self.pipeline.library, self.pipeline.settled_until_s):
                    self._save(record=False)  # periods are read from what was saved, so posting them takes another
        self._commit_at_s = self.clock.monotonic_s + COMMIT_EVERY_S

    def settle(self) -> None:
        """The first half of a clean stop. What can be delivered before `close` is then up to date."""
        self.schedule.stop()
        for block in self._meter.flush():
            self._feed(block)
        self._take(self.pipeline.finish())
        self.commit()
        for delivery in self.outputs.deliveries.values():
            delivery.hurry()

    def close(self) -> None:
        self.commit(record=True)
        self.prices.stop()
        self.outputs.stop()
        self.store.close()

    def _save(self, record: bool | None) -> bool:
        self._stage_frames()
        health = self._health()
        self._send_health(health)
        self.outputs.post_points()
        state: SavedState = {
            "clock": self.clock.snapshot(),
            "meter": self._meter.snapshot(),
            "pipeline": self.pipeline.snapshot(),
            "share": [(self._share.unexplained_j, self._share.house_j)],
            "jobs": self.schedule.ran_s,
            **self.outputs.snapshot(),
            "periods": self._periods.snapshot(),
            "health": health,
        }
        needed_after_s = min(self.pipeline.settled_until_s, self.pipeline.fed_until_s - RECENT_S)
        saved = self.store.commit(state, needed_after_s, record=record)
        if saved and self.pipeline.fed_until_s > 0:
            self.outputs.publish_energy(self.pipeline.rollup.totals_kwh, self.clock.time_s)
        return saved

    def _new_pipeline(self, snapshot: Snapshot | None) -> Pipeline:
        config = self.config
        return Pipeline(
            self.library_file.library,
            zone=config.home.timezone,
            every_s=(config.influxdb.every_s or None) if config.influxdb else None,
            settle_s=config.settle_s,
            metered=config.metered,
            snapshot=snapshot,
        )

    def _feed(self, block: Block) -> None:
        # As they will be recorded, so that a replay of the recording decides every tie the same way.
        frames = replace(block.frames, time_s=block.frames.time_s.round(TIME_DECIMALS))
        self._take(records := self.pipeline.feed(frames))
        if len(records.live):
            self.feed_at_s = float(records.live.time_s[-1]) - self.clock.offset_s + LOOKAHEAD_S - EARLY_S
        self._supply_stale = bool(frames.supply_stale[-1])
        self._uncommitted.append(StoredBlock(frames, block.clamps))

    def _take(self, records: Records) -> None:
        self.store.add_history(records.quarters, records.device_events, self.fingerprint)
        self.outputs.take(records)
        self._share.add(records.settled)
        for watcher in self.watchers:
            watcher(records)

    def _watch_silence(self, monotonic_s: float) -> None:
        was_live = self.is_live
        self.is_live = self._meter.is_live(monotonic_s)
        if was_live and not self.is_live:
            log.warning(
                "%s, which measures the grid, has gone silent. Check its power and its link",
                self.config.channels.grid[0].node,
            )
            for block in self._meter.flush():
                self._feed(block)
            self._take(self.pipeline.flush())
        elif self.is_live and not was_live:
            log.info("Readings are arriving")

    def _follow_clock(self, wall_s: float, monotonic_s: float) -> None:
        stamped_until_s = max(self.clock.time_s, self.pipeline.fed_until_s)
        if step := self.clock.observe(wall_s, monotonic_s):
            self._take(self.pipeline.finish())
            self._stage_frames()
            self.outputs.post_points()
            self._move_history(step, stamped_until_s)
            self._commit_at_s = self.feed_at_s = -math.inf
        self._meter.offset_s = self.clock.offset_s

    def _move_history(self, step: ClockStep, until_s: float) -> None:
        """Give what has been stamped up to `until_s` the times that this step of the clock shows it to have had."""
        has_moved = False
        if gap := step.gap:
            has_moved = self.pipeline.fed_until_s > gap.from_s
            self.store.restamp(
                Restamp(gap.from_s, gap.to_s, until_s, step.shift_s, gap.before), self._periods.sent_until_s
            )
            self._periods.restamp(gap.from_s, gap.to_s, step.shift_s)
            self.schedule.stop()
        elif step.shift_s < 0:
            has_moved = True
            self.store.give_up_settling()
            self._periods.restamp(self.clock.time_s, until_s, 0.0)
        if has_moved:
            self.pipeline.move(step.shift_s)
            self._meter.move(step.shift_s)

    def _last_reading(self) -> tuple[float, Tally]:
        """All is settled first, so that the quarter-hour is whole."""
        self._take(self.pipeline.flush())
        start_s = quarter_at(self.pipeline.fed_until_s) * QUARTER_S
        parts = [self.pipeline.rollup.open, self.store.own_quarters(start_s, start_s + QUARTER_S)]
        tallies = Quarters.sum(parts).between(start_s, start_s + QUARTER_S).tallies()
        return self.pipeline.fed_until_s, next((tally for _, tally in tallies), {})

    def _follow_library(self) -> None:
        if (library := self.library_file.library) is not self.pipeline.library:
            self._take(self.pipeline.change_library(library))
            self.fingerprint = library.fingerprint(self.config.metered)
            self.outputs.announce(library)
            log.info("Now using revision %d of the library, with %d appliances", library.revision, len(library.devices))
            self.commit(record=None if self.clock.expects_correction else True)  # for the child, which reads the store
            self.schedule.hurry(RECOMPUTE)

    def _stage_frames(self) -> None:
        if self._uncommitted:
            self.store.add_frames(StoredBlock.join(self._uncommitted))
            self._uncommitted = []

    def _health(self) -> HealthReport:
        problems = []
        if self.store.trouble:
            problems.append(self.store.trouble)
        if self.library_file.problem:
            problems.append(self.library_file.problem)
        if not self.is_live:
            problems.append("no readings are arriving")
        problems += self.warnings().values()
        rate_hz = self._meter.rate_hz if self.is_live else 0.0
        impossible = sum(self.impossible.values())
        return health_report(rate_hz, self._share, self.node_health(), impossible, self.outputs, problems)

    def _send_health(self, health: HealthReport) -> None:
        self.outputs.publish_problems(health["problems"], self.clock.monotonic_s)
        if self.clock.monotonic_s >= self._health_at_s:
            self._health_at_s = self.clock.monotonic_s + HEALTH_EVERY_S
            time_s = self.clock.time_s
            self.outputs.add_point("edged_health", "power", health_fields(health, self.store, time_s), time_s)
