"""A real daemon that lives through a recording in seconds: its lines come by pseudo-terminal, and set its clocks.

python -m rigs.at_speed SETTINGS FIRST_S PERIOD_S LAST_NUMBER SEARCH_EVERY_S
"""

import logging
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from edged.app.daemon import serve
from edged.app.daemon.scheduled import scheduled_jobs
from edged.io.library import read_library
from edged.io.store.raw import recordings_in
from edged.nilm.devices.device import OFF
from rigs.daemons import Cable, Running, edged, write_settings

STRIDE_S = 1500.0  # of the home's time in one step, which is less than a job is given


def loads_of_both(folder, frames, search_every_s):
    """Those that a daemon with no library ends with, and those that `edged discover` finds in what it recorded."""
    settings, period_s = write_settings(folder, None), round(frames.span_s.mean())
    ticks_s = np.arange(frames.time_s[0], frames.time_s[-1], period_s)  # a node keeps a steadier pace than a logger
    heard = frames[frames.time_s.searchsorted(ticks_s)]
    numbers = 1 + np.flatnonzero(heard.time_s - heard.span_s <= ticks_s)
    lines = (f"MSG:{number},P1:{heard.house_w[number - 1]:.0f}\r\n" for number in numbers)
    timing = frames.time_s[0] - period_s, period_s, numbers[-1], search_every_s
    command = ["-m", __name__, settings, *map(str, timing)]
    with Cable(folder / "port") as cable, Running(settings, command=command) as daemon:
        daemon.wait_for_node()
        cable.send("".join(lines))
        assert daemon.process.wait(600) == 0, daemon.log
        assert "Traceback" not in daemon.log, daemon.log
        assert "failed" not in daemon.log, daemon.log
    found = edged("discover", *recordings_in(folder / "state/recordings"), "--library", folder / "discovered.yaml")
    assert found.returncode == 0, found.stderr
    return [read_library(folder / name).devices for name in ("state/library.yaml", "discovered.yaml")]


def daily_kwh(device):
    return sum(mode.power_w * (mode.share or 0) for name, mode in device.modes.items() if name != OFF) * 0.024


class AtSpeed(serve.Service):
    """Time stands still while a job runs. After the last line it searches once more, and stops."""

    def __init__(self, settings, first_s, period_s, last_number, search_every_s):
        super().__init__(settings, lambda: first_s + self._now_s)
        self._period_s, self._last_number, self._search_every_s = period_s, last_number, search_every_s
        self._now_s, self._stride, self._steps, self._daemon = 0.0, [], 0, None
        serve.time = SimpleNamespace(monotonic=lambda: self._now_s, sleep=lambda _: None)
        serve.scheduled_jobs = self._jobs

    def _jobs(self, daemon):
        self._daemon = daemon
        jobs = scheduled_jobs(daemon)
        return [replace(job, every_s=self._search_every_s) if job.name == "discovery" else job for job in jobs]

    def _receive(self, arrivals):
        for arrival in arrivals:
            self._stride.append(arrival._replace(at_s=arrival.values["seq"] * self._period_s))
            is_last = arrival.values["seq"] == self._last_number
            if is_last or self._stride[-1].at_s > self._now_s + STRIDE_S:
                super()._receive(self._stride)
                self._now_s, self._stride = self._stride[-1].at_s, []
                self._wait_until_idle()
            if is_last:
                self._daemon.schedule.hurry("discovery")
                self._wait_until_idle()
                signal.raise_signal(signal.SIGTERM)
                self._wakeup.set()

    def _step(self, daemon):
        now_s = super()._step(daemon)
        self._steps += 1
        return now_s

    def _wait_until_idle(self):
        enough_steps = self._steps + 2  # the one under way may have begun too early
        while self._steps < enough_steps or self._daemon.schedule.busy:
            self._wakeup.set()
            time.sleep(0.05 if self._daemon.schedule.busy else 0.002)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    AtSpeed(Path(sys.argv[1]), *map(float, sys.argv[2:])).run()
