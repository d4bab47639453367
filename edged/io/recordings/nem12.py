"""NEM12, the Australian market's format for interval meters."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from aemo_mdff_reader import parse

from edged.io.recordings.columns import EXPORT, GRID
from edged.io.recordings.intervals import Intervals, Register
from edged.io.recordings.layout import cells_of
from edged.io.recordings.numbers import is_missing, is_number
from edged.io.recordings.report import NO_READING, Report
from edged.io.recordings.text import Lines, read_lines
from edged.io.recordings.timing import HOUR_S
from edged.io.recordings.units import ENERGY_J

MARKET_EPOCH = datetime(1970, 1, 1, 10)  # noqa: DTZ001 - market time is UTC+10, in every state and all year
_QUALITY = re.compile(r"[AEFNSV]\d*")
_DIRECTIONS = {"E": (GRID, "import"), "B": (EXPORT, "export")}  # by the first letter of a stream's suffix


def read_nem12(separator: str, report: Report) -> Intervals:
    line = 0

    def records(lines: Lines) -> Iterator[list[str]]:
        nonlocal line
        for line, cells in cells_of(lines, separator):  # noqa: B007 - read by the loop below
            record = _plainly(cells)
            if record[0] in ("200", "300"):  # and not the end, 900, since files may have been joined
                yield record

    streams: dict[tuple[str, str], list[tuple[int, float, float, float]]] = defaultdict(list)
    try:
        for reading in parse(record for lines in read_lines(report) for record in records(lines)):
            if not reading.quality_method[:1].isalpha() and is_number(reading.quality_method):
                raise ValueError(f"more readings than a day of {reading.interval_length} minute intervals has")
            if (joules := ENERGY_J.get(reading.uom.lower())) is None or reading.nmi_suffix[:1] not in _DIRECTIONS:
                continue
            if reading.quality_method.startswith("N") or math.isnan(reading.value):
                report.skip(NO_READING, [line])
                continue
            start_s = (reading.interval_start - MARKET_EPOCH).total_seconds()
            streams[reading.nmi, reading.nmi_suffix].append(
                (line, start_s, 60.0 * reading.interval_length, reading.value * joules / HOUR_S)
            )
    except ValueError as error:
        raise report.refusal(
            line, f"not valid NEM12: {error}; download it again, and do not save it from a spreadsheet"
        ) from error
    is_one_home = len({nmi for nmi, _ in streams}) == 1
    registers = []
    for (nmi, suffix), readings in streams.items():
        quantity, direction = _DIRECTIONS[suffix[0]]
        name = f"{suffix} {direction}" if is_one_home else f"{nmi}:{suffix}"
        registers.append(Register(name, quantity if is_one_home else "", readings))
    return Intervals(registers, "NEM12's intervals, in market time (UTC+10)", report)


def _plainly(record: list[str]) -> list[str]:
    """With decimal points, and NaN for a missing reading, which the parser would take for 0."""
    cells = [cell.strip().replace(",", ".").removesuffix(".0") for cell in record]
    quality = next((index for index, cell in enumerate(cells) if _QUALITY.fullmatch(cell)), 0)
    if cells[0] == "300":
        cells[2:quality] = ["nan" if is_missing(cell) else cell for cell in cells[2:quality]]
    return cells
