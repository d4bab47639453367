"""Power by appliance at any past time, put together from what is stored.

The house is the kept signal. Each appliance has its quarter-hour's energy, laid out within it as its events say.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.base.units import DAY_S, J_PER_KWH
from edged.ledger.calendar import QUARTER_S
from edged.ledger.ledger import Ledger
from edged.ledger.pricing import Priced
from edged.ledger.quarters import EXPORT, HOUSE, SOLAR
from edged.meter.resample import MICRO, integrate
from edged.nilm.bank.estimates import UNEXPLAINED
from edged.nilm.devices.device import OFF

SUPPLIES = HOUSE, SOLAR, EXPORT
COLUMNS_AT_ONCE = 2880  # bounds the memory
LONGEST_FRAME_S = 3600.0  # a slower row is shown by its quarter-hours


@dataclass(frozen=True, slots=True)
class Power:
    """Means over consecutive intervals. The parts and `unsettled_w` add up to the house."""

    since_s: int
    every_s: int
    known: Flags
    estimated: Flags  # from a node's counters
    supplies_w: dict[str, Floats]  # house, solar and export
    parts_w: dict[str, Floats]
    unsettled_w: Floats


def power(ledger: Ledger, since_s: int, until_s: int, every_s: int) -> Power:
    """Both times are on quarter-hours, and `every_s` divides one."""
    count = (until_s - since_s) // every_s
    step_s = COLUMNS_AT_ONCE * every_s // QUARTER_S * QUARTER_S
    whole = Power(
        since_s,
        every_s,
        known=np.zeros(count, bool),
        estimated=np.zeros(count, bool),
        supplies_w={name: np.zeros(count) for name in SUPPLIES},
        parts_w={part: np.zeros(count) for part in ledger.parts},
        unsettled_w=np.zeros(count),
    )
    for start_s in range(since_s, until_s, step_s):
        piece = _piece(ledger, start_s, min(start_s + step_s, until_s), every_s)
        columns = slice((start_s - since_s) // every_s, (start_s + step_s - since_s) // every_s)
        whole.known[columns] = piece.known
        whole.estimated[columns] = piece.estimated
        whole.unsettled_w[columns] = piece.unsettled_w
        for name, watts in piece.supplies_w.items():
            whole.supplies_w[name][columns] = watts
        for part, watts in piece.parts_w.items():
            whole.parts_w[part][columns] = watts
    return whole


def _piece(ledger: Ledger, since_s: int, until_s: int, every_s: int) -> Power:
    priced = ledger.priced(since_s, until_s)
    per_quarter = QUARTER_S // every_s
    edges_s = np.arange(since_s, until_s + 1, every_s)
    known_s, supplies_j = _supplies(ledger, priced, every_s)
    is_settled = edges_s[:-1] < ledger.extent.settled_until_s
    drawn_j = _drawn_j(ledger, edges_s) if per_quarter > 1 else {}

    def laid_out_j(part: str) -> Floats:
        steady = (known_s * is_settled).reshape(-1, per_quarter)
        switched = drawn_j[part].reshape(-1, per_quarter) * (steady > 0) if part in drawn_j else steady
        weights = np.where(switched.any(axis=1, keepdims=True), switched, steady)
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        energy_j: Floats = (shares * priced.kwh[part][:, None] * J_PER_KWH).ravel()
        return energy_j

    house_j = supplies_j[HOUSE]
    parts_j = {part: laid_out_j(part) for part in ledger.parts if part != UNEXPLAINED}
    parts_j = _within_the_house(parts_j, house_j, per_quarter)
    rest_j = np.maximum(house_j - sum(parts_j.values()), 0)
    unsettled_j = rest_j * ~is_settled if per_quarter > 1 else np.minimum(priced.unsettled_kwh * J_PER_KWH, rest_j)
    parts_j[UNEXPLAINED] = rest_j - unsettled_j
    length_s = np.maximum(known_s, 1e-9)
    return Power(
        since_s,
        every_s,
        known=known_s > 0,
        estimated=np.repeat(priced.bridged_s > priced.measured_s, per_quarter),
        supplies_w={name: energy_j / length_s for name, energy_j in supplies_j.items()},
        parts_w={part: energy_j / length_s for part, energy_j in parts_j.items()},
        unsettled_w=unsettled_j / length_s,
    )


def _within_the_house(parts_j: dict[str, Floats], house_j: Floats, per_quarter: int) -> dict[str, Floats]:
    """Events are known only to a frame, so what does not fit goes to the room that is left in and beside the run.

    The steadiest parts are placed first, so that another's edge makes no notch in them.
    """
    room_j = house_j
    placed_j = {}
    for part in sorted(parts_j, key=lambda part: -np.count_nonzero(parts_j[part])):
        fits_j = np.minimum(parts_j[part], room_j)
        is_near = np.convolve(parts_j[part] > 0, np.ones(3))[1:-1] > 0
        near_j = ((room_j - fits_j) * is_near).reshape(-1, per_quarter)
        over_j = (parts_j[part] - fits_j).reshape(-1, per_quarter).sum(axis=1)
        taken = np.minimum(over_j / np.maximum(near_j.sum(axis=1), 1e-9), 1)
        placed_j[part] = fits_j + (near_j * taken[:, None]).ravel()
        room_j = np.maximum(room_j - placed_j[part], 0)
    return placed_j


def _supplies(ledger: Ledger, priced: Priced, every_s: int) -> tuple[Floats, dict[str, Floats]]:
    """Each interval's known time and energies: from the signal, or where none was kept, from its quarter-hour."""
    per_quarter = QUARTER_S // every_s
    by_quarter = np.array([priced.measured_s + priced.bridged_s, *(priced.kwh[one] * J_PER_KWH for one in SUPPLIES)])
    coarse = np.repeat(by_quarter / per_quarter, per_quarter, axis=1)
    fine = np.zeros_like(coarse)
    for frames in ledger.signal(priced.since_s, priced.until_s + LONGEST_FRAME_S) if per_quarter > 1 else ():
        rows = frames.house_w, np.maximum(frames.solar_w, 0), np.maximum(-frames.grid_w, 0) + frames.netted_w
        intervals, covered_us, sums = integrate(frames.time_s, frames.span_s, rows, every_s)
        columns = intervals - priced.since_s // every_s
        inside = (columns >= 0) & (columns < fine.shape[1])
        fine[:, columns[inside]] += np.vstack([covered_us, sums])[:, inside] / MICRO
    has_signal = np.repeat(fine[0].reshape(-1, per_quarter).any(axis=1), per_quarter)
    known_s, *energies_j = np.where(has_signal, fine, coarse)
    return known_s, dict(zip(SUPPLIES, energies_j, strict=True))


def _drawn_j(ledger: Ledger, edges_s: np.ndarray[tuple[int], np.dtype[np.int64]]) -> dict[str, Floats]:
    """Each appliance's energy between the edges, as its events have it."""
    steps = defaultdict[str, list[tuple[float, float]]](list)
    for event in ledger.events(edges_s[0] - DAY_S, edges_s[-1]):
        steps[event.device].append((event.time_s, 0.0 if event.mode == OFF else event.power_w))
    drawn_j = {}
    for id, own in steps.items():
        times_s, watts = np.array([*own, (edges_s[-1], 0.0)]).T
        so_far_j = np.append(0, np.cumsum(watts[:-1] * np.diff(times_s)))
        drawn_j[id] = np.diff(np.interp(edges_s, times_s, so_far_j))
    return drawn_j
