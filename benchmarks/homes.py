"""Accuracy on real homes as their owners would use edged, with each house left out of what the recogniser is fitted to.

python -m benchmarks.homes [--plots] [--recognisers FILE]

  blind   Discovery on the mains. Each load counts as the type that it is suggested to be.
  named   The same loads, each named after the plug that it explains best on the learning days.
  marked  Discovery, then each appliance's first three runs, marked with up to 90 s to spare at either end.
  plugs   Learning with a plug meter on every appliance.

Plugs of one type are added up. In a group's mean a home counts for at most 1.25, since some have a fridge with no plug.
"""

import pickle
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np

from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.devices.device import LIKELY
from edged.nilm.devices.library import Library
from edged.nilm.discover.recogniser import shipped
from edged.nilm.discover.rivals import learn_with_rivals
from edged.nilm.discover.search import find_loads
from tools.recogniser.examples import gather, house_of, type_of
from tools.recogniser.network import fit

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared/data"
WAYS = ("blind", "named", "marked", "plugs")
WORST = 1.25
FOLDS = (
    {"refit2", "redd1", "refit10", "refit6"},
    {"refit20", "redd3", "refit13", "refit8"},
    {"ideal65", "austin", "refit1", "refit16", "refit18", "refit4"},
)
"""The other houses have only a fridge's plug, of which the recogniser learns nothing."""
PAUSES_S = {"washer": 1800, "dishwasher": 1800, "dryer": 900, "oven": 900, "ev_charger": 900}


def left_out_recognisers():
    examples = gather(DATA)
    fitted = [fit([example for example in examples if not example.houses & fold]) for fold in FOLDS]
    return {house: recogniser for fold, recogniser in zip(FOLDS, fitted, strict=True) for house in fold}


def read(path):
    return Frames.join(list(read_recordings([path])))


def split(library, frames):
    bank = Bank(library, live=False)
    return dict(zip(bank.parts, np.hstack([bank.feed(frames).settled.watts, bank.flush().settled.watts]), strict=True))


def by_type(watts, types):
    sums = defaultdict(float)
    for id, type in types.items():
        if type:
            sums[type] = sums[type] + watts[id]
    return sums


def truth(frames):
    return by_type(frames.plugs_w, {id: type_of(id) for id in frames.plugs_w})


def best_names(library, frames, watts):
    left, names = truth(frames), {}
    for id in sorted((device.id for device in library.devices), key=lambda id: -watts[id].sum()):
        gains = {type: np.abs(rest).sum() - np.abs(rest - watts[id]).sum() for type, rest in left.items()}
        if gains[best := max(gains, key=gains.get)] > 0:
            names[id], left[best] = best, left[best] - watts[id]
    return names


def first_runs(frames):
    time_s, span_s, random, marks = frames.time_s, np.median(frames.span_s), np.random.default_rng(0), {}
    for id, plug_w in frames.plugs_w.items():
        on = np.flatnonzero(plug_w > 25)
        runs = np.split(on, np.flatnonzero(np.diff(time_s[on]) > PAUSES_S.get(type_of(id), 120)) + 1)
        runs = [
            run for run in runs if plug_w[run].sum() * span_s > 5 * 3600 and 0 < run[0] <= run[-1] < len(frames) - 1
        ]
        spare_s = span_s + random.uniform(0, 90, (3, 2))
        marks[id] = [(time_s[run[0]] - a, time_s[run[-1]] + b) for run, (a, b) in zip(runs, spare_s, strict=False)]
    return {id: spans for id, spans in marks.items() if spans}


def trial(folder, recogniser):
    learn = read(folder / "learn.csv.gz")
    test = read(folder / "test.csv.gz") if (folder / "test.csv.gz").exists() else learn
    began_s = time.process_time()
    found = find_loads([learn], Library(), recogniser=recogniser).added_to(Library())
    result = {"seconds": time.process_time() - began_s, "loads": len(found.devices)}
    watts, true_w = split(found, test), truth(test)
    said = {
        "blind": by_type(watts, {device.id: device.suggestion for device in found.devices}),
        "named": by_type(watts, best_names(found, learn, split(found, learn))),
    }
    if test is not learn:
        marks = first_runs(learn)
        marked = find_loads([learn], found, marks=marks, recogniser=recogniser).added_to(found)
        types = {id: type_of(whole) for id, whole in marked.wholes.items() if whole in marks}
        said["marked"] = by_type(split(marked, test), types)
        learnt = learn_with_rivals([learn], recogniser).added_to(Library())
        said["plugs"] = by_type(split(learnt, test), {device.id: type_of(device.id) for device in learnt.devices})
    result["unexplained"] = watts["unexplained"].sum() / test.house_w.sum()
    result["true_w"] = {type: plug_w.mean() for type, plug_w in true_w.items()}
    result["wrong_w"] = {way: {t: np.abs(own[t] - w).mean() for t, w in true_w.items()} for way, own in said.items()}
    # A suggestion can be judged where its type has plugs. It is right if they drew half of what it was given.
    result["suggestions"] = [
        (device.probability, np.minimum(watts[device.id], true_w[device.suggestion]).sum() > watts[device.id].sum() / 2)
        for device in found.devices
        if device.suggestion in true_w and watts[device.id].mean() > 0.5
    ]
    return result


def error(result, way):
    return sum(result["wrong_w"][way].values()) / sum(result["true_w"].values())


def show(results):
    groups = defaultdict(list)
    for folder, result in results.items():
        groups[folder.parent.name].append(result)
        figures = "  ".join(f"{way} {error(result, way):.2f}" for way in result["wrong_w"])
        print(f"{folder.parent.name}/{folder.name:12}{figures}  {result['loads']} loads in {result['seconds']:.1f} s")
    print(f"\n| Group | {' | '.join(WAYS)} | unexplained |")
    for group, own in groups.items():
        means = [
            f"{np.mean([min(error(r, way), WORST) for r in own]):.2f}" if way in own[0]["wrong_w"] else ""
            for way in WAYS
        ]
        print(f"| {group} | {' | '.join(means)} | {np.mean([r['unexplained'] for r in own]):.0%} |")
    print(f"\n| Type | homes | {' | '.join(WAYS)} |")
    for type in sorted({type for result in results.values() for type in result["true_w"]}):
        own = [result for result in results.values() if result["true_w"].get(type, 0) > 1]
        cells = []
        for way in WAYS:
            scored = [result for result in own if way in result["wrong_w"]]
            wrong_w = sum(result["wrong_w"][way][type] for result in scored)
            cells.append(f"{wrong_w / sum(result['true_w'][type] for result in scored):.2f}" if scored else "")
        print(f"| {type} | {len(own)} | {' | '.join(cells)} |")
    suggestions = [pair for result in results.values() for pair in result["suggestions"]]
    for name, is_likely in (("likely", True), ("less likely", False)):
        rights = [right for probability, right in suggestions if (probability >= LIKELY) == is_likely]
        print(f"{name}: {sum(rights)} of {len(rights)} suggestions are right")


def plot(home, day, recogniser, name):
    import matplotlib.pyplot as plt

    folder = DATA / "homes" / home
    found = find_loads([read(folder / "learn.csv.gz")], Library(), recogniser=recogniser).added_to(Library())
    test = read(folder / "test.csv.gz")
    said, true_w = by_type(split(found, test), {device.id: device.suggestion for device in found.devices}), truth(test)
    hours = (test.time_s - test.time_s[0]) / 3600 - 24 * day
    rows = (hours >= 0) & (hours < 24)
    _, axes = plt.subplots(1 + len(true_w), sharex=True, figsize=(10, 1.1 + 1.1 * len(true_w)), layout="constrained")
    axes[0].plot(hours[rows], test.house_w[rows], "0.2", linewidth=0.6)
    axes[0].set(ylabel="house, W", xlim=(0, 24), title="From the mains alone: estimates (filled) and plugs (lines)")
    for index, (axis, (type, plug_w)) in enumerate(zip(axes[1:], true_w.items(), strict=True)):
        axis.fill_between(hours[rows], (said[type] + 0 * plug_w)[rows], color=f"C{index}", alpha=0.45, linewidth=0)
        axis.plot(hours[rows], plug_w[rows], "0.2", linewidth=0.5)
        axis.set(ylabel=type.replace("_", "\n") + ", W")
    axes[-1].set(xlabel="hour", xticks=range(0, 25, 3))
    plt.savefig(ROOT / f"docs/images/{name}.png", dpi=90)


@click.command(help=__doc__)
@click.option("--plots", is_flag=True, help="Only draw a good day and a bad one.")
@click.option("--recognisers", "kept", type=Path, help="Keep the fitted recognisers here between runs.")
def main(plots, kept):
    recognisers = pickle.loads(kept.read_bytes()) if kept and kept.exists() else left_out_recognisers()
    if kept:
        kept.write_bytes(pickle.dumps(recognisers))
    if plots:
        plot("large/austin", 2, recognisers["austin"], "good_day")
        plot("slow/ideal65", 2, recognisers["ideal65"], "bad_day")
        return
    folders = [path.parent for path in sorted(DATA.glob("homes/*/*/learn.csv.gz"))]
    own = [recognisers.get(house_of(folder.name), shipped()) for folder in folders]
    with ProcessPoolExecutor(2) as pool:
        show(dict(zip(folders, pool.map(trial, folders, own), strict=True)))


if __name__ == "__main__":
    main()
