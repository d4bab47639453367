"""The child process that learns each metered appliance from the raw recordings, and prints them as a library.

While an appliance has its meter, the meter is used. The model is for the day when the plug moves on.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from edged.config import read_config
from edged.devices.library import Library
from edged.learn.plugs import learn_from_plugs
from edged.meter.frames import Frames
from edged.recordings import read_recordings
from edged.store.raw import recordings_in

MOST_FRAMES = 400_000  # keeps this process and the daemon within 350 MB
NEAR_S = 20.0  # a smart plug may report a switch this late
SWITCH_W = 15.0
THINNED_S = 4.0


def thinned(frames: Frames) -> Frames:
    """Every frame near a plug's switch, and one in a few seconds elsewhere, so that a week fits where a day would."""
    time_s = frames.time_s
    moved = sum(
        (abs(np.diff(watts, prepend=watts[0])) > SWITCH_W for watts in frames.plugs_w.values()), frames.after_gap
    )
    switches_s = time_s[np.flatnonzero(moved)]
    kept = switches_s.searchsorted(time_s - NEAR_S) < switches_s.searchsorted(time_s + NEAR_S)
    kept |= np.diff(time_s // THINNED_S, append=np.inf) > 0
    span_s = np.diff(frames.span_s.cumsum()[kept], prepend=0.0)
    return replace(frames[kept], span_s=span_s)


def latest_frames(folder: Path) -> Frames:
    blocks: list[Frames] = []
    for path in reversed(recordings_in(folder)):
        if sum(map(len, blocks)) >= MOST_FRAMES:
            break
        day: list[Frames] = []
        for frames in filter(len, read_recordings([path])):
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
