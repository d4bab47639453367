import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edged.app.replay import replay
from edged.base.errors import InputError
from edged.ledger import Quarters
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

START_S = 1_768_392_000
LIBRARY = Library().with_devices([Device.from_wattage("kettle", 2000), Device.from_wattage("toaster", 800)])
SECONDS = np.arange(1, 2001)
KETTLE_W = 2000 * (((SECONDS > 200) & (SECONDS <= 380)) | ((SECONDS > 1400) & (SECONDS <= 1580)))
TOASTER_W = 800 * ((SECONDS > 850) & (SECONDS <= 1000))
FRAMES = Frames.of(START_S + SECONDS, 100 + KETTLE_W + TOASTER_W + np.random.default_rng(0).normal(0, 1, 2000), 1)


def joined(records, stream, column):
    return np.concatenate([getattr(getattr(record, stream), column) for record in records], axis=-1)


def listed(records, stream):
    return [item for record in records for item in getattr(record, stream)]


def quarters(records):
    return Quarters.sum(record.quarters for record in records)


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(FRAMES)), max_size=12))
def test_live_and_replay_agree_wherever_blocks_are_cut(cuts):
    edges = [0, *sorted(cuts), len(FRAMES)]
    whole = list(replay([FRAMES], Pipeline(LIBRARY, live=False)))
    live = list(replay([FRAMES[a:b] for a, b in pairwise(edges)], Pipeline(LIBRARY)))
    assert_allclose(joined(live, "settled_means", "watts"), joined(whole, "settled_means", "watts"), atol=1e-6)
    assert_array_equal(joined(live, "live_means", "time_s"), joined(whole, "settled_means", "time_s"))
    assert [(e.time_s, e.device) for e in listed(live, "events")] == [
        (e.time_s, e.device) for e in listed(whole, "events")
    ]
    for name, sums in quarters(whole).columns.items():
        assert quarters(live).of(name) == pytest.approx(sums, abs=1000)


@pytest.mark.parametrize("killed_at", [0, 202, 300, 903, 1999])
def test_a_restart_gives_and_counts_everything_once(killed_at):
    first = Pipeline(LIBRARY)
    records = [first.feed(FRAMES[:killed_at])]
    second = Pipeline(LIBRARY, snapshot=json.loads(json.dumps(first.snapshot(), allow_nan=False)))
    assert second.fed_until_s == first.fed_until_s
    records += [second.feed(FRAMES[FRAMES.time_s > second.settled_until_s]), second.flush()]

    for stream in ("live", "settled"):
        assert_array_equal(joined(records, stream, "time_s"), FRAMES.time_s)
        assert_array_equal(joined(records, f"{stream}_means", "time_s"), START_S + np.arange(0, 2000, 5))
    assert (quarters(records).numbers * 900).tolist() == [START_S, START_S + 900]
    assert [event.device for event in listed(records, "events")].count("kettle") == 4
    totals = second.rollup.totals_kwh
    assert totals["house"] == pytest.approx(FRAMES.house_w.sum() / 3.6e6)
    assert totals["house"] == pytest.approx(sum(totals[part] for part in second.parts))
    assert totals["kettle"] == pytest.approx(0.2, rel=0.02)


def test_a_new_library_applies_from_the_next_frame_and_the_past_stays():
    pipeline = Pipeline(Library())
    records = [
        pipeline.feed(FRAMES[:602]),
        pipeline.change_library(LIBRARY),
        pipeline.feed(FRAMES[602:]),
        pipeline.flush(),
    ]
    assert_array_equal(joined(records, "settled_means", "time_s"), START_S + np.arange(0, 2000, 5))
    assert pipeline.rollup.totals_kwh["kettle"] == pytest.approx(0.1, rel=0.02)
    assert pipeline.snapshot()["library_revision"] == LIBRARY.revision


def test_a_snapshot_from_a_later_version_is_refused():
    with pytest.raises(InputError, match="version 99"):
        Pipeline(LIBRARY, snapshot={"version": 99})
