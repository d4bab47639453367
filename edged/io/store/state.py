"""The daemon's state, which is saved as JSON with each commit."""

from typing import Any, TypedDict

from edged.io.store.outbox import Sink

Snapshot = dict[str, Any]
"""Plain JSON values, from a part's `snapshot()`. Only that part reads them."""


class ClockState(TypedDict):
    time_s: float  # of this commit
    offset_s: float
    believed_s: float
    behind_since_s: float
    gaps: list[Snapshot]


class HealthReport(TypedDict):
    """For `edged status`. The backlogs are not in it, since the outbox has those."""

    frame_rate_hz: float
    rejected_lines: int  # since the start
    unexplained_share: float | None
    delivered_s: dict[Sink, float | None]  # when each sink last took a delivery
    problems: list[str]


class SavedState(TypedDict, total=False):
    """Empty before the first run."""

    clock: ClockState
    meter: Snapshot
    pipeline: Snapshot
    periods: Snapshot
    share: list[tuple[float, float]]  # one pair: the recent joules that were unexplained, and all of them
    jobs: dict[str, float]  # when each last began
    announced: list[str]  # the appliances that Home Assistant may know of
    uses: dict[str, Snapshot]  # those under way, by appliance
    health: HealthReport
    restored: bool  # from a backup, and no daemon has run on it since
