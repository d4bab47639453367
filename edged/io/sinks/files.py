"""Replay's CSV files. They take the place of older ones together, and only when the whole replay has succeeded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edged.base.arrays import Floats
from edged.base.files import replacing
from edged.io.sinks.digits import csv_rows
from edged.ledger import HOUSE, MEASURED, Cycle, Totals
from edged.ledger.means import Means
from edged.nilm.bank.estimates import Event

ESTIMATES, EVENTS, CYCLES = "estimates.csv", "events.csv", "cycles.csv"
PERIODS = {
    "quarter_hour": ("quarter_hours.csv", "start"),
    "day": ("days.csv", "day"),
    "month": ("months.csv", "month"),
    "billing": ("billing_periods.csv", "first_day"),
}
COST = "%.5f"
NAMES = (ESTIMATES, EVENTS, CYCLES, *(name for name, _ in PERIODS.values()))


class Files:
    """Ids and mode names are plain identifiers, so no cell needs quoting."""

    def __init__(self, files: Mapping[str, BinaryIO], parts: Sequence[str], bands: Sequence[str]) -> None:
        self._files, self._energies, self._parts, self._bands = files, (*MEASURED, *parts), parts, bands
        self._unsettled = ESTIMATES not in files  # a replay settles everything; an export is of a moment
        if ESTIMATES in files:
            self._write(ESTIMATES, [["time", "house", *parts]])
        self._write(EVENTS, [["time", "device", "mode", "watts", "confidence"]])
        self._write(CYCLES, [["device", "start", "end", "kwh", "cost"]])
        energies = [f"{energy}_kwh" for energy in self._energies]
        prices = self._price_names() if bands else []
        unsettled = ["unsettled_kwh", "unsettled_cost"][: 1 + bool(bands)] if self._unsettled else []
        for name, label in PERIODS.values():
            self._write(name, [[label, "coverage", *energies, *prices, "estimated_kwh", *unsettled]])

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

    def write_totals(self, totals: Totals) -> None:
        zeros = np.zeros(len(totals.spans))
        columns = [("%.6f", totals.coverage), *(("%.7f", totals.kwh.get(energy, zeros)) for energy in self._energies)]
        columns += [(COST, amounts) for amounts in self._prices(totals, zeros)]
        columns.append(("%.7f", totals.estimated_kwh[HOUSE]))
        if self._unsettled:
            columns.append(("%.7f", totals.unsettled_kwh))
            columns += [(COST, totals.unsettled_cost)] * bool(self._bands)
        priced = "%s," + ",".join(form for form, _ in columns) + "\n"
        unpriced = priced.replace(COST, "%.0s")  # before the first tariff, costs are left empty
        table = (np.column_stack([values for _, values in columns]) + 0.0).tolist()  # the sum turns -0 into 0
        has_tariff = totals.has_tariff.tolist()
        lines = (
            (priced if has_tariff[row] else unpriced) % (totals.spans[row].label, *table[row]) for row in totals.rows
        )
        self._files[PERIODS[totals.kind][0]].write("".join(lines).encode())

    def _price_names(self) -> list[str]:
        bands = [f"band_{band}_{unit}" for band in self._bands for unit in ("kwh", "cost")]
        return ["bill", *(f"{part}_cost" for part in self._parts), *bands, "standing", "export_credit"]

    def _prices(self, totals: Totals, zeros: Floats) -> list[Floats]:
        """In the order of their names."""
        if not self._bands:
            return []
        parts = [totals.part_costs.get(part, zeros) for part in self._parts]
        bands = [by_band.get(band, zeros) for band in self._bands for by_band in (totals.band_kwh, totals.band_costs)]
        return [totals.bill, *parts, *bands, totals.standing, totals.export_credit]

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
