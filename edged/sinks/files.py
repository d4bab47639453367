"""Replay's CSV files. They take the place of older ones together, and only when the whole replay has succeeded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edged.bank.estimates import Event
from edged.files import replacing
from edged.means import Means
from edged.rollup import MEASURED, Period
from edged.sinks.digits import csv_rows

ESTIMATES, EVENTS = "estimates.csv", "events.csv"
PERIODS = {
    "quarter_hour": ("quarter_hours.csv", "start"),
    "day": ("days.csv", "day"),
    "month": ("months.csv", "month"),
    "billing": ("billing_periods.csv", "first_day"),
}
NAMES = (ESTIMATES, EVENTS, *(name for name, _ in PERIODS.values()))


class Files:
    """Ids and mode names are plain identifiers, so no cell needs quoting."""

    def __init__(self, files: Mapping[str, BinaryIO], parts: Sequence[str], priced: bool) -> None:
        self._files, self._energies, self._costs = files, (*MEASURED, *parts), parts if priced else ()
        if ESTIMATES in files:
            self._write(ESTIMATES, [["time", "house", *parts]])
        self._write(EVENTS, [["time", "device", "mode", "watts", "confidence"]])
        costs = ["bill", *(f"{part}_cost" for part in parts)] if priced else []
        for name, label in PERIODS.values():
            self._write(
                name, [[label, "coverage", *(f"{energy}_kwh" for energy in self._energies), *costs, "estimated_kwh"]]
            )

    def write_means(self, means: Means) -> None:
        self._files[ESTIMATES].write(csv_rows(means.time_s, np.vstack([means.house_w, means.watts])))

    def write_events(self, events: Iterable[Event]) -> None:
        rows = ([f"{e.time_s:.3f}", e.device, e.mode, f"{e.power_w:.1f}", f"{e.confidence:.3f}"] for e in events)
        self._write(EVENTS, rows)

    def write_periods(self, periods: Iterable[Period]) -> None:
        for period in periods:
            cells = [period.label, f"{period.coverage:.6f}"]
            cells += [f"{period.kwh.get(energy, 0.0):.7f}" for energy in self._energies]
            if self._costs and (cost := period.cost):
                cells += [f"{amount:.5f}" for amount in (cost.bill, *(cost.parts.get(p, 0.0) for p in self._costs))]
            elif self._costs:  # before the first tariff
                cells += [""] * (1 + len(self._costs))
            self._write(PERIODS[period.kind][0], [[*cells, f"{period.estimated_kwh:.7f}"]])

    def _write(self, name: str, rows: Iterable[Sequence[str]]) -> None:
        self._files[name].write("".join(",".join(cells) + "\n" for cells in rows).encode())


@contextmanager
def writing_files(folder: Path, parts: Sequence[str], *, priced: bool, power: bool = True) -> Iterator[Files]:
    """Without `power` there is no estimates.csv, and an older one is left alone."""
    with ExitStack() as stack:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            stack.callback(_remove_if_empty, missing)
        drafts = {name: stack.enter_context(replacing(folder / name)) for name in NAMES if power or name != ESTIMATES}
        yield Files({name: stack.enter_context(draft.open("wb")) for name, draft in drafts.items()}, parts, priced)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
