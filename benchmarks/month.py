"""30 simulated days of 12.5 Hz through the daemon: memory and disk by day, then each scheduled job's memory."""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from edged.app.daemon.scheduled import scheduled_jobs
from edged.app.demo.node import in_steps
from edged.io.library import read_library
from edged.simulation import Home
from rigs.daemons import Rig, memory_mb, write_settings
from rigs.mock_influx import MockInflux
from rigs.servers import Mosquitto

DAY_S = 86_400
START_S = 20_000 * DAY_S
STEP_S = 60  # live it is about a second, but the output does not depend on it

# In a child, so that what learning takes is not counted as the daemon's.
LEARN = f"""
import sys, pathlib
from rigs.plugged_home import learn_home
from edged.io.library import write_library
from edged.simulation import Home
write_library(pathlib.Path(sys.argv[1]), learn_home(Home(0), {START_S}))
"""


def learnt_library(folder):
    subprocess.run([sys.executable, "-c", LEARN, folder / "learnt.yaml"], check=True)
    return read_library(folder / "learnt.yaml")


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days, home = parser.parse_args().days, Home(0)
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker, MockInflux() as database:
        sections = {"storage": {"recordings_days": 7}, "channels": {"plugs": {"fridge": "emontx.2"}}}
        settings = write_settings(folder, learnt_library(folder), broker=broker, database=database, **sections)
        with Rig(settings, START_S) as rig:
            print("day  memory MB  database MB  recordings MB")
            for day in range(1, days + 1):
                for frames in in_steps(home.frames(rig.now_s, START_S + day * DAY_S), STEP_S):
                    rig.hear(frames, p2_w=frames.plugs_w["fridge"].round(1))
                    database.stored.clear()
                    database.requests.clear()
                sizes = megabytes(folder.glob("state/edged.db*")), megabytes(folder.glob("state/recordings/*"))
                print(f"{day:3}{memory_mb(measure='VmRSS'):11.1f}{sizes[0]:13.1f}{sizes[1]:15.1f}", flush=True)
            print(f"the daemon's peak: {memory_mb():.0f} MB")
            for job in scheduled_jobs(rig.daemon):
                before = resource.getrusage(resource.RUSAGE_CHILDREN)
                if child := job.begin():
                    child.result(within_s=3600)
                    used = resource.getrusage(resource.RUSAGE_CHILDREN)
                    spent_s = used.ru_utime + used.ru_stime - before.ru_utime - before.ru_stime
                    print(f"{job.name}: {spent_s:.0f} s; the largest child so far {used.ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
