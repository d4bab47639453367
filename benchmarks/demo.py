"""How soon the demo's page opens, how soon it is full, and the memory of the demo and its children together."""

import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from rigs.programs import free_port

MILESTONES = {"The page is at": "the page opens", "Watching the home": "the page is full"}
WATCHED_S = 3.0
TICKS_PER_S = 100


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for children in lists for child in children.read_text().split())]


def memory_mb(pid: int) -> float:
    """The proportional set size, which counts once what the processes share."""
    sizes = (re.search(r"Pss:\s+(\d+)", Path(f"/proc/{one}/smaps_rollup").read_text()) for one in family(pid))
    return sum(int(size[1]) for size in sizes if size) * 1024 / 1e6


def cpu_s(pid: int) -> float:
    """With that of its children, running or ended."""
    fields = (Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in family(pid))
    return sum(int(ticks) for own in fields for ticks in own[11:15]) / TICKS_PER_S


def main() -> None:
    command = [sys.executable, "-m", "edged", "demo", "--port", str(free_port()), *sys.argv[1:]]
    began_s, until_s, most_mb, lines = time.monotonic(), float("inf"), 0.0, SimpleQueue()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        reader = Thread(target=lambda: [lines.put(line) for line in demo.stdout])
        reader.start()
        while time.monotonic() < until_s and demo.poll() is None:
            with suppress(FileNotFoundError, ProcessLookupError):  # a child has just ended
                most_mb = max(most_mb, memory_mb(demo.pid))
            line = "" if lines.empty() else lines.get()
            for words, milestone in MILESTONES.items():
                if line.startswith(words):
                    print(f"{time.monotonic() - began_s:.1f} s, and {cpu_s(demo.pid):.1f} CPU s, until {milestone}")
            if line.startswith("Watching"):
                until_s = time.monotonic() + WATCHED_S
            time.sleep(0.02)
        demo.send_signal(signal.SIGINT)
        reader.join()
    print(f"{most_mb:.0f} MB at most")


if __name__ == "__main__":
    main()
