"""Ten years of history: the page's views and the daemon's memory. With a recording, also what importing it takes.

python -m benchmarks.years [RECORDING]
"""

import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.interfaces.history import BILLING, END_S, lived
from benchmarks.interfaces.table import edged
from rigs.daemons import Running, memory_mb, write_settings
from rigs.pages import site

TIMES = 100  # of 37 days


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for recording in sys.argv[1:]:
            settings = write_settings(folder / "imported", None, billing=BILLING)
            print("import:", edged("import", recording, "--config", settings), flush=True)
        settings, day = lived(folder, TIMES), datetime.fromtimestamp(END_S - 400 * 86_400, UTC).date()
        print(f"database: {(settings.parent / 'state/edged.db').stat().st_size / 1e6:.0f} MB")
        with Running(settings) as daemon:
            print(f"the daemon, when ready: {memory_mb(daemon.process.pid):.0f} MB")
        paths = f"usage/day/{day}", f"usage/month/{day:%Y-%m}", f"usage/year/{day.year}"
        with site(settings.parent, None, start_s=END_S, billing=BILLING) as home:
            for path in ("home", "now", *paths, "appliances", "appliance/fridge", "unnamed", "history", "health"):
                began_s = time.process_time()
                home.get(path)
                print(f"{path:24}{(time.process_time() - began_s) * 1000:5.0f} ms of processor time")


if __name__ == "__main__":
    main()
