"""How one file writes its times and numbers: worked out from the file, or asked for where it could be either way."""

import re
from collections.abc import Iterator, Sequence

from edged.io.recordings.layout import Layout, plain
from edged.io.recordings.numbers import Numbers
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.text import read_lines
from edged.io.recordings.times import Clock, date_order, either_day

_EMONCMS_STAMP = re.compile(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d")


class Cells:
    def __init__(self, layout: Layout, options: Options, report: Report) -> None:
        self._layout, self._report = layout, report
        self.numbers = Numbers(report, layout.separator, options.decimal)
        stamps = [layout.time_cell(row) for row in layout.sample]
        time_name = layout.time_name
        if plain(time_name) == "seconds_since_start" and options.start_s is None:
            raise report.refusal(layout.header_line, "the times count from a start that is not given; use --start")
        day_first = self._day_first(stamps) if options.day_first is None else options.day_first
        self.clock = Clock(stamps, options, day_first, report, in_utc=bool(re.search(r"utc|gmt", time_name.lower())))
        says_end = layout.says_end or self.clock.ends_days
        self.stamps = options.stamps or ("end" if says_end else self.clock.opening.stamps)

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
            yield from dict.fromkeys(self._layout.time_cell(row).split(" ")[0] for _, row in self._layout.rows(lines))
