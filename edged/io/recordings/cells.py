"""How one file writes its times and numbers: worked out from the file, or asked for where it could be either way."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta, timezone, tzinfo
from functools import cached_property

import numpy as np

from edged.base.arrays import Floats
from edged.io.recordings.columns import GRID, Column
from edged.io.recordings.layout import Layout
from edged.io.recordings.numbers import Numbers, decimal_mark
from edged.io.recordings.options import Options, Stamps
from edged.io.recordings.report import Report
from edged.io.recordings.stamps import stamps_by_extent
from edged.io.recordings.text import read_lines
from edged.io.recordings.time_columns import is_epoch, plain
from edged.io.recordings.times import TimeReader, date_order, either_day, names_zone, stated_zone, written_offset_s
from edged.io.recordings.timing import DAY_S, SLOW_S
from edged.io.recordings.units import ENERGY_J, split_unit
from edged.io.recordings.zones import is_exact_zone

_EMONCMS_STAMP = re.compile(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d")
_TIME_OF_DAY = re.compile(r"(?<![-+\d])\d\d?:\d\d")
_ABOUT_ZONES = re.compile(r"zone|times\b|utc|gmt", re.IGNORECASE)


class CellReader:
    def __init__(self, layout: Layout, options: Options, report: Report) -> None:
        self._layout, self._options, self._report = layout, options, report
        self.numbers = Numbers(report, layout.separator, options.decimal)
        stamps = list(map(layout.time.cell, layout.sample))
        if plain(layout.time_name) == "seconds_since_start" and options.start_s is None:
            raise report.refusal(
                max(layout.header_line, 1), "the times count from a start that is not given; use --start"
            )
        day_first = self._day_first(stamps) if options.day_first is None else options.day_first
        needs_zone = not any(is_epoch(stamp) or names_zone(stamp) for stamp in stamps[:5])
        stated = stated_zone(_about_zones(layout), options, report, max(layout.header_line, 1)) if needs_zone else None
        # A count that rises by one is seconds from a sensor, and a spreadsheet's days from a meter.
        has_energy = any(split_unit(name)[1] in ENERGY_J for name in layout.names)
        is_meter = has_energy or re.search("date|day", layout.time_name.lower())
        self.clock = TimeReader(stamps, options, day_first, report, stated, days_apart=1.5 if is_meter else 0.05)
        self.stated_stamps = options.stamps or ("end" if self.clock.ends_days else layout.time.stamps)

    @property
    def times(self) -> str:
        names = [self._layout.names[index].strip() or str(index + 1) for index in self._layout.time.indices]
        return f"column {' + '.join(names)}, {self.clock}"

    def column(self, number: int, name: str, cells: Sequence[str], time_s: Floats, unit_beside: str) -> Column:
        return Column(
            number, name, cells, time_s, unit_beside, self._options.decimal, usual_decimal=self._usual_decimal
        )

    @cached_property
    def _usual_decimal(self) -> str | None:
        if self.numbers.prefers_points:
            return "."
        return decimal_mark({cell for row in self._layout.sample[:100] for cell in row if cell.count(".") < 2})[0]

    def stamps(self, outermost: Sequence[str], spacing_s: float) -> Stamps:
        """From the times of the first and last rows, unless something has said what they are."""
        time_s = self.clock.peek(outermost)
        if self.stated_stamps or np.isnan(time_s).all():
            return self.stated_stamps or "end"
        if {"_start", "_time"} <= set(self._layout.names) and spacing_s > SLOW_S:
            # InfluxDB stamps an aggregate at the end of its window, unless told to. Only then is one at `_start`.
            [start_s] = self.clock.peek([self._layout.sample[0][self._layout.names.index("_start")]])
            return "start" if start_s in time_s else "end"
        if "_time" in self._layout.names and spacing_s > DAY_S / 2:
            return "end"
        # Times that state their zone may cover its days, or the home's.
        offsets_s = {0 if offset_s is None else offset_s for offset_s in map(written_offset_s, outermost)}
        clocks: list[tzinfo] = [self._options.zone, self.clock.zone or self._options.zone]
        if not self.clock.is_local:
            clocks += [timezone(timedelta(seconds=offset_s)) for offset_s in offsets_s]
        is_native = GRID in self._layout.names
        return stamps_by_extent(np.nanmin(time_s), np.nanmax(time_s), spacing_s, clocks, is_native=is_native)

    def _day_first(self, stamps: Sequence[str]) -> bool:
        order = date_order(stamps)
        if isinstance(order, str):
            order = date_order(self._all_dates())
        if isinstance(order, bool):
            return order
        if not any(self._layout.names) and _EMONCMS_STAMP.fullmatch(stamps[0]):
            self._report.notes.add(
                f"{order} was read day first, as emoncms writes it; --dates month-first changes that"
            )
            return True
        raise self._report.refusal(self._layout.header_line + 1, either_day(order))

    def _all_dates(self) -> Iterator[str]:
        for lines in read_lines(self._report):
            yield from dict.fromkeys(self._layout.time.cell(row).split(" ")[0] for _, row in self._layout.rows(lines))


def _about_zones(layout: Layout) -> Iterator[str]:
    """The texts that may state the zone of the times, the surest first."""
    yield from (layout.names[index] for index in layout.time.indices)
    for cells in map(set, zip(*layout.sample[:200], strict=False)):
        if len(cells) == 1:
            yield from filter(is_exact_zone, cells)
    for title in layout.titles:
        if not _TIME_OF_DAY.search(title) and _ABOUT_ZONES.search(title):  # not the moment of the export
            yield re.sub(r'[",;\t|]+', " ", title).strip()
