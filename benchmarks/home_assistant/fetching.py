"""The time to fetch and read a recorder's past: a day, and the default ten days with five years of statistics."""

import tempfile
import time
from pathlib import Path

from edged.app.config import read_config
from edged.app.recorder import fetched
from edged.io.recordings import Options
from rigs.daemons import write_settings
from rigs.mock_home_assistant import MockHomeAssistant

EVERY_S = 5


def main():
    now_s = int(time.time())
    for days, hours in ((1, 24), (10, 5 * 8766)):
        with tempfile.TemporaryDirectory() as folder, MockHomeAssistant() as server:
            server.set("sensor.grid", 300)
            server.history["sensor.grid"] = [(t, 300 + t % 97) for t in range(now_s - days * 86_400, now_s, EVERY_S)]
            starts_ms = [(now_s // 3600 - hour) * 3_600_000 for hour in range(hours, 0, -1)]
            server.statistics["sensor.grid"] = [{"start": start, "mean": 300 + start % 89} for start in starts_ms]
            nodes = {"emontx": {"entity": "sensor.grid"}}
            config = read_config(write_settings(Path(folder), home_assistant=server.settings, nodes=nodes))
            began_s = time.process_time()
            with fetched(config, Options()) as parts:
                frames = sum(len(block) for part in parts for block in part.frames())
            spent_s = time.process_time() - began_s
            print(
                f"{days} days of changes and {hours:,} hours: {frames:,} frames in {spent_s:.1f} CPU s, with the mock"
            )


if __name__ == "__main__":
    main()
