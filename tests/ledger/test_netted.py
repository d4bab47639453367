from datetime import UTC

import pytest

from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline


def test_import_and_export_within_one_frame_are_both_counted():
    pipeline = Pipeline(Library(), zone=UTC)
    pipeline.feed(Frames.of([3600, 7200], [900, 900], 3600, grid_w=[300, -500], netted_w=[200, 100]))
    pipeline.flush()
    totals = pipeline.rollup.totals_kwh
    assert (totals["import"], totals["export"]) == pytest.approx((0.6, 0.8))
