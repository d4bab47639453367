"""Splitting eight days anew with ten appliances, at a stock node's rate and at the full rate."""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.interfaces.table import HOME, edged, library
from benchmarks.replay import DAY_S, START_S
from edged.app.config import read_config
from edged.io.store import raw
from rigs.daemons import write_settings
from rigs.seeding import seed

FIRST_S = START_S // DAY_S * DAY_S


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        for rate_hz in (0.1, 12.5):
            settings, end = write_settings(Path(name, str(rate_hz)), None), raw.End()
            household = read_config(settings).household
            mains = (replace(frames, plugs_w={}) for frames in HOME.frames(FIRST_S, FIRST_S + 8 * DAY_S - 60, rate_hz))
            for frames in filter(len, seed(household, mains)):
                end = raw.append(household.recordings_dir, end, frames, {})
            household.library_path.write_bytes(library(Path(name)).read_bytes())
            used = edged("recompute", "--config", settings)
            print(f"{rate_hz} Hz: {used.cpu_s:.0f} s, {used.peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
