"""What the simulated home's owner brings: the settings, and some days of readings from an earlier monitor."""

import socket
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edged.app.demo.node import NODE
from edged.app.web.settings import PORT
from edged.meter.frames import Frames
from edged.simulation import Home

DAY_S = 86_400
HISTORY_HZ = 0.1  # as stock firmware reports
OUTAGE_AGO_S, OUTAGE_S = 3.25 * DAY_S, 4 * 3600

SETTINGS = f"""\
home: {{id: demo, timezone: UTC}}
state_dir: .
nodes:
  {NODE}: {{serial: simulated}}
channels:
  grid: [{NODE}.1]
  solar: [{NODE}.2]
billing:
  currency: GBP
  tariffs:
    - price_per_kwh: 0.27
      standing_per_day: 0.53
      export_per_kwh: 0.15
  alternatives:
    Cheap nights:
      price_per_kwh: 0.30
      standing_per_day: 0.53
      export_per_kwh: 0.15
      bands: [{{name: night, start: "23:30", end: "05:30", price_per_kwh: 0.08}}]
"""


def write_settings(folder: Path, port: int | None) -> Path:
    path = folder / "config.yaml"
    path.write_text(f"{SETTINGS}web: {{port: {port or _free_port()}}}\n")
    return path


def write_recording(folder: Path, home: Home, until_s: float, days: int) -> Path:
    """The grid and the panels, and nothing of the appliances."""
    path = folder / "history.csv"
    with path.open("w") as file:
        file.write("time,power_w,solar_w\n")
        for frames in _past(home, until_s, days):
            table = np.column_stack([frames.time_s, frames.grid_w, frames.solar_w]).round().astype(np.int64)
            file.write("%d,%d,%d\n" * len(table) % tuple(table.ravel().tolist()))
    return path


def _past(home: Home, until_s: float, days: int) -> Iterator[Frames]:
    """From a midnight, with one outage."""
    start_s, outage_s = (until_s // DAY_S - days) * DAY_S, until_s - OUTAGE_AGO_S
    yield from home.frames(start_s, outage_s, HISTORY_HZ)
    yield from home.frames(max(start_s, outage_s + OUTAGE_S), until_s, HISTORY_HZ)


def _free_port() -> int:
    """The usual one, unless a real daemon has it."""
    try:
        listener = socket.create_server(("127.0.0.1", PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])
