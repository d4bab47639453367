"""Learning holds a block at a time, and a bounded summary of the rest."""

import tracemalloc

from edged.nilm.discover import rivals
from edged.nilm.learn import background, plugs, traces
from edged.simulation import Home
from rigs.homes import DAY_S, START_S, simulated


def test_the_lesson_does_not_depend_on_where_blocks_are_cut(monkeypatch):
    monkeypatch.setattr(plugs, "BLOCK", 20_000)
    frames = simulated(Home(appliances=8), 0, 1.5 * DAY_S, 0.5)
    frames.plugs_w.pop("freezer")
    whole = rivals.learn_with_rivals([frames])
    assert whole.background.loads and all(fit.device for fit in whole.fits[:3])
    assert rivals.learn_with_rivals(frames[first : first + 777] for first in range(0, len(frames), 777)) == whole


def test_memory_does_not_grow_with_the_recording_wherever_blocks_are_cut(monkeypatch):
    monkeypatch.setattr(plugs, "BLOCK", 10_000)
    monkeypatch.setattr(background, "SAMPLES", 500)
    for module in (plugs, traces):
        monkeypatch.setattr(module, "MOST_STAYS", 40)

    def peak_bytes(days, length):
        made = Home(appliances=2).frames(START_S, START_S + days * DAY_S, 0.2)
        blocks = (block[first : first + length] for block in made for first in range(0, len(block), length))
        tracemalloc.start()
        try:
            assert all(fit.device for fit in plugs.learn_from_plugs(blocks).fits)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert max(peak_bytes(12, 500), peak_bytes(12, 16_384)) < 1.1 * peak_bytes(4, 16_384)
