"""Driving the daemon on simulated time."""

import time
from collections.abc import Iterator

from edged.daemon.daemon import Daemon
from edged.demo.node import in_steps, readings
from edged.meter.frames import Frames
from edged.simulation import Home

STEPS_PER_S = 10  # of real time; at real speed a step is a second, as in the live daemon


def play(daemon: Daemon, home: Home, start_s: float, end_s: float, speed: float) -> Iterator[Frames]:
    """Feed the home to a daemon that was started at `start_s`, and yield the truth after each step."""
    began_s = time.monotonic()
    for frames in in_steps(home.frames(start_s, end_s), min(max(speed / STEPS_PER_S, 1.0), 60.0)):
        now_s = float(frames.time_s[-1])
        time.sleep(max(began_s + (now_s - start_s) / speed - time.monotonic(), 0.0))
        daemon.step(readings(frames), now_s, now_s)
        yield frames
