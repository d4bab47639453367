"""The daemon's side of the page: what it keeps for it, and what the server's threads may ask of it."""

import logging
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Self

from edged.app.checkup.findings import Finding
from edged.app.daemon.daemon import Daemon
from edged.app.daemon.findings import findings
from edged.app.replay import replay
from edged.app.teaching.marking import Marker
from edged.app.teaching.teacher import Teacher
from edged.app.web.now import Input, Measured
from edged.app.web.recent import WINDOW_S, Recent
from edged.app.web.server import serving
from edged.app.web.uploads import Uploads
from edged.base.errors import InputError
from edged.io.library import read_library
from edged.io.store.signal import compact
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline, Records

log = logging.getLogger(__name__)

FIRST_READING_S = 60.0  # until then, a silent node is no fault


@lru_cache(maxsize=1)
def _read_once(path: Path, *_stamp: int) -> Library:
    """The stamp is only the cache's key: it changes when the file does."""
    return read_library(path)


class Page:
    """Served while it is entered. Measuring matters more, so an address that cannot be had stops nothing."""

    def __init__(self, daemon: Daemon) -> None:
        self.household = daemon.config.household
        self.served = False
        self.recent = Recent()
        self.teacher = Teacher(self.household)
        self.uploads = Uploads(self.household)
        self.marker = Marker(self.household)
        self._measured: Measured | None = None
        self._began_s = daemon.clock.monotonic_s
        self._daemon = daemon
        self._stack = ExitStack()
        self._recall_chart()
        daemon.watchers.append(self._take)

    def __enter__(self) -> Self:
        settings = self._daemon.config.web
        try:
            self._stack.enter_context(serving(self, settings))
            self.served = True
            log.info("The page is at %s", settings.url)
        except OSError as error:
            log.warning("There is no page: %s. Set another web.port or web.host, and restart", error.strerror)
        return self

    def __exit__(self, *_: object) -> None:
        self.teacher.stop()
        self.marker.stop()
        self.uploads.stop()
        self._stack.close()

    def time_s(self) -> float:
        return self._daemon.clock.time_s

    def library(self) -> Library:
        """With a change that was saved a moment ago, which the daemon has yet to take up."""
        path = self._daemon.config.library_path
        try:
            status = path.stat()
            return _read_once(path, status.st_ino, status.st_ctime_ns)
        except (FileNotFoundError, InputError):
            return self._daemon.pipeline.library

    def power(self) -> dict[str, float]:
        """The latest live estimate, by part, with the supplies. Empty while there is none."""
        outputs = self._daemon.outputs
        power = outputs.power
        return power.by_name | outputs.supply.by_name if power else {}

    def measured(self) -> Measured | None:
        return self._measured if self._daemon.is_live else None

    def input(self) -> Input:
        if self._daemon.is_live:
            return "live" if self._measured else "starting"
        return "waiting" if not self._measured and self.silent_s() < FIRST_READING_S else "silent"

    def silent_s(self) -> float:
        """For how long the grid's node has not been heard, or 0 while its readings arrive."""
        daemon = self._daemon
        arrivals = list(daemon.heard[daemon.config.channels.grid[0].node])
        heard_s = max((arrival.at_s for arrival in arrivals if arrival.values), default=self._began_s)
        return 0.0 if daemon.is_live else daemon.clock.monotonic_s - heard_s

    def findings(self) -> list[Finding]:
        return list(findings(self._daemon))

    def _recall_chart(self) -> None:
        """The half-hour before the start, split again from the journal. Its watts were not saved."""
        daemon = self._daemon
        zone = self.household.zone
        frames = compact(daemon.store.frames_after(daemon.clock.time_s - WINDOW_S))
        pipeline = Pipeline(
            daemon.pipeline.library, zone=zone, every_s=None, metered=self.household.metered, live=False
        )
        for records in replay([frames], pipeline):
            self.recent.add(records.settled)

    def _take(self, records: Records) -> None:
        if len(frames := records.frames):
            self.teacher.hear(frames)
            self._note_measured(frames)
        self.recent.events.extend(records.live_events)
        self.recent.add(records.live)

    def _note_measured(self, frames: Frames) -> None:
        if not (frames.estimated[-1] and frames.after_gap[-1]):  # a frame that bridges a gap is not of the present
            columns = frames.house_w, frames.grid_w, frames.solar_w, frames.span_s
            self._measured = Measured(*(column.item(-1) for column in columns))
