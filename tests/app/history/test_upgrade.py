"""A state folder as a kill left it, a backup and exports, all written by the last release of format 1."""

import shutil
from pathlib import Path

import pytest

from rigs.daemons import Rig
from rigs.histories import command, exported, tables, total

RELEASED = Path(__file__).parents[2] / "data/format_1"
KILLED_S = 1_775_165_400


@pytest.fixture
def settings(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "home") / "config.yaml"


def assert_whole(now, settled=False):
    """A merged or forgotten device's past is now shown as the page always showed it, so parts are compared in sum."""
    then = tables(RELEASED / "export")
    assert [day["day"] for day in now["days"]] == [day["day"] for day in then["days"]]
    for old, new in zip(then["days"], now["days"], strict=True):
        for column in ("coverage", "house_kwh", "import_kwh", "export_kwh", "solar_kwh", "bill", "band_night_cost"):
            assert float(new[column]) == pytest.approx(float(old[column]), abs=2e-5), (old["day"], column)
    for old, new in zip(then["days"][: -1 if settled else None], now["days"], strict=False):
        for column in ("fridge_kwh", "kettle_kwh", "heater_kwh", "always_on_kwh", "kettle_cost"):
            assert float(new[column]) == pytest.approx(float(old[column]), abs=2e-5), (old["day"], column)
    kettles = [[event for event in export["events"] if event["device"] == "kettle"] for export in (then, now)]
    assert kettles[0] == kettles[1][: len(kettles[0]) if settled else None] != []
    assert total(now["billing_periods"], "bill") == pytest.approx(total(then["days"], "bill"), abs=1e-4)


def test_the_state_is_read_whole_and_left_as_it_is(settings):
    assert_whole(exported(settings))
    assert (settings.parent / "state/edged.db").read_bytes() == (RELEASED / "state/edged.db").read_bytes()
    assert "last saved" in command("status", "--config", settings, status=1)


def test_the_backup_is_restored_whole(settings):
    shutil.rmtree(settings.parent / "state")
    command("restore", RELEASED / "home.backup", "--config", settings)
    assert_whole(exported(settings))


def test_the_daemon_goes_on_from_it_and_its_recordings_can_be_split_anew(settings):
    settings.write_text("\n".join(line for line in settings.read_text().splitlines() if "influxdb" not in line))
    with Rig(settings, KILLED_S + 60) as rig:
        assert rig.totals_wh["house"] == pytest.approx(66_899.219)
        rig.stop()
    assert_whole(before := exported(settings), settled=True)
    assert total(before["days"], "unsettled_kwh") == 0
    command("teach", "kettle", "--forget", "--config", settings)
    command("teach", "Urn", "--watts", 2700, "--config", settings)
    assert "Worked through 7 days" in command("recompute", "--config", settings)
    after = exported(settings)["days"]
    assert [day["house_kwh"] for day in after] == [day["house_kwh"] for day in before["days"]]
    assert all(float(day["urn_kwh"]) > 0.1 for day in after)


def test_the_spare_copy_of_format_1_carries_the_totals(settings):
    settings.write_text("\n".join(line for line in settings.read_text().splitlines() if "influxdb" not in line))
    (settings.parent / "state/edged.db").write_bytes(b"rubbish" * 1000)
    with Rig(settings, KILLED_S + 60) as rig:
        assert rig.totals_wh["house"] == pytest.approx(66_899.219)
