"""The child process that looks for new loads in the raw recordings, and prints its findings."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edged.app.config import read_config
from edged.app.daemon.recorded import readable_blocks
from edged.io.library import read_library
from edged.io.store.raw import DAY, recordings_in
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads

DAYS = 8  # today and the week before, which as a rule fit in one survey


def latest_blocks(folder: Path) -> Iterator[Frames]:
    paths, last_s = recordings_in(folder), -np.inf
    days = sorted({path.name[DAY] for path in paths})[-DAYS:]
    for path in (path for path in paths if path.name[DAY] in days):
        for frames in readable_blocks(path):
            if len(frames := frames[frames.time_s > last_s]):
                last_s = frames.time_s[-1]
                yield frames


def main(config_path: Path) -> None:
    config = read_config(config_path)
    library = read_library(config.library_path) if config.library_path.exists() else Library()
    print(find_loads(latest_blocks(config.recordings_dir), library, config.metered).model_dump_json())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
