"""Replay's CSV files. They take the place of older ones together, and only when the whole replay has succeeded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edged.base.files import replacing
from edged.io.sinks.digits import csv_rows
from edged.ledger import MEASURED, Cycle, Period
from edged.ledger.means import Means
from edged.ledger.periods import Cost
from edged.nilm.bank.estimates import Event

ESTIMATES, EVENTS, CYCLES = "estimates.csv", "events.csv", "cycles.csv"
PERIODS = {
    "quarter_hour": ("quarter_hours.csv", "start"),
    "day": ("days.csv", "day"),
    "month": ("months.csv", "month"),
    "billing": ("billing_periods.csv", "first_day"),
}
NAMES = (ESTIMATES, EVENTS, CYCLES, *(name for name, _ in PERIODS.values()))


class Files:
    """Ids and mode names are plain identifiers, so no cell needs quoting."""

    def __init__(self, files: Mapping[str, BinaryIO], parts: Sequence[str], bands: Sequence[str]) -> None:
        self._files, self._energies, self._parts, self._bands = files, (*MEASURED, *parts), parts, bands
        self._unsettled = ESTIMATES not in files  # a replay settles everything; an export is of a moment
        self._priced = list(self._prices(Cost({}, {}, {}, 0.0, 0.0))) if bands else []
        if ESTIMATES in files:
            self._write(ESTIMATES, [["time", "house", *parts]])
        self._write(EVENTS, [["time", "device", "mode", "watts", "confidence"]])
        self._write(CYCLES, [["device", "start", "end", "kwh", "cost"]])
        energies = [f"{energy}_kwh" for energy in self._energies]
        unsettled = ["unsettled_kwh", "unsettled_cost"][: 1 + bool(bands)] if self._unsettled else []
        for name, label in PERIODS.values():
            self._write(name, [[label, "coverage", *energies, *self._priced, "estimated_kwh", *unsettled]])

    def write_means(self, means: Means) -> None:
        self._files[ESTIMATES].write(csv_rows(means.time_s, np.vstack([means.house_w, means.watts])))

    def write_events(self, events: Iterable[Event]) -> None:
        rows = ([f"{e.time_s:.3f}", e.device, e.mode, f"{e.power_w:.1f}", f"{e.confidence:.3f}"] for e in events)
        self._write(EVENTS, rows)

    def write_cycles(self, cycles: Iterable[Cycle]) -> None:
        """One that is still going on has no end."""
        for cycle in cycles:
            end = "" if cycle.end_s is None else f"{cycle.end_s:.3f}"
            cost = "" if cycle.cost is None else f"{cycle.cost:.5f}"
            self._write(CYCLES, [[cycle.device, f"{cycle.start_s:.3f}", end, f"{cycle.kwh:.7f}", cost]])

    def write_periods(self, periods: Iterable[Period]) -> None:
        for period in periods:
            cells = [period.label, f"{period.coverage:.6f}"]
            cells += [f"{period.kwh.get(energy, 0.0):.7f}" for energy in self._energies]
            if self._priced and period.cost:
                cells += [f"{amount:.5f}" for amount in self._prices(period.cost).values()]
            else:  # before the first tariff
                cells += [""] * len(self._priced)
            cells.append(f"{period.estimated_kwh:.7f}")
            if self._unsettled:
                cells.append(f"{period.unsettled_kwh:.7f}")
                cells += [f"{period.cost.unsettled:.5f}" if period.cost else ""] * bool(self._priced)
            self._write(PERIODS[period.kind][0], [cells])

    def _prices(self, cost: Cost) -> dict[str, float]:
        columns = {"bill": cost.bill} | {f"{part}_cost": cost.parts.get(part, 0.0) for part in self._parts}
        for band in self._bands:
            columns[f"band_{band}_kwh"] = cost.band_kwh.get(band, 0.0)
            columns[f"band_{band}_cost"] = cost.bands.get(band, 0.0)
        return columns | {"standing": cost.standing, "export_credit": cost.export_credit}

    def _write(self, name: str, rows: Iterable[Sequence[str]]) -> None:
        self._files[name].write("".join(",".join(cells) + "\n" for cells in rows).encode())


@contextmanager
def writing_files(folder: Path, parts: Sequence[str], bands: Sequence[str], *, power: bool = True) -> Iterator[Files]:
    """Without `bands` nothing is priced. Without `power` there is no estimates.csv, and an older one is left alone."""
    with ExitStack() as stack:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            stack.callback(_remove_if_empty, missing)
        drafts = {name: stack.enter_context(replacing(folder / name)) for name in NAMES if power or name != ESTIMATES}
        yield Files({name: stack.enter_context(draft.open("wb")) for name, draft in drafts.items()}, parts, bands)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
