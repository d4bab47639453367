"""Splitting the kept signal anew with today's library, newest days first.

Each stretch of days is saved in one transaction, with the library that split it. So a reader never sees half a day,
and after a kill the work goes on from the days that are left.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

from edged.app.history.kept import adopt_recordings, at_full_rate
from edged.app.household import Household
from edged.base.units import DAY_S
from edged.io.store import resplit, tables
from edged.io.store.database import revising, transaction
from edged.io.store.history import History
from edged.io.store.resplit import Resplit, SourceDay
from edged.io.store.tables import OWN
from edged.ledger import Quarters
from edged.ledger.calendar import QUARTER_S
from edged.meter.frames import Frames
from edged.nilm.bank.estimates import Event
from edged.nilm.devices.library import Fingerprint, Library
from edged.pipeline import Pipeline, Records

STRETCH_DAYS = 8  # today and the week before come first
LEAD_IN_S = DAY_S  # for the bank to learn the always-on and what is running
LEAD_OUT_S = 7200.0  # the longest hindsight

Advance = Callable[[int, int], None]
"""Is told how many days are done, and how many are left."""


def unwatched(done: int, left: int) -> None:
    """For work whose progress nobody shows."""


def recompute(household: Household, everything: bool = False, advance: Advance = unwatched) -> int:
    """The days that another library split, or else all; returns how many."""
    with revising(household.state_dir) as db:
        adopt_recordings(db, household)
        asked = set(resplit.days_with_signal(db) if everything else ())
        done: set[tuple[Fingerprint, SourceDay]] = set()
        while True:
            library = household.library()  # the owner may change it meanwhile
            fingerprint = library.fingerprint(household.metered)
            left = {day for day in (*asked, *resplit.outdated_days(db, fingerprint)) if (fingerprint, day) not in done}
            advance(days_done := len({day for _, (_, day) in done}), len({day for _, day in left}))
            if not left:
                return days_done
            newest = max(left, key=lambda one: one.day)
            stretch = [one for one in left if one.source == newest.source and one.day > newest.day - STRETCH_DAYS]
            split = _split(db, household, library, newest.source, min(stretch).day * DAY_S, (newest.day + 1) * DAY_S)
            with transaction(db):
                resplit.apply(db, split)
            asked -= set(stretch)
            done |= {(fingerprint, one) for one in stretch}


def _split(
    db: sqlite3.Connection, household: Household, library: Library, source: int, since_s: float, until_s: float
) -> Resplit:
    with db:
        db.execute("BEGIN")
        history = History(db)
        if source == OWN:  # what comes after this is still the daemon's to give
            until_s = max(min(until_s, history.rollup.given_until_s), since_s)
        old = tables.read_quarters(db, since_s, until_s, source)
        lead_out_s = LEAD_OUT_S if source == OWN else DAY_S  # an import's row may be a day
        if until_s % QUARTER_S:  # the daemon stopped here, and what follows in this quarter-hour is its own
            lead_out_s = 0.0
        blocks: Iterable[Frames] = list(history.signal(since_s - LEAD_IN_S, until_s + lead_out_s, source))
    quarters: list[Quarters] = []
    events: list[Event] = []
    pipeline = Pipeline(library, zone=household.zone, every_s=None, settle_s=household.settle_s, live=False)
    if source == OWN:
        blocks = at_full_rate(blocks, household.recordings_dir)
    for records in _through(pipeline, blocks):
        quarters.append(records.quarters)
        events += records.device_events
    return Resplit(
        source, since_s, until_s, old, Quarters.sum(quarters), events, library.fingerprint(household.metered)
    )


def _through(pipeline: Pipeline, blocks: Iterable[Frames]) -> Iterator[Records]:
    """An appliance is taken from its plug for as long as it had one."""
    for frames in blocks:
        if set(frames.plugs_w) != set(pipeline.metered):
            yield pipeline.change_library(pipeline.library, tuple(frames.plugs_w))
        yield pipeline.feed(frames)
    yield pipeline.finish()
