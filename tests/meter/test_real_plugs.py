import numpy as np
import pytest

from edged.io.recordings import Options, read_recordings
from edged.meter.frames import Frames
from edged.meter.settings import Channels
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

PLUGS = ("washing_machine", "dishwasher")


def test_real_plugs_keep_their_energy_and_leave_the_house_its_always_on(shared):
    paths = [shared / "data/cases/refit2/test/00.csv.gz"]
    channels = Channels(grid="mains", plugs={plug: plug for plug in PLUGS})
    given, aligned = (Frames.join(list(read_recordings(paths, Options(channels=c)))) for c in (None, channels))
    for plug in PLUGS:
        assert aligned.plugs_w[plug] @ aligned.span_s == pytest.approx(given.plugs_w[plug] @ given.span_s, rel=0.01)
    floor_w = np.percentile(given.house_w, 1)
    dips = [(f.house_w - sum(f.plugs_w[plug] for plug in PLUGS) < floor_w / 2).sum() for f in (given, aligned)]
    assert dips[1] < dips[0] / 10
    always_on_kwh = [always_on(given, ()), always_on(aligned, PLUGS)]
    assert always_on_kwh[1] == pytest.approx(always_on_kwh[0], rel=0.1)


def always_on(frames, metered):
    pipeline = Pipeline(Library(), metered=metered, live=False)
    pipeline.feed(frames)
    pipeline.finish()
    return pipeline.rollup.totals_kwh["always_on"]
