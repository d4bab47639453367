import numpy as np

from benchmarks.tracebase import JUDGED, TYPES, derive, left_out, read_plugs
from edged.meter.frames import Frames
from edged.nilm.discover.profiles import PROFILES
from edged.nilm.discover.types import describe, suggest


def test_the_profiles_are_tracebases_and_are_right_for_four_in_five_plugs_left_out(shared):
    plugs = read_plugs(shared / "data/tracebase")
    said = left_out(plugs)
    assert derive(plugs) == PROFILES
    assert sum(said[kind][TYPES[kind]] for kind in JUDGED) >= 0.8 * sum(said[kind].total() for kind in JUDGED)


def test_a_load_unlike_any_type_gets_no_suggestion():
    time_s = np.arange(0.0, 86_400, 10)
    car_w = 7200.0 * (time_s < 5 * 3600)
    assert suggest(describe(Frames.of(time_s, car_w, 10), car_w)) is None
