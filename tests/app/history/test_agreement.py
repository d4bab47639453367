"""Whatever befalls the daemon, its history is that of its own signal, and every way of reading it agrees."""

import json
import random
import re
from datetime import UTC, datetime

import pytest

from edged.app.config import read_config
from edged.app.web.scene import Scene
from edged.app.web.views import view
from edged.io.store.raw import recordings_in
from edged.meter.meter import Arrival
from rigs.daemons import Rig, at, no_room, write_settings
from rigs.histories import command, deliver_all, exported, tables, total

EDITS = (
    ("Heater", "--watts", 1400),
    ("toaster", "--merge-into", "kettle"),
    ("kettle", "--not-at", "last"),
    ("toaster", "--restore"),
    ("heater", "--forget"),
    ("--undo",),
)


class Ordeal:
    """A home with solar on a node of its own, over the end of a year."""

    def __init__(self, folder, seed, influxd):
        self._folder, self._random, self._influxd, self._edits = folder, random.Random(seed), influxd, iter(EDITS)
        self.settings = self._write_settings()
        self.rig = Rig(self.settings, at("2026-12-31T09:07"), 30)
        self._stepped_s, self.delivered_kwh = 0, {}

    def run(self, *more_faults):
        self.rig.start()
        faults = [self._grid_silent, self._solar_silent, self._kill, self._new_tariff] * 2
        faults += [self._stale_boot, self._clock_leap, self._clock_back, self._clock_forward, self._spike, self._typo]
        faults += [self._full_disk] + [self._edit] * len(EDITS) + list(more_faults)
        self._random.shuffle(faults)
        for fault in faults:
            self._live(2000)
            self._live(self._random.choice([800, 1400]))
            fault()
        self._live(2000)

    def _live(self, load_w, grid=True, solar=True, lengths=None):
        rig, arrivals = self.rig, []
        lengths = lengths or [self._random.randint(*bounds) for bounds in ((20, 60), (4, 20), (20, 60))]
        for power_w in [150] * lengths[0] + [150 + load_w] * lengths[1] + [150] * lengths[2]:
            rig.now_s, rig.seq = rig.now_s + 30, rig.seq + 1
            rig.counted_wh += (power_w - 60) / 120
            at_s = rig.now_s - rig.booted_s
            arrivals += [Arrival("roof", at_s - 0.01, {"seq": rig.seq, "p1_w": 60.0})] * solar
            values = {"seq": rig.seq, "p1_w": power_w - 60.0, "e1_wh": round(rig.counted_wh)}
            arrivals += [Arrival("emontx", at_s, values)] * grid
            if self._random.random() < 0.1:
                arrivals = rig.step(arrivals)
        rig.step(arrivals)

    def _grid_silent(self):
        self._live(2000, grid=False)

    def _solar_silent(self):
        self._live(2000, solar=False)

    def _kill(self):
        self.rig.kill()
        self._live(800)
        self.rig.start()

    def _stale_boot(self):
        self.rig.kill()
        killed_s = self.rig.now_s + self._stepped_s
        self._live(800)
        self.rig.clock_error_s = self._random.choice([0, self.rig.now_s - 2 * 86_400, killed_s + 30]) - self.rig.now_s
        self.rig.start()
        self._live(2000)
        self.rig.clock_error_s = self._stepped_s

    def _clock_leap(self):
        for error_s in (self._random.choice([20 * 86_400, 20 * 3600]), 0):
            self.rig.clock_error_s = self._stepped_s + error_s
            self._live(0, lengths=(6, 0, 0))

    def _clock_back(self):
        self._step_clock(-50)

    def _clock_forward(self):
        self._step_clock(8 * 3600)

    def _step_clock(self, step_s):
        """For good. The clock has been put right by a little before, so it is known to have been set."""
        for shift_s in (5, step_s):
            self._stepped_s += shift_s
            self.rig.clock_error_s = self._stepped_s
            self._live(800)

    def _full_disk(self):
        with no_room():
            self._live(2000)
        self._live(800)

    def _spike(self):
        self.rig.step([Arrival("emontx", self.rig.now_s - self.rig.booted_s + 1, {"p1_w": 2_147_483_647.0})])

    def restore(self):
        """A backup of some hours ago. What InfluxDB has been told of those hours is kept in `delivered_kwh`."""
        deliver_all(self.rig)
        command("backup", self._folder / "backup", "--config", self.settings)
        for _ in range(self._random.randint(1, 4)):
            self._live(2000)
        deliver_all(self.rig)
        self.rig.kill()
        self.delivered_kwh = self.quarters_kwh() | self.delivered_kwh
        command("restore", self._folder / "backup", "--config", self.settings)
        self.rig.start()

    def quarters_kwh(self):
        rows = self._influxd.query("SELECT kwh FROM edged_quarter_hour WHERE device = 'house' AND kwh > 0")
        return {row["time"]: row["kwh"] for row in rows}

    def _typo(self):
        text = self.rig.config.library_path.read_text()
        self.rig.step()
        self.rig.config.library_path.write_text(text + "colour: red\n")
        self._kill()
        self._live(2000)
        self.rig.config.library_path.write_text(text)

    def _new_tariff(self):
        self.rig.stop()
        self.rig.config = read_config(self._write_settings(library=None))
        self.rig.start()

    def _edit(self):
        words = next(self._edits)
        if "--not-at" in words:
            self.rig.daemon.settle()
            with self.rig.config.household.read_ledger() as ledger:
                words = (*words[:-1], _local(ledger.runs("kettle")[-1].start_s))
        command("teach", *words, "--config", self.settings)

    def _write_settings(self, **library):
        night = {"name": f"night{self._random.randint(1, 3)}", "start": "22:00", "end": "06:00", "price_per_kwh": 0.1}
        tariff = {
            "price_per_kwh": self._random.uniform(0.2, 0.4),
            "standing_per_day": self._random.random(),
            "bands": [night],
        }
        return write_settings(
            self._folder,
            **library,
            database=self._influxd,
            influxdb={"every_s": 3600},
            home={"timezone": "Europe/Berlin"},
            nodes={"roof": {"serial": "roof"}},
            channels={"solar": ["roof.1"]},
            billing={"day": self._random.choice([1, 15]), "tariffs": [tariff]},
        )


def _local(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat()


@pytest.mark.parametrize("seed", range(3))
def test_history_equals_a_replay_of_its_signal_and_every_reader_agrees(tmp_path, influxd, seed):
    ordeal = Ordeal(tmp_path, seed, influxd)
    rig, settings, first_wh = ordeal.rig, ordeal.settings, ordeal.rig.counted_wh
    try:
        ordeal.run()
        rig.stop()
        command("recompute", "--config", settings)
        rig.start()
        deliver_all(rig)
    finally:
        rig.__exit__()
    history, recordings = exported(settings), recordings_in(rig.config.recordings_dir)
    command("replay", *recordings, "--config", settings, "--out", tmp_path / "replayed", "--report", "--no-influxdb")
    replayed = tables(tmp_path / "replayed")
    for ours, theirs in zip(history["quarter_hours"], replayed["quarter_hours"], strict=True):
        assert ours["start"] == theirs.pop("start")
        assert {name: float(ours[name]) for name in theirs} == pytest.approx(
            {n: float(x) for n, x in theirs.items()}, abs=2e-4
        )
    assert [list(event.values())[:3] for event in history["events"]] == [
        list(e.values())[:3] for e in replayed["events"]
    ]

    columns = ("house_kwh", "kettle_kwh", "bill")
    expected = pytest.approx([total(history["months"], column) for column in columns], abs=2e-3)
    assert total(history["months"], "kettle_kwh") > 1
    assert total(history["months"], "import_kwh") == pytest.approx((rig.counted_wh - first_wh) / 1000, abs=0.01)
    for name in ("quarter_hours", "days", "billing_periods"):
        assert [total(history[name], column) for column in columns] == expected
    report = json.loads(
        re.search(r'id="saved"[^>]*>(.*?)</script>', (tmp_path / "replayed/report.html").read_text())[1]
    )
    with rig.config.household.read_ledger() as ledger:
        for scale in ("day", "month", "year"):
            paths = [path for path in report if path.startswith(f"usage/{scale}/")]
            for views in (
                [view(Scene("flat7", ledger, rig.now_s), path) for path in paths],
                [report[p] for p in paths],
            ):
                sums = [
                    (v["total"]["supplies"]["house"], v["total"]["kwh"]["kettle"], v["total"]["cost"]["bill"])
                    for v in views
                ]
                assert list(map(sum, zip(*sums, strict=True))) == expected
    for kind in ("quarter_hour", "day", "month", "billing"):
        closed = rig.periods(kind)
        rows = {
            row["device"]: row
            for row in influxd.query(f"SELECT sum(kwh) AS kwh, sum(cost) AS cost FROM edged_{kind} GROUP BY device")
        }
        for device, row in rows.items():
            assert row["kwh"] == pytest.approx(sum(period.kwh.get(device, 0) for period in closed), abs=1e-6), (
                kind,
                device,
            )
        assert rows.get("house", {"cost": 0})["cost"] == pytest.approx(
            sum(period.cost.bill for period in closed), abs=1e-6
        )


@pytest.mark.parametrize("seed", range(2))
def test_amid_the_other_faults_a_restored_backup_changes_nothing_that_influxdb_had(tmp_path, influxd, seed):
    ordeal = Ordeal(tmp_path, seed, influxd)
    try:
        ordeal.run(ordeal.restore, ordeal.restore)
        deliver_all(ordeal.rig)
    finally:
        ordeal.rig.__exit__()
    final_kwh = ordeal.quarters_kwh()
    assert 0 < len(ordeal.delivered_kwh) < len(final_kwh)
    assert {time_ms: final_kwh.get(time_ms) for time_ms in ordeal.delivered_kwh} == pytest.approx(ordeal.delivered_kwh)
