"""Discovery beyond the scorer: simulated homes, mains with no appliances, and the daemon's job.

python -m benchmarks.discovery homes|strays|job|busy
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.replay import cost
from edged.io.store.raw import End, append
from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads
from edged.simulation import Home
from rigs.daemons import write_settings
from rigs.strays import strays as stray_mains

START_S, DAY_S = 1_772_409_600, 86_400


def discovered(blocks):
    return find_loads(blocks, Library()).added_to(Library())


def best_loads(library, frames):
    """For each plug, the load that explains it best, and that load's error."""
    bank = Bank(library, live=False)
    watts = np.hstack([bank.feed(frames).settled.watts, bank.flush().settled.watts])
    best = {}
    for plug, plug_w in frames.plugs_w.items():
        plug_w = np.maximum(plug_w - np.quantile(plug_w, 0.05), 0)
        errors = [np.abs(load_w - plug_w).sum() / (plug_w.sum() + 1) for load_w in watts[:-2]]
        if errors and min(errors) < 1:
            best[plug] = library.devices[np.argmin(errors)], min(errors)
    return best


def homes():
    for rate_hz, seeds in ((0.1, range(10, 16)), (12.5, range(10, 12))):
        found = right = loads = 0
        for home in map(Home, seeds):
            library = discovered(home.frames(START_S, START_S + 7 * DAY_S, rate_hz))
            later = Frames.join(
                list(home.frames(START_S + 7 * DAY_S, START_S + (9 if rate_hz > 1 else 14) * DAY_S, rate_hz))
            )
            best = {plug: device for plug, (device, error) in best_loads(library, later).items() if error < 0.5}
            found, loads = found + len(best), loads + len(library.devices)
            right += sum(device.suggestion == plug.replace("freezer", "fridge") for plug, device in best.items())
            print(f"  not found: {', '.join(id for id in home.ids if id not in best and later.plugs_w[id].max() > 20)}")
        print(f"{rate_hz} Hz, {len(seeds)} homes: {loads} loads; {found} appliances found, {right} rightly suggested")


def strays():
    found = [
        (kind, len(discovered([frames]).devices)) for s in range(20, 26) for kind, frames in stray_mains(s, 7).items()
    ]
    print(f"{sum(loads for _, loads in found)} loads in {len(found)} weeks:", [kind for kind, loads in found if loads])


DISCOVER = """
import pathlib, sys
from edged.app.config import read_config
from edged.app.history.learning import discover
discover(read_config(pathlib.Path(sys.argv[1])).household)
"""


def job(switches_per_day=None):
    with tempfile.TemporaryDirectory() as folder:
        settings, end = write_settings(Path(folder), None), End()
        for frames in Home(switches_per_day=switches_per_day).frames(START_S, START_S + 8 * DAY_S - 1):
            mains = replace(frames, plugs_w={})
            end = append(Path(folder, "state/recordings"), end, mains, {})
        used = cost(sys.executable, "-c", DISCOVER, settings, runs=1)
        print(f"eight days at 12.5 Hz: {used.cpu_s:.0f} s, {used.peak_mb * 1.048576:.0f} MB")


if __name__ == "__main__":
    {"homes": homes, "strays": strays, "job": job, "busy": lambda: job(3000)}[sys.argv[1]]()
