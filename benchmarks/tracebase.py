"""Derives the type profiles from tracebase, and tests them leaving one plug out at a time.

python -m benchmarks.tracebase [--write]
"""

import gzip
import sys
from collections import Counter, defaultdict
from io import BytesIO
from pathlib import Path

import numpy as np

from edged.meter.frames import Frames
from edged.nilm.discover import profiles as module
from edged.nilm.discover.survey import MEAN_S
from edged.nilm.discover.types import Traits, describe, suggest

FOLDER = Path(__file__).parents[2] / "shared/data/tracebase"
# Kinds of which there is only one plug are left out: no profile of theirs could be tested.
TYPES = {
    "Refrigerator": "fridge",
    "Freezer": "fridge",
    "Dishwasher": "dishwasher",
    "Washingmachine": "washer",
    "WaterKettle": "kettle",
    "MicrowaveOven": "microwave",
    "Toaster": "toaster",
    "LaundryDryer": "dryer",
    "Coffeemaker": "coffee_maker",
    "Lamp": "lights",
    "TV-LCD": "tv",
    "VideoProjector": "tv",
    "Monitor-TFT": "computer",
    "PC-Desktop": "computer",
}
JUDGED = ("Refrigerator", "Dishwasher", "Washingmachine", "WaterKettle", "MicrowaveOven", "Toaster")
PRIOR_PLUGS = 3  # a type's spreads lean on those of all types, as on this many plugs
LEAST_SPREADS = Traits(0.2, 0.5, 0.7, 0.3, 0.05, 0.25)  # the mains shows a load less exactly than its plug does
HEADER = '''"""Type profiles, written by benchmarks/tracebase.py: plugs, then the centres and spreads of `Traits`.

Contains information from tracebase (Reinhardt et al., 2012, tracebase.org), which is made available under the
Open Database License (opendatacommons.org/licenses/odbl/1-0).
"""

PROFILES = {
'''


def read_day(path):
    """The traits of one plug's day. Each reading holds until the next."""
    lines = gzip.decompress(path.read_bytes()).translate(bytes.maketrans(b":;", b"  "))
    *clock, read_w = np.loadtxt(BytesIO(lines), np.int32, usecols=(1, 2, 3, 4)).T
    time_s = np.arange(0, 86_400, MEAN_S)
    held = np.maximum.accumulate(np.dot([3600, 60, 1], clock)).searchsorted(time_s, "right") - 1
    power_w = np.where(held < 0, 0.0, read_w[held])
    standby_w = min(np.quantile(power_w, 0.05), 15)
    power_w = np.where(power_w > standby_w + 5, power_w - standby_w, 0)
    return describe(Frames.of(time_s, power_w, MEAN_S), power_w) if power_w.any() else None


def read_plugs(folder=FOLDER):
    """Each plug's days, by its folder and name."""
    plugs = defaultdict(list)
    for path in sorted(folder.glob("*/*.csv.gz")):
        if path.parent.name in TYPES and (traits := read_day(path)):
            plugs[path.parent.name, path.name.rpartition("_")[0]].append(traits)
    return plugs


def derive(plugs):
    """Each plug counts once, however many days it has."""
    by_type = defaultdict(list)
    for (kind, _), days in plugs.items():
        by_type[TYPES[kind]].append(np.mean(days, axis=0))
    centres = {type: np.median(each, axis=0) for type, each in by_type.items()}
    spreads = {type: 1.48 * np.median(np.abs(each - centres[type]), axis=0) for type, each in by_type.items()}
    usual = np.median([spreads[type] for type, each in by_type.items() if len(each) > 3], axis=0)
    usual, profiles = np.maximum(usual, LEAST_SPREADS), {}
    for type, each in by_type.items():
        plugs = len(each)
        variance = ((plugs - 1) * spreads[type] ** 2 + PRIOR_PLUGS * usual**2) / (plugs - 1 + PRIOR_PLUGS)
        rows = centres[type], np.sqrt(variance * (1 + 1 / plugs))
        profiles[type] = (plugs, *(tuple(row.round(2).tolist()) for row in rows))
    return profiles


def left_out(plugs):
    """By folder: what is suggested for each day of each plug, by profiles that never saw a plug of that name."""
    said = defaultdict(Counter)
    for (kind, name), days in plugs.items():
        profiles = derive({plug: traits for plug, traits in plugs.items() if plug[1] != name})
        said[kind].update(suggest(day, profiles) for day in days)
    return said


def main():
    plugs = read_plugs()
    said = left_out(plugs)
    for kind, type in TYPES.items():
        wrong = ", ".join(f"{count} {other or 'none'}" for other, count in said[kind].items() if other != type)
        print(f"{kind:16}{said[kind][type]} of {said[kind].total()}  {wrong}")
    right, days = sum(said[kind][TYPES[kind]] for kind in JUDGED), sum(said[kind].total() for kind in JUDGED)
    print(f"{', '.join(JUDGED)}: {right} of {days} days, {right / days:.0%}")
    if "--write" in sys.argv:
        rows = (f'    "{type}": {profile},\n' for type, profile in derive(plugs).items())
        Path(module.__file__).write_text(f"{HEADER}{''.join(rows)}}}\n")
        print(f"Wrote {module.__file__}: {', '.join(Traits._fields)}")


if __name__ == "__main__":
    main()
