import os
from pathlib import Path

import pytest
from hypothesis import settings

from rigs.mock_home_assistant import MockHomeAssistant
from rigs.programs import find_unpacked_programs
from rigs.servers import Influxd, Mosquitto

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # pools of threads only spin on small matrices
find_unpacked_programs()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, which may not be passed on and so lies outside the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder of real recordings")
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as broker:
        yield broker


@pytest.fixture
def influxd(tmp_path):
    with Influxd(tmp_path / "influxd") as server:
        yield server


@pytest.fixture
def home_assistant():
    with MockHomeAssistant() as server:
        yield server
