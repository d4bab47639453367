"""A seeded run of nodes' and plugs' faults on simulated time, against a home whose true energy is known."""

import json
import random

import numpy as np
import pytest

from edged.meter.frames import Frames
from edged.meter.meter import Arrival, Meter
from edged.meter.settings import Channels, Node
from firmware_bridge.layouts import Layouts
from firmware_bridge.messages import Reading
from firmware_bridge.topics import Regrouper

NODES = {"tx": Node(serial="a"), "roof": Node(serial="b"), "plug": Node(mqtt="c")}
CHANNELS = Channels(grid="tx.1", solar="roof.1", plugs={"dryer": "plug"})
KINDS = ("spike", "silent_solar", "late_plug", "dead_plug", "offline_plug", "replacement", "kill")
BASE_W, SOLAR_W, DRYER_W = 400, 150, 2000


class Home:
    """A grid node that reports every second, and a solar node every ten."""

    def __init__(self, seed):
        self.random, self.meter, self.blocks = random.Random(seed), Meter(NODES, CHANNELS), []
        self.now_s = self.first_s = 0
        self.count_wh = self.import_wh = self.dryer_wh = 0.0

    def live(self, seconds, dryer_w=0, *, solar=True, heard=True, grid_w=None):
        arrivals = []
        for _ in range(seconds):
            self.now_s, power_w = self.now_s + 1, BASE_W + dryer_w - SOLAR_W
            self.count_wh += power_w / 3600
            self.import_wh += power_w / 3600
            self.dryer_wh += dryer_w / 3600
            values = {"seq": self.now_s - self.first_s, "p1_w": grid_w or power_w, "e1_wh": round(self.count_wh)}
            arrivals.append(Arrival("tx", self.now_s, values))
            if solar and self.now_s % 10 == 0:
                arrivals.append(Arrival("roof", self.now_s, {"p1_w": SOLAR_W}))
        self.blocks += self.meter.feed(arrivals if heard else [])

    def plug_says(self, power_w):
        """In any of the forms that plugs send. None says that it has gone offline."""
        readings = [Reading({})]
        if power_w is not None:
            forms = [f"0{power_w}.0", json.dumps({"power": power_w}), json.dumps({"ENERGY": {"Power": [power_w, 62]}})]
            timed = Regrouper(Layouts()).feed("", self.random.choice(forms).encode(), self.now_s)
            readings = [reading for _, reading in timed]
        self.blocks += self.meter.feed([Arrival("plug", self.now_s, reading.values) for reading in readings])

    def dry(self):
        lag_s = self.random.randint(0, 10)
        self.live(lag_s, DRYER_W)
        self.plug_says(DRYER_W)
        self.live(self.random.randint(30, 100), DRYER_W)

    def spike(self):
        self.live(1, grid_w=2_147_483_647)
        self.plug_says(2_147_483_647)

    def silent_solar(self):
        self.live(self.random.randint(60, 300), solar=False)

    def late_plug(self):
        self.dry()
        self.live(self.random.randint(0, 10))
        self.plug_says(0)

    def dead_plug(self):
        self.dry()

    def offline_plug(self):
        self.dry()
        self.live(self.random.randint(0, 60))
        self.plug_says(None)

    def replacement(self):
        self.now_s += 172_800  # in which nothing is known, so nothing is expected
        self.first_s, self.count_wh = self.now_s, self.count_wh + 1_200_000

    def kill(self):
        snapshot = json.loads(json.dumps(self.meter.snapshot()))
        self.live(self.random.randint(0, 100), heard=False)
        self.meter = Meter(NODES, CHANNELS, snapshot=snapshot)


@pytest.mark.parametrize("seed", [1, 2])
def test_two_hundred_faults_leave_the_totals_right_and_the_rest_of_the_house_level(seed):
    home = Home(seed)
    kinds = home.random.choices(KINDS, k=200)
    for kind in kinds:
        home.live(home.random.randint(40, 60))
        getattr(home, kind)()
    home.live(60)
    frames = Frames.join([block.frames for block in home.blocks + home.meter.flush()])
    gaps = sum(kind in ("kill", "replacement") for kind in kinds)
    assert frames.grid_w @ frames.span_s / 3600 == pytest.approx(home.import_wh, abs=gaps / 2)  # counts are whole
    split = frames[~frames.estimated]
    dryer_w = np.nan_to_num(split.plugs_w["dryer"])
    assert dryer_w @ split.span_s / 3600 == pytest.approx(home.dryer_wh, rel=0.001)
    assert split.house_w - dryer_w == pytest.approx(BASE_W - SOLAR_W * split.supply_stale, abs=1)
