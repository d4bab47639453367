import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.library import read_library


def discover(tmp_path, powers_w, period_s=10):
    rows = (f"{1_772_409_600 + index * period_s},{watts}\n" for index, watts in enumerate(powers_w))
    (tmp_path / "mains.csv").write_text("time,power_w\n" + "".join(rows))
    return CliRunner().invoke(main, ["discover", str(tmp_path / "mains.csv"), "--library", str(tmp_path / "lib.yaml")])


def test_it_creates_the_library_and_then_leaves_it_as_it_is(tmp_path):
    powers_w = ([100] * 200 + [190] * 100) * 12
    assert discover(tmp_path, powers_w).stdout.splitlines()[1].split()[:2] == ["load_1", "fridge"]
    written = (tmp_path / "lib.yaml").read_text()
    assert "Found no new load" in discover(tmp_path, powers_w).stdout
    assert (tmp_path / "lib.yaml").read_text() == written


def test_finding_nothing_still_gives_a_library_that_replay_can_use(tmp_path):
    assert discover(tmp_path, [100] * 50).exit_code == 0
    assert read_library(tmp_path / "lib.yaml").devices == ()


@pytest.mark.parametrize(
    ("library", "period_s", "cause"), [("devices: []", 900, "too slow"), ("devices: 3", 10, "lib.yaml")]
)
def test_bad_input_is_refused_and_the_library_stays(tmp_path, library, period_s, cause):
    (tmp_path / "lib.yaml").write_text(library)
    result = discover(tmp_path, [100, 200] * 50, period_s)
    assert (result.exit_code, (tmp_path / "lib.yaml").read_text()) == (2, library)
    assert cause in result.stderr
