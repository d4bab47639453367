"""What a view is drawn from: a home's ledger, at a moment."""

from dataclasses import dataclass
from functools import cached_property

from edged.ledger import Ledger, Period
from edged.ledger.habits.watch import LOOK_BACK_S


@dataclass(frozen=True)
class Scene:
    home_id: str
    ledger: Ledger
    now_s: float

    @property
    def first_s(self) -> float:
        """Of the history, which for a new home begins now."""
        return self.ledger.extent.first_s if self.ledger.extent.last_s else self.now_s

    @cached_property
    def lately_s(self) -> float:
        """The end of the weeks that show an appliance's ways. It is now, unless only an older import has any."""
        if not self.ledger.extent.last_s or any(day.is_known for day in self._days_before(self.now_s)):
            return self.now_s
        return min(self.ledger.extent.last_s - 1.0, self.now_s)

    @cached_property
    def recent_days(self) -> list[Period]:
        return [day for day in self._days_before(self.lately_s) if day.is_known]

    def _days_before(self, time_s: float) -> list[Period]:
        return list(self.ledger.periods("day", time_s - LOOK_BACK_S, time_s + 1))
