"""The rows of the table, in Markdown. Times are CPU seconds, so that other work on the machine counts for little."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from benchmarks.replay import DAY_S, EDGED, START_S, Cost, cost
from edged.io.library import write_library
from edged.simulation import Home
from rigs.plugged_home import learn_home

HOME = Home(11)  # a seed that nothing was tuned on
TIMES = (1, 10)
HEADER = "| What | Small input | Seconds | MB | Ten times: seconds | MB |\n|---|---|--:|--:|--:|--:|"


def row(what: str, small: str, measure: Callable[[int], Cost], times=TIMES) -> None:
    cells = []
    for used in map(measure, times):
        cells += [f"{used.cpu_s:.3f}", f"{used.peak_mb:.0f}" if used.peak_mb else ""]
    print(f"| {what} | {small} | {' | '.join([*cells, '', ''][:4])} |", flush=True)


def edged(*arguments: object, status: int = 0) -> Cost:
    return cost("sh", "-c", f'"$@" 2>/dev/null; test $? = {status}', "sh", *EDGED, *arguments, runs=1)


def here(work: Callable[[], object]) -> Cost:
    """Work in this process, on any of its threads. Its memory cannot be told from the benchmark's own."""
    began_s = time.process_time()
    work()
    return Cost(time.process_time() - began_s, 0)


@cache
def library(folder: Path) -> Path:
    write_library(folder / "library.yaml", learn_home(HOME, START_S - DAY_S))
    return folder / "library.yaml"
