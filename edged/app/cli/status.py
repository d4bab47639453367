"""`edged status`."""

import time
from collections.abc import Iterator
from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.cli.tables import show_table
from edged.app.config import read_config
from edged.io.store.database import is_in_use
from edged.io.store.history import History, read_history

OVERDUE_S = 30.0  # three commits


@click.command()
@config_option
def status(config_path: Path) -> None:
    """Show whether edged is running, and is well. The exit status is 1 if anything is wrong."""
    state_dir = read_config(config_path).state_dir
    running = is_in_use(state_dir)
    with read_history(state_dir) as history:
        rows = list(_rows(history, running, time.time()))
    show_table(["", ""], rows, align="<<")
    if not running or any(name == "problem" for name, _ in rows):
        raise SystemExit(1)


def _rows(history: History, running: bool, now_s: float) -> Iterator[tuple[str, str]]:
    if "health" not in (state := history.state):
        yield "problem", "edged has saved nothing yet: has it run, and is there room on the disk? See its log"
        return
    health, age_s, backlogs = state["health"], now_s - state["clock"]["time_s"], history.backlogs()
    yield "daemon", f"{'running' if running else 'not running'}; last saved {_ago(age_s)}"
    yield "frame rate", f"{health['frame_rate_hz']:.3g} Hz"
    yield "rejected lines", f"{health['rejected_lines']:,} since the start"
    share = health["unexplained_share"]
    yield "unexplained", "not known yet" if share is None else f"{share:.0%} of recent energy"
    for sink, delivered_s in health["delivered_s"].items():
        backlog = backlogs[sink]
        last = "no delivery since the start" if backlog.points else "nothing to deliver yet"
        last = f"last delivery {_ago(now_s - delivered_s)}" if delivered_s else last
        losses = f"{backlog.dropped:,} dropped, {backlog.refused:,} refused"
        yield sink, f"backlog {backlog.points:,} points ({backlog.bytes / 1e6:.1f} MB); {last}; {losses}"
    for reason, point in history.refusals()[-1:]:
        yield "last refused", f"{point} ({reason})"
    if running and age_s > OVERDUE_S:
        yield "problem", "edged is not saving: is the disk full? See its log"
    for problem in health["problems"] if running else ():
        yield "problem", problem


def _ago(age_s: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if age_s >= 2 * length_s:
            return f"{age_s / length_s:.0f} {unit} ago"
    return f"{max(age_s, 0):.0f} s ago"
