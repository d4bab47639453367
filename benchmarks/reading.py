"""The reader against numpy.loadtxt, and the Python interface against the commands, on a simulated home.

python -m benchmarks.reading

Times are CPU seconds of whole processes, the least of a few runs, except for calls in a session that is already open.
"""

import compileall
import sys
import tempfile
import time
from pathlib import Path

import edged
from benchmarks.replay import EDGED, LOADTXT, QUANTITIES, START_S, cost, record
from edged.simulation import Home

IMPORT = "import pathlib, sys; from edged.io.recordings import read_recordings"
READ = IMPORT + "; sum(map(len, read_recordings([pathlib.Path(sys.argv[1])])))"
CALLS = {
    "learn": "edged.learn(edged.read(file))",
    "discover": "edged.discover(edged.read(file))",
    "replay": "edged.disaggregate(edged.read(file), library)",
    "score": "edged.score(edged.read(file), library)",
}


def reader(folder: Path) -> None:
    print("| A 12 Hz day | `loadtxt` | The reader | Of which imports |\n|---|--:|--:|--:|")
    for quantities in ((), QUANTITIES):
        day = record(folder / "day.csv", Home(11), START_S, 1, quantities=quantities)
        commands = [*LOADTXT, day], [sys.executable, "-c", READ, day], [sys.executable, "-c", IMPORT]
        seconds = " | ".join(f"{cost(*command, runs=5).cpu_s:.2f}" for command in commands)
        print(f"| {2 + len(quantities)} columns | {seconds} |")


def interface(folder: Path, days: int) -> None:
    print(f"\n| {days} days at 0.5 Hz | Command | Python, in a session | As a script |\n|---|--:|--:|--:|")
    home, library = Home(11), folder / f"learn{days}.yaml"
    file = record(folder / "plugs.csv", home, START_S, days, 0.5, plugs=home.ids)
    names = f"import edged; file, library = {str(file)!r}, {str(library)!r}; "
    for command, call in CALLS.items():
        options = ["--library", folder / f"discover{days}.yaml" if command == "discover" else library]
        options += ["--every", "frame", "--out", folder / "out"] if command == "replay" else []
        command_s = cost("sh", "-c", '"$@" 2>/dev/null', "sh", *EDGED, command, file, *options, runs=1).cpu_s
        script_s = cost(sys.executable, "-W", "ignore", "-c", names + call, runs=1).cpu_s
        session_s = min(_in_session(names + call) for _ in range(2))
        print(f"| `{command}` | {command_s:.2f} | {session_s:.2f} | {script_s:.2f} |")


def _in_session(code: str) -> float:
    began_s = time.process_time()
    exec(code)
    return time.process_time() - began_s


if __name__ == "__main__":
    compileall.compile_dir(Path(edged.__file__).parent, quiet=1)  # as an installed package is
    with tempfile.TemporaryDirectory() as scratch:
        reader(Path(scratch))
        for length in (2, 14):
            interface(Path(scratch), length)
