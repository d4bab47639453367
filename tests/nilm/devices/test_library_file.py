import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from edged.base.errors import InputError
from edged.io.library import change_library, read_library, write_library
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import MAX_DEVICES
from rigs.homes import busy_home, plain_library

BY_HAND = """\
format: 1
devices:
- id: kettle
  name: "No: 010"
  modes:
    off: {power_w: 0}
    on: {power_w: 2e3}
"""


def test_a_learnt_library_comes_back_as_it_was_written(tmp_path):
    library = busy_home(1.0)[1]
    write_library(tmp_path / "library.yaml", library)
    assert read_library(tmp_path / "library.yaml") == library


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_library_typed_by_hand_means_what_it_says(tmp_path, encoding):
    (tmp_path / "library.yaml").write_text(BY_HAND, encoding, newline="\r\n")
    (kettle,) = read_library(tmp_path / "library.yaml").devices
    assert (kettle.name, kettle.modes["on"].power_w) == ("No: 010", 2000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("power_w: 2e3", "power: 2e3", r"line 7: .*power: unknown key; did you mean power_w\?"),
        ("2e3", "2 kW", "line 7: .*power_w: write a number, .* no unit"),
        ("2e3", "2e3, max_w: 5", "line 7: .*between min_w and max_w"),
        ("2e3", "2e3, next: {warm: {}}", "line 3: .*leads to warm"),
        ("2e3", "2e3, start: {step_s: 1, a: [[1.1]], b: [1], c: [1], d: 0}", "line 7: .*unstable"),
        ("2e3", "2e3, start: {step_s: 1, a: [[0.5]], b: [1], c: [1], d: 0}", "line 7: .*gain"),
        ("id: kettle", "id: My Kettle", "line 3: .*lower-case"),
        ("id: kettle", "id: house", "line 3: .*names a total"),
        ("    on:", "    off:", "line 7: off is given twice"),
        ("    off: {power_w: 0}\n", "", "line 3: .*needs one named off"),
        ("format: 1", "format: 3", "line 1: .*upgrade edged"),
        ("    on:", "\ton:", "line 7"),
        ("devices:", "a: &a [1]\nb: [*a, *a]\ndevices:", "line 3: aliases"),
        ("format: 1", "format: " + "[" * 100_000, "line 1: .*nest"),
        ("2e3", "1e300", "line 7: .*power_w: is too large: write 1000000 or less"),
        ("2e3", "2e3, flutter_w: 1e300", "line 7: .*flutter_w"),
        ("2e3", "2e3, next: {off: {spread_var: 1e-300}}", "line 7: .*spread_var"),
        (BY_HAND, "# only a comment", "the file is empty"),
        ("format: 1", "#" * 5_000_000, "larger than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, message):
    (tmp_path / "library.yaml").write_text(BY_HAND.replace(old, new))
    with pytest.raises(InputError, match=f"library.yaml.*{message}"):
        read_library(tmp_path / "library.yaml")


def test_a_write_that_fails_leaves_the_old_library(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    write_library(tmp_path / "library.yaml", plain_library(kettle=2000))
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        write_library(tmp_path / "library.yaml", plain_library(toaster=800))
    assert [path.name for path in tmp_path.iterdir()] == ["library.yaml"]
    assert read_library(tmp_path / "library.yaml") == plain_library(kettle=2000)


def test_a_rewritten_library_keeps_its_owner_and_its_mode(tmp_path):
    path, owner = tmp_path / "library.yaml", os.geteuid() or 1234
    path.touch(0o640)
    os.chown(path, owner, -1)
    write_library(path, plain_library(kettle=2000))
    assert (path.stat().st_uid, path.stat().st_mode & 0o777) == (owner, 0o640)


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    def add(number):
        change_library(tmp_path / "library.yaml", lambda old: old.with_devices([Device.from_wattage(f"d{number}", 50)]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(12)))
    assert len(read_library(tmp_path / "library.yaml").devices) == 12


def test_a_full_library_can_be_read_back_and_takes_no_more(tmp_path):
    largest = max(busy_home(1.0)[1].devices, key=lambda device: len(device.model_dump_json()))
    devices = [largest.model_copy(update={"id": f"d{number}"}) for number in range(MAX_DEVICES)]
    full = change_library(tmp_path / "library.yaml", lambda old: old.with_devices(devices))
    with pytest.raises(InputError, match="at most 200 devices"):
        change_library(tmp_path / "library.yaml", lambda old: old.with_devices([largest]))
    assert read_library(tmp_path / "library.yaml") == full
