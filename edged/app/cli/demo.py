"""`edged demo`."""

import math
import os
import signal
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import click

from edged.app.cli.tables import show_table
from edged.app.config import read_config
from edged.app.daemon.daemon import Daemon
from edged.app.daemon.memory import share_one_heap
from edged.app.daemon.page import Page
from edged.app.daemon.scheduled import recompute_job
from edged.app.demo.comparison import Row, TruthComparison
from edged.app.demo.play import Owner, play
from edged.app.demo.setup import write_recording, write_settings
from edged.app.history.options import ImportOptions
from edged.app.web.recent import WINDOW_S
from edged.base.errors import InputError
from edged.nilm.devices.device import Device
from edged.nilm.edits.names import shown_name
from edged.pipeline import Records
from edged.simulation import Home

START_S = datetime(2026, 5, 11, 7, 45, tzinfo=UTC).timestamp()  # breakfast, with the sun up and the heating on
GLANCE_S = 0.05


@click.command()
@click.option("--speed", type=click.FloatRange(0.1, 1e9), default=3, show_default=True, help="1 is real time.")
@click.option("--hours", type=click.FloatRange(0, 8760), default=24, show_default=True, help="Of simulated time.")
@click.option("--days", type=click.IntRange(0, 400), default=7, show_default=True, help="Of history to import.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Each seed is another home.")
@click.option("--port", type=click.IntRange(1, 65535), help="Of the page.  [default: 8230, or else any free one]")
def demo(speed: float, hours: float, days: int, seed: int, port: int | None) -> None:
    """Try edged on a simulated home with solar panels, a car and a heat pump. It needs no hardware.

    It imports the home's history, finds the appliances in it, and then watches the home live. At the end it compares
    its estimates with the truth.
    """
    share_one_heap()
    home = Home(seed, heat_pump=True, charger="tapering", solar=True)
    comparison, ended = TruthComparison(home), threading.Event()
    connected_s = START_S - WINDOW_S
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ended.set())

    def watch(first_s: float, end_s: float, speed: float) -> None:
        steps = play(daemon, home, Owner(page.teacher), first_s, end_s, speed)
        while not ended.is_set() and (truth := next(steps, None)):
            comparison.add_truth(truth)

    with tempfile.TemporaryDirectory(prefix="edged-demo-") as folder:
        config = read_config(write_settings(Path(folder), port))
        daemon = Daemon(config, connected_s, connected_s, jobs=lambda daemon: [recompute_job(daemon)])
        with Page(daemon) as page:
            if not page.served:
                raise InputError(f"{config.web.url}: that port is in use; choose another with --port")
            page.uploads.start([write_recording(Path(folder), home, connected_s, days)], ImportOptions())
            _announce(config.web.url)
            click.echo("Importing the home's history, and looking for appliances in it. The page fills by itself...")
            _wait_for_import(page, ended)
            daemon.library_file.refresh()
            daemon.step([], connected_s, connected_s)  # takes up the new library before the first reading
            watch(connected_s, START_S, math.inf)  # so that the chart of the last half-hour is full
            click.echo(f"\nWatching the home at {speed:g} times real speed. Ctrl-C ends it.\n")
            daemon.watchers.append(partial(_show_switches, daemon))
            watch(START_S, START_S + hours * 3600, speed)
        daemon.settle()
        daemon.close()
    _show_comparison(comparison.rows(daemon.pipeline.library, daemon.pipeline.rollup.totals_kwh))


def _announce(url: str) -> None:
    click.secho(f"The page is at {url}", bold=True)
    if sys.stdout.isatty() and {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        click.launch(url)


def _wait_for_import(page: Page, ended: threading.Event) -> None:
    while page.uploads.progress.state == "working" and not ended.is_set():
        time.sleep(GLANCE_S)
    if page.uploads.progress.state == "failed" and not ended.is_set():  # Ctrl-C reaches the import too
        raise InputError(" ".join(page.uploads.progress.lines))
    if page.uploads.progress.state == "done":
        click.echo("\n".join(page.uploads.progress.lines))


def _show_switches(daemon: Daemon, records: Records) -> None:
    devices = {device.id: device for device in daemon.pipeline.library.devices}
    for event in records.live_events:
        name = _name_of(devices[event.device]) if event.device in devices else event.device
        power = f"{event.power_w:,.0f} W" if event.power_w else "off"
        click.echo(f"{datetime.fromtimestamp(event.time_s, UTC):%H:%M:%S}  {name:<32}{power:>8}")


def _name_of(device: Device) -> str:
    name = shown_name(device.id, device.name)
    return f"{shown_name(device.suggestion)}? ({name.lower()})" if device.suggestion and not device.name else name


def _show_comparison(rows: list[Row]) -> None:
    def figure(kwh: float | None, missing: str) -> str:
        return missing if kwh is None else f"{kwh:.3f}"

    click.echo()
    show_table(
        ["kWh while watching", "estimated", "true"],
        ([row.name, figure(row.estimated_kwh, "not found"), figure(row.true_kwh, "")] for row in rows),
    )
