import re

import pytest
from click.testing import CliRunner

from edged.cli.main import main


def test_the_demo_shows_switches_and_accounts_for_the_house(monkeypatch):
    monkeypatch.setattr("edged.demo.setup.LESSON_DAYS", 1)
    monkeypatch.setattr("time.time", lambda: 1_770_000_000.0)  # the demo plays today
    monkeypatch.setattr("signal.signal", lambda *_: None)
    result = CliRunner().invoke(main, ["demo", "--speed", "1e9", "--hours", "1.2"])
    assert result.exit_code == 0, result.output
    assert re.search(r"\d\d:\d\d:\d\d  \w+ +on", result.stdout)
    estimated_kwh, true_kwh = re.search(r"\nhouse +(\S+) +(\S+)", result.stdout).groups()
    assert float(estimated_kwh) == pytest.approx(float(true_kwh), abs=0.002)
    assert float(true_kwh) > 0.1
