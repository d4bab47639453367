"""What the simulated home's owner did beforehand: wrote the settings, and left plugs on for some days."""

from pathlib import Path

from edged.daemon.plug_lessons import thinned
from edged.demo.node import NODE
from edged.devices.library import Library
from edged.learn.plugs import learn_from_plugs
from edged.meter.frames import Frames
from edged.simulation import Home

LESSON_DAYS = 7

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


def write_settings(folder: Path) -> Path:
    path = folder / "config.yaml"
    path.write_text(SETTINGS)
    return path


def learn_home(home: Home, until_s: float) -> Library:
    """Learnt from plugs as in a real home: the bank is not given the simulation's own models."""
    frames = Frames.join([thinned(frames) for frames in home.frames(until_s - LESSON_DAYS * 86_400, until_s)])
    library = learn_from_plugs(frames).added_to(Library())
    return library.with_devices(device.model_copy(update={"type": home.types[device.id]}) for device in library.devices)
