"""The commands and the page's views on a home with a past: five weeks, and a year."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from benchmarks.daemon import usage
from benchmarks.interfaces.table import HOME, TIMES, edged, here, library, row
from benchmarks.replay import DAY_S, START_S, Cost, record
from edged.app.config import read_config
from edged.app.web import timeline
from edged.io.library import read_library, write_library
from edged.io.prices import read_prices
from edged.io.store import database, signal, tables
from edged.ledger import Quarters
from edged.meter.frames import Frames
from edged.pipeline import Pipeline
from rigs.daemons import Running, memory_mb, write_settings
from rigs.pages import site
from rigs.plugged_home import learn_home

DAYS = 37
END_S = START_S + 10 * DAYS * DAY_S
PAST = f"{DAYS} days"
BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.27, "standing_per_day": 0.53}]}


@cache
def lived(folder: Path, times: int) -> Path:
    """The settings of a home that has lived the same day over and over, which is far quicker to make."""
    known = read_library(library(folder))
    settings = write_settings(folder / f"lived{times}", known, billing=BILLING)
    config, first_s = read_config(settings), END_S - DAYS * times * DAY_S
    pipeline, frames = Pipeline(known, settle_s=0), Frames.join(list(HOME.frames(first_s, first_s + DAY_S, 0.1)))
    day = pipeline.feed(frames := replace(frames, plugs_w={}))
    quarters, fingerprint = Quarters.sum([day.quarters, pipeline.finish().quarters]), known.fingerprint()
    with closing(database.open_for_writing(config.state_dir / database.DATABASE)) as db, db:
        for shift_s in range(0, DAYS * times * DAY_S, DAY_S):
            tables.add_quarters(db, replace(quarters, numbers=quarters.numbers + shift_s // 900), fingerprint)
            tables.add_events(db, [replace(event, time_s=event.time_s + shift_s) for event in day.device_events])
            signal.keep(db, replace(frames, time_s=frames.time_s + shift_s))
    return settings


def history(folder: Path) -> None:
    def command(words, times):
        return edged(*words.format(out=folder / f"saved{times}").split(), "--config", lived(folder, times))

    def run(times):
        with Running(lived(folder, times)) as daemon:
            ready = Cost(usage(daemon.process.pid)[0], memory_mb(daemon.process.pid))
            daemon.stop()
        return ready

    for what, words in {
        "`teach`, the list": "teach",
        "`teach --watts`": "teach urn --watts 5200",
        "`export`": "export --out {out}",
        "`backup`": "backup {out}.backup",
        "`restore`": "restore {out}.backup",
        "`gemello export`": "gemello export",
    }.items():
        row(what, PAST, partial(command, words))
    row("`run`, until ready", PAST, run)
    row("`status`", PAST, lambda n: edged("status", "--config", lived(folder, n), status=1))  # nothing is running
    _imports(folder)


def _imports(folder: Path) -> None:
    @cache
    def settings(times):
        return write_settings(folder / f"imported{times}", read_library(library(folder)), billing=BILLING)

    def take_in(times):
        recording = record(folder / "past.csv", HOME, START_S, 3 * times, 0.1, quantities=())
        return edged("import", recording, "--config", settings(times))

    def split_anew(times):
        write_library(read_config(settings(times)).library_path, learn_home(HOME, START_S - 2 * DAY_S))
        return edged("recompute", "--config", settings(times))

    def read_a_file_of_prices(times):
        starts = (datetime.fromtimestamp(START_S + 1800 * n, UTC) for n in range(48 * DAYS * times))
        (path := folder / "prices.csv").write_text("start,price_per_kwh\n" + "".join(f"{s},0.245\n" for s in starts))
        return here(lambda: read_prices(path, UTC))

    row("`import`", "3 days at 0.1 Hz", take_in)
    row("`recompute`", "3 days at 0.1 Hz", split_anew)
    row("A file of half-hourly prices", PAST, read_a_file_of_prices)


def views(folder: Path) -> None:
    """The daemon's side, and the client's few lines. benchmarks.page times the drawing."""
    day = datetime.fromtimestamp(END_S - 20 * DAY_S, UTC).date()
    paths = "home", "now", f"usage/day/{day}", f"usage/month/{day:%Y-%m}", f"usage/year/{day.year}"
    paths += f"bill/{day}", *(f"timeline/{s}/{(END_S - DAY_S) // (timeline.COLUMNS * s)}" for s in timeline.REPORT_DAYS)
    paths += "savings", "always_on", "appliances", "appliance/fridge", "unnamed", "history", "lesson", "health"
    with ExitStack() as stack:
        homes = {times: lived(folder, times).parent for times in TIMES}
        sites = {n: stack.enter_context(site(home, None, start_s=END_S, billing=BILLING)) for n, home in homes.items()}
        row("Page: the document", PAST, lambda n: here(lambda: sites[n].request("GET", "/")))
        for path in paths:
            name = path.rpartition("/")[0] or path
            row(f"Page: {name}", PAST, lambda n, path=path: min(here(lambda: sites[n].get(path)) for _ in range(3)))
