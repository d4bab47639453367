"""A simulated day, for counting what it makes Home Assistant's recorder write."""

import numpy as np

from edged.app.demo.node import in_steps
from edged.simulation import Home
from rigs.daemons import Rig, write_settings
from rigs.plugged_home import learn_home
from rigs.programs import wait_for

START_S, DAY_S = 20_000 * 86_400, 86_400
BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.25}]}


def solar_w(time_s):
    """A bright day, with a cloud in every few minutes."""
    clear_w = 3500 * np.maximum(-np.cos(2 * np.pi * time_s / DAY_S), 0)
    return clear_w * (0.7 + 0.2 * np.sin(time_s / 47) + 0.1 * np.sin(time_s / 211))


def play_a_day(folder, broker, pace):
    """`pace` returns once the listener has caught up."""
    home = Home(0)
    sections = {"home": {"id": "day"}, "channels": {"solar": "emontx.2"}, "billing": BILLING}
    with Rig(write_settings(folder, learn_home(home, START_S), broker=broker, **sections), START_S) as rig:
        wait_for(lambda: not rig.daemon.outputs.problems()["mqtt"])
        for count, frames in enumerate(in_steps(home.frames(START_S, START_S + DAY_S, rate_hz=0.1), 10)):
            made_w = solar_w(frames.time_s).round()
            rig.hear(frames, p1_w=(frames.house_w - made_w).round(), p2_w=made_w)
            if count % 20 == 0:
                pace()
        rig.stop()
