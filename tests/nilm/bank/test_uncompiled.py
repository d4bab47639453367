"""An install with no compiler: a copy of the source without its compiled modules, in a process of its own."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from edged.app.cli.slow_bank import NOTE, is_compiled
from edged.nilm.devices.library import Library
from edged.nilm.learn.plugs import learn_from_plugs
from edged.simulation import Home
from rigs.homes import DAY_S, busy_home, simulated, split

PROJECT = Path(__file__).parents[3]
SPLIT = """
import pickle, sys
from edged.app.cli.slow_bank import is_compiled
from rigs.homes import split
assert not is_compiled()
pickle.dump(split(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
"""
EDGED = "from edged.app.cli.main import main; main()"


@pytest.fixture(scope="module")
def plain_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uncompiled")
    shutil.copytree(PROJECT / "edged", folder / "edged", ignore=shutil.ignore_patterns("*.so"))

    def run(*words, input=None):
        env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (folder, PROJECT)))}
        return subprocess.run([sys.executable, "-c", *words], input=input, capture_output=True, cwd=folder, env=env)

    return run


def fast_and_busy():
    home, library = busy_home(12.5)
    return library, simulated(home, 0, 1200, 12.5)


def slow_with_varying_loads():
    home = Home(appliances=4, heat_pump=True, charger="tapering")
    library = learn_from_plugs([simulated(home, -3 * DAY_S, 0, 0.1)]).added_to(Library())
    return library, simulated(home, DAY_S / 2, 1.2 * DAY_S, 0.1)


@pytest.mark.parametrize("case", [fast_and_busy, slow_with_varying_loads])
def test_the_plain_source_says_what_the_compiled_one_does(plain_python, case):
    assert is_compiled()
    library, frames = case()
    done = plain_python(SPLIT, input=pickle.dumps((library, frames)))
    assert done.returncode == 0, done.stderr.decode()
    plain, compiled = pickle.loads(done.stdout), split(library, frames)
    assert plain.switches == compiled.switches != []
    assert_allclose(*([event.confidence for event in said.events] for said in (plain, compiled)), atol=1e-6)
    for part in compiled.settled:
        assert_allclose(plain.live[part], compiled.live[part], atol=1e-6)
        assert_allclose(plain.settled[part], compiled.settled[part], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "notes"), [("replay none.csv", 1), ("run --config none.yaml", 1), ("status --config none.yaml", 0)]
)
def test_what_uses_the_bank_says_once_that_it_is_not_compiled(plain_python, words, notes):
    assert plain_python(EDGED, *words.split()).stderr.decode().count(NOTE) == notes
