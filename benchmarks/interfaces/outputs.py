"""Replay's outputs, the daemon's, and the delivery of a backlog."""

import time
from functools import cache, partial
from itertools import count
from pathlib import Path

from benchmarks.interfaces.table import HOME, edged, here, library, row
from benchmarks.replay import START_S, record
from edged.app.demo.node import in_steps
from edged.io.library import read_library
from rigs.daemons import Rig, write_settings
from rigs.servers import Influxd, Mosquitto

EVENING_S = START_S + 17 * 3600


def outputs(folder: Path) -> None:
    homes = (folder / f"home{number}" for number in count())

    def settings(**sinks):
        return write_settings(next(homes), read_library(library(folder)), **sinks)

    @cache
    def recording(times):
        return record(folder / f"fast{times}.csv", HOME, EVENING_S, times / 10)

    def replay(options, times):
        return edged("replay", recording(times), "--library", library(folder), "--out", folder / "out", *options)

    def live(sinks, times):
        steps = list(in_steps(HOME.frames(EVENING_S, EVENING_S + 180 * times), 1))
        with Rig(settings(**sinks), EVENING_S) as rig:
            return here(lambda: ([rig.hear(frames) for frames in steps], rig.stop()))

    def drain(sinks, hours, times):
        (server,) = sinks.values()
        server.stop()
        with Rig(settings(**sinks), EVENING_S) as rig:
            for frames in in_steps(HOME.frames(EVENING_S, EVENING_S + hours * 3600 * times, 0.1), 900):
                rig.hear(frames)
            server.start()
            rig.daemon.settle()
            return here(lambda: _drain(rig))

    with Mosquitto(folder / "mosquitto") as broker, Influxd(folder / "influxd") as database:
        for name, options in {
            "`replay`": (),
            "`replay --every frame`": ("--every", "frame"),
            "`replay --report`": ("--report",),
            "`replay`, to InfluxDB": ("--config", settings(database=database)),
        }.items():
            row(name, "2.4 hours at 12 Hz", partial(replay, options))
        mqtt, influxdb = {"broker": broker}, {"database": database}
        for name, sinks in {"no output": {}, "MQTT": mqtt, "InfluxDB": influxdb}.items():
            row(f"The daemon, with {name}", "3 minutes at 12.5 Hz", partial(live, sinks))
        row("A backlog, to InfluxDB", "6 hours", partial(drain, influxdb, 6))
        row("A backlog, to MQTT", "6 hours", partial(drain, mqtt, 6))


def _drain(rig: Rig) -> None:
    while any(backlog.points for backlog in rig.daemon.store.backlogs().values()):
        rig.deliver()
        time.sleep(0.05)
