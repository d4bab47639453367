"""Solar, batteries and plugs on other nodes: the house and its rest come out as if one node had read them all."""

from itertools import chain, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.io.recordings import Options, read_recordings
from edged.io.store import raw
from edged.io.store.packing import StoredBlock
from edged.meter.frames import Frames
from edged.meter.meter import Arrival, Meter
from edged.meter.plugs import LAG_S, LEAD_S, LatePlugs
from edged.meter.settings import Channels, Node

START_S = 1_780_000_000
NODES = {"tx": Node(serial="a"), "roof": Node(serial="b"), "plug": Node(mqtt="c")}
SOLAR, PLUG = Channels(grid="tx.1", solar="roof.1"), Channels(grid="tx.1", plugs={"dryer": "plug"})


def means(node, watts, every):
    """Readings of a signal that is given ten times a second."""
    return [
        Arrival(node, (n + 1) * every / 10, {"seq": n + 1, "p1_w": float(mean_w)})
        for n, mean_w in enumerate(watts.reshape(-1, every).mean(axis=1))
    ]


def reports(*changes):
    return [Arrival("plug", at_s, {"value": watts}) for at_s, watts in changes]


def blocks_of(channels, *arrivals):
    meter = Meter(NODES, channels, START_S)
    return meter.feed(sorted(chain(*arrivals), key=lambda arrival: arrival.at_s)) + meter.flush()


def frames_of(channels, *arrivals):
    return Frames.join([block.frames for block in blocks_of(channels, *arrivals)])


def rest_w(frames):
    return frames.house_w - np.nan_to_num(frames.plugs_w["dryer"])


def during(time_s, start_s, end_s, watts):
    return watts * ((time_s > start_s) & (time_s <= end_s))


TIME_S = np.arange(1, 3001) / 10
HOUSE_W = 300.0 + during(TIME_S, 104, 207, 2000)  # a kettle that starts and stops on a cloud's edges
SOLAR_W = np.interp(TIME_S, [97, 112, 203, 209], [3500, 900, 900, 3500])


def test_a_cloud_leaves_no_mark_on_the_house_and_a_switch_keeps_its_size():
    frames = frames_of(SOLAR, means("tx", HOUSE_W - SOLAR_W, 1), means("roof", SOLAR_W, 100))
    assert frames.house_w == pytest.approx(HOUSE_W[1:], abs=25)
    assert frames.solar_w.sum() == pytest.approx(SOLAR_W[1:].sum(), rel=1e-4)
    assert frames.doubt_w[300:-101].max() < 100


def test_an_inverter_that_trips_is_no_appliance():
    solar_w = 2000.0 - during(TIME_S, 54, 166, 2000)
    frames = frames_of(SOLAR, means("tx", 300 - solar_w, 1), means("roof", solar_w, 100))
    assert frames.house_w == pytest.approx(300, abs=25)


def test_a_load_that_ramps_under_a_clear_sky_stays_the_house_s():
    house_w = np.interp(TIME_S, [100, 130], [300, 2500])
    frames = frames_of(SOLAR, means("tx", house_w - 3000, 1), means("roof", np.full(3000, 3000), 100))
    assert frames.house_w == pytest.approx(house_w[1:], abs=3)


@pytest.mark.parametrize(("solar_w", "longest_s"), [(0, 0), (3000, 10)])
def test_frames_wait_for_one_reading_at_most_and_not_at_all_at_night(solar_w, longest_s):
    meter, waits_s = Meter(NODES, SOLAR), []
    arrivals = means("tx", HOUSE_W, 1) + means("roof", np.full(3000, solar_w), 100)
    for arrival in sorted(arrivals, key=lambda arrival: arrival.at_s):
        waits_s += [arrival.at_s - block.frames.time_s[0] for block in meter.feed([arrival]) if arrival.at_s > 20]
    assert max(waits_s) == pytest.approx(longest_s, abs=0.01)


def test_with_the_solar_node_silent_the_night_is_sure_and_the_day_is_doubted():
    night, day = (frames_of(SOLAR, means("tx", HOUSE_W - solar_w, 1)) for solar_w in (0, SOLAR_W))
    assert night.supply_stale.all() and not night.estimated.any()
    assert (night.house_w.tolist(), night.doubt_w.max()) == (HOUSE_W[1:].tolist(), 0)
    assert (day.doubt_w >= 0.7 * (HOUSE_W[1:] - day.house_w)).all()


@pytest.mark.parametrize(("every", "lag_s"), [(1, 0.5), (1, 9), (5, 6), (100, 0.5), (100, 9)])
def test_a_plug_steps_when_the_mains_does(every, lag_s):
    house_w = HOUSE_W + during(TIME_S, 60, 250, 1200)
    frames = frames_of(PLUG, means("tx", house_w, every), reports((0, 0), (104 + lag_s, 2000), (207 + lag_s, 0)))
    assert rest_w(frames) == pytest.approx((house_w - HOUSE_W + 300).reshape(-1, every).mean(axis=1)[1:], abs=1)


@pytest.mark.parametrize(("hours", "plug_w", "others_w"), [(0.5, 2000, 150), (8, 2000, 2500), (8, 90, 300)])
def test_a_plug_that_is_switched_off_at_the_wall_stops_counting_until_it_reports(hours, plug_w, others_w):
    time_s, on_s = np.arange(1, (hours + 3) * 36_000 + 1) / 10, hours * 3600
    house_w = others_w + during(time_s, on_s, on_s + 1800, plug_w) + during(time_s, on_s + 7200, on_s + 9000, plug_w)
    house_w += during(time_s, on_s + 3600, on_s + 4000, 3000)  # a kettle, which must not become the plug's
    said = reports((0, 0), (on_s + 2, plug_w), (on_s + 7202, plug_w), (on_s + 9002, 0))
    frames = frames_of(PLUG, means("tx", house_w, 100), said)
    assert frames.plugs_w["dryer"] @ frames.span_s / 3600 == pytest.approx(plug_w)
    assert rest_w(frames).min() == others_w


def test_a_plug_that_reads_higher_than_the_mains_takes_nothing_from_the_always_on():
    house_w = 85 + during(np.arange(1, 300_001) / 10, 28_000, 29_000, 2000)
    frames = frames_of(PLUG, means("tx", house_w, 100), reports((0, 0), (28_002, 2100), (29_002, 0)))
    assert rest_w(frames) == pytest.approx(85)


def test_a_plug_goes_on_counting_when_another_load_of_its_size_stops():
    frames = frames_of(PLUG, means("tx", HOUSE_W + 2000, 1), reports((0, 2000)))
    assert set(frames.plugs_w["dryer"]) == {2000}


def test_a_plug_that_is_known_to_be_small_does_not_hold_a_kettle_back():
    first = Meter(NODES, PLUG)
    first.feed([*reports((0, 90), (1, 0)), *(Arrival("tx", 60.0 * n, {"p1_w": 300}) for n in range(1, 1500))])
    for snapshot, longest_s in ((None, LAG_S), (first.snapshot(), 1.5)):
        meter = Meter(NODES, PLUG, snapshot=snapshot and snapshot | {"until_s": None})
        waits_s = [a.at_s - block.frames.time_s[0] for a in means("tx", HOUSE_W, 1) for block in meter.feed([a])]
        assert max(waits_s) == pytest.approx(longest_s, abs=0.11)


@given(st.integers(0, 999), st.sampled_from([0.1, 1.0, 10.0, 60.0]))
def test_whatever_plugs_say_each_frame_comes_out_soon_and_within_their_readings(seed, span_s):
    rng, plugs = np.random.default_rng(seed), LatePlugs(2)
    house_w, *readings_w = (rng.choice([0, 90, 1000, 2000, 2100], 40).repeat(n)[:200] for n in (5, 6, 7))
    for n, said in enumerate(np.transpose(readings_w).tolist()):
        plugs.push(n * span_s, span_s, house_w[n], 0.0, said, said)
        assert (n - len(plugs.ready)) * span_s <= LAG_S + 2 * LEAD_S + span_s
    plugs.flush()
    assert np.shape(plugs.ready) == (200, 2)
    assert np.min(plugs.ready) >= 0
    assert np.max(plugs.ready) <= 1.5 * 2100  # a step may pass a far smaller one


BOTH = Channels(grid="tx.1", solar="roof.1", plugs={"dryer": "plug"})
BUSY = sorted(
    means("tx", HOUSE_W - SOLAR_W, 1)
    + [arrival for arrival in means("roof", SOLAR_W, 100) if not 130 < arrival.at_s < 240]
    + reports((0, 0), (108, 2000), (211, 0)),
    key=lambda arrival: arrival.at_s,
)


@settings(max_examples=15)
@given(st.lists(st.integers(0, len(BUSY)), max_size=30))
def test_batching_changes_nothing(cuts):
    meter = Meter(NODES, BOTH, START_S)
    blocks = [block for a, b in pairwise([0, *sorted(cuts), None]) for block in meter.feed(BUSY[a:b])]
    cut, whole = Frames.join([block.frames for block in blocks + meter.flush()]), frames_of(BOTH, BUSY)
    assert (cut.house_w.tolist(), cut.doubt_w.tolist()) == (whole.house_w.tolist(), whole.doubt_w.tolist())
    assert cut.plugs_w["dryer"].tolist() == whole.plugs_w["dryer"].tolist()


@pytest.mark.parametrize("channels", [None, BOTH])
def test_a_replay_of_the_recording_has_the_frames_of_the_meter(tmp_path, channels):
    live, clamps = StoredBlock.join([StoredBlock(block.frames, block.clamps) for block in blocks_of(BOTH, BUSY)])
    raw.append(tmp_path, raw.End(), live, clamps)
    replayed = Frames.join(list(read_recordings(raw.recordings_in(tmp_path), Options(channels=channels))))
    assert 0 < live.supply_stale.sum() < len(live)
    for name in ("house_w", "solar_w", "doubt_w", "supply_stale"):
        np.testing.assert_allclose(getattr(replayed, name), getattr(live, name), atol=0.01)
    np.testing.assert_allclose(replayed.plugs_w["dryer"], live.plugs_w["dryer"], atol=0.01)


@pytest.mark.parametrize(
    "channels", [Channels(grid="tx.1", solar=["tx.2", "roof.1"]), Channels(grid=["tx.1", "roof.1"])]
)
def test_a_replay_with_the_settings_counts_the_clamps_that_were_heard_while_another_was_silent(tmp_path, channels):
    meter = Meter(NODES, channels, START_S)
    arrivals = [Arrival("tx", at_s, {"p1_w": 300, "p2_w": 500}) for at_s in range(200)]
    arrivals += [Arrival("roof", at_s - 0.1, {"p1_w": 100}) for at_s in range(100)]
    blocks = meter.feed(sorted(arrivals, key=lambda arrival: arrival.at_s)) + meter.flush()
    live, clamps = StoredBlock.join([StoredBlock(block.frames, block.clamps) for block in blocks])
    raw.append(tmp_path, raw.End(), live, clamps)
    replayed = Frames.join(list(read_recordings(raw.recordings_in(tmp_path), Options(channels=channels))))
    assert live.house_w[-1] == live.house_w[0] - 100
    for name in ("house_w", "solar_w", "estimated", "supply_stale"):
        np.testing.assert_allclose(getattr(replayed, name), getattr(live, name), atol=0.01)


def test_another_program_s_recording_is_put_in_step_too(tmp_path):
    solar = [SOLAR_W[n - 99 : n + 1].mean() if n % 100 == 99 else "" for n in range(3000)]
    rows = zip(START_S + TIME_S, HOUSE_W - SOLAR_W, solar, during(TIME_S, 110, 213, 2000), strict=True)
    path = tmp_path / "home.csv"
    path.write_text("time,power_w,solar_w,plug:dryer\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    frames = Frames.join(list(read_recordings([path], Options(channels=BOTH))))
    assert rest_w(frames)[300:] == pytest.approx(300, abs=25)
