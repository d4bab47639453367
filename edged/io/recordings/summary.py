"""What the reader understood, for the user to check at a glance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

import numpy as np

from edged.io.recordings.files import File
from edged.io.recordings.timing import HOUR_S
from edged.io.recordings.units import ENERGY_J
from edged.meter.frames import Frames

MOST_KINDS = 4


def understood(files: Sequence[File]) -> Iterator[str]:
    """Files that were read alike are described once."""
    alike: dict[tuple[str, ...], list[File]] = defaultdict(list)
    for file in sorted(files, key=lambda file: not file.has_mains):
        alike[tuple(file.understood())].append(file)
    for lines, (first, *more) in list(alike.items())[:MOST_KINDS]:
        yield f"{first.report.path}{f' and {len(more)} more' if more else ''}:"
        yield from (f"  {line}" for line in lines)
    if rest := [str(file.report.path.name) for group in list(alike.values())[MOST_KINDS:] for file in group]:
        yield f"Also read: {', '.join(rest[:5])}{f' and {len(rest) - 5} more' if rest[5:] else ''}"


class Summary:
    """The span and the energy of the frames so far."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._start_s, self._end_s, self.seconds = np.inf, -np.inf, 0.0
        self._joules = dict.fromkeys(("house", "import", "export", "solar"), 0.0)

    def add(self, frames: Frames) -> None:
        span_s = frames.span_s
        self._start_s, self._end_s = min(self._start_s, frames.time_s[0] - span_s[0]), frames.time_s[-1]
        self.seconds += span_s.sum()
        import_w = np.maximum(frames.grid_w, 0.0) + frames.netted_w
        for name, watts in (("house", frames.house_w), ("import", import_w), ("solar", frames.solar_w)):
            self._joules[name] += float(span_s @ watts)
        self._joules["export"] += float(span_s @ (import_w - frames.grid_w))

    def lines(self) -> list[str]:
        if not self.seconds:
            return []
        start, end = (f"{datetime.fromtimestamp(round(s), self._zone):%F %H:%M}" for s in (self._start_s, self._end_s))
        gaps_h = (self._end_s - self._start_s - self.seconds) / HOUR_S
        gaps = f", less {gaps_h:,.1f} h of gaps" if gaps_h >= 0.1 else ""
        names = ["import", "export"] if self._joules["export"] else ["house"]
        energies = [
            f"{name} {self._joules[name] / ENERGY_J['kwh']:,.3f} kWh"
            for name in (self._joules if self._joules["solar"] else names)
        ]
        return [f"Read {start} to {end} ({self._zone}){gaps}: {', '.join(energies)}"]
