"""`edged demo`."""

import math
import os
import signal
import sys
import tempfile
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import click

from edged.app.cli.tables import show_table
from edged.app.config import Config, read_config
from edged.app.daemon.daemon import Daemon
from edged.app.daemon.page import Page
from edged.app.daemon.scheduled import recompute_job
from edged.app.demo.play import Owner, play
from edged.app.demo.setup import DAY_S, UNPLUGGED, get_to_know, write_history, write_settings
from edged.app.web.recent import WINDOW_S
from edged.base.errors import InputError
from edged.io.library import write_library
from edged.ledger import HOUSE
from edged.pipeline import Records
from edged.simulation import Home

EVENING_S = 18.75 * 3600


@click.command()
@click.option("--speed", type=click.FloatRange(0.1, 1e9), default=3, show_default=True, help="1 is real time.")
@click.option("--hours", type=click.FloatRange(0, 8760), default=24, show_default=True, help="Of simulated time.")
@click.option("--days", type=click.IntRange(0, 400), default=15, show_default=True, help="Of history to begin with.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Each seed is another home.")
@click.option("--port", type=click.IntRange(1, 65535), help="Of the page.  [default: 8230, or else any free one]")
def demo(speed: float, hours: float, days: int, seed: int, port: int | None) -> None:
    """Run a simulated home through the real daemon and its page. At the end, compare its estimates with the truth."""
    home, start_s = Home(seed), time.time() // DAY_S * DAY_S + EVENING_S
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="edged-demo-") as folder:
        config = read_config(write_settings(Path(folder), port))
        _prepare(config, home, start_s - WINDOW_S, days)
        daemon = Daemon(config, start_s - WINDOW_S, start_s - WINDOW_S, jobs=lambda daemon: [recompute_job(daemon)])
        before_kwh = daemon.pipeline.rollup.totals_kwh
        true_kwh = _watch(daemon, home, start_s, hours, speed)
        daemon.settle()
        daemon.close()
    totals_kwh, rows = daemon.pipeline.rollup.totals_kwh, []
    for name in dict.fromkeys((HOUSE, *home.ids, *daemon.pipeline.parts)):
        estimated = f"{totals_kwh[name] - before_kwh.get(name, 0.0):.3f}" if name in totals_kwh else "no plug"
        rows.append([name, estimated, f"{true_kwh[name]:.3f}" if name in true_kwh else ""])
    click.echo()
    show_table(["kWh", "estimated", "true"], rows)


def _prepare(config: Config, home: Home, until_s: float, days: int) -> None:
    click.echo(f"Learning a simulated home from plugs on all but its {UNPLUGGED}, and looking for other loads...")
    write_library(config.library_path, get_to_know(home, until_s - days * DAY_S))
    with click.progressbar(length=round(days * DAY_S + EVENING_S), label=f"Living through {days} days") as progress:
        for done_s in write_history(config, home, until_s, days):
            progress.update(round(done_s))


def _watch(daemon: Daemon, home: Home, start_s: float, hours: float, speed: float) -> dict[str, float]:
    """The half-hour before the start is played at once, so that the page opens on a full chart."""
    ended, true_kwh, url = threading.Event(), defaultdict[str, float](float), daemon.config.web.url
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ended.set())

    def live(first_s: float, end_s: float, speed: float) -> None:
        for truth in play(daemon, home, Owner(page.teacher), first_s, end_s, speed):
            for name, watts in {HOUSE: truth.house_w, **truth.plugs_w}.items():
                true_kwh[name] += float(watts @ truth.span_s) / 3.6e6
            if ended.is_set():
                break

    page = Page(daemon)
    live(start_s - WINDOW_S, start_s, math.inf)
    with page:
        if not page.served:
            raise InputError(f"{url}: that port is in use; choose another with --port")
        click.secho(f"\nThe page is at {url}", bold=True)
        click.echo(f"The plugs are gone. Watching the one clamp at {speed:g} times real speed; Ctrl-C ends it.\n")
        if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            click.launch(url)
        daemon.watchers.append(_show_switches)
        live(start_s, start_s + hours * 3600, speed)
    return true_kwh


def _show_switches(records: Records) -> None:
    for event in records.live_events:
        clock = datetime.fromtimestamp(event.time_s, UTC)
        click.echo(f"{clock:%H:%M:%S}  {event.device:<16}{event.mode:<8}{event.power_w:7.0f} W{event.confidence:6.0%}")
