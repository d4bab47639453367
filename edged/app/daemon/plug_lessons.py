"""The child process that learns each metered appliance from the raw recordings, and prints them as a library.

While an appliance has its meter, the meter is used. The model is for the day when the plug moves on.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from edged.app.config import read_config
from edged.app.daemon.recorded import readable_blocks
from edged.base.arrays import Floats
from edged.io.store.journal import COLUMNS
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.learn.plugs import learn_from_plugs

MOST_FRAMES = 360_000  # a day at the rate below; keeps this process and the daemon within 350 MB
SHORTEST_S = 0.24  # starts are still told apart at this spacing


def thinned(frames: Frames) -> Frames:
    """Fast frames averaged in equal groups. Slow ones, as from before the node was sped up, stay as they are."""
    slow = frames.span_s > SHORTEST_S
    if slow.all() or (count := round(SHORTEST_S / float(np.median(frames.span_s[~slow])))) < 2:
        return frames
    firsts = np.flatnonzero(frames.after_gap | slow | np.roll(slow, 1) | (np.arange(len(frames)) % count == 0))
    span_s = np.add.reduceat(frames.span_s, firsts)

    def mean(column: Floats) -> Floats:
        return np.add.reduceat(column * frames.span_s, firsts) / span_s

    return Frames.of(
        frames.time_s[np.append(firsts[1:], len(frames)) - 1],
        span_s=span_s,
        after_gap=frames.after_gap[firsts],
        plugs_w={id: mean(watts) for id, watts in frames.plugs_w.items()},
        **{name: mean(getattr(frames, name)) for name in COLUMNS if name not in ("time_s", "span_s", "after_gap")},
    )


def latest_frames(folder: Path) -> Frames:
    blocks: list[Frames] = []
    for path in reversed(recordings_in(folder)):
        if sum(map(len, blocks)) >= MOST_FRAMES:
            break
        day: list[Frames] = []
        for frames in readable_blocks(path):
            day.append(thinned(frames))
            while sum(map(len, (*day[1:], *blocks))) >= MOST_FRAMES:
                del day[0]
        if day and blocks and day[-1].time_s[-1] >= blocks[0].time_s[0]:
            continue  # recorded under a clock that was far ahead
        blocks[:0] = day
    return Frames.join(blocks)[-MOST_FRAMES:]


def main(config_path: Path) -> None:
    config = read_config(config_path)
    frames = latest_frames(config.recordings_dir)
    plugs_w = {id: watts for id, watts in frames.plugs_w.items() if id in config.metered}
    fits = learn_from_plugs(replace(frames, plugs_w=plugs_w)).fits if plugs_w else []
    print(Library(devices=tuple(fit.device for fit in fits if fit.device)).model_dump_json())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
