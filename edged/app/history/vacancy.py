"""The time that history does not have yet, which is all that an import may fill."""

import math
from dataclasses import replace

import numpy as np

from edged.base.arrays import Floats
from edged.base.units import DAY_S
from edged.io.store import signal
from edged.io.store.history import History
from edged.io.store.resplit import SAME_TIME
from edged.ledger import Quarters
from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import ESTIMATED_US, MEASURED_US
from edged.meter.frames import Frames

SHORTEST_VACANCY_S = 1.0
SLIVER_S = 0.01  # the kept signal's spans are rounded to less


def vacant_part(frames: Frames, history: History, until_s: float) -> Frames:
    """The frames, cut to the time that is free. What was measured may take the place of what was only estimated."""
    parts = [
        _within(part, *_vacancies(history, part, until_s, estimates_too=bool(part.estimated[0])))
        for part in (frames[~frames.estimated], frames[frames.estimated])
        if len(part)
    ]
    joined = Frames.join(parts)
    return joined[joined.time_s.argsort()] if len(parts) > 1 else joined


def _vacancies(history: History, frames: Frames, until_s: float, estimates_too: bool) -> tuple[Floats, Floats]:
    """Their starts and ends. A quarter-hour is taken whole, unless the signal says which part of it is."""
    first_s, last_s = (frames.time_s[0] - frames.span_s[0]) // QUARTER_S * QUARTER_S, frames.time_s[-1] + QUARTER_S
    stored = history.quarters(first_s, last_s)
    taken_us = stored.of(MEASURED_US) + estimates_too * stored.of(ESTIMATED_US)
    starts_s, ends_s, shown = [np.array([-math.inf, until_s])], [np.array([first_s, math.inf])], []
    for source in signal.sources(history.connection, first_s, last_s + DAY_S):
        kept = Frames.join(list(history.signal(first_s, last_s + DAY_S, source)))
        start_s = kept.time_s - kept.span_s
        start_s[1:] = np.where(kept.after_gap[1:], start_s[1:], kept.time_s[:-1])
        counts = ~kept.estimated | estimates_too
        starts_s.append(start_s[counts])
        ends_s.append(kept.time_s[counts])
        shown.append(Quarters.of_rates(kept.time_s, kept.span_s, {MEASURED_US: counts.astype(np.float64)}, []))
    unplaced = Quarters.sum(shown).at(stored.numbers).of(MEASURED_US) < (1 - SAME_TIME) * taken_us
    starts_s.append(stored.numbers[unplaced] * float(QUARTER_S))
    ends_s.append(starts_s[-1] + QUARTER_S)
    order = np.concatenate(starts_s).argsort()
    free_from_s, free_to_s = (
        np.maximum.accumulate(np.concatenate(ends_s)[order])[:-1],
        np.concatenate(starts_s)[order][1:],
    )
    wide = free_to_s - free_from_s >= SHORTEST_VACANCY_S
    return free_from_s[wide], free_to_s[wide]


def _within(frames: Frames, from_s: Floats, to_s: Floats) -> Frames:
    """A long frame may reach into several vacancies."""
    start_s = frames.time_s - frames.span_s
    first = to_s.searchsorted(start_s, "right")
    counts = np.maximum(from_s.searchsorted(frames.time_s) - first, 0)
    frame = np.repeat(np.arange(len(frames)), counts)
    vacancy = first[frame] + np.arange(len(frame)) - np.repeat(counts.cumsum() - counts, counts)
    pieces = frames[frame]
    late_s, early_s = np.maximum(from_s[vacancy] - start_s[frame], 0), np.maximum(pieces.time_s - to_s[vacancy], 0)
    real = pieces.span_s - late_s - early_s >= SLIVER_S
    pieces = replace(pieces, time_s=pieces.time_s - early_s, span_s=pieces.span_s - late_s - early_s)[real]
    begins = np.diff(vacancy[real], prepend=-1) > 0
    begins[:1] &= (pieces.time_s - pieces.span_s)[:1] < from_s[vacancy[real][:1]] + SLIVER_S
    return replace(pieces, after_gap=pieces.after_gap | begins)
