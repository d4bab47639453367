import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.base.errors import InputError
from edged.io.library import read_library, write_library
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.edits import edits
from edged.nilm.edits.likeness import twins
from edged.nilm.edits.names import counted_types, shown_name
from edged.nilm.learn.plugs import learn_from_plugs
from edged.pipeline import Pipeline
from edged.simulation import Home
from rigs.daemons import KETTLE_AND_TOASTER


@given(st.text(max_size=110) | st.sampled_from(["House", "null", "~", "日本", "a: b #c", "KETTLE!"]))
def test_any_name_is_refused_or_kept_as_it_is_under_a_new_safe_id(tmp_path_factory, name):
    try:
        library = edits.add(KETTLE_AND_TOASTER, edits.stated(500), name)
    except InputError as error:
        assert "what edged calls" in str(error) or not name.strip().isprintable() or not 0 < len(name.strip()) <= 100
        return
    write_library(path := tmp_path_factory.getbasetemp() / "named.yaml", library)
    *_, added = read_library(path).devices
    assert (len(library.devices), added.name) == (3, name.strip())
    assert re.fullmatch("[a-z0-9_]+", added.id)


def test_a_forgotten_id_is_never_given_to_another():
    library = edits.add(edits.forget(KETTLE_AND_TOASTER, "kettle"), edits.stated(3000), "Kettle")
    assert (library.devices[-1].id, library.devices[-1].type) == ("kettle_2", "kettle")


def test_an_appliance_that_is_taught_again_keeps_its_id_name_and_type():
    named = edits.rename(KETTLE_AND_TOASTER, "kettle", "Old kettle")
    kettle, _ = edits.relearn(named, "kettle", edits.stated(3000)).devices
    assert (kettle.id, kettle.name, kettle.type, kettle.modes["on"].power_w) == ("kettle", "Old kettle", "kettle", 3000)


def test_merges_of_merges_come_apart_in_order_and_parts_take_the_type_of_the_whole():
    library = edits.add(KETTLE_AND_TOASTER, edits.stated(60), "Dishwasher")
    library = edits.merge(edits.merge(library, "toaster", "kettle"), "kettle", "dishwasher")
    assert edits.restore(library, "kettle").wholes == {
        "kettle": "kettle",
        "toaster": "kettle",
        "dishwasher": "dishwasher",
    }
    assert counted_types(library) == dict.fromkeys(("kettle", "toaster", "dishwasher"), "dishwasher")


def test_undoing_a_merge_gives_the_part_its_own_type_again():
    library = Library()
    for name in ("Fridge", "Freezer"):
        library = edits.add(library, edits.stated(90), name)
    library = edits.restore(edits.merge(library, "freezer", "fridge"), "freezer")
    assert counted_types(library) == {"fridge": "fridge", "freezer": "freezer"}


def test_a_device_whose_whole_was_deleted_by_hand_can_take_in_others():
    library = edits.merge(KETTLE_AND_TOASTER.revised(merged={"kettle": "gone"}), "toaster", "kettle")
    assert library.merged == {"toaster": "kettle"}


def test_restoring_never_gives_two_appliances_one_name():
    library = edits.forget(Library().with_devices([Device.from_wattage("kettle", 2000)]), "kettle")
    restored = edits.restore(edits.add(library, edits.stated(3000), "Kettle"), "kettle")
    assert [shown_name(device.id, device.name) for device in restored.appliances] == ["Kettle", "Kettle 2"]


def test_merged_parts_may_run_together_and_the_whole_is_off_only_when_both_are():
    house_w = [100] * 20 + [900] * 10 + [2900] * 10 + [900] * 10 + [100] * 20
    pipeline = Pipeline(edits.merge(KETTLE_AND_TOASTER, "toaster", "kettle"))
    records = pipeline.feed(Frames.of(range(10, 710, 10), house_w, 10.0)), pipeline.flush()
    events = [(event.device, event.mode, round(event.power_w, -2)) for one in records for event in one.events]
    assert events == [("kettle", "on", 800), ("kettle", "on", 2800), ("kettle", "on", 800), ("kettle", "off", 0)]
    assert pipeline.parts == ("kettle", "always_on", "unexplained")
    assert pipeline.rollup.totals_kwh["kettle"] == pytest.approx((800 * 300 + 2000 * 100) / 3.6e6, rel=0.02)


def test_an_appliance_of_the_same_size_is_a_twin_unless_it_starts_differently():
    def starting(id, inrush):
        start = {"step_s": 0.1, "a": [[0.8]], "b": [0.2], "c": [-inrush], "d": 1 + inrush}
        return Device(id=id, modes={"off": {"power_w": 0}, "on": {"power_w": 800, "start": start}})

    library = Library().with_devices([starting("bulb", 0.1), starting("pump", 4), Device.from_wattage("urn", 2000)])
    assert [twin.id for twin in twins(library.with_devices([starting("new", 3.8)]), "new")] == ["pump"]
    assert [twin.id for twin in twins(edits.add(library, edits.stated(2050), "New"), "new")] == ["urn"]


def test_a_fridge_from_another_home_adapts_to_this_one():
    def days(home, count):
        return Frames.join(list(home.frames(0, count * 86_400, 0.2)))

    (theirs,) = learn_from_plugs([days(Home(3, appliances=1), 1)]).added_to(Library()).devices
    ours = days(Home(0, appliances=2, drift={"fridge": 1.2e-3}, drift_from_s=-100 * 30 * 86_400), 3)
    true_w = ours.plugs_w["fridge"]
    assert abs(true_w[true_w > 50].mean() / theirs.modes["on"].power_w - 1) > 0.1
    pipeline = Pipeline(edits.add(Library(), edits.adopted(theirs), "Fridge"), live=False)
    estimated_w = [w for one in (pipeline.feed(ours), pipeline.flush()) for w in one.settled.of("fridge")]
    last_day = slice(-len(ours) // 3, None)
    assert abs(estimated_w[last_day] - true_w[last_day]).sum() < 0.1 * true_w[last_day].sum()


@pytest.mark.parametrize(
    ("name", "type"),
    [
        ("Garage fridge 2", "fridge"),
        ("Tumble dryer", "dryer"),
        ("Hair dryer", None),
        ("Dish washer", "dishwasher"),
        ("Fridge-freezer", "fridge"),
        ("Microwave oven", "microwave"),
    ],
)
def test_a_name_sets_the_type_that_it_means(name, type):
    assert edits.add(Library(), edits.stated(500), name).devices[0].type == type


def washer(starts, *powers_w):
    modes = {f"on_{w}": {"power_w": w} for w in powers_w}
    off = {"power_w": 2, "next": {name: {"seen": starts} for name in list(modes)[:1]}}
    return Device(id="washer", modes={"off": off} | modes)


@pytest.mark.parametrize(
    ("refit", "taken"),
    [(washer(0), False), (washer(2, 200, 2100), False), (washer(30, 200), False), (washer(12, 210, 1900), True)],
)
def test_a_refit_never_replaces_a_model_by_one_that_rests_on_less(refit, taken):
    library = edits.rename(Library().with_devices([washer(20, 200, 2000)]), "washer", "Old faithful")
    (device,) = edits.refit(library, [refit]).devices
    assert (device.name, device.modes) == ("Old faithful", (refit if taken else library.devices[0]).modes)
    assert edits.refit(Library(), [refit]).devices == (refit,)
