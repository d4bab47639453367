import re

import numpy as np
from click.testing import CliRunner

from edged.app.cli.main import COMMANDS, main
from edged.io.library import read_library
from rigs.daemons import write_settings
from rigs.homes import house

BOILS = [("kettle", 100 + 600 * run, 220 + 600 * run, 2000) for run in range(6)]


def edged(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def recorded(path, frames):
    columns = {"time": frames.time_s, "power_w": frames.house_w} | {f"plug:{id}": w for id, w in frames.plugs_w.items()}
    np.savetxt(path, np.column_stack([*columns.values()]), "%.3f", ",", header=",".join(columns), comments="")
    return path


def test_every_command_has_help():
    for command in COMMANDS:
        assert "Usage:" in edged(command, "--help").output


def test_both_ways_of_learning_add_to_one_library_which_score_then_checks(tmp_path):
    library, week = tmp_path / "new/library.yaml", recorded(tmp_path / "week.csv", house(3700, *BOILS, period_s=2))
    assert re.search(r"kettle +100% +12 +12 +2000", edged("learn", week, "--library", library).output)
    toast = recorded(tmp_path / "toast.csv", house(30, (None, 10, 20, 800)))
    assert "few starts" in edged("learn", toast, "--device", "toaster", "--library", library).output
    assert [device.id for device in read_library(library).devices] == ["kettle", "toaster"]

    test = recorded(tmp_path / "test.csv", house(3700, *BOILS, ("iron", 400, 640, 1500), period_s=2, seed=1))
    output = edged("score", test, "--library", library).output
    assert re.search(r"iron .* 0\.00  not in the library", output)
    assert re.search(r"Error 0\.20\d settled, 0\.20\d live", output)  # 360 kJ of 1,800 kJ


def test_the_settings_stand_in_for_the_library(tmp_path):
    settings, week = write_settings(tmp_path, None), recorded(tmp_path / "week.csv", house(3700, *BOILS, period_s=2))
    for command in ("learn", "discover", "score"):
        assert "give --library FILE, or --config" in edged(command, week).output
        assert edged(command, week, "--config", settings).exit_code == 0
    assert [device.id for device in read_library(tmp_path / "state/library.yaml").devices] == ["kettle"]


def test_a_load_with_a_meter_of_its_own_is_not_discovered_again(tmp_path):
    settings = write_settings(tmp_path, None, channels={"plugs": {"kettle": "emontx.2"}})
    week = recorded(tmp_path / "week.csv", house(3700, *BOILS, period_s=2))
    assert "load_1" in edged("discover", week, "--library", tmp_path / "other.yaml").output
    assert "Found no new load" in edged("discover", week, "--config", settings).output


def test_bad_input_is_named_and_leaves_the_library_as_it_was(tmp_path):
    library, quiet = tmp_path / "library.yaml", recorded(tmp_path / "quiet.csv", house(30))
    library.write_text("revision: 7\n")
    for words, cause in {
        (quiet,): "no plug:<id> column",
        (quiet, "--device", "kettle"): "no switch stands out",
        (quiet, "--device", "My Kettle"): "lower-case",
        (tmp_path / "absent.csv",): "absent.csv",
    }.items():
        result = edged("learn", *words, "--library", library)
        assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert library.read_text() == "revision: 7\n"
