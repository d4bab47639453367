"""The real daemon for tests: as a process on a pseudo-terminal, or in this process on simulated time."""

import os
import pty
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
import tty
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import yaml

from edged.app.config import read_config
from edged.app.daemon.daemon import Daemon
from edged.app.demo.node import readings
from edged.io.library import write_library
from edged.io.store.history import read_history
from edged.meter.meter import Arrival
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.programs import free_port, wait_for

KETTLE_AND_TOASTER = Library().with_devices([Device.from_wattage("kettle", 2000), Device.from_wattage("toaster", 800)])

# `edged run`, with a wall clock that is off by the number in a file.
WITH_A_FALSE_CLOCK = """
import logging, sys, time
from pathlib import Path
from edged.app.daemon.serve import Service
logging.basicConfig(level=logging.INFO)
Service(Path(sys.argv[1]), lambda: time.time() + float(Path(sys.argv[2]).read_text())).run()
"""


def at(text):
    return datetime.fromisoformat(f"{text}+00:00").timestamp()


def write_settings(folder, library=KETTLE_AND_TOASTER, *, broker=None, database=None, **sections):
    """Settings for the home `flat7`, whose node is at `folder/port` and whose state is in `folder/state`."""
    settings = {
        "home": {"id": "flat7", "timezone": "UTC"},
        "state_dir": "state",
        "nodes": {"emontx": {"serial": str(folder / "port")}},
        "channels": {"grid": ["emontx.1"]},
        "web": {"port": free_port()},
    }
    if broker:
        settings["mqtt"] = {"host": broker.host, "port": broker.port}
    if database:
        settings["influxdb"] = {"url": database.url}
    for name, section in sections.items():
        settings[name] = settings.get(name, {}) | section if isinstance(section, dict) else section
    (folder / "state").mkdir(parents=True, exist_ok=True)
    if library:
        write_library(folder / "state/library.yaml", library)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings))
    return folder / "config.yaml"


def edged(*arguments):
    command = [sys.executable, "-m", "edged", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@contextmanager
def no_room():
    """No file of this process may grow or be written to."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def memory_mb(pid="self", measure="VmHWM"):
    """By default the most that the process has held."""
    return int(re.search(rf"{measure}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


class Cable:
    """A pseudo-terminal behind a link, as udev's by-id names are."""

    def __init__(self, link):
        self.link, self._ends = link, ()

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.pull()

    def plug_in(self):
        self._ends = pty.openpty()
        tty.setraw(self._ends[1])
        self.link.symlink_to(os.ttyname(self._ends[1]))

    def pull(self):
        self.link.unlink(missing_ok=True)
        ends, self._ends = self._ends, ()
        for end in ends:
            os.close(end)

    def send(self, text, wait=True):
        """Without `wait`, what nobody reads is lost, as on a wire."""
        data = text.encode()
        with suppress(BlockingIOError):
            while data and self._ends:
                os.set_blocking(self._ends[0], wait)
                data = data[os.write(self._ends[0], data) :]


def at_pace(send, powers_w, rate_hz=12, first=1):
    """Stock lines, in real time."""
    began_s = time.monotonic()
    for index, power_w in enumerate(powers_w):
        time.sleep(max(began_s + index / rate_hz - time.monotonic(), 0))
        send(f"MSG:{first + index},Vrms:240.00,P1:{power_w}\r\n")


class Running:
    """`edged run`, which is ready by the time it is entered. It notifies us as it would systemd."""

    def __init__(self, settings, clock_file=None, command=None, **environment):
        self.notices, self._log = [], settings.with_name("daemon.log")
        self._command = command or ["-m", "edged", "run", "--config", settings]
        if clock_file:
            self._command = ["-c", WITH_A_FALSE_CLOCK, settings, clock_file]
        self._environment = os.environ | environment

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(address := str(Path(self._folder.name, "notify")))
        environment = self._environment | {"NOTIFY_SOCKET": address}
        with self._log.open("w") as log:
            self.process = subprocess.Popen([sys.executable, *self._command], stderr=log, env=environment)
        try:
            wait_for(lambda: self.heard("READY=1") or self.process.poll() is not None, "the daemon to be ready")
            assert self.process.poll() is None, self.log
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self._socket.close()
        self._folder.cleanup()

    @property
    def log(self):
        return self._log.read_text()

    def heard(self, notice):
        with suppress(BlockingIOError):
            while True:
                self.notices.append(self._socket.recv(1024).decode())
        return self.notices.count(notice)

    def wait_for_node(self, times=1):
        wait_for(lambda: self.log.count("emontx: connected") >= times, "the node's link")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    """A `Daemon` on simulated time, with a node that counts its frames and its watt-hours."""

    def __init__(self, settings, start_s=None, period_s=10.0, **options):
        self.config, self.period_s, self._options = read_config(settings), period_s, options
        self.now_s = at("2026-03-02T12:00") if start_s is None else start_s
        self.clock_error_s, self.seq, self.counted_wh, self.counts = 0.0, 0, 10_000.0, False
        self.daemon = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.kill()

    def start(self):
        self.booted_s = self.now_s - 50
        self.daemon = Daemon(self.config, *self._clocks(), **self._options)

    def stop(self):
        self.daemon.settle()
        self.deliver()
        self.daemon.close()
        self.daemon = None

    def kill(self):
        """Nothing more is saved."""
        self.daemon.schedule.stop()
        self.daemon.prices.stop()
        self.daemon.outputs.stop()
        self.daemon.store.close()
        self.daemon = None

    def feed(self, powers_w, per_step=1, **others):
        """The node goes on counting even when there is no daemon to hear it."""
        arrivals = []
        for power_w in powers_w:
            self.now_s, self.seq = self.now_s + self.period_s, self.seq + 1
            self.counted_wh += power_w * self.period_s / 3600
            values = {"seq": float(self.seq), "p1_w": float(power_w), **others}
            values |= {"e1_wh": float(round(self.counted_wh))} if self.counts else {}
            arrivals.append(Arrival("emontx", self._clocks()[1], values))
            if len(arrivals) == per_step:
                arrivals = self.step(arrivals)
        if arrivals:
            self.step(arrivals)

    def hear(self, frames, **columns):
        """One step with a simulated home's frames, and any other columns of the node's."""
        arrivals = [reading._replace(at_s=reading.at_s - self.booted_s) for reading in readings(frames)]
        for key, column in columns.items():
            for arrival, value in zip(arrivals, column.tolist(), strict=True):
                arrival.values[key] = value
        self.now_s = float(frames.time_s[-1])
        self.step(arrivals)

    def step(self, arrivals=()):
        if self.daemon:
            self.daemon.step(arrivals, *self._clocks())
        return []

    def idle(self, seconds):
        self.now_s += seconds
        self.step()

    def deliver(self):
        """Until the outbox is empty or a sink has failed."""
        self.daemon.commit()
        for _ in range(2):  # a try from before may still be under way
            for delivery in self.daemon.outputs.deliveries.values():
                delivery.hurry()
            wait_for(lambda: not self.daemon.deliver(), "the delivery")
        self.daemon.commit()

    @property
    def totals_wh(self):
        return {name: kwh * 1000 for name, kwh in self.daemon.pipeline.rollup.totals_kwh.items()}

    def history(self):
        return read_history(self.config.state_dir)

    def periods(self, kind, *times_s, closed=True):
        """As they were last saved. With `closed=False`, the open ones too."""
        with self.config.household.read_ledger() as ledger:
            return [period for period in ledger.periods(kind, *times_s) if period.closed or not closed]

    def _clocks(self):
        return self.now_s + self.clock_error_s, self.now_s - self.booted_s
