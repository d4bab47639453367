"""From format 1, which stored closed and priced periods, to format 2, which stores only quarter-hours."""

import json
import sqlite3
import zlib
from itertools import groupby
from typing import Any

from edged.base.units import DAY_S
from edged.io.store.state import SavedState
from edged.io.store.tables import add_quarters
from edged.ledger import quarters as column
from edged.ledger.calendar import QUARTER_S
from edged.ledger.quarters import HOUSE, MEASURED, QUARTER_US, UJ_PER_KWH, Quarters, Tally
from edged.nilm.bank.estimates import UNEXPLAINED
from edged.nilm.devices.library import Fingerprint

AS_FOUND = Fingerprint("as found", "as found")  # the daemon takes it for that of the library that it starts with


def periods_to_quarters(db: sqlite3.Connection) -> None:
    rows = db.execute("SELECT start_s, body FROM period WHERE kind = 'quarter_hour' ORDER BY start_s")
    for _, day in groupby(rows, lambda row: row[0] // DAY_S):
        tallies = {start_s // QUARTER_S: _of_period(json.loads(zlib.decompress(body))) for start_s, body in day}
        add_quarters(db, Quarters.of_tallies(tallies), AS_FOUND)
    db.execute("DROP TABLE period")


def upgraded(state: SavedState) -> SavedState:
    """The daemon's saved state, in today's form."""
    pipeline = state.get("pipeline", {})
    if pipeline.get("version") != 1:
        return state
    old = pipeline["rollup"]
    closed_until_s = old["closed_until_s"].get("quarter_hour")
    rollup = {
        "measured_until_s": max(old["measured_until_s"], old["bridged_until_s"]),
        "settled_until_s": max(old["settled_until_s"], old["bridged_until_s"]),
        "totals_uj": old["totals_uj"],
        "open": [[number, _tally(**tally)] for number, tally in old["quarters"]],
    } | ({"given_until_s": closed_until_s} if closed_until_s else {})
    return {
        **state,
        "pipeline": pipeline | {"version": 2, "rollup": rollup},
        "periods": {"sent_until_s": closed_until_s},
    }


def _of_period(period: dict[str, Any]) -> Tally:
    measured_us = round(period["coverage"] * QUARTER_US)
    outdoor_c = period["outdoor_c"]
    return _tally(
        measured_us=measured_us,
        bridged_us=round(period["bridged"] * QUARTER_US),
        bridged_uj=round(period["estimated_kwh"] * UJ_PER_KWH),
        outdoor_us=0 if outdoor_c is None else measured_us,
        outdoor_c_us=round((outdoor_c or 0) * measured_us),
        energy_uj={name: round(kwh * UJ_PER_KWH) for name, kwh in period["kwh"].items()},
        part_us={part: round(share * QUARTER_US) for part, share in period["part_coverage"].items()},
    )


def _tally(
    *,
    measured_us: int,
    bridged_us: int,
    bridged_uj: int,
    outdoor_us: int,
    outdoor_c_us: int,
    energy_uj: dict[str, int],
    part_us: dict[str, int],
    **_prices: object,
) -> Tally:
    """Format 1 said only of the house how much was estimated. The other supplies are taken to be in proportion."""
    tally = {column.MEASURED_US: measured_us, column.OUTDOOR_US: outdoor_us, column.OUTDOOR_C_US: outdoor_c_us}
    tally |= {name if name in MEASURED else column.PART + name: uj for name, uj in energy_uj.items()}
    tally |= {column.WATCHED_US + part: time_us for part, time_us in part_us.items()}
    if bridged_us:
        share = bridged_uj / energy_uj[HOUSE] if energy_uj[HOUSE] else bridged_us / (bridged_us + measured_us)
        for name in MEASURED:
            tally[column.ESTIMATED + name] = round(share * energy_uj[name])
            tally[name] -= tally[column.ESTIMATED + name]
        tally[column.PART + UNEXPLAINED] -= bridged_uj
        tally[column.ESTIMATED_US] = bridged_us
    return tally
