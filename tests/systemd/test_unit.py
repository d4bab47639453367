import os
import subprocess
import sys
from pathlib import Path

import pytest

from rigs.programs import program

UNIT = (Path(__file__).parents[2] / "systemd/edged.service").read_text()


def analyze(tmp_path, text, *arguments):
    unit = tmp_path / "edged.service"
    unit.write_text(text.replace("/opt/edged/current/bin", str(Path(sys.executable).parent)))
    (tmp_path / "sysinit.target").write_text("[Unit]\n")  # for machines where systemd is only unpacked
    if os.geteuid() and not Path("/run/systemd").is_dir():  # it would need root to make that folder
        arguments += ("--user",)
    environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
    return subprocess.run(
        [program("systemd-analyze"), *arguments, unit], capture_output=True, text=True, check=False, env=environment
    )


@pytest.mark.parametrize(
    ("text", "status"), [(UNIT, 0), (UNIT.replace("WatchdogSec", "WatchdogSecs"), 1)], ids=["shipped", "misspelt"]
)
def test_systemd_verifies_the_unit_and_would_notice_a_wrong_key(tmp_path, text, status):
    result = analyze(tmp_path, text, "verify", "--recursive-errors=no")
    assert result.returncode == status, result.stderr


def test_the_unit_is_hardened_but_can_still_open_a_serial_port(tmp_path):
    result = analyze(tmp_path, UNIT, "security", "--offline=true", "--threshold=25")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Service has no device ACL" in result.stdout
    assert "Service potentially has access to hardware devices" in result.stdout
    assert "SupplementaryGroups=dialout" in UNIT
    assert "Service has full access to process tree" in result.stdout  # or it could not see emonHub
