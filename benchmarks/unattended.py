"""The loads that a real daemon with no library ends a recording with, beside those of `edged discover`."""

import argparse
import tempfile
from pathlib import Path

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from rigs.at_speed import daily_kwh, loads_of_both


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--search-every", type=float, default=4, metavar="HOURS")
    options = parser.parse_args()
    frames = Frames.join(list(read_recordings([options.recording])))
    with tempfile.TemporaryDirectory() as folder:
        both = loads_of_both(Path(folder), frames, options.search_every * 3600)
    for finder, loads in zip(("the daemon", "edged discover"), both, strict=True):
        print(f"{finder}: {len(loads)} loads, {sum(map(daily_kwh, loads)):.2f} kWh a day")
        for load in sorted(loads, key=daily_kwh, reverse=True):
            sizes = ", ".join(f"{mode.power_w:.0f}" for mode in load.modes.values() if mode.power_w)
            print(f"  {load.id:10}{load.suggestion or '-':14}{daily_kwh(load):6.2f} kWh a day   {sizes} W")


if __name__ == "__main__":
    main()
