"""The daemon as a process: real nodes, real clocks, signals and systemd."""

import logging
import math
import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from edged.app.config import read_config
from edged.app.daemon.daemon import Daemon
from edged.app.daemon.memory import share_one_heap
from edged.app.daemon.notify import notify, watchdog_period_s
from edged.app.daemon.page import Page
from edged.app.daemon.scheduled import scheduled_jobs
from edged.io.sources.inputs import Inputs
from edged.io.store.database import sole_use
from edged.meter.meter import Arrival

log = logging.getLogger(__name__)

IDLE_S = 2.0  # the longest time between two steps
SHORTEST_STEP_S = 0.02  # between two steps, so that a flood of readings is taken in blocks
LAST_DELIVERY_S = 3.0  # at a stop; what is left waits in the outbox


class Wakeup:
    """Wakes the loop. Unlike an Event it takes no lock, so a signal handler may set it too."""

    def __init__(self) -> None:
        self._pending: SimpleQueue[None] = SimpleQueue()

    def set(self) -> None:
        if self._pending.empty():
            self._pending.put(None)

    def wait(self, timeout_s: float) -> None:
        with suppress(Empty):
            self._pending.get(timeout=max(timeout_s, 0.0))


class Service:
    """Readings wait in a queue until an estimate would be late without them: about a second while power is steady."""

    def __init__(self, config_path: Path, wall: Callable[[], float] = time.time) -> None:
        self._config_path = config_path.absolute()
        self._wall = wall
        self._arrivals: deque[Arrival] = deque()
        self._wakeup = Wakeup()
        self._feed_at_s = -math.inf
        self._stopping = False

    def run(self) -> None:
        share_one_heap()
        config = read_config(self._config_path)
        config.web.checked_secret()  # a fault in it is met before anything is begun
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)
        with sole_use(config.state_dir):
            inputs = Inputs(
                config.nodes, config.mqtt, self._receive, channels=config.channels, home_assistant=config.home_assistant
            )
            daemon = Daemon(
                config,
                self._wall(),
                time.monotonic(),
                jobs=scheduled_jobs,
                node_health=inputs.health,
                wake=self._wakeup.set,
            )
            with Page(daemon), inputs:
                log.info("Ready: home %s, with %d appliances", config.home.id, len(daemon.pipeline.library.devices))
                notify("READY=1")
                self._loop(daemon)
                notify("STOPPING=1")
            self._step(daemon)
            daemon.settle()
            leave_at_s = time.monotonic() + LAST_DELIVERY_S
            while daemon.deliver() and time.monotonic() < leave_at_s:
                self._wakeup.wait(leave_at_s - time.monotonic())
            daemon.close()
        log.info("Stopped")

    def _loop(self, daemon: Daemon) -> None:
        period_s = watchdog_period_s()
        pinged_s = time.monotonic()
        while not self._stopping:
            now_s = self._step(daemon)
            if now_s >= pinged_s + period_s / 2:
                notify("WATCHDOG=1")
                pinged_s = now_s
            if self._feed_at_s < now_s:
                time.sleep(SHORTEST_STEP_S)
            self._wakeup.wait(min(daemon.step_by_s, now_s + IDLE_S, now_s + period_s / 2) - time.monotonic())

    def _step(self, daemon: Daemon) -> float:
        wall_s = self._wall()
        monotonic_s = time.monotonic()
        daemon.step([self._arrivals.popleft() for _ in range(len(self._arrivals))], wall_s, monotonic_s)
        self._feed_at_s = daemon.feed_at_s
        return monotonic_s

    def _receive(self, arrivals: list[Arrival]) -> None:
        self._arrivals.extend(arrivals)
        if arrivals[-1].at_s >= self._feed_at_s:
            self._wakeup.set()

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self._wakeup.set()
