"""Driving the daemon on simulated time."""

import time
from collections.abc import Iterator
from dataclasses import replace

from edged.app.daemon.daemon import Daemon
from edged.app.demo.node import in_steps, readings
from edged.app.teaching.teacher import Teacher
from edged.meter.frames import Frames
from edged.simulation import Home

STEPS_PER_S = 10  # of real time; at real speed a step is a second, as in the live daemon
HEATER_W = 1650.0
REACTION_S = 2.0  # of real time, so that each prompt can be read


class Owner:
    """Switches a heater as a lesson asks, so that teaching can be tried too."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher, self._on, self._agreed_s = teacher, False, time.monotonic()

    def acted_on(self, frames: Frames) -> Frames:
        asked = self._teacher.state()["prompt"] in ("on", "hold")
        if asked == self._on or time.monotonic() > self._agreed_s + REACTION_S:
            self._on, self._agreed_s = asked, time.monotonic()
        heater_w = HEATER_W * self._on
        return replace(frames, house_w=frames.house_w + heater_w, grid_w=frames.grid_w + heater_w)


def play(daemon: Daemon, home: Home, owner: Owner, start_s: float, end_s: float, speed: float) -> Iterator[Frames]:
    """Feed the home to a daemon whose time is `start_s`, and yield the truth after each step."""
    began_s = time.monotonic()
    for frames in in_steps(home.frames(start_s, end_s), min(max(speed / STEPS_PER_S, 1.0), 60.0)):
        now_s = float(frames.time_s[-1])
        time.sleep(max(began_s + (now_s - start_s) / speed - time.monotonic(), 0.0))
        truth = owner.acted_on(frames)
        daemon.step(readings(truth), now_s, now_s)
        yield truth
