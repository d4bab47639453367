import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.library import read_library, write_library
from edged.io.store.database import sole_use
from rigs.daemons import KETTLE_AND_TOASTER, write_settings
from rigs.pages import site
from rigs.programs import wait_for


def teach(folder, *arguments):
    return CliRunner().invoke(main, ["teach", "--config", str(folder / "config.yaml"), *map(str, arguments)])


def test_a_lesson_on_the_running_daemon_says_when_the_appliance_cannot_be_told_from_another(tmp_path):
    with site(tmp_path, period_s=0.5, web={"password": "open sesame"}) as home, sole_use(tmp_path / "state"):
        with ThreadPoolExecutor() as pool:
            lesson = pool.submit(teach, tmp_path, "Tea urn")
            wait_for(lambda: home.obey(2020) == "fitting" or lesson.done(), "the rounds")
        result = lesson.result()
        assert result.exit_code == 0, result.output
        assert "Tea urn is known as tea_urn, and draws 2,020 W" in result.output
        assert "starts just like Kettle" in result.output
        assert "edged teach tea_urn --merge-into kettle" in result.output
        assert home.library.devices[-1].name == "Tea urn"


def test_words_alone_change_the_library_with_or_without_a_daemon(tmp_path):
    write_settings(tmp_path, None)
    write_library(tmp_path / "other.yaml", KETTLE_AND_TOASTER)
    for arguments in (
        ["Bathroom heater", "--watts", 1200],
        ["kettle", "--from", tmp_path / "other.yaml"],
        ["toaster", "--from", tmp_path / "other.yaml"],
        ["bathroom heater", "--rename", "Towel rail"],
        ["toaster", "--merge-into", "Towel rail"],
        ["kettle", "--forget"],
    ):
        assert teach(tmp_path, *arguments).exit_code == 0
    assert [" ".join(line.split()) for line in teach(tmp_path).output.splitlines()] == [
        "bathroom_heater 1,200 W Towel rail",
        "toaster 800 W Toaster (merged into bathroom_heater)",
        "kettle 2,000 W Kettle (forgotten)",
    ]


def test_a_run_is_disowned_by_its_time_of_day(tmp_path):
    start_s = (time.time() - 7200) // 60 * 60
    with site(tmp_path, start_s=start_s) as home:
        home.run(2100, 300)
        home.run(2000, 300)
        result = teach(tmp_path, "kettle", "--not-at", time.strftime("%H:%M", time.gmtime(start_s + 420)))
        assert result.exit_code == 0, result.output
        assert home.library.devices[-1].modes["on"].power_w == 2100


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Urn"], "not running"),
        (["Urn", "--watts", 0], "between 10 and"),
        (["Urn", "--watts", "nan"], "between 10 and"),
        (["Kettle", "--watts", 900], "already"),
        (["urn", "--forget"], "there are: kettle, toaster"),
        (["kettle", "--merge-into", "kettle"], "itself"),
        (["kettle", "--not-at", "teatime"], "no time"),
        (["kettle", "--forget", "--rename", "x"], "at most one"),
    ],
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(tmp_path, arguments, cause):
    write_settings(tmp_path)
    result = teach(tmp_path, *arguments)
    assert (result.exit_code, read_library(tmp_path / "state/library.yaml")) == (2, KETTLE_AND_TOASTER)
    assert cause in result.output


def test_the_list_has_the_appliances_with_meters_of_their_own_learnt_or_not(tmp_path):
    write_settings(tmp_path, channels={"plugs": {"kettle": "emontx.2", "dryer": "emontx.3"}})
    metered = [line.split()[0] for line in teach(tmp_path).output.splitlines() if "own meter" in line]
    assert metered == ["kettle", "dryer"]
