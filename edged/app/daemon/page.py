"""The daemon's side of the page: what it keeps for it, and what the server's threads may ask of it."""

import logging
import math
from contextlib import ExitStack, suppress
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
from edged.io.store.history import read_history
from edged.io.store.signal import compact
from edged.ledger.habits.remarks import Note, Remarks
from edged.ledger.habits.watch import LOOK_BACK_S, Watch
from edged.ledger.merger import EventMerger, Merger
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.edits.names import shown_name
from edged.pipeline import Pipeline, Records

log = logging.getLogger(__name__)

FIRST_READING_S = 60.0  # until then, a silent node is no fault
SAME_START_S = 120.0  # hindsight may move a start a little
RECALLED = 20_000  # events at most, which bounds the time that a start takes


@lru_cache(maxsize=1)
def _read_once(path: Path, *_stamp: int) -> Library:
    return read_library(path)


class Page:
    """Served while it is entered. Measuring matters more, so an address that cannot be had stops nothing."""

    def __init__(self, daemon: Daemon) -> None:
        config = daemon.config
        self.household, self.served = config.household, False
        self.recent, self.teacher = Recent(), Teacher(self.household)
        self.uploads, self.marker = Uploads(self.household), Marker(self.household)
        self._measured: Measured | None = None
        self._began_s = daemon.clock.monotonic_s
        self._daemon, self._stack = daemon, ExitStack()
        self._watch, self._live_watch = Watch(), Watch()
        self._watched_from_s = daemon.clock.time_s
        self._left_on: dict[str, float] = {}  # by device: the start of the last run that was noted
        with suppress(InputError), read_history(config.state_dir) as history:  # the store reports its own faults
            since_s, until_s = daemon.clock.time_s - LOOK_BACK_S, daemon.pipeline.settled_until_s
            past = EventMerger(Merger(daemon.pipeline.library, config.metered)).feed(history.latest_events(RECALLED))
            self._watch, self._live_watch = Watch(past, history.notes(since_s), until_s), Watch(past)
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
        return (power := self._daemon.outputs.power) and power | self._daemon.outputs.supply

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
        daemon, zone = self._daemon, self.household.zone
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
        remarks = self._remarks(records)
        self._daemon.store.add_remarks(remarks)
        for note in remarks.notes:
            self._tell(note)

    def _remarks(self, records: Records) -> Remarks:
        """A load left on is sought live too: hindsight is late, and may give so long a run to an unknown load."""
        library = self._daemon.pipeline.library
        settled = self._watch.feed(records.settled, records.events, library)
        live = self._live_watch.feed(records.live, records.live_events, library).notes
        early = [note for note in live if note.kind == "left_on" and note.since_s >= self._watched_from_s]
        notes = []
        for note in (*settled.notes, *early):
            if note.kind == "left_on":
                if abs(note.since_s - self._left_on.get(note.device, -math.inf)) < SAME_START_S:
                    continue
                self._left_on[note.device] = note.since_s
            notes.append(note)
        return Remarks(settled.starts, notes)

    def _note_measured(self, frames: Frames) -> None:
        if not (frames.estimated[-1] and frames.after_gap[-1]):  # the counters' word on a gap is not of the present
            columns = frames.house_w, frames.grid_w, frames.solar_w, frames.span_s
            self._measured = Measured(*(column.item(-1) for column in columns))

    def _tell(self, note: Note) -> None:
        names = {device.id: device.name for device in self._daemon.pipeline.library.devices}
        text = note.text(shown_name(note.device, names.get(note.device)))
        payload = {"time": round(note.time_s, 3), "device": note.device, "note": note.kind, "text": text}
        figures = {"since": round(note.since_s, 3), "usual_s": round(note.usual_s)}
        self._daemon.outputs.share("event", payload | figures, note.time_s)
