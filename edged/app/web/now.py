"""The view of this moment."""

from dataclasses import dataclass
from typing import Literal

from edged.app.web.recent import Chart

Input = Literal["waiting", "starting", "live", "silent"]
"""No reading has come since the start; some have, but make no frame yet; all is well; they have stopped."""


@dataclass(frozen=True, slots=True)
class Measured:
    """The latest frame. It needs no lookahead, so it is ahead of the estimates."""

    house_w: float
    grid_w: float
    solar_w: float
    span_s: float


@dataclass(frozen=True, slots=True)
class Now:
    input: Input
    measured: Measured | None
    power: dict[str, float]  # the latest live estimate, by part
    chart: Chart
    importing: bool
