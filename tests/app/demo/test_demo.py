import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from edged.app.web.client import Client
from edged.app.web.settings import WebSettings
from rigs.daemons import edged
from rigs.programs import free_port


@contextmanager
def demo(folder, *options):
    """Its page is open by the time it is entered. It is ended as Ctrl-C would, and must leave no file behind."""
    port = free_port()
    command = ["env", f"TMPDIR={folder}", sys.executable, "-m", "edged", "demo", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert f"http://127.0.0.1:{port}" in process.stdout.readline()
            yield process, Client(WebSettings(port=port))
        finally:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
    assert process.returncode == 0
    assert not list(folder.iterdir())


def test_the_demo_imports_a_home_with_no_plugs_finds_its_loads_and_watches_it(tmp_path):
    with demo(tmp_path, "--days", "4") as (process, page):
        assert any(line.startswith("Watching") for line in process.stdout)
        home, now, history, month = map(page.ask, ("home", "now", "history", "usage/month/2026-05"))
        process.send_signal(signal.SIGINT)
        table = process.stdout.read()
    assert [one["plugs"] for one in history["imports"]] == [[]]
    assert not history["days_left"]
    assert home["appliances"]
    assert all(one["unnamed"] for one in home["appliances"])
    total = month["total"]
    assert total["kwh"]["unexplained"] < total["supplies"]["house"] / 2
    assert total["supplies"]["solar"] > total["supplies"]["export"] > 0
    assert now["measured"]["solar_w"] > 0
    assert sum(now["chart"]["known"]) > 350
    estimated_kwh, true_kwh = map(float, re.search(r"\nHouse +(\S+) +(\S+)", table).groups())
    assert estimated_kwh == pytest.approx(true_kwh, abs=0.002)
    assert true_kwh > 0.1
    assert "Car charger" in table
    assert "Heating or cooling" in table


def test_the_page_opens_before_the_import_has_ended_and_says_so(tmp_path):
    with demo(tmp_path) as (_, page):
        now = page.ask("now")
    assert now["importing"]
    assert now["input"] == "waiting"


def test_a_port_that_is_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = edged("demo", "--port", listener.getsockname()[1])
    assert result.returncode == 2
    assert "choose another with --port" in result.stderr
