"""What the reader understood, for the user to check at a glance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

import numpy as np

from edged.io.recordings.columns import (
    CONDITIONS,
    EXPORT,
    GRID,
    PLUG,
    POWERS,
    SPAN,
    Term,
    is_power,
    listed,
    unused_columns,
)
from edged.io.recordings.files import File
from edged.io.recordings.names import may_be_power
from edged.io.recordings.timing import HOUR_S, SLOW_S
from edged.io.recordings.units import ELECTRIC, ENERGY_J
from edged.meter.frames import Frames

MOST_KINDS = 4
_STAMPED = {
    "start": "each stamped at the start of its interval",
    "end": "each stamped at the end of its interval",
    "change": "each holding until the next",
}


def understood(files: Sequence[File]) -> Iterator[str]:
    """Files that were read alike are described once."""
    alike: dict[tuple[str, ...], list[File]] = defaultdict(list)
    for file in sorted(files, key=lambda file: not file.has_mains):
        alike[tuple(_described(file))].append(file)
    for lines, (first, *more) in list(alike.items())[:MOST_KINDS]:
        yield f"{first.report.path}{f' and {len(more)} more' if more else ''}:"
        yield from (f"  {line}" for line in lines)
    if rest := [str(file.report.path.name) for group in list(alike.values())[MOST_KINDS:] for file in group]:
        yield f"Also read: {', '.join(rest[:5])}{f' and {len(rest) - 5} more' if rest[5:] else ''}"


def _described(file: File) -> Iterator[str]:
    as_named = [name for name, terms in file.plan.items() if name not in POWERS and _formula(terms) == name]
    for quantity, terms in file.plan.items():
        if is_power(quantity) and quantity not in as_named:
            title = {GRID: "import" if EXPORT in file.plan else "grid"}.get(quantity, quantity)
            measures = " and ".join(dict.fromkeys(str(file.measure(term)) for term in terms))
            title = title if title.startswith(PLUG) else title.removesuffix("_w")
            yield f"{title}: {_formula(terms)}" + ("" if file.form.states_spans else f", {measures}")
    others = [name for name in as_named if name in CONDITIONS or is_power(name)]
    others += [f"{name} from {_formula(file.plan[name])}" for name in CONDITIONS if name in file.plan.keys() - as_named]
    if others:
        yield f"also: {', '.join(others)}"
    unused = [] if SPAN in file.plan else unused_columns(file.form.columns, file.plan)  # not the daemon's own clamps
    if unused := [c for c in unused if c.unit in ELECTRIC and may_be_power(c) and c.numbers.any()]:
        yield f"not used: {listed(unused)}"
    spacing = f"about {_duration(file.row_spacing_s)} apart, " if file.row_spacing_s else ""
    meaning = "each the total at its time" if file.totals else _STAMPED[file.stamps]
    yield f"times: {file.form.times}; {spacing}{'each with its own length' if file.form.states_spans else meaning}"


def _formula(terms: Sequence[Term]) -> str:
    def written(term: Term) -> str:
        name = term.column.name.strip()[:60] or f"column {term.column.number}"
        return {1.0: "", -1.0: "-"}.get(term.factor, f"{term.factor:g}*") + name

    return " + ".join(written(term) for term in terms if not term.is_spare)


def _duration(seconds: float) -> str:
    size, unit = (HOUR_S, "h") if seconds >= HOUR_S else (60, "min") if seconds > SLOW_S else (1, "s")
    return f"{seconds / size:.2g} {unit}"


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
