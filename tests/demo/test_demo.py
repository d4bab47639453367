import re

import pytest

from tests.support.daemons import edged


def test_the_demo_shows_switches_and_accounts_for_the_house():
    result = edged("demo", "--speed", "1e9", "--hours", "1.6")
    assert result.returncode == 0, result.stderr
    assert re.search(r"\d\d:\d\d:\d\d  (fridge|freezer) +on", result.stdout)
    estimated_kwh, true_kwh = re.search(r"\nhouse +(\S+) +(\S+)", result.stdout).groups()
    assert float(estimated_kwh) == pytest.approx(float(true_kwh), abs=0.002)
    assert float(true_kwh) > 0.1
