"""Frames and settled estimates in; finished quarter-hours and running totals out.

House, import, export and solar are counted as frames arrive, and the parts as estimates settle. A quarter-hour is
finished when both have passed its end. No clock is read, so a silent node finishes nothing, and what its counters later
say of the silence still finds the quarter-hour open. Whatever is fed a second time is passed over.
"""

from collections.abc import Mapping
from typing import Any

from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import ESTIMATED, HOUSE, MEASURED, PART, UJ_PER_KWH, Quarters, Tally, quarter_at
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates

NEVER_S = -(10**15)  # before any frame, and finite for the sake of JSON
_NONE = Quarters()


class Rollup:
    def __init__(self, snapshot: Mapping[str, Any] | None = None) -> None:
        saved = snapshot or {}
        self.measured_until_s: float = saved.get("measured_until_s", NEVER_S)
        self.settled_until_s: float = saved.get("settled_until_s", NEVER_S)
        self.given_until_s: float = saved.get("given_until_s", NEVER_S)
        """All before this has been given out, and nothing after it."""
        self._totals_uj: dict[str, int] = dict(saved.get("totals_uj", dict.fromkeys(MEASURED, 0)))
        self._open: dict[int, Tally] = {number: dict(tally) for number, tally in saved.get("open", ())}

    def snapshot(self) -> dict[str, Any]:
        """Everything, as plain JSON values. Whoever stores it gives it a version."""
        return {
            "measured_until_s": self.measured_until_s,
            "settled_until_s": self.settled_until_s,
            "given_until_s": self.given_until_s,
            "totals_uj": dict(self._totals_uj),
            "open": [[number, dict(tally)] for number, tally in self._open.items()],
        }

    @property
    def totals_kwh(self) -> dict[str, float]:
        """The counters, since the first frame. They never fall, and no new library revises them."""
        return {name: uj / UJ_PER_KWH for name, uj in self._totals_uj.items()}

    @property
    def open(self) -> Quarters:
        """As they stand. Their parts lack whatever has not settled yet."""
        return Quarters.of_tallies(self._open)

    def measure(self, frames: Frames) -> None:
        if not len(frames):
            return
        if added := self._add(Quarters.of_frames(frames, self.measured_until_s)):
            for name in MEASURED:
                self._count(name, added[name] + added.get(ESTIMATED + name, 0))
            if estimated_uj := added.get(ESTIMATED + HOUSE):
                self._count(UNEXPLAINED, estimated_uj)
        self.measured_until_s = max(self.measured_until_s, frames.time_s.item(-1))

    def attribute(self, settled: Estimates, wholes: Mapping[str, str]) -> None:
        """A device's energy is counted under its appliance of the moment, as `wholes` gives it."""
        if not len(settled):
            return
        if added := self._add(Quarters.of_estimates(settled, self.settled_until_s)):
            for part in settled.parts:
                self._count(wholes.get(part, part), added[PART + part])
        self.settled_until_s = max(self.settled_until_s, settled.time_s.item(-1))

    def pass_unsplit(self) -> None:
        """The latest frames were estimated, so no split of them will come."""
        self.settled_until_s = self.measured_until_s

    def take_finished(self) -> Quarters:
        first_open = quarter_at(self.settled_until_s)
        self.given_until_s = max(self.given_until_s, first_open * QUARTER_S)
        finished = {number: self._open.pop(number) for number in list(self._open) if number < first_open}
        return Quarters.of_tallies(finished) if finished else _NONE

    def take_all(self) -> Quarters:
        """When all has settled. The rest of the open quarter-hour is given later, to be added to this."""
        quarters = self.open
        self._open = {}
        self.given_until_s = self.settled_until_s
        return quarters

    def move(self, shift_s: float) -> None:
        """After `take_all`: the frames to come are on a clock that differs by this."""
        if self.measured_until_s > NEVER_S:
            self.measured_until_s = self.settled_until_s = self.given_until_s = self.measured_until_s + shift_s

    def _add(self, quarters: Quarters) -> Tally:
        """Add them to the open ones. Returns the sum of each column, unless there are no quarter-hours."""
        for number, tally in quarters.tallies():
            sums = self._open.setdefault(number, {})
            for name in sums.keys() & tally.keys():
                tally[name] += sums[name]
            sums.update(tally)
        return {name: sum(column.tolist()) for name, column in quarters.columns.items()} if len(quarters) else {}

    def _count(self, name: str, energy_uj: int) -> None:
        self._totals_uj[name] = self._totals_uj.get(name, 0) + energy_uj
