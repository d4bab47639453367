"""Accuracy on the real cases in ../shared/data/cases, which may not be passed on.

python -m benchmarks.accuracy [cases] [swapped] [rates] [ideas] [confidence] [plot] [speed]

The error is misassigned energy over true appliance energy, as in `edged score`.
"""

import sys
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.replay import START_S
from edged.meter.frames import Frames
from edged.nilm.bank.bank import Bank
from edged.nilm.bank.tuning import Tuning
from edged.nilm.devices.background import Background
from edged.nilm.devices.library import Library
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home
from rigs.cases import CASES, HOUSES, averaged, frames_of, judged_events, library_of, scored

ROOT = Path(__file__).parents[1]


def show(name, library, frames):
    settled, live, _ = scored(library, frames)
    each = "  ".join(f"{id} {tally.mae_w:.1f}/{tally.mean_w:.1f}" for id, tally in settled.tallies.items())
    print(f"{name:24}settled {settled.error:.3f}  live {live.error:.3f}  MAE/mean W: {each}")


def cases():
    for case in CASES:
        show(case, library_of(case), frames_of(case))


def swapped():
    for case in (*HOUSES, "rig"):
        show(f"{case} swapped", library_of(case, "test"), frames_of(case, "train"))


def rates():
    for case, period_s in (("panel", 1), ("office", 1), ("redd1", 10), ("redd1", 60)):
        show(f"{case} at {period_s} s", library_of(case), averaged(frames_of(case), period_s))


def in_every_mode(change):
    def changed(library):
        devices = [
            device.model_copy(update={"modes": {n: m.model_copy(update=change(m)) for n, m in device.modes.items()}})
            for device in library.devices
        ]
        return library.model_copy(update={"devices": devices})

    return changed


def untimed(mode):
    return {"next": {to: switch.model_copy(update={"after_s": ()}) for to, switch in mode.next.items()}}


def without(*columns):
    return lambda frames: replace(frames, **dict.fromkeys(columns, np.full(len(frames), np.nan)))


def without_rivals(library):
    return library.model_copy(update={"background": library.background.model_copy(update={"loads": ()})})


IDEAS = {
    "Nothing": {},
    "Starts (transients)": {"library": in_every_mode(lambda _: {"start": None})},
    "Reactive power": {"frames": without("reactive_var", "current_a")},
    "Dwell times": {"library": in_every_mode(untimed)},
    "Flutter": {"library": in_every_mode(lambda _: {"flutter_w": 0})},
    "Voltage": {"library": in_every_mode(lambda _: {"rated_v": None})},
    "The home's own background": {"library": lambda library: library.model_copy(update={"background": Background()})},
    "Rivals in the background": {"library": without_rivals},
    "Many hypotheses": {"hypotheses": 1},
    "Fairness to large loads": {"fairness": 0},
    "Unknown loads in pairs": {"unknown_shape": 1e-9},
    "Busy spells": {"excitation": 0, "spontaneous": 1},
    "Coinciding switches": {"company_w": 1e9, "together": 0},
    "Loose sizes": {"loose_share": 0, "sag_per_w": 0},
    "Overdue runs": {"overdue": 0},
    "Large unknown loads last": {"lasting_w": 1e9, "quiet": 0},
    "The level of the house": {"level_s": 1e12, "below_floor_s": 1e12},
    "Ageing": {"ageing": 0},
    "The supply": {"supply": 0},
}


def ageing():
    """A simulated home at 10 s, a month on, whose appliances have each moved by 15%: the real cases are too short."""
    ids, day_s = Home().ids, 86400
    home = Home(drift=dict(zip(ids, cycle((0.15, -0.15)))), drift_from_s=START_S)
    before, month = (
        Frames.join(list(home.frames(START_S + first * day_s, START_S + end * day_s, 0.1)))
        for first, end in ((-14, 0), (0, 30))
    )
    return learn_from_plugs([before]).added_to(Library()), month


def ideas():
    tests = {case: (library_of(case), frames_of(case)) for case in CASES}
    tests["panel at 1 s"] = library_of("panel"), averaged(frames_of("panel"), 1)
    tests["ageing, simulated"] = ageing()
    print(f"| Switched off | {' | '.join(tests)} |")
    for name, idea in IDEAS.items():
        values = dict(idea)
        library, frames = (values.pop(part, lambda same: same) for part in ("library", "frames"))
        errors = [scored(library(learnt), frames(test), Tuning(**values))[0].error for learnt, test in tests.values()]
        print(f"| {name} | {' | '.join(f'{error:.3f}' for error in errors)} |", flush=True)


def confidence():
    for name, parts in (("test files", ("train", "test")), ("swapped", ("test", "train"))):
        marked, right = np.array([event for case in HOUSES for event in judged_events(case, *parts)]).T
        for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.85), (0.85, 0.95), (0.95, 1.01)):
            chosen = (marked >= low) & (marked < high)
            figures = f"{chosen.sum():5} events, marked {marked[chosen].mean():.2f}, right {right[chosen].mean():.2f}"
            print(f"{name}, from {low:4}:{figures}")


def plot():
    """The first whole day of the busy house on which all its appliances ran."""
    import matplotlib.pyplot as plt

    frames, bank = frames_of("refit2"), Bank(library_of("refit2"), live=False)
    watts = np.hstack([bank.feed(frames).settled.watts, bank.flush().settled.watts])
    days = frames.time_s // 86400
    day = next(days == d for d in np.unique(days) if all(w[days == d].max() > 80 for w in frames.plugs_w.values()))
    hours = frames.time_s[day] % 86400 / 3600
    _, axes = plt.subplots(1 + len(frames.plugs_w), sharex=True, figsize=(10, 6.5), layout="constrained")
    axes[0].plot(hours, frames.house_w[day], "0.2", linewidth=0.6)
    axes[0].set(
        ylabel="house, W", xlim=(0, 24), title="REFIT house 2: edged's estimates (filled) and the plugs (lines)"
    )
    for index, (axis, (id, plug_w)) in enumerate(zip(axes[1:], frames.plugs_w.items(), strict=True)):
        axis.fill_between(hours, watts[bank.parts.index(id), day], color=f"C{index}", alpha=0.45, linewidth=0)
        axis.plot(hours, plug_w[day], "0.2", linewidth=0.5)
        axis.set(ylabel=id.replace("_", "\n") + ", W", ylim=(0, 1.2 * np.quantile(plug_w, 0.999)))
    axes[-1].set(xlabel="hour", xticks=range(0, 25, 3))
    plt.savefig(ROOT / "docs/images/real_day.png", dpi=90)


def speed():
    """The bank alone, as the peers were timed. Slow frames each hold more time, and so more to explain."""
    for case in HOUSES:
        frames, bank, began_s = frames_of(case), Bank(library_of(case), live=False), time.process_time()
        bank.feed(frames)
        bank.flush()
        print(f"{case}: {len(frames) / (time.process_time() - began_s):,.0f} frames a second")


if __name__ == "__main__":
    benchmarks = {
        benchmark.__name__: benchmark for benchmark in (cases, swapped, rates, ideas, confidence, plot, speed)
    }
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
