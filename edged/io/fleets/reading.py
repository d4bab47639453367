"""Homes from a table, from a folder of exports, or from a file with an export on each line."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from pydantic import ValidationError

from edged.base.errors import InputError
from edged.gemello.export import VERSION, Export, homes_of
from edged.gemello.homes import Homes, any_known
from edged.gemello.matching import FEWEST_HOMES
from edged.io.fleets.tables import read_table
from edged.io.recordings.report import Report
from edged.io.recordings.text import read_lines

MOST_FLEET_HOMES = 10_000  # each is compared with every other
EXPORT_SUFFIXES = (".json", ".jsonl", ".ndjson")
NO_HOMES = "no homes: give a row or an export for each"
RUN_HOMES = 2500  # bounds the memory, however short the rows


class HomesFile:
    def __init__(self, path: Path, decimal: str | None = None) -> None:
        self.report, self._path, self._decimal = Report(path), path, decimal
        self._is_table = not path.is_dir() and not _holds_exports(path)

    def runs(self, advance: Callable[[int], object] = lambda _: None) -> Iterator[Homes]:
        """The homes in their order, without their appliances. `advance` is told of the bytes read from a table."""
        if self._is_table:
            runs = (
                homes for homes, _ in read_table(self.report, appliances=False, decimal=self._decimal, advance=advance)
            )
        else:
            exports = self._exports()
            runs = (homes_of(run) for run in iter(lambda: list(islice(exports, RUN_HOMES)), []))
        if (first := next(runs, None)) is None:
            raise self.report.refusal(1, NO_HOMES)
        return (run[n : n + RUN_HOMES] for run in chain([first], runs) for n in range(0, len(run), RUN_HOMES))

    def everything(self, most: float = MOST_FLEET_HOMES) -> Homes:
        """Each home once, with its appliances."""
        runs = []
        for homes in self._each_once():
            runs.append(homes)
            if sum(map(len, runs)) > most:
                raise InputError(f"{self._path}: more than the limit of {most:,} homes; use a sample of them")
        if not sum(map(len, runs)):
            raise self.report.refusal(1, NO_HOMES)
        return Homes.join(runs)

    def fleet(self) -> Homes:
        """The homes that have a bill to be matched on."""
        homes = self.everything()
        billed = any_known(homes.bills_kwh)
        if not billed.all():
            self.report.notes.add(f"left out {(~billed).sum():,} of {len(homes):,} homes, which have no bill")
        fleet = homes[billed]
        rare = [name for name in fleet.appliances_kwh if fleet.cohort(name).sum() < FEWEST_HOMES]
        if len(rare) == len(fleet.appliances_kwh):
            cause = f"no appliance is known in {FEWEST_HOMES} or more homes, in columns such as fridge_1 to fridge_12"
            raise self.report.refusal(1, cause)
        if rare:
            self.report.notes.add(f"left out {', '.join(rare)}: known in fewer than {FEWEST_HOMES} homes")
        return fleet

    def _each_once(self) -> Iterator[Homes]:
        if not self._is_table:
            latest: dict[str, Export] = {}
            for export in self._exports():
                if export.home not in latest or export.time_s >= latest[export.home].time_s:
                    latest[export.home] = export.model_copy(update={"missing": {}})
                if len(latest) > MOST_FLEET_HOMES:
                    raise InputError(f"{self._path}: more than the limit of {MOST_FLEET_HOMES:,} homes in exports")
            yield homes_of(list(latest.values()))
            return
        first_lines: dict[str, int] = {}
        for homes, lines in read_table(self.report, appliances=True, decimal=self._decimal, advance=lambda _: None):
            for home, line in zip(homes.ids, lines, strict=True):
                if first_lines.setdefault(home, line) != line:
                    raise self.report.refusal(line, f"home {home} is already on line {first_lines[home]}; keep one")
            yield homes

    def _exports(self) -> Iterator[Export]:
        paths = [self._path]
        if self._path.is_dir():
            paths = sorted(path for path in self._path.iterdir() if _holds_exports(path))
        return chain.from_iterable(_read_exports(Report(path)) for path in paths)


def _holds_exports(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(EXPORT_SUFFIXES) and not path.name.startswith(".")


def _read_exports(report: Report) -> Iterator[Export]:
    for lines in read_lines(report):
        if lines.first == 1 and re.fullmatch(r"\s*\{\s*", "".join(lines.texts[:1])):  # one export, laid out for reading
            yield _export("\n".join(lines.texts), report, 1)
        else:
            yield from (_export(text, report, n) for n, text in enumerate(lines.texts, lines.first) if text.strip())


def _export(text: str, report: Report, line: int) -> Export:
    try:
        return Export.model_validate_json(text)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["loc"] != ("version",))
        if fault["type"] == "literal_error" and fault["loc"] == ("version",):
            version = json.dumps(fault["input"])[:20]
            cause = f"the export has version {version}, and this edged reads up to {VERSION}; upgrade it"
        else:
            cause = ": ".join(filter(None, ("not an export", ".".join(map(str, fault["loc"])), fault["msg"])))
        raise report.refusal(line, cause) from error
