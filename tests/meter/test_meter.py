import json
import math
from dataclasses import fields
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.meter.frames import Frames
from edged.meter.meter import Arrival, Meter
from edged.meter.settings import Channels, Node

NODES = {"tx": Node(serial="a"), "roof": Node(serial="b"), "plug": Node(mqtt="c"), "sky": Node(mqtt="d")}


def meter(snapshot=None, offset_s=0.0, nodes=NODES, **channels):
    return Meter(nodes, Channels(**{"grid": "tx.1"} | channels), offset_s, json.loads(json.dumps(snapshot)))


def steady(start_s, end_s, node="tx", every_s=10, counted=(), **values):
    """A node that has run since time 0. Its counters for the clamps in `counted` began at 50 kWh."""
    return [
        Arrival(
            node,
            at_s,
            {"seq": round(at_s / every_s) + 1, **values}
            | {f"e{n}_wh": round(50_000 + values[f"p{n}_w"] * at_s / 3600) for n in counted},
        )
        for at_s in np.arange(start_s, end_s + every_s / 2, every_s).tolist()
    ]


def in_order(*arrivals):
    return sorted((arrival for listed in arrivals for arrival in listed), key=lambda arrival: arrival.at_s)


def measured(blocks):
    return Frames.join([block.frames[~block.frames.estimated] for block in blocks])


def heard(arrivals, nodes=NODES, **channels):
    """Every measured frame, with those that would still be waiting."""
    house = meter(nodes=nodes, **channels)
    return measured(house.feed(arrivals) + house.flush())


def estimated(blocks):
    return Frames.join([block.frames[block.frames.estimated] for block in blocks])


def wh(frames, column="house_w"):
    return getattr(frames, column) @ frames.span_s / 3600


def lines(*rows):
    return [Arrival("tx", at_s, {"seq": seq, "p1_w": watts, "e1_wh": count}) for at_s, seq, watts, count in rows]


def test_a_frame_is_the_mean_since_the_one_before():
    frames = measured(meter(offset_s=1000).feed(steady(0, 30, p1_w=360)))
    assert frames.time_s.tolist() == [1010, 1020, 1030]
    assert frames.after_gap.tolist() == [True, False, False]
    assert wh(frames) == 3


@pytest.mark.parametrize("middle_wh", [5234, 0])
def test_a_lost_digit_in_a_counter_adds_nothing(middle_wh):
    blocks = meter().feed(lines((0, 1, 1080, 52340), (10, 2, 1080, middle_wh), (20, 3, 1080, 52346)))
    assert (wh(measured(blocks)), wh(estimated(blocks))) == (6, 0)


def test_a_reset_node_goes_on_counting():
    blocks = meter().feed(lines((0, 900, 720, 5000), (10, 1, 720, 2), (20, 2, 720, 4)))
    assert (wh(measured(blocks)), wh(estimated(blocks))) == (4, 0)


def test_import_and_export_are_split_frame_by_frame():
    arrivals = steady(0, 450, p1_w=1200, p2_w=0) + steady(460, 900, p1_w=-2000, p2_w=2500)
    frames = measured(meter(solar="tx.2").feed(arrivals))
    assert (wh(frames[frames.grid_w > 0], "grid_w"), wh(frames[frames.grid_w < 0], "grid_w")) == (150, -250)
    assert (wh(frames, "solar_w"), wh(frames)) == (312.5, 212.5)
    assert not frames.doubt_w.any()


def test_three_phases_are_scaled_and_added():
    values = {"p1_w": 100, "p2_w": -200, "p3_w": 50, "v1_v": 230, "v2_v": 233, "v3_v": 236}
    values |= {"i1_a": 1, "i2_a": 1, "i3_a": 1, "q1_var": 10, "q2_var": -10, "q3_var": 10}
    (block,) = meter(grid=["tx.1", "-tx.2", {"clamp": "tx.3", "scale": 2}]).feed(steady(0, 10, **values))
    frame = block.frames
    assert [*frame.house_w, *frame.voltage_v, *frame.current_a, *frame.reactive_var] == pytest.approx([400, 233, 4, 40])
    assert block.clamps["tx:p2_w"] == -200  # as it came


def test_a_line_without_one_leg_of_a_split_phase_is_no_frame():
    arrivals = steady(0, 30, p1_w=100, p2_w=200, v1_v=120)
    del arrivals[2].values["p2_w"]
    frames = measured(meter(grid=["tx.1", "tx.2"]).feed(arrivals))
    assert [frames.house_w.tolist(), frames.span_s.tolist(), frames.voltage_v.tolist()] == [
        [300] * 2,
        [10, 20],
        [120] * 2,
    ]


def test_a_battery_counts_both_ways_and_an_inverter_s_night_draw_is_the_house_s():
    night = steady(0, 10, p1_w=305, p2_w=-5, p3_w=0, i1_a=2)
    charging, giving = steady(20, 20, p1_w=0, p2_w=2000, p3_w=-1700, i1_a=2), steady(30, 30, p1_w=0, p2_w=0, p3_w=300)
    frames = measured(meter(solar="tx.2", battery="tx.3").feed(night + charging + giving))
    assert (frames.house_w.tolist(), frames.solar_w.tolist()) == ([305, 300, 300], [0, 2000, 0])
    assert np.isnan(frames.current_a).tolist() == [False, True, True]


def test_with_no_adapter_apparent_power_stands_in():
    assert measured(meter().feed(steady(0, 10, p1_w=90) + steady(20, 20, s1_va=100))).house_w.tolist() == [90, 100]


CHANGES = [(0, 0), (28_800, 2000), (28_980, 0)]


def test_a_plug_that_reports_changes_holds_its_value_and_is_not_added_to_the_house():
    changes = [Arrival("plug", at_s + 1, {"value": watts}) for at_s, watts in CHANGES]
    house = steady(0, 28_800, p1_w=100) + steady(28_810, 28_980, p1_w=2100) + steady(28_990, 30_000, p1_w=100)
    frames = heard(in_order(changes, house), plugs={"kettle": "plug"})
    assert frames.plugs_w["kettle"] @ frames.span_s / 3600 == 100
    assert set(frames.house_w) == {100, 2100}


@pytest.mark.parametrize(("on_change", "covered_s", "energy_wh"), [(True, 28_980, 100), (None, 180, 0)])
def test_eight_silent_hours_are_a_held_value_or_a_gap_but_never_eight_kwh(on_change, covered_s, energy_wh):
    grid = meter(nodes={"tx": Node(mqtt="t", on_change=on_change)})
    frames = measured(grid.feed([Arrival("tx", at_s, {"value": watts}) for at_s, watts in CHANGES]))
    assert (frames.span_s.sum(), wh(frames)) == (covered_s, energy_wh)


def test_each_outlet_of_a_plug_is_a_channel_and_holds():
    said = [Arrival("plug", 1, {"value": 410.5, "value2": 62})]
    frames = heard(in_order(said, steady(0, 900, p1_w=900)), plugs={"a": "plug", "b": "plug.2", "c": "plug.3"})
    assert [watts[-1] for watts in frames.plugs_w.values()] == pytest.approx([410.5, 62, math.nan], nan_ok=True)


def test_a_held_value_is_dropped_when_the_link_breaks():
    said = [Arrival("plug", 1, {"value": 2000}), Arrival("plug", 15, {})]
    frames = heard(in_order(said, steady(0, 20, p1_w=2100)), plugs={"kettle": "plug"})
    assert frames.plugs_w["kettle"].tolist() == pytest.approx([2000, math.nan], nan_ok=True)


def test_the_temperature_comes_from_a_topic_or_a_packet_of_its_own():
    for outdoor, said in (
        ("sky", Arrival("sky", 1, {"value": -3})),
        ("tx.2", Arrival("tx", 1, {"seq": 1, "t2_c": -3})),
    ):
        assert set(measured(meter(outdoor=outdoor).feed(in_order([said], steady(0, 30, p1_w=9)))).outdoor_c) == {-3}


def test_a_frame_delivered_twice_counts_once():
    assert len(measured(meter().feed(in_order(steady(0, 50, p1_w=9), steady(30, 30, p1_w=9))))) == 5


def test_a_silent_node_is_not_live():
    house = meter()
    assert not house.is_live(0)
    house.feed(steady(0, 10, every_s=0.08, p1_w=9))
    assert (house.is_live(11), house.is_live(13), house.rate_hz) == (True, False, pytest.approx(12.5))


def test_while_solar_is_stale_the_frames_go_on_and_say_so():
    solar = steady(0, 100, "roof", p1_w=1000) + steady(400, 500, "roof", p1_w=1000)
    frames = heard(in_order(solar, steady(0, 500, every_s=1, p1_w=-720)), solar="roof.1")
    assert frames.span_s @ frames.supply_stale == pytest.approx(255, abs=2)
    assert wh(frames, "grid_w") == pytest.approx(-100)
    assert set(frames.house_w[~frames.supply_stale]) == {280}
    assert set(frames.solar_w[frames.supply_stale]) == {720}  # at least what is exported


def test_a_solar_node_that_never_speaks_holds_nothing_back_for_long():
    assert measured(meter(solar="roof.1").feed(steady(0, 60, p1_w=600))).span_s.sum() == 60


def test_doubt_covers_the_step_of_a_slow_reading_and_then_fades():
    solar = steady(0, 100, "roof", p1_w=3000) + steady(110, 3000, "roof", p1_w=1000)
    frames = measured(meter(solar="roof.1").feed(in_order(solar, steady(0, 3000, every_s=1, p1_w=100))))
    step = np.flatnonzero(np.diff(frames.house_w))[0] + 1
    assert frames.doubt_w[step] >= 2000
    assert frames.doubt_w[-1] < 30


def test_without_counters_a_gap_stays_empty():
    blocks = meter().feed(steady(0, 100, p1_w=360) + steady(4000, 4100, p1_w=360))
    assert (measured(blocks).span_s.sum(), measured(blocks).after_gap.sum(), len(estimated(blocks))) == (210, 2, 0)


def test_counters_bridge_a_gap_for_every_supply_without_overlap():
    def both(start_s, end_s):
        grid = steady(start_s, end_s, every_s=1, counted=[1], p1_w=-1000)
        return in_order(grid, steady(start_s + 7, end_s - 3, "roof", counted=[1], p1_w=1500))

    blocks = meter(solar="roof.1").feed(both(0, 100) + both(3600, 3700))
    frames = Frames.join([block.frames for block in blocks])
    assert [set(block.frames.estimated) for block in blocks] == [{False}, {True}, {False}]
    assert frames.span_s[1:] == pytest.approx(np.diff(frames.time_s))
    assert (wh(frames), wh(frames, "solar_w")) == pytest.approx((500 * 3700 / 3600, 1500 * 3700 / 3600), abs=2)


@pytest.mark.parametrize("wrong_wh", [5001, 0])
@pytest.mark.parametrize("place", [9, 10, 11])
def test_a_damaged_count_beside_a_gap_is_outvoted(place, wrong_wh):
    arrivals = steady(0, 100, counted=[1], p1_w=360) + steady(36_000, 36_100, counted=[1], p1_w=360)
    arrivals[place].values["e1_wh"] = wrong_wh
    blocks = meter().feed(arrivals)
    assert wh(measured(blocks), "grid_w") + wh(estimated(blocks), "grid_w") == pytest.approx(3610, abs=1)


@pytest.mark.parametrize(("count_wh", "bridged_wh"), [(2, 0), (4850, 0), (5600, 600), (5_000_000, 0)])
def test_after_a_node_s_restart_only_a_count_beyond_the_old_one_bridges(count_wh, bridged_wh):
    before = lines((0, 899, 0, 5000), (10, 900, 0, 5000))
    blocks = meter().feed(before + lines((1800, 1, 0, count_wh), (1810, 2, 0, count_wh)))
    assert wh(estimated(blocks), "grid_w") == pytest.approx(bridged_wh)
    assert measured(blocks).time_s[-1] == 1810


@pytest.mark.parametrize("clock_error_s", [0, -1790, -5000])
def test_counters_bridge_the_host_s_restart_even_if_it_wakes_with_a_stale_clock(clock_error_s):
    before = meter(offset_s=1e9)
    before.feed(lines((0, 1, 0, 10_000), (10, 2, 0, 10_000)))
    after = meter(before.snapshot(), 1e9 + 1810 - 50 + clock_error_s)
    blocks = after.feed(lines((50, 182, 0, 10_600), (60, 183, 0, 10_600)))
    assert wh(estimated(blocks)) == pytest.approx(600)
    assert 1e9 + 10 < estimated(blocks).time_s[0] < measured(blocks).time_s[0]


def test_a_snapshot_taken_before_any_reading_keeps_the_bridge():
    first = meter()
    first.feed(lines((0, 1, 0, 10_000), (10, 2, 0, 10_000)))
    third = meter(meter(first.snapshot()).snapshot())
    assert wh(estimated(third.feed(lines((1810, 182, 0, 10_600))))) == pytest.approx(600)


@given(st.lists(st.integers(0, 700), max_size=12), st.integers(0, 5))
def test_the_frames_do_not_depend_on_how_the_readings_are_batched(cuts, seed):
    rng = np.random.default_rng(seed)
    grid = steady(0, 300, every_s=1, counted=[1], p1_w=0) + steady(400, 700, every_s=1, counted=[1], p1_w=0)
    roof = steady(5, 105, "roof", p1_w=0, p2_w=0) + steady(205, 695, "roof", p1_w=0, p2_w=0)
    arrivals = in_order(grid, roof)
    for arrival in arrivals:
        arrival.values["p1_w"] = rng.uniform(-2000, 2000)
    whole, pieces = (meter(solar="roof.1", battery="roof.2") for _ in range(2))
    edges = [0, *sorted(cuts), len(arrivals)]
    cut = [block for a, b in pairwise(edges) for block in pieces.feed(arrivals[a:b])]
    uncut = whole.feed(arrivals)
    for kind in (measured, estimated):
        for column in (field.name for field in fields(Frames) if field.name != "plugs_w"):
            np.testing.assert_array_equal(getattr(kind(cut), column), getattr(kind(uncut), column))
    assert (measured(cut).house_w >= 0).all()
    assert pieces.snapshot() == whole.snapshot()


@pytest.mark.parametrize("node", ["tx", "roof", "plug"])
def test_a_power_that_no_home_can_have_is_no_reading(node):
    arrivals = {name: steady(0, 100, name, p1_w=watts) for name, watts in (("roof", 90), ("plug", 70), ("tx", 270))}
    arrivals[node][5].values["p1_w"] = 2_147_483_647
    frames = heard(in_order(*arrivals.values()), solar="roof.1", plugs={"tv": "plug"})
    assert (wh(frames), frames.plugs_w["tv"].max()) == pytest.approx((10, 70))


def test_the_limit_on_power_applies_after_scaling():
    assert heard(steady(0, 10, p1_w=2_000_000), grid={"clamp": "tx.1", "scale": 0.001}).house_w.tolist() == [2000]
    assert not len(heard(steady(0, 10, p1_w=2000), grid={"clamp": "tx.1", "scale": 1000}))


def test_a_voltage_of_nothing_is_not_measured():
    assert np.isnan(heard(steady(0, 10, p1_w=90, v1_v=0)).voltage_v).all()


TWO_DAYS_S = 172_800


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("seq", [1, 3000, 9_000_000])
@pytest.mark.parametrize(("more_kwh", "bridged_kwh"), [(1200, 0), (200, 0), (25, 25)])
def test_a_node_that_may_be_another_bridges_only_what_this_home_might_use(restarted, seq, more_kwh, bridged_kwh):
    house = meter()
    house.feed(steady(0, 3600, counted=[1], p1_w=400))
    house = meter(house.snapshot()) if restarted else house
    count_wh = 50_400 + 1000 * more_kwh
    blocks = house.feed(lines(*((3600 + TWO_DAYS_S + 10 * n, seq + n, 400, count_wh + n) for n in range(3))))
    assert wh(estimated(blocks)) / 1000 == pytest.approx(bridged_kwh, abs=0.01)


def test_a_node_that_counted_its_frames_all_through_a_gap_is_believed():
    before = lines((0, 1, 100, 0), (10, 2, 100, 0))
    blocks = meter().feed(before + lines((10 + TWO_DAYS_S, 2 + TWO_DAYS_S / 10, 100, 400_000)))
    assert wh(estimated(blocks)) == pytest.approx(400_000, abs=1)


def test_frames_that_were_waiting_at_a_kill_are_made_up_by_the_counters():
    def both(start_s, end_s):
        grid = steady(start_s, end_s, every_s=1, counted=[1], p1_w=2600)
        return in_order(grid, steady(start_s, end_s - 9, "roof", counted=[1], p1_w=1000))

    killed = meter(solar="roof.1")
    blocks = killed.feed(both(0, 109))
    assert blocks[-1].frames.time_s[-1] <= 100
    again = meter(killed.snapshot(), solar="roof.1")
    blocks += again.feed(both(200, 309)) + again.flush()
    assert wh(Frames.join([block.frames for block in blocks])) == pytest.approx(309, abs=2)


def test_an_inverter_that_reports_changes_is_held_all_night_but_not_while_it_shone():
    nodes = NODES | {"roof": Node(mqtt="e", on_change=True)}
    for watts, stale_s in ((0, 0), (3000, 5400)):
        arrivals = in_order([Arrival("roof", 1, {"value": watts})], steady(0, 7200, p1_w=300))
        frames = heard(arrivals, nodes, solar="roof")
        assert frames.span_s @ frames.supply_stale == stale_s
