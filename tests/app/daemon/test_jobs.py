from functools import partial

import pytest

from edged.app.child import Child
from edged.app.daemon.jobs import REST_S, Job
from edged.app.daemon.scheduled import scheduled_jobs
from edged.io.library import read_library
from rigs.daemons import Rig, write_settings
from rigs.programs import wait_for


def run_next_job(rig):
    rig.idle(REST_S)
    assert rig.daemon.schedule.busy
    wait_for(lambda: rig.step() or not rig.daemon.schedule.busy, "the job")


def test_jobs_take_turns_keep_their_schedule_across_a_restart_and_may_fail(tmp_path, caplog):
    results = []
    jobs = [
        Job("broken", 86_400, partial(Child, "nowhere:broken"), results.append),
        Job("fine", 3600, partial(Child, "math:sqrt", 49), results.append),
    ]
    with Rig(write_settings(tmp_path), jobs=lambda _: jobs) as rig:
        run_next_job(rig)
        run_next_job(rig)
        rig.stop()
        rig.start()
        rig.idle(3400)
        assert not rig.daemon.schedule.busy
        rig.now_s += 200
        run_next_job(rig)
    assert results == [7, 7]
    assert "broken ended with status 1" in caplog.text


@pytest.mark.parametrize("share", [False, True])
def test_gemello_features_go_to_influxdb_and_upstream_only_if_the_owner_says_so(tmp_path, mosquitto, influxd, share):
    heard = mosquitto.listen("edged/flat7/#")
    settings = write_settings(tmp_path, broker=mosquitto, database=influxd, gemello={"rooms": 4, "share": share})
    with Rig(settings, jobs=lambda daemon: scheduled_jobs(daemon)[:1]) as rig:
        wait_for(lambda: heard.texts("edged/flat7/status"))
        run_next_job(rig)
        rig.stop()
        wait_for(lambda: heard.texts("edged/flat7/status")[-1] == "offline")
    assert [(row["home"], row["rooms"]) for row in influxd.query("SELECT * FROM edged_ami")] == [("flat7", 4)]
    assert [export["features"]["rooms"] for export in heard.json("edged/flat7/gemello")] == [4] * share


def test_an_appliance_is_learnt_from_its_clamp_and_found_once_the_clamp_has_gone(tmp_path):
    settings = write_settings(tmp_path, None, channels={"plugs": {"heater": "emontx.2"}})
    with Rig(settings, jobs=lambda daemon: scheduled_jobs(daemon)[1:2]) as rig:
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
