"""Flashing, with a stand-in for avrdude that keeps the node's flash in a file."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from rigs.daemons import Cable

AVRDUDE = """#!/bin/sh
for last; do :; done
file=${last#flash:?:}
case $last in
    flash:r:*) cp node.hex "${file%:i}";;
    flash:w:*) cp "${file%:i}" node.hex;;
esac
"""


@pytest.fixture
def flash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    Path("avrdude").write_text(AVRDUDE)
    Path("avrdude").chmod(0o755)
    with Cable(tmp_path / "port"):
        yield lambda *options, answer="y": CliRunner().invoke(main, ["firmware", "flash", "port", *options], answer)


def test_flashing_saves_the_old_firmware_and_can_put_it_back(flash):
    Path("node.hex").write_text("stock")
    result = flash()
    assert Path("node.hex").read_text().startswith(":10000000")
    assert flash(*result.output.split("To go back:")[1].split()[4:6]).exit_code == 0
    assert Path("node.hex").read_text() == "stock"


def test_nothing_is_flashed_without_consent_or_without_a_saved_copy(flash):
    assert flash(answer="n").exit_code == 1
    assert "avrdude failed" in flash().output  # there is no flash to read
    assert not list(Path().glob("*.hex"))
