from itertools import groupby

import numpy as np
import pytest

from rigs.daemons import Rig, at, write_settings
from rigs.histories import command, exported, tables, total, write_recording
from rigs.programs import wait_for

NIGHT = {"name": "night", "start": "00:00", "end": "05:00", "price_per_kwh": 0.1}
BILLING = {"tariffs": [{"price_per_kwh": 0.3, "bands": [NIGHT]}]}
CHANNELS = {"plugs": {"washer": "emontx.2"}}
START_S = at("2026-03-02T04:00")
WASH_W = np.repeat([2000, 0, 200, 0, 500], [120, 60, 60, 48, 30])  # every 10 s, with rests of ten and eight minutes
WASH_KWH = WASH_W.sum() / 360_000


def two_washes():
    washer_w = np.concatenate([np.zeros(12), WASH_W, np.zeros(400), WASH_W, np.zeros(900)])
    kettle_w = np.zeros(len(washer_w))
    kettle_w[400:412] = kettle_w[460:466] = 2000  # in one quarter-hour
    return washer_w, 100 + washer_w + kettle_w


def assert_whole_uses(rows):
    assert [row["device"] for row in rows] == ["washer", "kettle", "kettle", "washer"]
    kwh = [WASH_KWH, 2 * 120 / 3600, 2 * 60 / 3600, WASH_KWH]
    assert [float(row["kwh"]) for row in rows] == pytest.approx(kwh, rel=0.02)
    assert [float(row["cost"]) for row in rows] == pytest.approx(np.multiply(kwh, [0.1, 0.3, 0.3, 0.3]), rel=0.02)
    assert (float(rows[0]["start"]), float(rows[0]["end"])) == pytest.approx((START_S + 120, START_S + 3300), abs=11)


def test_a_replay_writes_a_row_for_each_whole_use(tmp_path):
    settings = write_settings(tmp_path, billing=BILLING, channels=CHANNELS)
    washer_w, house_w = two_washes()
    time_s = START_S + 10 * np.arange(1, len(house_w) + 1)
    recording = write_recording(tmp_path / "day.csv", time_s, house_w, washer=washer_w)
    command("replay", recording, "--out", tmp_path / "out", "--config", settings)
    found = tables(tmp_path / "out")
    assert_whole_uses(found["cycles"])
    days_kwh = total(found["days"], "washer_kwh") + total(found["days"], "kettle_kwh")
    assert total(found["cycles"], "kwh") == pytest.approx(days_kwh, rel=1e-5)


def feed(rig, frames):
    """A minute to a step, since each step is a synced save."""
    for (washer_w, house_w), alike in groupby(frames):
        rig.feed([house_w for _ in alike], per_step=6, p2_w=float(washer_w))


def test_the_daemon_sends_each_cycle_once_through_a_restart(tmp_path, mosquitto):
    settings = write_settings(tmp_path, broker=mosquitto, billing=BILLING, channels=CHANNELS)
    heard = mosquitto.listen("edged/flat7/cycle")
    frames = list(zip(*two_washes(), strict=True))
    with Rig(settings, START_S) as rig:
        feed(rig, frames[:800])
        rig.stop()  # while the second wash heats
        rig.start()
        feed(rig, frames[800:])
        rig.stop()
        wait_for(lambda: len(heard.json("edged/flat7/cycle")) >= 4, "the cycles")
        assert_whole_uses(sorted(heard.json("edged/flat7/cycle"), key=lambda cycle: cycle["start"]))
    assert_whole_uses(exported(settings)["cycles"])
