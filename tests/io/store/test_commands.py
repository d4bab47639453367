"""`edged backup`, `restore`, `export` and `status`."""

import csv
import time

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.store.database import sole_use
from rigs.daemons import Rig, write_settings
from rigs.mock_influx import MockInflux

A_KETTLE_IN_HALF_AN_HOUR = [100] * 20 + [2100] * 18 + [100] * 150


def edged(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_a_backup_of_a_running_daemon_brings_totals_history_and_library_to_a_new_card(tmp_path):
    old, new = (write_settings(tmp_path / "old"), write_settings(tmp_path / "new", None))
    with Rig(old) as rig:
        rig.feed(A_KETTLE_IN_HALF_AN_HOUR, per_step=20)
        assert edged("backup", tmp_path / "backup", "--config", old).exit_code == 0
        rig.daemon.settle()
        totals_wh = rig.totals_wh
    assert edged("restore", tmp_path / "backup", "--config", new).exit_code == 0
    with Rig(new, rig.now_s + 3600) as restored:
        assert restored.totals_wh == pytest.approx(totals_wh)
        assert len(restored.periods("quarter_hour")) == 2
        assert restored.config.library_path.read_text() == rig.config.library_path.read_text()


def test_no_secret_reaches_the_state_the_log_or_a_backup(tmp_path, caplog):
    with MockInflux() as database:
        database.status = 500  # and it echoes the secret
        settings = write_settings(tmp_path, database=database, influxdb={"password": "hunter2"})
        with Rig(settings) as rig:
            rig.feed([100] * 5)
            rig.stop()
            with rig.history() as history:
                state = repr(history.state)
    assert edged("backup", tmp_path / "backup", "--config", settings).exit_code == 0
    assert "answered 500" in caplog.text
    assert "answered 500" in state
    assert "hunter2" not in caplog.text + state + (tmp_path / "backup").read_text("latin-1")


def test_backup_and_restore_destroy_nothing(tmp_path):
    settings, backup, state = write_settings(tmp_path), tmp_path / "backup", tmp_path / "state"
    assert "no history yet" in edged("backup", backup, "--config", settings).output
    with Rig(settings) as rig:
        rig.stop()
    assert edged("backup", backup, "--config", settings).exit_code == 0
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:5000])
    before = {path: path.read_bytes() for path in (settings, state / "edged.db", state / "library.yaml")}
    for command, file, words in [
        ("backup", settings, "is no backup"),
        ("backup", state / "edged.db", "is no backup"),
        ("restore", settings, "not a backup"),
        ("restore", tmp_path / "cut", "damaged"),
        ("restore", tmp_path / "absent", "No such file"),
    ]:
        result = edged(command, file, "--config", settings)
        assert (result.exit_code, words in result.output) == (2, True), result.output
    with sole_use(state):
        assert "already running" in edged("restore", backup, "--config", settings).output
    assert {path: path.read_bytes() for path in before} == before
    assert edged("restore", backup, "--config", settings).exit_code == 0
    assert (state / "edged.replaced-1.db").read_bytes() == before[state / "edged.db"]


def test_export_writes_closed_and_open_periods_and_events(tmp_path):
    settings = write_settings(tmp_path)
    with Rig(settings) as rig:
        rig.feed(A_KETTLE_IN_HALF_AN_HOUR, per_step=20)
        rig.daemon.settle()
        assert edged("export", "--out", tmp_path / "csv", "--config", settings).exit_code == 0
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in (tmp_path / "csv").iterdir()}
    assert set(tables) == {"events", "quarter_hours", "cycles", "days", "months", "billing_periods"}
    assert [row["mode"] for row in tables["events"]] == ["on", "off"]
    assert [row["start"][11:16] for row in tables["quarter_hours"]] == ["12:00", "12:15", "12:30"]
    assert float(tables["months"][0]["kettle_kwh"]) == pytest.approx(0.1, rel=0.03)


def test_status_shows_health_and_fails_when_something_is_wrong(tmp_path):
    with MockInflux() as database:
        settings = write_settings(tmp_path, database=database)
        with sole_use(tmp_path / "state"), Rig(settings, time.time()) as rig:
            rig.feed([100] * 20)
            rig.deliver()
            well = edged("status", "--config", settings)
            database.status = 401
            rig.feed([100] * 5)
            rig.deliver()
            ill = edged("status", "--config", settings)
    assert well.exit_code == 0, well.output
    for words in ("running", "0.1 Hz", "rejected lines  0", "backlog 0 points", "last delivery 0 s ago", "unexplained"):
        assert words in well.output
    assert ill.exit_code == 1
    assert "login was refused" in ill.output
    assert "backlog 0" not in ill.output
    assert "not running" in edged("status", "--config", settings).output
