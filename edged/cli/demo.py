"""`edged demo`."""

import signal
import tempfile
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import click

from edged.bank.estimates import ALWAYS_ON, UNEXPLAINED
from edged.config import read_config
from edged.daemon.daemon import Daemon
from edged.demo.play import play
from edged.demo.setup import LESSON_DAYS, learn_home, write_settings
from edged.devices.library import write_library
from edged.pipeline import Records
from edged.rollup import HOUSE
from edged.simulation import Home

DAY_S, BREAKFAST_S = 86_400, 7 * 3600


@click.command()
@click.option("--speed", type=click.FloatRange(0.1, 1e9), default=120, show_default=True, help="1 is real time.")
@click.option("--hours", type=click.FloatRange(0, 8760), default=24, show_default=True, help="Of simulated time.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Each seed is another home.")
def demo(speed: float, hours: float, seed: int) -> None:
    """Run a simulated home through the real daemon, from breakfast on, and compare its estimates with the truth."""
    home, start_s = Home(seed), time.time() // DAY_S * DAY_S + BREAKFAST_S
    click.echo(f"Learning {len(home.ids)} appliances from {LESSON_DAYS} simulated days with plugs...")
    library, true_kwh = learn_home(home, start_s), defaultdict[str, float](float)
    click.echo(f"The plugs are gone. Watching the one clamp at {speed:g} times real speed; Ctrl-C ends it.")
    ended = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: ended.set())
    with tempfile.TemporaryDirectory(prefix="edged-demo-") as folder:
        config = read_config(write_settings(Path(folder)))
        write_library(config.library_path, library)
        daemon = Daemon(config, start_s, start_s)
        daemon.watchers.append(_show_switches)
        for truth in play(daemon, home, start_s, start_s + hours * 3600, speed):
            for name, watts in {HOUSE: truth.house_w, **truth.plugs_w}.items():
                true_kwh[name] += float(watts @ truth.span_s) / 3.6e6
            if ended.is_set():
                break
        daemon.settle()
        daemon.close()
    click.echo(f"\n{'kWh':<16}{'estimated':>10}{'true':>10}")
    for name in (HOUSE, *home.ids, ALWAYS_ON, UNEXPLAINED):
        true = f"{true_kwh[name]:10.3f}" if name in true_kwh else ""
        click.echo(f"{name:<16}{daemon.pipeline.rollup.totals_kwh.get(name, 0.0):10.3f}{true}")


def _show_switches(records: Records) -> None:
    for event in records.live_events:
        clock = datetime.fromtimestamp(event.time_s, UTC)
        click.echo(f"{clock:%H:%M:%S}  {event.device:<16}{event.mode:<8}{event.power_w:7.0f} W{event.confidence:6.0%}")
