"""What the daemon writes to the card once it has run for hours, on simulated time.

benchmarks.daemon sees only minutes, and counts more whenever another program flushes the disk meanwhile.
"""

import tempfile
import time
from pathlib import Path

from benchmarks.daemon import EVENING_S, RATE_HZ, WRITEBACK_FRAMES, usage, write_back
from benchmarks.page import BILLING
from edged.app.daemon.daemon import COMMIT_EVERY_S
from edged.app.demo.node import in_steps
from edged.simulation import Home
from rigs.daemons import Rig, write_settings
from rigs.mock_influx import MockInflux
from rigs.plugged_home import learn_home
from rigs.servers import Mosquitto

START_S, HOURS = EVENING_S + 4 * 3600, 6  # past midnight, so that a month and a billing period are open too
STEP_S = COMMIT_EVERY_S + 0.5 / RATE_HZ + 0.01  # the first frame at which a commit is due


def main() -> None:
    home = Home(0)
    with (
        tempfile.TemporaryDirectory(dir=".") as name,  # /tmp may be in memory, where nothing counts as written
        Mosquitto(folder := Path(name).absolute()) as broker,
        MockInflux() as database,
    ):
        library = learn_home(home, START_S)
        with Rig(write_settings(folder, library, broker=broker, database=database, billing=BILLING), START_S) as rig:
            before, frames_since = usage("self")[1], 0
            for frames in in_steps(home.frames(START_S, START_S + HOURS * 3600), STEP_S):
                rig.hear(frames)
                while rig.daemon.deliver():
                    time.sleep(0.001)
                if (frames_since := frames_since + len(frames)) >= WRITEBACK_FRAMES:
                    frames_since -= WRITEBACK_FRAMES
                    write_back(folder / "state")
            print(f"{(usage('self')[1] - before) * 24 / HOURS / 1e6:.0f} MB written a day")


if __name__ == "__main__":
    main()
