"""What a view is drawn from: a home's ledger, at a moment."""

from dataclasses import dataclass
from functools import cached_property

from edged.ledger import Ledger, Period
from edged.ledger.calendar import QUARTER_S
from edged.ledger.habits.watch import LOOK_BACK_S
from edged.ledger.year import Year
from edged.nilm.bank.estimates import Event


@dataclass(frozen=True)
class Scene:
    home_id: str
    ledger: Ledger
    now_s: float
    live_events: tuple[Event, ...] = ()  # the latest first guesses
    has_password: bool = False

    @cached_property
    def first_s(self) -> float:
        """Of the history, which for a new home begins now."""
        start_s, last_s, _ = self.ledger.extent
        if not last_s:
            return self.now_s
        first = self.ledger.priced(start_s, start_s + QUARTER_S)
        return max(min(start_s + QUARTER_S, self.now_s) - float(first.measured_s[0] + first.bridged_s[0]), start_s)

    @cached_property
    def year(self) -> Year | None:
        return Year(self.ledger, self.lately_s) if self.ledger.extent.last_s else None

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
