"""What the simulated home's owner did beforehand: wrote the settings, left plugs on for some days, and waited."""

import socket
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from edged.app.config import Config
from edged.app.demo.node import NODE
from edged.app.history.seeding import seed
from edged.app.web.settings import PORT
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.lesson import Lesson
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home
from edged.simulation.home import RATE_HZ

DAY_S = 86_400
LESSON_DAYS, LESSON_HZ = 5, 1.0  # the full rate would take gigabytes
THERMOSTATS = ("fridge", "freezer")  # they start so often that some hours at the full rate are enough
UNPLUGGED = "dishwasher"  # it is left for discovery to find
HISTORY_HZ, FULL_RATE_S = 0.5, 12 * 3600  # all but the end of the history is slow, so that the demo starts sooner
OUTAGE_DAYS_AGO, OUTAGE_S = 3, 4 * 3600

SETTINGS = f"""\
home: {{id: demo, timezone: UTC}}
state_dir: .
nodes:
  {NODE}: {{serial: simulated}}
channels:
  grid: [{NODE}.1]
billing:
  currency: GBP
  tariffs: [{{price_per_kwh: 0.27, standing_per_day: 0.53}}]
"""


def write_settings(folder: Path, port: int | None) -> Path:
    path = folder / "config.yaml"
    path.write_text(f"{SETTINGS}web: {{port: {port or _free_port()}}}\n")
    return path


def learn_home(home: Home, until_s: float) -> Library:
    """Learnt from plugs as in a real home: the bank is not given the simulation's own models."""
    return _from_plugs(home, _lesson(home, until_s))


def get_to_know(home: Home, until_s: float) -> Library:
    """As `learn_home`, but one appliance has no plug, and discovery looks through what the others leave."""
    frames = _lesson(home, until_s)
    library = _from_plugs(home, _plugged(frames, set(home.ids) - {UNPLUGGED}))
    return find_loads([frames], library).added_to(library)


def write_history(config: Config, home: Home, until_s: float, days: int) -> Iterator[float]:
    """The home's past goes through the real pipeline, with one outage. Yields the seconds done by each step."""
    return (float(frames.span_s.sum()) for frames in seed(config.household, _past(home, until_s, days)))


def _past(home: Home, until_s: float, days: int) -> Iterator[Frames]:
    start_s, last_s = (until_s // DAY_S - days) * DAY_S, 0.0
    outage_s, fast_s = until_s - OUTAGE_DAYS_AGO * DAY_S - 2 * OUTAGE_S, until_s - FULL_RATE_S
    stretches = (start_s, outage_s, HISTORY_HZ), (outage_s + OUTAGE_S, fast_s, HISTORY_HZ), (fast_s, until_s, RATE_HZ)
    for first_s, end_s, rate_hz in stretches:
        for frames in home.frames(max(first_s, start_s), end_s, rate_hz):
            frames.after_gap[0] = frames.time_s[0] - 2 * frames.span_s[0] > last_s
            last_s = frames.time_s.item(-1)
            yield _plugged(frames, ())


def _lesson(home: Home, until_s: float) -> Frames:
    return Frames.join(list(home.frames(until_s - LESSON_DAYS * DAY_S, until_s, LESSON_HZ)))


def _plugged(frames: Frames, ids: Collection[str]) -> Frames:
    return replace(frames, plugs_w={id: watts for id, watts in frames.plugs_w.items() if id in ids})


def _from_plugs(home: Home, frames: Frames) -> Library:
    library, until_s = learn_from_plugs([frames]).added_to(Library()), frames.time_s.item(-1)
    close = Frames.join([_plugged(block, THERMOSTATS) for block in home.frames(until_s - FULL_RATE_S, until_s)])
    library = Lesson(learn_from_plugs([close]).fits).added_to(library)
    return library.with_devices(device.model_copy(update={"type": home.types[device.id]}) for device in library.devices)


def _free_port() -> int:
    """The usual one, unless a real daemon has it."""
    try:
        listener = socket.create_server(("127.0.0.1", PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return int(listener.getsockname()[1])
