import csv
import gzip
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.io.library import write_library
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from rigs.programs import free_port

START_S = 1_768_392_000  # 2026-01-14 12:00 UTC
SETTINGS = """
home: {id: flat7, timezone: Europe/Berlin}
state_dir: state
nodes: {emontx: {serial: /dev/ttyUSB0}}
"""


class Folder:
    def __init__(self, path):
        self.path, self.out = path, path / "out"

    def write(self, name, text):
        (self.path / name).write_text(text)
        return self.path / name

    def replay(self, *words, status=0):
        result = CliRunner().invoke(main, ["replay", *map(str, words), "--out", str(self.out)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def table(self, name):
        return list(csv.DictReader((self.out / name).read_text().splitlines()))

    def column(self, name, column):
        return np.array([float(row[column]) for row in self.table(name)])


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def kettle(folder):
    """Half an hour at 1 s, with 100 Wh of kettle and a 60 W lamp on a plug."""
    rows = (f"{START_S + s},{160 + 2000 * (300 < s <= 480)},60\n" for s in range(1801))
    write_library(folder.path / "library.yaml", Library().with_devices([Device.from_wattage("kettle", 2000)]))
    return (
        folder.write("day.csv", "time,power_w,plug:lamp\n" + "".join(rows)),
        "--library",
        folder.path / "library.yaml",
    )


def test_replay_writes_estimates_events_and_totals(folder, kettle):
    assert "kettle" in folder.replay(*kettle, "--timezone", "Asia/Kolkata")
    assert list(folder.table("estimates.csv")[0]) == ["time", "house", "kettle", "always_on", "unexplained"]
    assert folder.column("estimates.csv", "time").tolist() == list(range(START_S, START_S + 1800, 5))
    assert folder.column("estimates.csv", "kettle").sum() * 5 / 3600 == pytest.approx(100, rel=0.01)
    on, off = folder.table("events.csv")
    assert list(on) == ["time", "device", "mode", "watts", "confidence"]
    assert (on["device"], off["mode"], float(on["time"])) == ("kettle", "off", pytest.approx(START_S + 300, abs=1))
    quarters, (month,) = folder.table("quarter_hours.csv"), folder.table("months.csv")
    assert [quarter["start"] for quarter in quarters] == ["2026-01-14T17:30:00+05:30", "2026-01-14T17:45:00+05:30"]
    assert list(month)[:7] == ["month", "coverage", "house_kwh", "import_kwh", "export_kwh", "solar_kwh", "kettle_kwh"]
    assert (month["month"], float(month["house_kwh"])) == ("2026-01", pytest.approx(0.18))


@pytest.mark.parametrize("settle", [[], ["--settle", "0"]])
def test_every_frame_gives_a_row_at_each_frames_time_whose_parts_add_up(folder, kettle, settle):
    folder.replay(*kettle, "--every", "frame", *settle)
    time_s, house_w, *parts_w = np.loadtxt(folder.out / "estimates.csv", delimiter=",", skiprows=1).T
    assert time_s.tolist() == list(range(START_S, START_S + 1801))
    assert np.abs(sum(parts_w) - house_w).max() < 0.02 and np.min(parts_w) >= 0


def test_export_does_not_subtract_from_import(folder):
    rows = (f"{START_S + s},{'1200,0' if s <= 450 else '-2000,2500'}\n" for s in range(901))
    folder.replay(folder.write("sun.csv", "time,power_w,solar_w\n" + "".join(rows)))
    (quarter,) = folder.table("quarter_hours.csv")
    energies_wh = [1000 * float(quarter[f"{name}_kwh"]) for name in ("import", "export", "solar", "house")]
    assert energies_wh == pytest.approx([150, 250, 312.5, 212.5])


def test_a_meters_rows_give_totals_only_and_keep_their_times(folder, kettle):
    times_s = list(range(1_709_247_600, 1_711_922_400, 1800))  # March 2024 in Berlin
    meter = folder.write("meter.csv", "start,kW\n" + "".join(f"{s},1\n" for s in times_s))
    assert "totals only" in folder.replay(meter, *kettle[1:], "--timezone", "Europe/Berlin")
    (month,) = folder.table("months.csv")
    assert [float(month[name]) for name in ("coverage", "house_kwh", "kettle_kwh")] == [1, 743, 0]
    assert folder.column("estimates.csv", "time").tolist() == times_s


def test_the_settings_give_the_zone_the_tariff_and_the_metered_plugs(folder, kettle):
    rest = "channels: {grid: [emontx.1], plugs: {lamp: emontx.2}}\nbilling: {tariffs: [{price_per_kwh: 0.5}]}"
    folder.replay(*kettle, "--config", folder.write("config.yaml", SETTINGS + rest))
    assert set(folder.column("estimates.csv", "lamp")) == {60}
    assert folder.table("quarter_hours.csv")[0]["start"] == "2026-01-14T13:00:00+01:00"
    assert folder.column("months.csv", "lamp_cost") == pytest.approx([0.015])


def influx_settings(folder, url):
    return folder.write("config.yaml", SETTINGS + f"channels: {{grid: [emontx.1]}}\ninfluxdb: {{url: '{url}'}}")


def test_results_reach_influxdb_at_the_recorded_times_under_a_home_of_their_own(folder, kettle, influxd):
    folder.replay(*kettle, "--config", influx_settings(folder, influxd.url))
    points = influxd.query("SELECT * FROM edged_power WHERE device = 'kettle' AND settled_w > 1000")
    assert {point["home"] for point in points} == {"flat7_replay"}
    assert (len(points), points[0]["time"]) == (36, (START_S + 300) * 1000)
    assert influxd.query("SELECT kwh FROM edged_month WHERE device = 'house'")[0]["kwh"] == pytest.approx(0.18)


def test_the_files_are_written_even_if_influxdb_is_away(folder, kettle):
    settings = influx_settings(folder, f"http://127.0.0.1:{free_port()}")
    assert "cannot be reached" in folder.replay(*kettle, "--config", settings, status=1)
    assert len(folder.table("events.csv")) == 2
    folder.replay(*kettle, "--config", settings, "--no-influxdb")


def test_bad_input_found_late_leaves_everything_as_it_was(folder, kettle):
    bad = folder.write(
        "bad.csv", "time,power_w\n" + "".join(f"{START_S + 9000 + s},{s if s < 300 else 'x'}\n" for s in range(900))
    )
    assert "bad.csv, line 302: column power_w is not a number" in folder.replay(*kettle, bad, status=2)
    assert not folder.out.exists()
    folder.replay(*kettle)
    before = {path: path.read_bytes() for path in folder.out.iterdir()}
    folder.replay(*kettle, bad, "--every", "60", status=2)
    assert {path: path.read_bytes() for path in folder.out.iterdir()} == before


def test_a_recording_is_never_overwritten_by_results(folder, kettle):
    folder.replay(*kettle)
    assert "would be overwritten" in folder.replay(folder.out / "estimates.csv", status=2)


@pytest.mark.parametrize(
    "words",
    [
        "--every 0",
        "--every nan",
        "--settle -1",
        "--timezone Mars/Base",
        "--timezone Europe",
        "--column plug:A-b=2",
        "--column x=1",
        "missing.csv",
        "--library missing.yaml",
    ],
)
def test_a_bad_option_is_refused(folder, kettle, words):
    assert words.split()[-1].split("=")[0] in folder.replay(kettle[0], *words.split(), status=2)


def test_replay_loads_none_of_the_heavy_libraries(folder, kettle):
    code = "import sys; from edged.app.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, "replay", *kettle, "--out", folder.out], text=True)
    assert not {"scipy", "control", "pandas", "sklearn", "matplotlib", "influxdb_client", "paho", "rich"} & set(
        loaded.split()
    )


def test_real_recordings_replay_as_they_are(folder, shared):
    output = folder.replay(shared / "data/recordings/currentcost_6s_dirty.dat.gz")
    assert "skipped 1 row (line 6638)" in output
    assert 0.3 < folder.column("months.csv", "coverage")[0] * 31 / 7.8 < 0.9  # 7.8 days, with dropouts

    legs = shared / "data/recordings/emonlibcm_10hz_two_legs.csv"
    folder.replay(legs, "--grid", "W1+W2", "--every", "frame")
    assert folder.column("estimates.csv", "house") == pytest.approx(
        np.loadtxt(legs, delimiter=",", skiprows=1)[:, [3, 6]].sum(1)
    )


def test_real_years_replay_as_they_are(folder, shared):
    solar_home = shared / "data/years/ausgrid_customer12.csv.gz"
    folder.replay(solar_home, "--column", "house_w=GC", "--solar", "GG", "--unit", "kW")
    use_kwh, solar_kwh = np.loadtxt(solar_home, delimiter=",", skiprows=1, usecols=(1, 2)).sum(axis=0) / 2
    assert folder.column("months.csv", "coverage").tolist() == [1] * 12
    assert folder.column("months.csv", "house_kwh").sum() == pytest.approx(use_kwh)
    assert folder.column("months.csv", "solar_kwh").sum() == pytest.approx(solar_kwh)

    flat = shared / "data/years/smartstar_apt1_2015.csv.gz"
    folder.replay(flat, "--timezone", "America/New_York")
    assert len(folder.table("quarter_hours.csv")) == 365 * 96 - 4  # the repeated hour is there once
    assert folder.column("months.csv", "house_kwh").sum() == pytest.approx(
        np.nansum(np.genfromtxt(flat, delimiter=",", usecols=1)) / 4000
    )


def test_a_real_plugs_day_replays_as_it_is(folder, shared):
    day = shared / "data/tracebase/LaundryDryer/dev_B7E43D_2012.01.17.csv.gz"
    folder.replay(day, "--grid", "2", "--timezone", "Europe/Berlin")
    mean_w = np.mean([float(line.split(b";")[1]) for line in gzip.decompress(day.read_bytes()).splitlines()])
    assert folder.table("days.csv")[0]["day"] == "2012-01-17"
    assert folder.column("days.csv", "house_kwh")[0] == pytest.approx(mean_w * 0.024, rel=0.15)


def test_an_earlier_report_is_not_left_among_newer_results(tmp_path):
    (tmp_path / "day.csv").write_text("time,power_w\n1767225600,100\n1767225610,100\n1767225620,100\n")
    for options in (["--report"], []):
        CliRunner().invoke(main, ["replay", str(tmp_path / "day.csv"), "--out", str(tmp_path / "out"), *options])
        assert (tmp_path / "out/report.html").exists() == bool(options)


def test_another_programs_report_is_left_alone(tmp_path):
    (tmp_path / "day.csv").write_text("time,power_w\n1767225600,100\n1767225610,100\n1767225620,100\n")
    (tmp_path / "report.html").write_text("<title>My thesis</title>")
    assert CliRunner().invoke(main, ["replay", str(tmp_path / "day.csv"), "--out", str(tmp_path)]).exit_code == 0
    assert (tmp_path / "report.html").read_text() == "<title>My thesis</title>"
