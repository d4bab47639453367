"""Runs that the owner marked in a simulated home, whose other appliances carry on meanwhile."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home
from rigs.homes import DAY_S, START_S, house, simulated, split


@cache
def week(number):
    return simulated(Home(2, appliances=7), 7 * number * DAY_S, 7 * (number + 1) * DAY_S, 1 / 30)


def marks_of(id, frames, early_s=0, late_s=0):
    """Each whole use."""
    running_s = frames.time_s[frames.plugs_w[id] > 20]
    uses = np.split(running_s, np.flatnonzero(np.diff(running_s) > 600) + 1)
    return [(use[0].item() - early_s, use[-1].item() + late_s) for use in uses]


def searched(frames, library=None, **marks):
    library = library or Library()
    return find_loads([replace(frames, plugs_w={})], library, marks=marks).added_to(library)


@cache
def unmarked():
    return searched(week(0))


def device(library, id):
    return next(device for device in library.devices if device.id == id)


def error(library, id, frames):
    settled, true_w = split(library, frames).settled, frames.plugs_w[id]
    estimate_w = sum(settled[part] for part, whole in library.wholes.items() if whole == id)
    return np.abs(estimate_w - true_w).sum() / true_w.sum()


@pytest.mark.parametrize("id", ["dishwasher", "oven"])
def test_one_mark_finds_the_runs_like_it(id):
    library = searched(week(0), **{id: marks_of(id, week(0))[1:2]})
    assert (device(library, id).type, device(library, id).discovered) == (id, False)
    assert error(library, id, week(1)) < 0.25


def test_one_mark_makes_a_device_of_a_load_that_ran_only_once():
    frames = house(2 * DAY_S, ("kiln", 30_000, 34_000, 1300), period_s=10)
    assert not searched(frames).devices
    library = searched(frames, kiln=[(START_S + 29_950, START_S + 34_080)])
    assert error(library, "kiln", house(DAY_S, ("kiln", 50_000, 54_500, 1300), period_s=10)) < 0.02


@pytest.mark.parametrize(("early_s", "late_s"), [(600, 900), (-240, -240)], ids=["too wide", "too narrow"])
def test_marks_may_be_sloppy_and_hold_other_loads(early_s, late_s):
    marks = {id: marks_of(id, week(0), early_s, late_s)[:3] for id in ("dishwasher", "washer")}
    time_s, others_w = week(0).time_s, week(0).house_w - week(0).plugs_w["dishwasher"] - week(0).plugs_w["washer"]
    for spans in marks.values():
        assert max(np.ptp(others_w[(time_s > start_s) & (time_s < end_s)]) for start_s, end_s in spans) > 90
    library = searched(week(0), **marks)
    assert max(error(library, id, week(1)) for id in marks) < 0.3


def test_marks_are_kept_and_added_to_and_a_later_search_leaves_their_device_alone():
    first, second = marks_of("kettle", week(0))[0], marks_of("kettle", week(1))[0]
    once = searched(week(0), kettle=[first])
    assert device(searched(week(1), once), "kettle") == device(once, "kettle")
    twice = searched(week(1), once, kettle=[second])
    assert device(twice, "kettle").marks == (first, second)
    assert error(twice, "kettle", week(1)) < 0.1


def test_marks_outlast_learning_from_a_plug():
    marks = marks_of("kettle", week(0))[:2]
    lesson = learn_from_plugs([replace(week(0), plugs_w={"kettle": week(0).plugs_w["kettle"]})])
    assert device(lesson.added_to(searched(week(0), kettle=marks)), "kettle").marks == tuple(marks)


def test_an_unnamed_twin_becomes_part_of_the_marked_device():
    (twin,) = (each.id for each in unmarked().devices if each.suggestion == "dishwasher")
    library = searched(week(0), unmarked(), dishwasher=marks_of("dishwasher", week(0))[:2])
    assert library.merged[twin] == "dishwasher"
    assert "dishwasher" not in [each.suggestion for each in library.appliances]
    assert error(library, "dishwasher", week(1)) < 0.25


def test_a_mark_in_which_nothing_ran_makes_no_device():
    frames = house(DAY_S, ("kiln", 30_000, 34_000, 1300), period_s=10)
    assert not searched(frames, kiln=[(START_S + 5000, START_S + 9000), (0, 100)]).devices


def test_ids_last_from_one_week_to_the_next():
    later = searched(week(1), unmarked())
    before, after = (split(library, week(1)).settled for library in (unmarked(), later))
    for id in ("fridge", "kettle", "dishwasher", "oven"):
        true_w = week(1).plugs_w[id]
        nearest = [min(parts, key=lambda part: np.abs(parts[part] - true_w).sum()) for parts in (before, after)]
        assert nearest[0] == nearest[1] and nearest[0].startswith("load_"), id


def test_a_larger_appliance_that_ran_within_every_mark_is_not_taken_for_the_marked_one():
    frames = week(0)
    marks = marks_of("washer", frames)[:3]
    heater_w = sum(
        3300.0 * ((frames.time_s > start_s + 2400) & (frames.time_s < start_s + 4000)) for start_s, _ in marks
    )
    library = searched(replace(frames, house_w=frames.house_w + heater_w), washer=marks)
    assert error(library, "washer", week(1)) < 0.5


def test_one_mistaken_mark_in_other_days_does_not_replace_a_model_that_rests_on_many_runs():
    boils = house(DAY_S, *[(None, at_s, at_s + 150, 2000) for at_s in range(5000, 80_000, 9000)], period_s=10)
    library = searched(boils, kettle=[(START_S + 4950, START_S + 5200)])
    later = house(3 * DAY_S, (None, 200_000, 200_200, 900), period_s=10)
    after = searched(
        later[later.time_s > START_S + 2 * DAY_S], library, kettle=[(START_S + 199_950, START_S + 200_250)]
    )
    assert device(after, "kettle") == device(library, "kettle")


def test_a_mark_of_hours_is_not_taken_to_mean_a_kettle_that_boiled_within_it():
    boils = house(DAY_S, *[(None, at_s, at_s + 150, 2900) for at_s in range(5000, 80_000, 9000)], period_s=10)
    assert "heat_pump" not in searched(boils, heat_pump=[(START_S + 12_000, START_S + 26_000)]).wholes
