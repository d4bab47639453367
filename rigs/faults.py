"""A seeded run of faults against the real daemon, in real time, beside a calm twin that hears the same lines."""

import itertools
import random
import resource
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from edged.io.recordings import read_recordings
from edged.io.store.history import read_history
from edged.io.store.raw import recordings_in
from edged.ledger import Ledger
from edged.meter.frames import Frames
from edged.meter.pace import SHORTEST_GAP_S
from edged.nilm.devices.library import Library
from rigs.daemons import Cable, Running, edged, write_settings
from rigs.programs import wait_for
from rigs.servers import Influxd, Mosquitto

RATE_HZ = 12.5
PROMISED_S = 10.0
PASSWORD = "hunter2"
KINDS = (
    *("kill", "broker", "database", "hang", "port", "leap", "step"),
    *("spike", "solar", "emonhub", "typo", "rename", "disk"),
)
PARTS = ("kettle", "toaster", "always_on", "unexplained")


@dataclass
class FaultResult:
    frames_sent: int
    frames_lost: int
    worst_kill_loss_s: float
    undisturbed_wh: float
    measured_wh: float
    estimated_wh: float
    points: int


def _line(number, voltage_v, power_w, counted_wh):
    """An emonTx6's, with the grid on its second clamp and only the first voltage input in use."""
    return f"MSG:{number},V1:{voltage_v:.3f},V2:0.00,V3:0.00,P2:{power_w},E2:{counted_wh:.0f}\r\n"


def _roof_packet(number, is_emontx6):
    """Either firmware's 46 bytes. The first clamp reads 0 only in the right layout."""
    clamps = [0, 300, 120, 80, 70, 60, 0, 51_900, 20_760, 13_840, 12_110, 10_380]
    codes, values = ("<L9h6l", [23_900, 24_100, *clamps]) if is_emontx6 else ("<L7h6lL", [*clamps, 0])
    return f"OK 17 {' '.join(map(str, struct.pack(codes, number, 24_000, *values)))} (-60)\r\n"


class Node(threading.Thread):
    """Its voltage carries the frame's number, so that each frame can be looked for in the recordings."""

    def __init__(self, cables, roof, seed):
        super().__init__(daemon=True)
        self.roof, self.roof_is_silent = roof, False  # a solar node at night
        self.began_s = time.time()
        self.sent_w, self.done = [], threading.Event()
        self._cables, self._random, self.lock = cables, random.Random(seed), threading.Lock()

    def run(self):
        began_s, loads_w, counted_wh = time.monotonic(), {2000: False, 800: False}, 50_000.0
        for index in itertools.count():
            if self.done.wait(began_s + index / RATE_HZ - time.monotonic()):
                return
            loads_w = {watts: on != (self._random.random() < 0.003) for watts, on in loads_w.items()}
            power_w = 3000 + sum(watts for watts, on in loads_w.items() if on)
            counted_wh += power_w / RATE_HZ / 3600
            with self.lock:
                for cable in self._cables:
                    cable.send(_line(index + 1, 200 + index / 1000, power_w, counted_wh), False)
                if not self.roof_is_silent:
                    self.roof.send(_roof_packet(index + 1, self._random.random() < 0.5), False)
                self.sent_w.append(power_w)


class FaultRun:
    def __init__(self, folder, seed):
        self._folder, self._random, self._seed = folder, random.Random(seed), seed
        self._outages, self._kills = [], []  # by frame number
        self._steps_s, self._stepped_at = [], []  # the second by frame number

    def run(self, kinds, pause_s):
        """`pause_s` is the longest that a fault lasts, and the longest calm after it."""
        with ExitStack() as self._stack:
            self._set_up()
            for kind in kinds:
                getattr(self, f"_{kind}")(self._random.uniform(0.1, pause_s))
                self._wait_for_frames(self._random.uniform(0.3, pause_s))
            self._wait_for_frames(1)
            self._node.done.set()
            self._node.join()
            for daemon, cable in zip((self._twin, self._daemon), self._cables, strict=True):
                cable.send("\r\n" * 20_000)  # more than the terminal holds, so all before it has been read
                daemon.stop()
            return self._account()

    def _set_up(self):
        enter, folder = self._stack.enter_context, self._folder
        self._mosquitto = enter(Mosquitto(folder / "broker", ("edged", PASSWORD)))
        self._influxd = enter(Influxd(folder / "database"))
        self._heard = self._mosquitto.listen("edged/flat7/energy")
        self._settings = write_settings(
            folder / "tried",
            broker=self._mosquitto,
            database=self._influxd,
            mqtt={"username": "edged", "password": PASSWORD},
            nodes={"roof": {"serial": str(folder / "roof"), "radio_id": 17}},
            channels={"grid": ["emontx.2"], "solar": "roof.1"},
        )
        roof = enter(Cable(folder / "roof"))
        self._twin = enter(Running(write_settings(folder / "twin", channels={"grid": ["emontx.2"]})))
        self._cables = [enter(Cable(folder / name / "port")) for name in ("twin", "tried")]
        self._set_clock(0)
        self._start()
        self._twin.wait_for_node()
        self._node = Node(self._cables, roof, self._seed)
        self._stack.callback(self._node.done.set)
        self._node.start()
        self._wait_for_frames(0.5)

    def _start(self):
        self._daemon, self._links = self._stack.enter_context(Running(self._settings, self._folder / "clock")), 1
        self._daemon.wait_for_node()

    def _wait_for_frames(self, seconds):
        until = len(self._node.sent_w) + seconds * RATE_HZ
        wait_for(lambda: len(self._node.sent_w) >= until)

    def _set_clock(self, error_s):
        (self._folder / "clock.new").write_text(str(error_s + sum(self._steps_s)))
        (self._folder / "clock.new").replace(self._folder / "clock")

    def _kill(self, lasts_s):
        self._daemon.kill()
        self._kills.append(first := len(self._node.sent_w))
        assert "Traceback" not in self._daemon.log, self._daemon.log
        assert PASSWORD not in self._daemon.log
        time.sleep(lasts_s)
        self._start()
        self._outages.append((first - PROMISED_S * RATE_HZ, len(self._node.sent_w) + 2))

    def _broker(self, lasts_s):
        self._mosquitto.stop()
        time.sleep(lasts_s)
        self._mosquitto.start()

    def _database(self, lasts_s):
        self._influxd.stop()
        time.sleep(lasts_s)
        self._influxd.start()

    def _hang(self, lasts_s):
        with self._influxd.hung():
            time.sleep(lasts_s)

    def _port(self, lasts_s):
        with self._node.lock:
            first = len(self._node.sent_w)
            self._cables[1].pull()
        time.sleep(lasts_s)
        with self._node.lock:
            self._cables[1].plug_in()
        self._links += 1
        self._daemon.wait_for_node(self._links)
        self._outages.append((first - RATE_HZ, len(self._node.sent_w) + 2))  # unread lines go with the terminal

    def _spike(self, _):
        with self._node.lock:
            self._cables[1].send(_line(len(self._node.sent_w) + 1, 240, 2_147_483_647, 0), False)

    def _solar(self, lasts_s):
        self._node.roof_is_silent = True
        self._wait_for_frames(SHORTEST_GAP_S + lasts_s)
        self._node.roof_is_silent = False

    def _emonhub(self, lasts_s):
        """It has the port when that comes back, until it is stopped."""
        script, refusals = self._folder / "emonhub.py", self._daemon.log.count("emonHub holds")
        script.write_text("import os, sys; os.open(input(), os.O_NOCTTY); print(flush=True); sys.stdin.read()")
        with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as hub:
            spare = Cable(self._folder / "spare")
            spare.plug_in()
            hub.stdin.write(f"{spare.link}\n".encode())
            hub.stdin.flush()
            hub.stdout.readline()
            with self._node.lock:
                first, link = len(self._node.sent_w), self._cables[1].link
                self._cables[1].pull()
                spare.link = spare.link.rename(link)
                self._cables[1] = self._stack.push(spare)
            wait_for(lambda: self._daemon.log.count("emonHub holds") > refusals, "the daemon to leave the port")
            time.sleep(lasts_s)
        self._links += 1
        self._daemon.wait_for_node(self._links)
        self._outages.append((first - RATE_HZ, len(self._node.sent_w) + 2))

    def _typo(self, lasts_s):
        """In the library, and the daemon has to start with it."""
        path = self._folder / "tried/state/library.yaml"
        text = path.read_text()
        path.write_text(text + "colour: red\n")
        self._kill(lasts_s)
        path.write_text(text)

    def _rename(self, _):
        renaming = edged("teach", "kettle", "--rename", f"Kettle {len(self._node.sent_w)}", "--config", self._settings)
        assert renaming.returncode == 0, renaming.stderr

    def _disk(self, lasts_s):
        """It is full for so long that a save fails."""
        pid = self._daemon.process.pid
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        self._wait_for_frames(PROMISED_S + lasts_s)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        self._wait_for_frames(PROMISED_S)  # what waits in memory is outside the promise until the next save

    def _leap(self, lasts_s):
        self._set_clock(self._random.choice([-1, 1]) * self._random.choice([3600, 10 * 365 * 86_400]))
        time.sleep(lasts_s)
        self._set_clock(0)

    def _step(self, _):
        self._steps_s.append(5 * self._random.randint(2, 200))
        self._set_clock(0)
        self._stepped_at.append(len(self._node.sent_w))

    def _account(self):
        sent_w, state_dir = np.array(self._node.sent_w), self._folder / "tried/state"
        frames = Frames.join(list(read_recordings(recordings_in(state_dir / "recordings"))))
        frames = frames[~frames.estimated]
        numbers = np.rint((frames.voltage_v - 200) * 1000).astype(int)
        assert (np.diff(numbers) > 0).all(), "a frame was recorded twice"
        assert (frames.house_w == sent_w[numbers]).all()
        lost = np.setdiff1d(np.arange(1, len(sent_w)), numbers)
        assert all(any(first <= number <= last for first, last in self._outages) for number in lost), "past the promise"

        totals_wh, estimated_wh = _totals_wh(state_dir)
        measured_wh = frames.house_w @ frames.span_s / 3600
        assert abs(totals_wh["house"] - measured_wh - estimated_wh) < 0.01, "the total is not that of the frames"
        assert abs(totals_wh["house"] - sum(totals_wh[part] for part in PARTS)) < 0.01, "some energy never settled"
        undisturbed_wh = _totals_wh(self._folder / "twin/state")[0]["house"]
        # The node counts whole watt-hours, and knows nothing of the time before the first frame that was saved.
        unsaved_wh = sent_w[: numbers[0]].sum() / RATE_HZ / 3600
        assert abs(undisturbed_wh - unsaved_wh - totals_wh["house"]) < 1 + len(self._outages), "energy is missing"
        for name in ("house", *PARTS):
            published = [totals[name] for totals in self._heard.json("edged/flat7/energy")]
            assert published == sorted(published), f"the total of {name} fell"
            assert max(published, default=0) <= totals_wh[name] / 1000 + 1e-6

        saved = [numbers[: numbers.searchsorted(kill)][-1:] for kill in self._kills]
        starts = [max([0, *(last for _, last in self._outages if last < kill + 2)]) for kill in self._kills]
        losses = [kill - max([start, *last]) for kill, start, last in zip(self._kills, starts, saved, strict=True)]
        worst_s = max(losses, default=0) / RATE_HZ
        points = self._check_database(frames, numbers, state_dir)
        return FaultResult(len(sent_w), len(lost), worst_s, undisturbed_wh, measured_wh, estimated_wh, points)

    def _check_database(self, frames, numbers, state_dir):
        """Every interval with a frame in it arrived, at a time that it can truly have been given."""
        wanted = self._possible_times_s(frames, numbers)
        rows = self._influxd.query("SELECT live_w, settled_w FROM edged_power WHERE device = 'house'")
        # A step of the clock cuts an interval in two, and correcting the first half's time makes them one again.
        cuts = ((np.diff(frames.time_s) > 5) & (np.diff(numbers) == 1)).sum()
        for field in ("live_w", "settled_w"):  # apart, since one may be sent before a correction and one after
            stored_s = [row["time"] / 1000 for row in rows if row[field] is not None]
            for times_s in wanted:
                assert abs(np.subtract.outer(stored_s, times_s)).min() < 0.5, times_s
            assert len(stored_s) >= len(wanted) - cuts
            assert max(stored_s) <= time.time() + sum(self._steps_s), "a point lies in the future"
        with read_history(state_dir) as history:
            assert history.backlogs()["influxdb"] == (0, 0, 0, 0)
            closed_kwh = [q.kwh["house"] for q in Ledger(history, Library()).periods("quarter_hour") if q.closed]
        rows = self._influxd.query("SELECT kwh FROM edged_quarter_hour WHERE device = 'house' AND kwh > 0")
        assert [row["kwh"] for row in rows] == closed_kwh
        return len(stored_s)

    def _possible_times_s(self, frames, numbers):
        """For each interval: its recorded time, or one that later steps of the clock corrected.

        Or an earlier one, if its recording was corrected by a step that came only after it could have been sent.
        """
        stepped_s = np.cumsum([0, *self._steps_s])
        errors_s = frames.time_s - self._node.began_s - numbers / RATE_HZ
        possible = []
        for start_s, first in zip(*np.unique((frames.time_s - 0.001) // 5 * 5, return_index=True), strict=True):
            steps = abs(stepped_s - errors_s[first]).argmin()
            fewest = 0 if steps and numbers[first] <= self._stepped_at[steps - 1] else steps
            possible.append(start_s + stepped_s[fewest:] - stepped_s[steps])
        return possible


def _totals_wh(state_dir):
    """The running totals, and how much of the house's came from the node's counter."""
    with read_history(state_dir) as history:
        rollup, quarters = history.rollup, list(Ledger(history, Library()).periods("quarter_hour"))
        assert PASSWORD not in repr(history.state)
    totals_wh = {name: kwh * 1000 for name, kwh in rollup.totals_kwh.items()}
    assert abs(sum(quarter.kwh["house"] for quarter in quarters) * 1000 - totals_wh["house"]) < 1e-6
    return totals_wh, sum(quarter.estimated_kwh for quarter in quarters) * 1000
