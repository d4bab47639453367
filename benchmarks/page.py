"""With a year of history, in the real daemon at 12.5 Hz: how long each view takes in Chromium, and the memory."""

import argparse
import tempfile
import threading
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.daemon import Node, usage
from edged.app.config import read_config
from edged.io.library import change_library
from edged.io.store.history import has_history, read_history
from edged.meter.frames import Frames
from edged.simulation import Home
from rigs.browser import chromium
from rigs.daemons import Cable, Running, memory_mb, write_settings
from rigs.plugged_home import learn_home, with_plugs
from rigs.programs import wait_for
from rigs.seeding import seed
from rigs.servers import Influxd, Mosquitto

DAYS, TRIES, WATCHED_S = 366, 7, 15
HISTORY_HZ = 0.5
NIGHT = {"name": "night", "start": "00:30", "end": "07:30", "price_per_kwh": 0.13}
BILLING = {
    "currency": "GBP",
    "tariffs": [{"price_per_kwh": 0.29, "standing_per_day": 0.53, "bands": [NIGHT]}],
    "alternatives": {"Flat": {"price_per_kwh": 0.25, "standing_per_day": 0.6}},
}
FIRST_DRAWN = """
new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => (window.drawn_ms ??= performance.now()))))
  .observe(document, { subtree: true, attributeFilter: ["data-screen"] });
"""
DRAWN = """
const done = arguments[1], began = performance.now();
history.replaceState(null, "", arguments[0]);
new MutationObserver(() => requestAnimationFrame(() => setTimeout(() => done(performance.now() - began))))
  .observe(document.querySelector("main"), { attributeFilter: ["data-screen"] });
dispatchEvent(new Event("redraw"));
"""


def browser_cpu_s(browser):
    """Of the page's own thread. Unlike the time until it is drawn, this holds on a busy machine too."""
    metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def time_views(browser, url, pid, busiest):
    day = datetime.now(UTC).date() - timedelta(days=40)
    usages = f"usage/day/{day}", f"usage/month/{day:%Y-%m}", f"usage/year/{day.year}"
    browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": FIRST_DRAWN})
    browser.open(url, "#/now")
    browser.driver.execute_cdp_cmd("Performance.enable", {})

    def measure(name, draw):
        before_s = np.array([usage(pid)[0], browser_cpu_s(browser)])
        times_ms = [draw() for _ in range(TRIES)]
        daemon_ms, browser_ms = 1000 * ([usage(pid)[0], browser_cpu_s(browser)] - before_s) / TRIES
        drawn = f"{np.median(times_ms):6.0f} ms, at worst {max(times_ms):4.0f}"
        own = "" if draw is reload else f", browser {browser_ms:3.0f} ms"  # a reload resets its count
        print(f"{name:<32}{drawn}; processor: daemon {daemon_ms:3.0f} ms{own}")

    def reload():
        browser.driver.refresh()
        return wait_for(lambda: browser.driver.execute_script("return window.drawn_ms"))

    measure("loading the whole page", reload)
    until_s = round(time.time())
    timelines = [f"timeline/{until_s - length_s}/{until_s}" for length_s in (3600, 86_400, 7 * 86_400)]
    appliances = "appliances", f"appliances/{busiest}", "appliances/always_on"
    for screen in ("now", *timelines, *usages, "bill", "savings", *appliances, "unnamed", "teach", "health"):
        measure(screen, partial(browser.driver.execute_async_script, DRAWN, f"#/{screen}"))
    assert not browser.errors()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a state folder; if it has no history, the year is made there")
    keep, home = parser.parse_args().keep, Home(0)
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(folder := Path(name)) as broker,
        Influxd(folder) as database,
        Cable(folder / "port") as cable,
    ):
        state = (keep or folder / "state").absolute()
        settings = write_settings(folder, None, broker=broker, database=database, billing=BILLING, state_dir=str(state))
        config, now_s = read_config(settings), time.time()
        if not has_history(state):
            change_library(config.library_path, lambda _: learn_home(home, now_s))
            past = home.frames(now_s - DAYS * 86_400, now_s, HISTORY_HZ)
            sum(map(len, seed(config.household, (with_plugs(frames, ()) for frames in past))))
        with read_history(state) as history:
            notes = Counter(f"{note.device} {note.kind}" for note in history.notes())
            events = Counter(event.device for event in history.events())
            print(f"{events.total():,} events; notes in a home with nothing wrong: {dict(notes)}")
        with Running(settings) as daemon, chromium(folder) as browser:
            pid, frames = daemon.process.pid, Frames.join(list(home.frames(now_s, now_s + 900)))
            daemon.wait_for_node()
            threading.Thread(target=Node(cable).send, args=[frames], daemon=True).start()
            print(f"{memory_mb(pid):.0f} MB before any view")
            browser.resize(1280, 800)
            time_views(browser, f"{config.web.url}/", pid, events.most_common(1)[0][0])
            browser.open(f"{config.web.url}/", "#/now")
            before = usage(pid)
            time.sleep(WATCHED_S)
            print(
                f"{(usage(pid) - before)[0] / WATCHED_S:.1%} of a core with Now open; {memory_mb(pid):.0f} MB at most"
            )
            daemon.stop()


if __name__ == "__main__":
    main()
