import numpy as np
import pytest

from edged.app.config import read_config
from edged.app.daemon.scheduled import scheduled_jobs
from edged.app.history.learning import discover
from edged.meter.frames import Frames
from edged.simulation import Home
from rigs.at_speed import daily_kwh, loads_of_both
from rigs.daemons import Rig, at, write_settings
from rigs.seeding import seed
from tests.app.daemon.test_jobs import run_next_job


def test_a_daemon_with_no_library_finds_the_fridge_and_counts_it_without_a_restart(tmp_path):
    settings, home = write_settings(tmp_path, None), Home(appliances=2)

    def live(hours):
        for frames in home.frames(rig.now_s, rig.now_s + hours * 3600, 0.1):
            rig.feed(frames.house_w.round(), per_step=1000)

    with Rig(settings, jobs=lambda daemon: [job for job in scheduled_jobs(daemon) if job.name == "discovery"]) as rig:
        for _ in range(3):  # it has just looked, and looks again in four hours
            rig.daemon.schedule.ran_s["discovery"] = rig.now_s
            live(2)
        rig.stop()
        rig.now_s += 2 * 3600
        rig.start()
        (rig.config.recordings_dir / "2026-03-02T000000.000000Z.csv.gz").write_text("damaged")
        run_next_job(rig)
        rig.idle(1)
        rig.idle(1)
        live(2)
        rig.daemon.settle()
        (fridge,) = [device for device in rig.daemon.pipeline.library.devices if device.suggestion == "fridge"]
        assert rig.totals_wh[fridge.id] > 20


def test_a_real_daemon_with_no_library_ends_with_the_loads_that_discover_finds(tmp_path):
    start_s = at("2026-03-02T00:00")
    frames = Frames.join(list(Home(appliances=4).frames(start_s, start_s + 2 * 86_400, 0.1)))
    ours, commands = (sorted(loads, key=daily_kwh) for loads in loads_of_both(tmp_path, frames, 86_400))
    assert "fridge" in [load.suggestion for load in ours]
    assert [load.suggestion for load in ours] == [load.suggestion for load in commands]
    assert list(map(daily_kwh, ours)) == pytest.approx(list(map(daily_kwh, commands)), rel=0.15)


def test_a_load_that_is_used_once_a_week_is_found(tmp_path):
    time_s = at("2026-03-02T00:00") + np.arange(0, 28 * 86_400, 30)
    weekly_w = 1200 * ((time_s - time_s[0] - 2.4 * 86_400) % (7 * 86_400) < 1800)
    house_w = 150 + 110 * (time_s % 3300 < 1100) + weekly_w + np.random.default_rng(0).normal(0, 3, len(time_s))
    household = read_config(write_settings(tmp_path, None)).household
    list(seed(household, [Frames.of(time_s, house_w, 30)]))
    sizes_w = [max(mode.power_w for mode in load.modes.values()) for load in discover(household).devices]
    assert sorted(sizes_w) == pytest.approx([110, 1200], rel=0.03)
