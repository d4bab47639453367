"""Loggers that write a few rows at once, and then wait."""

import numpy as np
import pytest

START_S = 1_767_225_600


def bursts(rows, every_s, missing=()):
    times_s = [START_S + every_s * burst + row for burst in range(200) if burst not in missing for row in range(rows)]
    return "time,power_w\n" + "".join(f"{time_s},600\n" for time_s in times_s)


@pytest.mark.parametrize(("rows", "every_s"), [(2, 16), (3, 15), (3, 30)])
def test_the_wait_between_bursts_is_no_gap(read, rows, every_s):
    frames = read(bursts(rows, every_s))
    assert not frames.after_gap[1:].any()
    assert frames.span_s[1:].sum() == 199 * every_s + rows - 1


def test_an_outage_among_bursts_is_a_gap(read):
    frames = read(bursts(3, 15, missing=range(100, 120)))
    assert frames.time_s[1:][frames.after_gap[1:]] - START_S == np.array([120 * 15])
