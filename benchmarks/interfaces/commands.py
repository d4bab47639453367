"""Starting up, and the commands that work on files."""

from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.interfaces.table import HOME, edged, library, row
from benchmarks.replay import DAY_S, START_S, record
from edged.app.cli.main import COMMANDS
from edged.meter.frames import Frames
from rigs.fleets import table, town, unmetered
from rigs.homes import house
from rigs.nodes import ScriptedNode
from rigs.programs import find_unpacked_programs

ONCE = (1,)


@cache
def with_plugs(folder: Path, days: int) -> Path:
    return record(folder / f"plugs{days}.csv", HOME, START_S, days, 0.5, plugs=HOME.ids)


def start(folder: Path) -> None:
    for words in ("--help", "--version", *(f"{command} --help" for command in COMMANDS)):
        row(f"`edged {words}`", "", lambda _, words=words: edged(*words.split()), ONCE)


def commands(folder: Path) -> None:
    plugged = partial(with_plugs, folder)

    def switched(times):
        frames = house(60 * times, *((None, 20 * run + 5, 20 * run + 15, 900) for run in range(3 * times)))
        lines = (f"{time_s:.2f},{w:.1f}\n" for time_s, w in zip(frames.time_s + START_S, frames.house_w, strict=True))
        return _written(folder / "alone.csv", "time,power_w\n" + "".join(lines))

    def new(name, times):
        return "--library", folder / f"{name}{times}.yaml"

    day = "A day at 0.5 Hz"
    row("`learn`, ten plugs", day, lambda n: edged("learn", plugged(n), *new("plugs", n)))
    row("`learn --device`", "Three starts", lambda n: edged("learn", switched(n), "--device", "iron", *new("iron", n)))
    row("`learn --runs`", day, lambda n: edged("learn", plugged(n), "--runs", _marked_runs(folder), *new("runs", n)))
    row("`discover`", day, lambda n: edged("discover", plugged(n), *new("found", n)))
    row("`score`", day, lambda n: edged("score", plugged(n), "--library", library(folder)))
    _gemello(folder)
    with ScriptedNode(folder / "port", lambda node: f"MSG:{node.seq},Vrms:{230 + node.seq % 9 / 10},P1:70\r\n") as node:
        row("`check --port`", "2 s of lines", lambda _: edged("check", "--port", node.link, "--seconds", 2), ONCE)
        row("`node`", "", lambda _: edged("node", node.link), ONCE)
    find_unpacked_programs()
    row("`firmware build`", "", lambda _: edged("firmware", "build", "--out", folder / "build"), ONCE)


def _marked_runs(folder: Path) -> Path:
    """The kettle's on the first day."""
    frames = Frames.join(list(HOME.frames(START_S, START_S + DAY_S, 0.5)))
    switches_s = frames.time_s[1:][np.diff(frames.plugs_w["kettle"] > 500)]
    runs = (f"kettle,{on_s - 20:.0f},{off_s + 20:.0f}\n" for on_s, off_s in switches_s[:6].reshape(-1, 2))
    return _written(folder / "runs.csv", "device,start,end\n" + "".join(runs))


def _gemello(folder: Path) -> None:
    def fleet(homes):
        return _written(folder / "fleet.csv", table(town(homes)))

    def bills(homes):
        return _written(folder / "homes.csv", table(unmetered(town(homes, seed=1))))

    def meter(times):
        return record(folder / "meter.csv", HOME, START_S, 73 * times, 1 / 900, quantities=())

    out = "--out", folder / "out.csv"
    row("`gemello features`", "73 days of quarter-hours", lambda n: edged("gemello", "features", meter(n)))
    for method in ("twins", "totals", "paper"):
        match = "gemello", "match", "--method", method, *out, "--fleet", fleet(100)
        row(f"`gemello match`, {method}", "1,000 homes", lambda n, match=match: edged(*match, bills(1000 * n)))
    row("`gemello evaluate`", "10 homes", lambda n: edged("gemello", "evaluate", fleet(10 * n)))
    row("`gemello select`", "1,000 homes", lambda n: edged("gemello", "select", bills(1000 * n), "--count", 7, *out))


def _written(path: Path, text: str) -> Path:
    path.write_text(text)
    return path
