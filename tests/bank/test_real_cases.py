"""On the real recordings, against the peers' errors on the same files."""

import json

import pytest

from benchmarks import accuracy

MOST_ERROR = {
    "redd1": (0.13, 0.20),
    "redd3": (0.12, 0.20),
    "refit2": (0.35, 0.55),
    "rig": (0.06, 0.08),
    "panel": (0.12, 0.15),
    "office": (0.15, 0.22),
}


@pytest.mark.parametrize("case", accuracy.CASES)
def test_the_error_is_at_most_half_the_best_peers(shared, case):
    settled, live, _ = accuracy.scored(accuracy.library_of(case), accuracy.frames_of(case))
    best_peer = min(json.loads((shared / "data/peers.json").read_text())[case].values())
    assert settled.error <= best_peer / 2
    assert settled.error <= MOST_ERROR[case][0]
    assert live.error <= MOST_ERROR[case][1]
