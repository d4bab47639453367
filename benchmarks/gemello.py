"""`edged gemello match` on a million made-up homes, and what AMI features are worth on simulated ones."""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from edged.gemello.evaluation import cross_validate, matching
from edged.gemello.export import Export, homes_of
from edged.gemello.profile import months_of, profile
from edged.gemello.series import QuarterSeries
from edged.gemello.settings import GemelloSettings
from edged.meter.frames import Frames
from edged.simulation import Home
from rigs.fleets import table, town, unmetered

YEAR_S = datetime(2026, 1, 1, tzinfo=UTC).timestamp(), datetime(2027, 1, 1, tzinfo=UTC).timestamp()
RUN_HOMES = 10_000


def speed(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        homes, fleet, out = (Path(scratch, name) for name in ("homes.csv", "fleet.csv", "out.csv"))
        fleet.write_text(table(town(300)))
        with homes.open("w") as file:
            for first in range(0, count, RUN_HOMES):
                text = table(unmetered(town(min(RUN_HOMES, count - first), seed=first + 1)))
                file.write(text.partition("\n")[2] if first else text)
        command = [sys.executable, "-m", "edged", "gemello", "match", homes, "--fleet", fleet, "--out", out]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
    print(f"{count:9,} homes: {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB")


def simulated_year(seed: int) -> Export:
    frames = Frames.join(list(Home(seed, appliances=5).frames(*YEAR_S, rate_hz=1 / 900)))

    def row(watts: np.ndarray, with_ami: bool) -> Export:
        series = QuarterSeries(frames.time_s - 900, watts, np.ones(len(frames)), frames.outdoor_c)
        return profile(
            str(seed),
            UTC,
            GemelloSettings(),
            series if with_ami else QuarterSeries.of_periods([]),
            months_of(series, UTC),
        )

    appliances = {id: row(watts, False).total for id, watts in frames.plugs_w.items()}
    return row(frames.house_w, True).model_copy(update={"appliances": appliances})


def worth_of_ami() -> None:
    fleet = homes_of([simulated_year(seed) for seed in range(60)])
    for method in "twins", "paper":
        for use_ami in False, True:
            scores = cross_validate(fleet, matching(method, use_ami=use_ami), folds=10)
            figures = ", ".join(f"{name} {score.accuracy:.1f}" for name, score in scores.items())
            mean = np.mean([score.accuracy for score in scores.values()])
            print(f"{method} {'with' if use_ami else 'without'} AMI: {figures}; mean {mean:.1f}")


if __name__ == "__main__":
    for count in 1, 1_000_000:
        speed(count)
    worth_of_ami()
