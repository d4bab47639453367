"""What an appliance usually does, from its runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from statistics import median

from edged.base.units import DAY_S
from edged.ledger.cycles import Cycle
from edged.ledger.periods import Period
from edged.ledger.runs import ApplianceRun


@dataclass(frozen=True, slots=True)
class Usual:
    runs: int
    runs_per_day: float | None  # None until a whole day has been watched
    length_s: float
    kwh: float
    cost: float | None
    by_hour: list[int]  # starts, by the local clock


def usual(runs: Sequence[Cycle], days: Sequence[Period], zone: tzinfo, now_s: float) -> Usual | None:
    """None until a run has ended. `days` say how much of the time was watched."""
    if not (ended := [run for run in runs if run.end_s]):
        return None
    hours = Counter(datetime.fromtimestamp(run.start_s, zone).hour for run in runs)
    covered_days = sum(day.coverage for day in days if day.end_s > runs[0].start_s)
    watched_days = min(covered_days, (now_s - runs[0].start_s) / DAY_S)
    return Usual(
        runs=len(runs),
        runs_per_day=len(runs) / watched_days if watched_days >= 1 else None,
        length_s=median(cycle.run.length_s for cycle in ended),
        kwh=median(run.kwh for run in ended),
        cost=median(costs) if (costs := [run.cost for run in ended if run.cost is not None]) else None,
        by_hour=[hours[hour] for hour in range(24)],
    )


def typical_run(runs: Sequence[ApplianceRun]) -> ApplianceRun | None:
    """One of middling length."""
    by_length = sorted((run for run in runs if run.end_s), key=lambda run: run.length_s)
    return by_length[len(by_length) // 2] if by_length else None
