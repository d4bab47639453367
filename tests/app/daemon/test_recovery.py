"""Kills, outages and bad disks, on simulated time."""

import gzip
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edged.app.daemon.findings import findings
from edged.io.recordings import read_recordings
from edged.io.store.database import PAGE_BYTES, sole_use
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from edged.meter.meter import Arrival
from rigs.daemons import Rig, at, no_room, write_settings
from rigs.histories import command, deliver_all, tables, total
from rigs.mock_influx import MockInflux
from rigs.programs import wait_for

ENERGY = "edged/flat7/energy"


def recorded(rig):
    return Frames.join(list(read_recordings(recordings_in(rig.config.recordings_dir))))


def parts_wh(totals_wh):
    return sum(totals_wh.get(part, 0) for part in ("kettle", "toaster", "always_on", "unexplained"))


def test_a_total_is_published_only_once_saved_and_never_falls_across_a_kill(tmp_path, mosquitto):
    heard = mosquitto.listen(ENERGY)
    with Rig(write_settings(tmp_path, broker=mosquitto), period_s=1) as rig:
        rig.feed([3600] * 25)
        wait_for(lambda: [told for told in heard.json(ENERGY) if told["house"] >= 0.017])
        assert rig.totals_wh["house"] == pytest.approx(24)
        rig.kill()
        before = len(heard.messages)
        rig.start()
        wait_for(lambda: len(heard.messages) > before)
        saved_wh = rig.totals_wh["house"]
    totals_kwh = [told["house"] for told in heard.json(ENERGY)]
    assert totals_kwh == sorted(totals_kwh)
    assert totals_kwh[-1] == totals_kwh[before - 1] == pytest.approx(saved_wh / 1000)
    assert totals_kwh[0] > 0


@pytest.mark.parametrize("frames_before", range(300, 420, 37))
def test_a_kill_loses_ten_seconds_at_most_and_the_unsettled_frames_are_settled(tmp_path, frames_before):
    with Rig(write_settings(tmp_path), period_s=0.08) as rig:
        rig.feed([100] * 100 + [2100] * (frames_before - 100), per_step=12)
        measured_wh = rig.totals_wh["house"]
        rig.kill()
        rig.start()
        assert 0 <= measured_wh - rig.totals_wh["house"] <= 2100 * 10 / 3600
        assert parts_wh(rig.totals_wh) == pytest.approx(rig.totals_wh["house"])
        assert rig.totals_wh["kettle"] > 0.8 * rig.totals_wh["house"]
        frames = recorded(rig)
        assert frames.house_w @ frames.span_s / 3600 == pytest.approx(rig.totals_wh["house"], rel=1e-5)


def test_a_doubtful_switch_from_before_a_kill_is_still_given_to_its_appliance(tmp_path):
    with Rig(write_settings(tmp_path)) as rig:
        rig.feed([100] * 20 + [2100] * 18 + [100] * 5)
        rig.kill()
        rig.start()
        assert rig.totals_wh["kettle"] == pytest.approx(100, rel=0.03)


def test_a_recording_torn_by_a_power_cut_is_mended(tmp_path):
    with Rig(write_settings(tmp_path)) as rig:
        rig.feed(range(100, 150))
        rig.kill()
        (path,) = recordings_in(rig.config.recordings_dir)
        path.write_bytes(path.read_bytes() + gzip.compress(b"1,2,3\n" * 99)[:-9] + bytes(4096))
        rig.start()
    assert len(gzip.decompress(path.read_bytes()).splitlines()) == 1 + 49
    assert recorded(rig).house_w.tolist() == list(range(101, 150))


def test_a_recording_that_is_removed_meanwhile_begins_again_with_a_header(tmp_path):
    with Rig(write_settings(tmp_path)) as rig:
        rig.feed([100] * 40)
        recordings_in(rig.config.recordings_dir)[0].unlink()
        rig.feed([200] * 5)
        rig.stop()
    assert recorded(rig).house_w.tolist()[-5:] == [200] * 5


def test_counters_fill_a_stop_across_the_end_of_a_month(tmp_path):
    with Rig(write_settings(tmp_path), at("2026-01-31T23:49")) as rig:
        rig.counts = True
        rig.feed([1200] * 6)
        before_wh = rig.totals_wh["house"]
        rig.stop()
        rig.feed([1200] * 179)
        rig.start()
        rig.feed([1200])
        assert rig.totals_wh["house"] - before_wh == pytest.approx(600, abs=1)
        for _ in range(2):
            rig.feed([1200] * 5)
            rig.stop()
            rig.start()
    january, february = rig.periods("month", closed=False)
    assert (january.label, february.label) == ("2026-01", "2026-02")
    assert january.estimated_kwh == pytest.approx(0.2, abs=0.001)
    assert february.estimated_kwh == pytest.approx(0.4, abs=0.005)
    assert january.kwh["unexplained"] >= january.estimated_kwh
    assert january.coverage < 61 / (31 * 86_400)


def test_two_days_without_the_database_lose_no_point_and_never_pause_mqtt(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/power")
    with MockInflux() as database:
        database.status = 503
        settings = write_settings(tmp_path, None, broker=mosquitto, database=database, influxdb={"every_s": 0})
        with Rig(settings) as rig:
            start_s = rig.now_s
            rig.feed([500])
            for day in range(2):
                wait_for(lambda: not rig.daemon.outputs.problems()["mqtt"])
                rig.feed([500] * (8640 + day), per_step=360)  # the first reading of each run has no span
                wait_for(lambda day=day: len(heard.messages) >= 24 * (day + 1))
                rig.stop()
                rig.start()
            assert not database.stored
            database.status = None
            rig.deliver()
            assert rig.daemon.store.backlogs()["influxdb"] == (0, 0, 0, 0)
    expected_s = np.delete(start_s + 10 * np.arange(2, 17_283), 8640).tolist()
    assert len(expected_s) == 17_280
    for field in ("live_w", "settled_w"):
        assert database.times_s("edged_power,device=house", field) == expected_s


def test_a_database_that_hangs_holds_up_neither_the_input_nor_the_broker(tmp_path, mosquitto):
    heard = mosquitto.listen("edged/flat7/quarter_hour")
    with MockInflux() as database, Rig(write_settings(tmp_path, broker=mosquitto, database=database)) as rig:
        database.open.clear()
        rig.feed([400] * 100, per_step=10)
        wait_for(lambda: rig.step() or heard.messages)
        assert database.requests
        assert not database.stored


def test_what_closed_while_the_broker_was_away_arrives_when_it_is_back(tmp_path, mosquitto):
    mosquitto.stop()
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        rig.feed([100] * 20 + [2100] * 20 + [100] * 200, per_step=20)
        rig.kill()
        mosquitto.start()
        heard = mosquitto.listen("edged/#")
        rig.start()
        rig.deliver()
        wait_for(lambda: len(heard.json("edged/flat7/quarter_hour")) == 2)
    assert [(event["device"], event["mode"]) for event in heard.json("edged/flat7/event")] == [
        ("kettle", "on"),
        ("kettle", "off"),
    ]
    assert heard.json("edged/flat7/quarter_hour")[0]["kwh"]["kettle"] == pytest.approx(2000 * 200 / 3.6e6, rel=0.03)


def test_a_full_disk_is_reported_once_holds_back_totals_and_costs_nothing_once_there_is_room(
    tmp_path, mosquitto, caplog
):
    heard = mosquitto.listen("edged/#")
    with Rig(write_settings(tmp_path, broker=mosquitto)) as rig:
        rig.feed([360] * 11)
        wait_for(lambda: heard.json(ENERGY) and heard.json(ENERGY)[-1]["house"] == 0.01)
        with no_room():
            rig.feed([360] * 89 + [720] * 5)
        wait_for(lambda: [power for power in heard.json("edged/flat7/power") if power["house"] == 720])
        assert heard.json(ENERGY)[-1]["house"] == 0.01
        assert caplog.text.count("cannot save") == 1
        rig.feed([360])
        rig.kill()
        rig.start()
        assert rig.totals_wh["house"] == pytest.approx(110)
        assert len(recorded(rig)) == 105
        assert len(rig.periods("quarter_hour")) == 1


def test_a_damaged_database_is_kept_aside_and_the_totals_go_on(tmp_path, caplog):
    with Rig(write_settings(tmp_path)) as rig:
        rig.feed([360] * 11)
        rig.stop()
        (tmp_path / "state/edged.db").write_bytes(b"rubbish" * 1000)
        rig.start()
        rig.feed([360] * 11)
        rig.stop()
        rig.start()
        assert rig.totals_wh["house"] == pytest.approx(20)
    assert (tmp_path / "state/edged.damaged-1.db").read_bytes() == b"rubbish" * 1000
    assert "is damaged" in caplog.text


def test_history_and_backlog_are_salvaged_from_a_database_with_a_damaged_table(tmp_path):
    path = tmp_path / "state/edged.db"
    with MockInflux() as database, Rig(write_settings(tmp_path, database=database)) as rig:
        database.status = 503
        rig.feed([360] * 300, per_step=10)
        rig.stop()
        with closing(sqlite3.connect(path)) as connection:
            (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'state'").fetchone()
        with path.open("r+b") as file:
            file.seek((page - 1) * PAGE_BYTES)
            file.write(b"\xff" * PAGE_BYTES)
        damaged, database.status = path.read_bytes(), None
        rig.start()
        assert rig.totals_wh["house"] == pytest.approx(299)
        rig.stop()
        assert len(rig.periods("quarter_hour")) == 3
    assert len(database.times_s("edged_power,device=house", "settled_w")) == 2 * 299
    assert (tmp_path / "state/edged.damaged-1.db").read_bytes() == damaged


def solar_home(folder):
    return write_settings(folder, nodes={"roof": {"serial": "roof"}}, channels={"solar": ["roof.1"]})


def with_solar(rig, powers_w, solar_w):
    """The house's powers. With None, the solar node is silent and it is night."""
    arrivals = []
    for power_w in powers_w:
        rig.now_s, rig.seq = rig.now_s + 10, rig.seq + 1
        at_s = rig.now_s - rig.booted_s
        arrivals += [Arrival("roof", at_s - 0.01, {"seq": rig.seq, "p1_w": solar_w})] * (solar_w is not None)
        arrivals.append(Arrival("emontx", at_s, {"seq": rig.seq, "p1_w": power_w - (solar_w or 0.0)}))
        if len(arrivals) > 20:
            arrivals = rig.step(arrivals)
    rig.step(arrivals)


def test_a_silent_solar_node_is_reported_and_splitting_goes_on_in_a_bounded_journal(tmp_path):
    with Rig(settings := solar_home(tmp_path)) as rig:
        with_solar(rig, [100] * 50, 1521.0)
        assert rig.daemon.outputs.supply.by_name["export"] == 1421
        with_solar(rig, ([100] * 342 + [2100] * 18) * 10 + [100] * 20, None)
        assert (rig.daemon.outputs.supply.by_name["import"], rig.daemon.outputs.supply.by_name["export"]) == (100, 0)
        assert any(finding.level == "problem" and "solar" in finding.subject for finding in findings(rig.daemon))
        with sole_use(rig.config.state_dir):
            assert "solar or battery node is silent" in command("status", "--config", settings, status=1)
        rig.daemon.commit(record=True)
        assert len(rig.daemon.store.frames_after(0)) < 400
        with_solar(rig, [100] * 30, 0.0)
        assert not rig.daemon.warnings()
        rig.kill()
        rig.start()
        assert parts_wh(rig.totals_wh) == pytest.approx(rig.totals_wh["house"])
        assert rig.totals_wh["kettle"] == pytest.approx(1000, rel=0.03)
        command("replay", *recordings_in(rig.config.recordings_dir), "--config", settings, "--out", tmp_path / "out")
        assert total(tables(tmp_path / "out")["days"], "kettle_kwh") == pytest.approx(
            rig.totals_wh["kettle"] / 1000, 1e-3
        )


def test_one_impossible_power_adds_nothing_and_is_counted(tmp_path):
    with Rig(settings := write_settings(tmp_path)) as rig:
        rig.feed([360] * 50 + [2_147_483_647] + [360] * 50)
        assert rig.totals_wh["house"] == pytest.approx(100)
        assert [finding.text for finding in findings(rig.daemon) if "100,000 W" in finding.text] != []
        with sole_use(rig.config.state_dir):
            assert "1 since the start" in command("status", "--config", settings, status=1)  # long ago


@pytest.mark.parametrize("counts", [False, True])
def test_restoring_an_old_backup_overwrites_no_good_day_in_influxdb(tmp_path, influxd, counts):
    settings = write_settings(tmp_path, database=influxd, influxdb={"every_s": 3600})
    with Rig(settings, period_s=60) as rig:
        rig.counts = counts
        rig.feed([700] * 1440, per_step=120)
        deliver_all(rig)
        command("backup", tmp_path / "backup", "--config", settings)
        rig.feed(([200] * 720 + [1200] * 720) * 3, per_step=120)
        rig.stop()
        queries = [
            f"SELECT * FROM edged_{kind} WHERE time < {int(rig.now_s - 900)}s" for kind in ("quarter_hour", "day")
        ]
        good = list(map(influxd.query, queries))
        command("restore", tmp_path / "backup", "--config", settings)
        rig.start()
        rig.feed([700] * 60)
        command("teach", "toaster", "--merge-into", "kettle", "--config", settings)
        rig.feed([700] * 60)
        deliver_all(rig)
    for query, rows in zip(queries, good, strict=True):
        house_kwh = [[row["kwh"] for row in some if row["device"] == "house"] for some in (rows, influxd.query(query))]
        assert house_kwh[0] == house_kwh[1] != []
    assert influxd.query(f"SELECT * FROM edged_quarter_hour WHERE time > {int(rig.now_s - 5400)}s")


def test_a_typo_in_the_library_stops_no_start_and_any_edit_can_be_undone(tmp_path):
    with Rig(settings := write_settings(tmp_path)) as rig:
        path = rig.config.library_path
        command("teach", "kettle", "--rename", "Urn", "--config", settings)
        rig.stop()
        path.write_text(path.read_text() + "colour: red\n")
        rig.start()
        rig.feed([100] * 20 + [2100] * 18 + [100] * 20)
        rig.daemon.settle()
        assert rig.totals_wh["kettle"] == pytest.approx(100, rel=0.03)
        assert any("colour: unknown key" in finding.text for finding in findings(rig.daemon))
    for name in ("Urn", "Kettle"):
        command("teach", "--undo", "--config", settings)
        assert name in command("teach", "--config", settings)
    assert "no earlier revision" in command("teach", "--undo", "--config", settings, status=2)
    assert any("colour: red" in kept.read_text() for kept in path.with_suffix(".revisions").iterdir())


@pytest.mark.parametrize("words", [("teach", "kettle", "--forget"), ("export", "--out", "{}/out"), ("backup", "{}/b")])
def test_a_command_on_a_full_disk_says_so_and_changes_nothing(tmp_path, words):
    with Rig(settings := write_settings(tmp_path)) as rig:
        rig.feed([100] * 100)
        before = rig.config.library_path.read_text()
        with no_room():
            said = command(*(word.format(tmp_path) for word in words), "--config", settings, status=2)
    assert "cannot" in said
    assert rig.config.library_path.read_text() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.yaml", "state"]
