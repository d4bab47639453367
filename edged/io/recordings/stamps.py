"""Whether a meter's rows are stamped at the start of their intervals or at the end, where no name says so.

Exports cover whole days, so rows from 00:30 to 00:00 end their intervals, and rows from 00:00 to 23:30 start them.
"""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from edged.io.recordings.columns import UnclearError
from edged.io.recordings.options import Stamps
from edged.io.recordings.timing import DAY_S, SLOW_S

SLACK_S = 5.0  # a meter may write its row a moment late


def stamps_by_extent(
    first_s: float, last_s: float, spacing_s: float, clocks: Sequence[tzinfo], *, is_native: bool
) -> Stamps:
    """`clocks` are those whose days the export may cover. The native form is never in doubt."""
    if spacing_s <= SLOW_S:
        return "end"  # a sensor stamps a reading when it is complete
    if spacing_s > DAY_S / 2 or last_s - first_s < DAY_S / 2:
        return "start"

    def midnights(start_s: float, end_s: float) -> int:
        # Not both by one clock, since the offset may change in between.
        return sum(any(_is_midnight(edge_s, clock) for clock in clocks) for edge_s in (start_s, end_s))

    as_starts, as_ends = midnights(first_s, last_s + spacing_s), midnights(first_s - spacing_s, last_s)
    if as_ends == 2 > as_starts:
        return "end"
    if is_native or not as_ends or (as_ends == 1 and as_starts):
        return "start"
    first, last = (f"{datetime.fromtimestamp(second, clocks[0]):%H:%M}" for second in (first_s, last_s))
    raise UnclearError(
        f"the rows run from {first} to {last}, so each may be stamped at the end of its interval: "
        "if so give --stamps end, and if not --stamps start"
    )


def _is_midnight(time_s: float, clock: tzinfo) -> bool:
    moment = datetime.fromtimestamp(time_s + SLACK_S, clock)
    return moment.hour == moment.minute == 0 and moment.second <= 2 * SLACK_S
