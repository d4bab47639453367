"""InfluxDB is away for 30 simulated days, with the default settings and ten appliances, and then comes back."""

import tempfile
import time
from pathlib import Path

from benchmarks.month import DAY_S, START_S, learnt_library, megabytes
from edged.app.demo.node import in_steps
from edged.simulation import Home
from rigs.daemons import Rig, write_settings
from rigs.servers import Influxd

DAYS = 30


def live(rig, seconds, rate_hz, step_s):
    for frames in in_steps(Home(0).frames(rig.now_s, rig.now_s + seconds, rate_hz), step_s):
        rig.hear(frames)
    return rig.daemon.store.backlogs()["influxdb"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Influxd(folder := Path(name)) as database:
        database.stop()
        library = learnt_library(folder)
        with Rig(write_settings(folder / "pace", library, database=database), START_S + 17 * 3600) as rig:
            month_mb = live(rig, 3 * 3600, 12.5, 3.04).bytes * 8 * DAYS / 1e6
            print(f"at the pace of an evening at 12.5 Hz, 30 days fill {month_mb:.0f} MB of the outbox", flush=True)
        # Slow frames in long steps give the same number of points, far sooner.
        with Rig(write_settings(folder, library, database=database), START_S) as rig:
            backlog = live(rig, DAYS * DAY_S, 0.1, 300)
            print(f"{backlog}; the database is {megabytes(folder.glob('state/edged.db*')):.0f} MB", flush=True)
            database.start()
            began_s = time.monotonic()
            rig.daemon.settle()
            while rig.daemon.store.backlogs()["influxdb"].points:
                rig.idle(0.01)
                time.sleep(0.005)
            print(f"delivered in {time.monotonic() - began_s:.0f} s: {rig.daemon.store.backlogs()['influxdb']}")
        (counts,) = database.query("SELECT count(live_w) AS live, count(settled_w) AS settled FROM edged_power")
        expected = (DAYS * DAY_S - 10) // 5 * (len(library.devices) + 3)  # the first reading has no span
        print(f"the server has {counts['live']:,} live and {counts['settled']:,} settled points of {expected:,} each")


if __name__ == "__main__":
    main()
