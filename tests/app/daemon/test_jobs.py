import numpy as np
import pytest

from edged.app.daemon.chores import chores
from edged.app.daemon.jobs import REST_S, Job
from edged.app.daemon.plug_lessons import latest_frames, thinned
from edged.io.library import read_library
from edged.meter.frames import Frames
from tests.support.daemons import Rig, write_settings
from tests.support.programs import wait_for


def run_next_job(rig):
    rig.idle(REST_S)
    assert rig.daemon.schedule.busy
    wait_for(lambda: rig.step() or not rig.daemon.schedule.busy, "the job")


def test_jobs_take_turns_keep_their_schedule_across_a_restart_and_may_fail(tmp_path, caplog):
    results = []
    jobs = [Job("broken", 86_400, ["no_such_module"], results.append), Job("fine", 3600, ["this"], results.append)]
    with Rig(write_settings(tmp_path), jobs=lambda _: jobs) as rig:
        run_next_job(rig)
        run_next_job(rig)
        rig.stop()
        rig.start()
        rig.idle(3400)
        assert not rig.daemon.schedule.busy
        rig.now_s += 200
        run_next_job(rig)
    assert [text.splitlines()[0] for text in results] == ["The Zen of Python, by Tim Peters"] * 2
    assert "broken ended with status 1" in caplog.text


@pytest.mark.parametrize("share", [False, True])
def test_gemello_features_go_to_influxdb_and_upstream_only_if_the_owner_says_so(tmp_path, mosquitto, influxd, share):
    heard = mosquitto.listen("edged/flat7/#")
    settings = write_settings(tmp_path, broker=mosquitto, database=influxd, gemello={"rooms": 4, "share": share})
    with Rig(settings, jobs=lambda daemon: chores(daemon, settings)) as rig:
        wait_for(lambda: heard.texts("edged/flat7/status"))
        run_next_job(rig)
        rig.stop()
        wait_for(lambda: heard.texts("edged/flat7/status")[-1] == "offline")
    assert [(row["home"], row["rooms"]) for row in influxd.query("SELECT * FROM edged_ami")] == [("flat7", 4)]
    assert [export["features"]["rooms"] for export in heard.json("edged/flat7/gemello")] == [4] * share


def test_an_appliance_is_learnt_from_its_clamp_and_found_once_the_clamp_has_gone(tmp_path):
    settings = write_settings(tmp_path, None, channels={"plugs": {"heater": "emontx.2"}})
    with Rig(settings, jobs=lambda daemon: chores(daemon, settings)[1:]) as rig:
        rig.daemon.schedule.ran_s["plugs"] = rig.now_s
        for _ in range(6):
            for heater_w in (0, 1500, 0):
                rig.feed([200 + heater_w] * 40, per_step=40, p2_w=float(heater_w))
        assert rig.totals_wh["heater"] == pytest.approx(1000)
        rig.stop()
        rig.now_s += 86_400
        rig.start()
        run_next_job(rig)
        rig.stop()
    assert [device.id for device in read_library(rig.config.library_path).devices] == ["heater"]
    with Rig(write_settings(tmp_path, None), rig.now_s) as rig:
        rig.feed([200] * 40 + [1700] * 40 + [200] * 40, per_step=40)
        rig.daemon.settle()
        assert rig.totals_wh["heater"] == pytest.approx(1000 * 7 / 6, rel=0.01)


@pytest.mark.parametrize("slow_frames", [30, 3000])
def test_only_the_fast_frames_of_a_mixed_recording_are_averaged_for_learning(slow_frames):
    span_s = np.repeat([10.0, 0.08], [slow_frames, 300])
    frames = Frames.of(span_s.cumsum(), np.arange(len(span_s)), span_s)
    thin = thinned(frames)
    assert thin.span_s == pytest.approx([10] * slow_frames + [0.24] * 100)
    assert thin.house_w @ thin.span_s == pytest.approx(frames.house_w @ span_s)


def test_a_damaged_recording_does_not_keep_the_others_from_being_learnt(tmp_path):
    with Rig(write_settings(tmp_path)) as rig:
        rig.feed([200] * 40)
        rig.stop()
    intact = latest_frames(rig.config.recordings_dir)
    (rig.config.recordings_dir / "2001-01-01T000000.000000Z.csv.gz").write_bytes(b"\x1f\x8b not what it was")
    assert len(latest_frames(rig.config.recordings_dir)) == len(intact) > 0
