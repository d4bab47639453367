"""The real daemon at 12.5 Hz with ten appliances, MQTT and InfluxDB: processor, memory, writes, delay and flood."""

import argparse
import re
import tempfile
import time
from pathlib import Path

import numpy as np

from edged.base.files import sync
from edged.io.recordings import read_recordings
from edged.io.store.raw import recordings_in
from edged.meter.frames import Frames
from edged.nilm.devices.device import Device
from edged.simulation import Home
from rigs.daemons import Cable, Running, memory_mb, write_settings
from rigs.plugged_home import learn_home
from rigs.servers import Influxd, Mosquitto

RATE_HZ, FLOOD_HZ = 12.5, 5000
EVENING_S = 20_000 * 86_400 + 18 * 3600
WRITEBACK_FRAMES = 450  # Linux by default writes out a changed file after 30 to 35 s; this machine may not
URN_W, URN_FRAMES = 5200, 83  # a load that no other resembles, switched out of step with every timer


class Node:
    """Stock lines for four clamps, with current and power factor."""

    def __init__(self, cable):
        self._cable, self._count = cable, 0

    def send(self, frames, rate_hz=RATE_HZ, extra_w=0.0):
        """Returns when each line was sent."""
        began_s, sent_s = time.monotonic(), []
        for power_w, volts, amps in zip(frames.house_w + extra_w, frames.voltage_v, frames.current_a, strict=True):
            if (early_s := began_s + len(sent_s) / rate_hz - time.monotonic()) > 0:
                time.sleep(early_s)
            self._count += 1
            powers = f"P1:{power_w:.0f},P2:0,P3:12,P4:0,E1:{self._count // 99},E2:0,E3:7,E4:0"
            factor = min(power_w / volts / amps, 1)
            sent_s.append(time.monotonic())
            self._cable.send(f"MSG:{self._count},Vrms:{volts:.2f},{powers},I1:{amps:.3f},pf1:{factor:.4f}\r\n")
        return sent_s


def usage(pid):
    """Processor seconds of all threads, and bytes sent to the disk."""
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    written = re.search(r"\nwrite_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text())[1]
    return np.array([(int(user) + int(system)) / 100, int(written)])


def write_back(state_dir):
    for unsynced in ("edged.db-shm", "spare.state"):
        sync(state_dir / unsynced)


def delays_s(node, heard, frames):
    on = np.arange(len(frames)) // URN_FRAMES % 2
    sent_s = node.send(frames, extra_w=URN_W * on)
    told = list(zip(heard.messages, heard.json("edged/flat7/power"), strict=False))
    for switch in np.flatnonzero(np.diff(on))[:-1] + 1:
        right = (m.timestamp for m, power in told if (power["urn"] > URN_W / 2) == on[switch])
        yield next((at_s for at_s in right if at_s > sent_s[switch]), np.inf) - sent_s[switch]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=324)
    seconds = parser.parse_args().seconds
    home = Home(0, appliances=9)
    library = learn_home(home, EVENING_S).with_devices([Device.from_wattage("urn", URN_W)])
    frames = Frames.join(list(home.frames(EVENING_S, EVENING_S + seconds + 8200)))
    warm, steady, switching = np.cumsum([250, int(seconds * RATE_HZ), 13 * URN_FRAMES])
    with (
        tempfile.TemporaryDirectory(dir=".") as name,  # /tmp may be in memory, where nothing counts as written
        Mosquitto(folder := Path(name).absolute()) as broker,
        Influxd(folder) as database,
        Cable(folder / "port") as cable,
    ):
        settings, began_s = write_settings(folder, library, broker=broker, database=database), time.monotonic()
        with Running(settings) as daemon:
            pid, node, heard = daemon.process.pid, Node(cable), broker.listen("edged/flat7/power")
            print(f"ready after {time.monotonic() - began_s:.2f} s, with {len(library.devices)} appliances")
            daemon.wait_for_node()
            node.send(frames[:warm])
            before = usage(pid)
            for first in range(warm, steady, WRITEBACK_FRAMES):
                node.send(frames[first : min(first + WRITEBACK_FRAMES, steady)])
                write_back(folder / "state")
            processor, written = (usage(pid) - before) / seconds
            print(f"{processor:.2%} of a core, {written * 86_400 / 1e6:.0f} MB written a day, {memory_mb(pid):.0f} MB")
            delays = list(delays_s(node, heard, frames[steady:switching]))
            print(f"{len(delays)} switches published after {np.median(delays):.2f} s, at worst {max(delays):.2f} s")
            before = usage(pid)
            sent_s = node.send(frames[switching : switching + 20 * FLOOD_HZ], FLOOD_HZ)
            time.sleep(1)
            processor = (usage(pid) - before)[0] / (sent_s[-1] - sent_s[0])
            print(f"flood of {len(sent_s) / (sent_s[-1] - sent_s[0]):.0f} a second: {processor:.0%} of a core", end="")
            print(f", {memory_mb(pid):.0f} MB")
            daemon.stop()
        recorded = sum(map(len, read_recordings(recordings_in(folder / "state/recordings"))))
        print(f"{switching + len(sent_s) - 1 - recorded} frames lost")


if __name__ == "__main__":
    main()
