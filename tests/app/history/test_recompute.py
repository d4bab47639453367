"""The past under a library that has changed."""

import sqlite3
from datetime import date

import numpy as np
import pytest

from edged.app.daemon.scheduled import recompute_job
from edged.app.history.recompute import recompute
from edged.io.library import write_library
from edged.io.store import resplit, signal
from edged.io.store.packing import StoredBlock
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.edits import edits
from edged.simulation import Home
from rigs.daemons import KETTLE_AND_TOASTER, Rig, at, write_settings
from rigs.histories import BILLING, command, deliver_all, exported, finish_jobs, total, write_recording

A_KETTLE_IN_SIX_HOURS = [100] * 100 + [2100] * 6 + [100] * 614  # 0.1 kWh, at 30 s


def live_days(rig, days):
    rig.feed(A_KETTLE_IN_SIX_HOURS * 4 * days, per_step=720)
    rig.daemon.commit()


def by_day(rig, part):
    return [round(day.kwh.get(part, 0), 2) for day in rig.periods("day", closed=False)]


def test_a_new_appliance_gets_its_earlier_runs_and_nothing_measured_or_published_changes(tmp_path, influxd):
    settings = write_settings(tmp_path, Library(), database=influxd, influxdb={"every_s": 3600}, billing=BILLING)
    with Rig(settings, at("2026-03-02T00:00"), 30, jobs=lambda daemon: [recompute_job(daemon)]) as rig:
        live_days(rig, 2)
        rig.feed([100] * 10 + [2100] * 6 + [100] * 10)  # in the quarter-hour that is still open
        rig.daemon.settle()
        house_kwh, totals_wh = [q.kwh["house"] for q in rig.periods("quarter_hour", closed=False)], rig.totals_wh
        command("teach", "Kettle", "--watts", 2000, "--config", settings)
        finish_jobs(rig)
        assert by_day(rig, "kettle") == [0.4, 0.4, 0.1]
        assert [q.kwh["house"] for q in rig.periods("quarter_hour", closed=False)] == house_kwh
        assert rig.totals_wh == totals_wh
        with rig.config.household.read_ledger() as ledger:
            assert [run.length_s for run in ledger.runs("kettle")] == [180] * 9
        for forgotten in (False, True):
            if forgotten:
                command("teach", "kettle", "--forget", "--config", settings)
                finish_jobs(rig)
            deliver_all(rig)
            kwh = {row["device"]: row["sum"] for row in influxd.query("SELECT sum(kwh) FROM edged_day GROUP BY device")}
            assert kwh["kettle"] == pytest.approx(0 if forgotten else 0.8, abs=0.01)
            assert kwh["kettle"] + kwh["always_on"] + kwh["unexplained"] == pytest.approx(kwh["house"])


def test_the_newest_days_come_first_and_the_rest_follow_after_a_kill(tmp_path):
    with Rig(write_settings(tmp_path, Library()), at("2026-03-02T00:00"), 30) as rig:
        live_days(rig, 10)
        rig.stop()
    write_library(rig.config.library_path, KETTLE_AND_TOASTER)

    def die(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recompute(rig.config.household, advance=die)
    assert by_day(rig, "kettle") == [0] * 2 + [0.4] * 8
    assert recompute(rig.config.household) == 2
    assert by_day(rig, "kettle") == [0.4] * 10
    assert recompute(rig.config.household) == 0


def test_a_stretch_that_fails_halfway_changes_nothing(tmp_path, monkeypatch):
    with Rig(write_settings(tmp_path, Library()), at("2026-03-02T00:00"), 30) as rig:
        live_days(rig, 2)
        rig.stop()
    write_library(rig.config.library_path, KETTLE_AND_TOASTER)

    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(resplit.tables, "add_events", full)
    assert "disk is full" in command("recompute", "--config", tmp_path / "config.yaml", status=2)
    assert by_day(rig, "kettle") == [0, 0]


def test_days_with_no_kept_signal_stay_as_they_are_and_a_backup_has_the_signal(tmp_path):
    with Rig(write_settings(tmp_path, Library(), storage={"recordings_days": 0}), at("2026-03-02T00:00"), 30) as rig:
        live_days(rig, 1)
        rig.feed([100] * 70)
        rig.stop()
        with rig.history() as history:
            assert not history.connection.execute("SELECT * FROM signal").fetchall()
    with Rig(settings := write_settings(tmp_path, Library()), rig.now_s, 30) as rig:
        live_days(rig, 1)
        command("backup", tmp_path / "backup", "--config", settings)
    new = write_settings(tmp_path / "new", None)
    command("restore", tmp_path / "backup", "--config", new)
    command("teach", "Kettle", "--watts", 2000, "--config", new)
    command("recompute", "--config", new)
    assert [round(float(day["kettle_kwh"]), 2) for day in exported(new)["days"]] == [0, 0.4, 0]


def test_a_fast_node_s_days_are_split_at_the_full_rate_while_their_recordings_last(tmp_path):
    with Rig(settings := write_settings(tmp_path, Library()), period_s=0.25) as rig:
        rig.feed([100] * 410 + [2100] * 252 + [100] * 400, per_step=100)
        rig.stop()
    write_library(rig.config.library_path, KETTLE_AND_TOASTER)
    command("recompute", "--config", settings)
    on, off = (float(event["time"]) for event in exported(settings)["events"])
    assert off - on == pytest.approx(63, abs=0.5)
    recordings_in(rig.config.recordings_dir)[0].write_bytes(b"damaged")
    command("recompute", "--config", settings)
    assert total(exported(settings)["days"], "kettle_kwh") == pytest.approx(0.035, rel=0.1)


def test_a_retired_appliance_keeps_its_past_beside_the_one_that_replaced_it(tmp_path):
    with Rig(settings := write_settings(tmp_path), at("2026-03-02T00:00"), 30) as rig:
        live_days(rig, 3)
        rig.stop()
    command("teach", "kettle", "--rename", "Old kettle", "--config", settings)
    command("teach", "kettle", "--retire", "2026-03-04", "--config", settings)
    command("teach", "New kettle", "--watts", 2000, "--config", settings)
    command("recompute", "--config", settings)
    assert (by_day(rig, "kettle"), by_day(rig, "new_kettle")) == ([0.4, 0.4, 0], [0, 0, 0.4])
    assert "retired on 2026-03-04" in command("teach", "--config", settings)
    assert edits.restore(rig.config.household.library(), "kettle").in_use_on(date(2026, 3, 5)).wholes.keys() >= {
        "kettle"
    }


def test_a_name_or_a_merge_needs_no_recompute_and_a_refit_only_of_the_last_days():
    found = Device.from_wattage("load_1", 500).model_copy(update={"discovered": True})
    library = KETTLE_AND_TOASTER.with_devices([found])
    assert (
        edits.merge(edits.rename(library, "toaster", "Grill"), "toaster", "kettle").fingerprint()
        == library.fingerprint()
    )
    refitted = library.with_devices([found.model_copy(update={"modes": Device.from_wattage("a", 520).modes})])
    assert [a == b for a, b in zip(refitted.fingerprint(), library.fingerprint(), strict=True)] == [True, False]


def test_a_year_of_the_signal_with_solar_four_plugs_and_a_wandering_clock_is_under_60_mb():
    random, home = np.random.default_rng(0), Frames.join(list(Home(0).frames(1.8e9, 1.8e9 + signal.BLOCK_S, 1)))
    solar_w = 2000 + random.normal(0, 20, len(home)).cumsum().clip(-2000)
    frames = Frames.of(
        (home.time_s + random.uniform(0, 0.01, len(home))).round(5),
        home.house_w,
        random.normal(1, 0.002, len(home)),
        grid_w=home.house_w - solar_w,
        solar_w=solar_w,
        doubt_w=0.02 * solar_w,
        voltage_v=home.voltage_v,
        current_a=home.current_a,
        reactive_var=home.reactive_var,
        plugs_w=dict(list(home.plugs_w.items())[:4]),
    )
    assert len(StoredBlock(signal.compact(frames), {}).pack()) * signal.BLOCKS_PER_DAY * 366 < 55e6


def test_score_counts_a_merged_device_as_part_of_its_appliance(tmp_path):
    plug_w = np.repeat([0, 2000, 0, 800, 0], 30)
    path = write_recording(tmp_path / "day.csv", 1.8e9 + 10 * np.arange(150), 100 + plug_w, kettle=plug_w)
    write_library(tmp_path / "library.yaml", edits.merge(KETTLE_AND_TOASTER, "toaster", "kettle"))
    assert "Error 0.0" in command("score", path, "--library", tmp_path / "library.yaml")
