import re

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.app.demo import play
from edged.app.web.client import Client
from rigs.programs import free_port


def test_the_demo_opens_on_its_history_with_a_load_to_name_and_accounts_for_the_house(monkeypatch):
    views = {}

    def look_then_play(daemon, home, owner, start_s, end_s, speed):
        if speed == 1e9:
            page = Client(daemon.config.web)
            views.update({path: page.ask(path) for path in ("home", "now", "usage/day/2026-02-01")})
        return play.play(daemon, home, owner, start_s, end_s, speed)

    monkeypatch.setattr("edged.app.cli.demo.play", look_then_play)
    monkeypatch.setattr("edged.app.demo.setup.LESSON_DAYS", 3)
    monkeypatch.setattr("edged.app.demo.setup.LESSON_HZ", 0.2)
    monkeypatch.setattr("edged.app.demo.setup.FULL_RATE_S", 5400)
    monkeypatch.setattr("time.time", lambda: 1_770_000_000.0)  # the demo plays today
    monkeypatch.setattr("signal.signal", lambda *_: None)
    options = ["--speed", "1e9", "--hours", "0.7", "--days", "1", "--port", str(port := free_port())]
    result = CliRunner().invoke(main, ["demo", *options])
    assert result.exit_code == 0, result.output
    assert f"http://127.0.0.1:{port}" in result.stdout
    assert any(one["unnamed"] for one in views["home"]["appliances"])
    assert sum(views["now"]["chart"]["known"]) > 350
    assert views["usage/day/2026-02-01"]["total"]["measured_s"] == 86_400
    assert re.search(r"\d\d:\d\d:\d\d  \w+ +on", result.stdout)
    estimated_kwh, true_kwh = re.search(r"\nhouse +(\S+) +(\S+)", result.stdout).groups()
    assert float(estimated_kwh) == pytest.approx(float(true_kwh), abs=0.002)
    assert float(true_kwh) > 0.1
