"""Moving history that was stamped by a wrong clock. No energy is made or lost by it."""

from dataclasses import dataclass, replace

import numpy as np

from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import ESTIMATED, ESTIMATED_US, HOUSE, MEASURED_US, Quarters, Tally, quarter_at
from edged.meter.frames import Frames
from edged.meter.resample import MICRO

SAME_S = 1.0
WHOLE = 0.999  # frames that cover this share of the time can say where its energy lies


@dataclass(frozen=True, slots=True)
class Restamp:
    """A gap in the readings was longer, by `shift_s`, than the clock made it. So all after it was that much later."""

    gap_from_s: float
    gap_to_s: float
    until_s: float  # of what has been stamped since
    shift_s: float
    before: Tally  # what the gap's first quarter-hour held when the gap began

    def frames(self, frames: Frames) -> Frames:
        """The frame in which the counters bridge the gap is stretched with it."""
        later = frames.time_s > self.gap_from_s
        bridge = (
            later & frames.estimated & frames.after_gap & (frames.time_s - frames.span_s < self.gap_from_s + SAME_S)
        )
        span_s = np.where(bridge, np.maximum(frames.span_s + self.shift_s, SAME_S), frames.span_s)
        thinner = np.where(bridge, frames.span_s / np.maximum(span_s, SAME_S), 1.0)
        return replace(
            frames,
            time_s=frames.time_s + self.shift_s * later,
            span_s=span_s,
            house_w=frames.house_w * thinner,
            grid_w=frames.grid_w * thinner,
            solar_w=frames.solar_w * thinner,
        )

    def quarters(self, stamped: Quarters, moved_frames: Frames) -> Quarters:
        """From the gap's first quarter-hour on. `moved_frames` are those since the gap, as far as they were kept."""
        before = Quarters.of_tallies({quarter_at(self.gap_from_s): self.before} if self.before else {})
        moved = self._moved_evenly(Quarters.sum([stamped, -before]))
        return Quarters.sum([before, _laid_out_as_frames(moved, Quarters.of_frames(moved_frames))])

    def _moved_evenly(self, later: Quarters) -> Quarters:
        """Each quarter-hour's sums are taken to lie evenly in its time."""
        later = later[later.of(MEASURED_US) + later.of(ESTIMATED_US) > 0]
        bridge = self._bridge(later)
        later = Quarters.sum([later, -bridge])
        later = later[later.of(MEASURED_US) + later.of(ESTIMATED_US) > 0]
        bridged_s = bridge.of(ESTIMATED_US).sum() / MICRO
        end_s = np.minimum((later.numbers + 1) * QUARTER_S, self.until_s)
        span_s = np.maximum(end_s - np.maximum(later.numbers * QUARTER_S, self.gap_to_s), 1 / QUARTER_S)
        rates = {name: sums / (span_s * MICRO) for name, sums in later.columns.items()}
        moved = Quarters.of_rates(end_s + self.shift_s, span_s, rates, [])
        if not bridged_s:
            return moved
        gap_s = np.array([max(bridged_s + self.shift_s, SAME_S)])
        rates = {name: sums.sum() / (gap_s * MICRO) for name, sums in bridge.columns.items() if name != ESTIMATED_US}
        return Quarters.sum([Quarters.of_rates(self.gap_from_s + gap_s, gap_s, rates, [ESTIMATED_US]), moved])

    def _bridge(self, later: Quarters) -> Quarters:
        """What the counters said of the gap, if they did: all that was estimated until the readings began again."""
        lead = later[: 1 + int(np.append(later.of(MEASURED_US) > 0, True).argmax())]
        if lead.of(ESTIMATED_US).sum() / MICRO < self.gap_to_s - self.gap_from_s - SAME_S:
            return Quarters()
        names = [name for name in lead.columns if name.startswith((ESTIMATED, ESTIMATED_US))]
        return Quarters(lead.numbers, {name: lead.columns[name] for name in names})


def _laid_out_as_frames(moved: Quarters, framed: Quarters) -> Quarters:
    """The same sums, laid out as the frames have them. The split is rough until it is made anew."""
    framed_us, moved_us = (sum(q.of(name).sum() for name in (MEASURED_US, ESTIMATED_US)) for q in (framed, moved))
    if not len(framed) or not WHOLE * moved_us <= framed_us <= moved_us / WHOLE:
        return moved
    columns = {
        name: np.rint(sums * (moved.of(name).sum() / (sums.sum() or 1))).astype(np.int64)  # kept frames are rounded
        for name, sums in framed.columns.items()
    }
    split = moved.at(framed.numbers).split_of(columns[HOUSE])
    return Quarters(framed.numbers, {**columns, **split.columns})
