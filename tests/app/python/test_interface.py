import re
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import edged
from edged.app.cli.main import main
from rigs.homes import START_S, house, plain_library

PAGE = Path(__file__).parents[3] / "docs/research/python.md"
HOURS = 12
RUNS = [("fridge", s, s + 700, 120) for s in range(300, HOURS * 3600, 1800)]
RUNS += [("kettle", s, s + 150, 2000) for s in range(1200, HOURS * 3600, 3600)]
HOME = house(HOURS * 3600, *RUNS, period_s=2.0)
FRIDGE, KETTLE = HOME.plugs_w["fridge"], HOME.plugs_w["kettle"]

matplotlib.use("agg")


def frame_of(**columns):
    return pd.DataFrame(columns, pd.to_datetime(HOME.time_s, unit="s"))


def write_house(folder, channels):
    folder.mkdir(parents=True)
    (folder / "labels.dat").write_text("".join(f"{n} {label}\n" for n, (label, *_) in enumerate(channels, 1)))
    for n, (_, watts, every) in enumerate(channels, 1):
        np.savetxt(folder / f"channel_{n}.dat", np.column_stack([HOME.time_s, watts])[::every], "%d %.2f")


@pytest.fixture
def recording(tmp_path):
    table = np.column_stack([HOME.time_s, HOME.house_w, FRIDGE, KETTLE])
    table = np.delete(table, slice(5000, 5300), axis=0)
    np.savetxt(tmp_path / "home.csv", table, "%.2f", ",", header="time,power_w,plug:fridge,plug:kettle", comments="")
    return tmp_path / "home.csv"


def command(*words):
    result = CliRunner().invoke(main, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_page_leads_from_each_data_sets_files_to_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    legs = [("mains", HOME.house_w - KETTLE / 2, 1), ("mains", KETTLE / 2, 1)]
    write_house(Path("redd/house_1"), [*legs, *[("oven", KETTLE / 2, 2)] * 2, ("refrigerator", FRIDGE, 2)])
    write_house(Path("ukdale/house_2"), [("aggregate", HOME.house_w, 3), ("kettle", KETTLE, 3), ("fridge", FRIDGE, 3)])
    Path("ukdale/house_2/channel_2_button_press.dat").write_text(f"{START_S:.0f} 1\n")
    Path("refit").mkdir()
    appliances = {f"Appliance{n}": {1: FRIDGE, 8: KETTLE}.get(n, 0) for n in range(1, 10)}
    refit = frame_of(Unix=HOME.time_s.astype(int), Aggregate=HOME.house_w.round(), **appliances, Issues=0)
    refit[::4].to_csv("refit/CLEAN_House2.csv", index_label="Time")

    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)), names)

    assert list(names["scores"].index) == ["oven_3", "oven_4", "refrigerator", "all plugs"]
    assert names["scores"].loc["refrigerator", "error"] < 0.05
    assert names["refit_scores"].loc["all plugs", "error"] < 0.05
    assert_allclose(names["redd"]["power_w"][-20_000:], HOME.house_w[-20_000:], atol=0.02)
    assert names["redd"]["plug:oven"].mean() == pytest.approx(KETTLE.mean(), rel=0.02)
    assert list(names["dale"].filter(like="plug:")) == ["plug:kettle"]
    assert names["mae"] < 3 and names["nep"] < 0.05 and names["f1"] > 0.95
    assert names["unnamed"].devices


def test_the_figures_are_the_command_lines(recording, tmp_path):
    path, frame = tmp_path / "library.yaml", edged.read(recording)
    command("learn", recording, "--library", path)
    library = edged.learn(frame)
    assert library.devices == edged.read_library(path).devices

    command("replay", recording, "--library", path, "--every", "frame", "--out", tmp_path)
    parts = edged.disaggregate(frame, library)
    assert parts.index.equals(frame.index)
    assert_allclose(parts, pd.read_csv(tmp_path / "estimates.csv")[parts.columns], atol=0.11)

    overall = edged.score(frame, path).loc["all plugs"]
    said = command("score", recording, "--library", path)
    assert f"Error {overall['error']:.3f} settled, {overall['live_error']:.3f} live" in said

    command("discover", recording, "--library", tmp_path / "found.yaml")
    edged.write_library(edged.discover(frame), tmp_path / "ours.yaml")
    assert edged.read_library(tmp_path / "ours.yaml").devices == edged.read_library(tmp_path / "found.yaml").devices


def test_a_frame_of_ones_own_may_be_unsorted_and_have_holes():
    frame, library = frame_of(power_w=HOME.house_w, note="text")[:3000], plain_library(kettle=2000)
    frame.iloc[100, 0] = np.nan
    shuffled = frame.sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="skipped 1 row"):
        parts = edged.disaggregate(shuffled, library)
    assert parts.index.equals(shuffled.index)
    assert_allclose(parts.sum(axis=1, skipna=False), shuffled["power_w"])
    assert parts["kettle"].mean() == pytest.approx(KETTLE[:3000].mean(), rel=0.05)


def test_a_meters_rows_keep_their_times_and_both_directions(tmp_path):
    rows = "".join(f"2026-06-13 0{hour}:00,0.5,0.25\n" for hour in range(3))
    (tmp_path / "meter.csv").write_text("Start,In,Out\n" + rows)
    frame = edged.read([tmp_path / "meter.csv"], timezone="Europe/Berlin", import_="In", export="Out", unit="kWh")
    assert frame.index[0] == pd.Timestamp("2026-06-13 00:00+02:00")
    assert frame.iloc[0].to_dict() == {"power_w": 250, "house_w": 500, "netted_w": 250}
    assert "import 1.500 kWh, export 0.750 kWh" in frame.attrs["understood"]
    assert edged.disaggregate(frame, edged.Library()).sum(axis=1).tolist() == [500] * 3


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"power_w": [1, 2]}), "DatetimeIndex"),
        (frame_of(power_w=HOME.house_w)[:0], "empty"),
        (frame_of(power_w="high"), "power_w is not all numbers"),
        (frame_of(voltage_v=230.0), "the frame: no column of power"),
        (frame_of(power_w=HOME.house_w), "no plug:<id> column"),
    ],
)
def test_a_frame_that_cannot_be_used_is_refused(frame, message):
    with pytest.raises(edged.InputError, match=message):
        edged.learn(frame)


def test_the_plot_stacks_the_parts_up_to_the_house(recording):
    axes = edged.plot(edged.disaggregate(edged.read(recording), plain_library(kettle=2000, fridge=120)))
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [
        "unexplained",
        "fridge",
        "kettle",
        "always_on",
    ]
    assert axes.dataLim.ymax == pytest.approx(HOME.house_w.max(), rel=0.02)
    assert len(axes.collections[0].get_paths()) == 2  # on each side of the gap


def test_neither_the_package_nor_the_daemon_loads_pandas_or_the_reader_of_recordings():
    code = "import sys, edged, edged.app.cli.run, edged.app.daemon.serve; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert {"pandas", "edged.io.recordings", "edged.pipeline"} & set(loaded) == {"edged.pipeline"}
