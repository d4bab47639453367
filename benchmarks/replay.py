"""Replay's speed and memory, and learning's speed, as whole processes on a simulated home.

python -m benchmarks.replay [ratio] [slow] [length] [appliances] [learning]

Times are CPU seconds, the least of a few runs, so that other work on the machine counts for little.
"""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edged.simulation import Home

START_S, DAY_S = 1_767_225_600, 86_400
RATE_HZ, SWITCHES_PER_DAY = 12, 3000
QUANTITIES = ("voltage_v", "current_a", "reactive_var")
EDGED = [sys.executable, "-c", "from edged.app.cli.main import main; main()"]
LOADTXT = [sys.executable, "-c", "import sys, numpy; numpy.loadtxt(sys.argv[1], delimiter=',', skiprows=1)"]
# A child's peak memory starts from its parent's, so the parent that measures must be small.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float


def cost(*command: object, runs: int = 3) -> Cost:
    # Idle BLAS threads spin, which would flatter us by adding to the baseline's CPU time.
    words = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable, "-c", MEASURE, *map(str, command)]
    return min(Cost(*map(float, subprocess.check_output(words).split())) for _ in range(runs))


def record(
    path: Path, home: Home, start_s: float, days: float, rate_hz: float = RATE_HZ, quantities=QUANTITIES, plugs=()
):
    with path.open("w") as file:
        print("time", "power_w", *quantities, *(f"plug:{id}" for id in plugs), sep=",", file=file)
        row = "%.3f" + ",%.2f" * (1 + len(quantities)) + ",%.1f" * len(plugs) + "\n"
        for frames in home.frames(start_s, start_s + days * DAY_S, rate_hz):
            columns = [frames.time_s, frames.grid_w, *(getattr(frames, name) for name in quantities)]
            table = np.column_stack(columns + [frames.plugs_w[id] for id in plugs])
            file.write(row * len(table) % tuple(table.ravel().tolist()))
    return path


def taught(folder: Path, appliances: int = 10, quantities=QUANTITIES) -> tuple[Home, Path]:
    """A home with 3,000 switches a day, and the library learnt from half of the day before."""
    home = Home(appliances=appliances, switches_per_day=SWITCHES_PER_DAY)
    library = folder / f"library_{appliances}_{len(quantities)}.yaml"
    if not library.exists():
        lesson = record(folder / "lesson.csv", home, START_S - DAY_S / 2, 0.5, quantities=quantities, plugs=home.ids)
        cost(*EDGED, "learn", lesson, "--library", library, runs=1)
    return home, library


def replay(recording: Path, library: Path, *options: str, runs: int = 3) -> Cost:
    return cost(
        *EDGED, "replay", recording, "--library", library, "--out", recording.parent / "out", *options, runs=runs
    )


def ratio(folder: Path) -> None:
    print("A 12 Hz day, ten appliances, against numpy.loadtxt alone")
    for quantities in (QUANTITIES, ()):
        home, library = taught(folder, quantities=quantities)
        day = record(folder / "day.csv", home, START_S, 1, quantities=quantities)
        baseline_s, replay_s = cost(*LOADTXT, day).cpu_s, replay(day, library).cpu_s
        print(
            f"  {2 + len(quantities)} columns, {home.switches(START_S, START_S + DAY_S)} switches: "
            f"{replay_s:.2f} s against {baseline_s:.2f} s, {replay_s / baseline_s:.1f} times, "
            f"{DAY_S * RATE_HZ / replay_s:,.0f} frames a second; "
            f"{replay(day, library, '--every', 'frame', runs=1).cpu_s:.2f} s with --every frame"
        )


def slow(folder: Path) -> None:
    print("Half a year of REFIT house 2 at 8 s (one week repeated), against numpy.loadtxt alone")
    case, library, half_year = (
        Path(__file__).parents[2] / "shared/data/cases/refit2",
        folder / "refit2.yaml",
        folder / "half.csv",
    )
    cost(*EDGED, "learn", *sorted(case.glob("train/*.gz")), "--library", library, runs=1)
    week = np.vstack(
        [np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1)) for path in sorted(case.glob("test/*.gz"))]
    )
    rows = np.vstack([week + np.array([7 * DAY_S * number, 0]) for number in range(26)])
    np.savetxt(half_year, rows, fmt="%.0f,%.1f", header="time,power_w", comments="")
    baseline_s, replay_s = cost(*LOADTXT, half_year).cpu_s, replay(half_year, library, "--every", "60", runs=1).cpu_s
    print(f"  {replay_s:.2f} s against {baseline_s:.2f} s, {replay_s / baseline_s:.1f} times", end=", ")
    print(f"{len(rows) / replay_s:,.0f} frames a second")


def length(folder: Path) -> None:
    print("By length")
    home, library = taught(folder)
    for days in (0.5, 1, 2, 4):
        used = replay(record(folder / "day.csv", home, START_S, days), library, runs=1)
        print(f"  {days:3} days: {used.cpu_s:5.2f} s, {used.cpu_s / days:.2f} s a day, {used.peak_mb:.0f} MB")


def appliances(folder: Path) -> None:
    print("By appliances, at 3,000 switches a day")
    for count in (5, 10, 20, 40):
        home, library = taught(folder, count)
        used = replay(record(folder / "day.csv", home, START_S, 1), library, runs=1)
        print(f"  {count:2} appliances: {used.cpu_s:5.2f} s, {used.peak_mb:.0f} MB")


def learning(folder: Path) -> None:
    print("Learning ten appliances from a week with plugs, or from three days at the full rate")
    home = Home()
    for rate_hz in (0.1, 1, RATE_HZ):
        week = record(folder / "week.csv", home, START_S, 7 if rate_hz <= 1 else 3, rate_hz, plugs=home.ids)
        used = cost(*EDGED, "learn", week, "--library", folder / f"week_{rate_hz}.yaml", runs=1)
        print(f"  at {rate_hz} Hz: {used.cpu_s:.2f} s, {used.peak_mb:.0f} MB")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (ratio, slow, length, appliances, learning)}
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    for package in ("edged", "firmware_bridge"):  # as pip does when it installs them
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(scratch))
