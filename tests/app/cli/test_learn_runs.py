"""`edged learn --runs`."""

import numpy as np
import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.library import read_library
from rigs.homes import DAY_S, START_S, house

FIRINGS = [(None, hour * 3600, hour * 3600 + 4000, 1300) for hour in (8, 14, 20)]
HEADER, FIRST, SECOND = (
    "device,start,end\n",
    "2026-01-01T07:59,2026-01-01T09:08\n",
    "2026-01-01 14:01,2026-01-01 15:05\n",
)


@pytest.fixture
def learn(tmp_path):
    def run(runs, *options, period_s=20):
        frames = house(DAY_S, *FIRINGS, period_s=period_s)
        rows = np.column_stack([frames.time_s, frames.house_w])
        np.savetxt(tmp_path / "day.csv", rows, "%.1f", ",", header="time,power_w", comments="")
        (tmp_path / "runs.csv").write_text(runs)
        words = [
            tmp_path / "day.csv",
            "--runs",
            tmp_path / "runs.csv",
            "--library",
            tmp_path / "library.yaml",
            *options,
        ]
        return CliRunner().invoke(main, ["learn", *map(str, words)])

    return run


def test_a_marked_name_becomes_a_device_that_keeps_every_mark(learn, tmp_path):
    output = learn(f"{HEADER}Pottery kiln,{FIRST}iron,2026-01-01T02:00,2026-01-01T03:00\n").output
    assert "Note on iron: the recordings show no load" in output
    assert learn(f"{HEADER}pottery_kiln,{SECOND}").exit_code == 0
    (kiln,) = read_library(tmp_path / "library.yaml").devices
    assert (kiln.id, kiln.discovered, kiln.starts) == ("pottery_kiln", False, 3)
    assert kiln.modes["on"].power_w == pytest.approx(1300, abs=5)
    assert (np.array(kiln.marks) - START_S).tolist() == [[28_740, 32_880], [50_460, 54_300]]


def test_marks_are_in_the_zone_of_the_recordings(learn, tmp_path):
    learn(f"{HEADER}kiln,2026-01-01T09:00,2026-01-01T10:07\n", "--timezone", "Europe/Berlin")
    assert read_library(tmp_path / "library.yaml").devices[0].marks == ((START_S + 28_800, START_S + 32_820),)


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ("", "runs.csv"),
        (f"kiln,{FIRST}", "the header must be device,start,end"),
        (HEADER, "no run is listed"),
        (f"{HEADER}kiln,2026-01-01T08:00\n", "line 2: it has no end"),
        (f"{HEADER}kiln,{FIRST}kiln,2026-01-01T14:00,teatime\n", "line 3: 'teatime' is no time"),
        (f"{HEADER}kiln,2026-01-01T09:00,2026-01-01T08:00\n", "must end after it starts"),
        (f"{HEADER}kiln,2026-01-01T09:00,2026-01-09T08:00\n", "within a week"),
        (f"{HEADER}Печь,{FIRST}", "use Latin letters"),
        (f"{HEADER}always on,{FIRST}", "cannot name a device"),
        (f"{HEADER}kiln,01/02/2026 08:00,01/02/2026 09:00\n", "--dates"),
        (HEADER + f"kiln,{FIRST}" * 1001, "limit of 1,000 runs"),
        (f"{HEADER}kiln,2025-06-01T08:00,2025-06-01T09:00\n", "check their times and --timezone"),
    ],
    ids=lambda text: text[-24:],
)
def test_runs_that_cannot_be_used_are_refused_with_the_cause(learn, tmp_path, runs, cause):
    result = learn(runs)
    assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert not (tmp_path / "library.yaml").exists()


def test_runs_go_neither_with_a_device_nor_with_rows_too_far_apart(learn):
    assert "not both" in learn(f"{HEADER}kiln,{FIRST}", "--device", "kiln").output
    slow = learn(f"{HEADER}kiln,{FIRST}", period_s=900)
    assert (slow.exit_code, "apart" in slow.output) == (2, True), slow.output
