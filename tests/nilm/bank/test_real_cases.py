"""On the real recordings, against the peers' errors on the same files."""

import json
from statistics import fmean

import pytest

from rigs import cases

MOST_ERROR = {
    "redd1": (0.13, 0.20),
    "redd3": (0.12, 0.20),
    "refit2": (0.35, 0.55),
    "rig": (0.06, 0.08),
    "panel": (0.12, 0.15),
    "office": (0.15, 0.22),
}


@pytest.mark.parametrize("case", cases.CASES)
def test_the_error_is_at_most_half_the_best_peers(shared, case):
    settled, live, _ = cases.scored(cases.library_of(case), cases.frames_of(case))
    best_peer = min(json.loads((shared / "data/peers.json").read_text())[case].values())
    assert settled.error <= best_peer / 2
    assert settled.error <= MOST_ERROR[case][0]
    assert live.error <= MOST_ERROR[case][1]


def test_a_library_works_on_slower_frames(shared):
    library, frames = cases.library_of("redd1"), cases.frames_of("redd1")
    own, slower = (cases.scored(library, each)[0].error for each in (frames, cases.averaged(frames, 10)))
    assert slower <= 1.5 * own
    assert cases.scored(cases.library_of("panel"), cases.averaged(cases.frames_of("panel"), 1))[0].error < 0.18


def test_of_the_events_marked_nine_in_ten_about_so_many_are_right(shared):
    events = [event for case in ("redd1", "redd3") for event in cases.judged_events(case)]
    assert fmean(right for confidence, right in events if 0.85 <= confidence < 0.95) == pytest.approx(0.9, abs=0.08)
