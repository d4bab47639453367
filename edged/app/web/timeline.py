"""The timeline, in tiles of power by appliance, so that the page can pan and zoom over what it already has."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edged.app.web.scene import Scene
from edged.base.arrays import Floats
from edged.base.errors import InputError
from edged.ledger import EXPORT, SOLAR
from edged.ledger.power import Power, power

COLUMNS = 720
REPORT_DAYS = {
    10: 2,
    30: 7,
    60: 14,
    180: 60,
    900: 400,
}  # each spacing in seconds, and how many days of it a report holds
LATEST_S = 2e11


@dataclass(frozen=True, slots=True)
class Tile:
    start_s: int
    every_s: int
    known: list[int]  # 0 where there are no readings
    watts: dict[str, list[int]]  # by part; one that drew nothing is left out
    unsettled: list[int] | None
    solar: list[int] | None
    export: list[int] | None


def tile(scene: Scene, spacing: str, number: str) -> Tile:
    """Tiles are numbered from the epoch."""
    if spacing not in map(str, REPORT_DAYS) or not (number.isascii() and number.isdigit() and len(number) < 12):
        raise InputError("there is no such part of the timeline")
    length_s = COLUMNS * int(spacing)
    if not 366 * 86_400 < (start_s := int(number) * length_s) < LATEST_S:
        raise InputError("there is no such part of the timeline")
    return tile_of(power(scene.ledger, start_s, start_s + length_s, int(spacing)))


def tile_of(found: Power, columns: slice = slice(0, None)) -> Tile:
    def row(watts: Floats) -> list[int] | None:
        rounded = np.rint(watts[columns]).astype(int)
        return rounded.tolist() if rounded.any() else None

    return Tile(
        found.since_s + columns.start * found.every_s,
        found.every_s,
        found.known[columns].astype(int).tolist(),
        {part: rounded for part, watts in found.parts_w.items() if (rounded := row(watts))},
        row(found.unsettled_w),
        row(found.supplies_w[SOLAR]),
        row(found.supplies_w[EXPORT]),
    )


def report_paths(scene: Scene) -> Iterator[str]:
    for every_s, days in REPORT_DAYS.items():
        times_s = max(scene.first_s, scene.now_s - days * 86_400), scene.now_s
        first, last = (int(time_s // (COLUMNS * every_s)) for time_s in times_s)
        yield from (f"timeline/{every_s}/{number}" for number in range(first, last + 1))
