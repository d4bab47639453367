"""Solar and a battery on a slower node, at the grid's rate.

A reading is the mean since the one before, so frames wait for the next. The grid shows the shape within that time:
appliances move it suddenly, and clouds or a battery gradually. If the reading bears the gradual moves out, they were
the supply's. Where frames cannot wait, the last reading is held.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.base.arrays import Floats
from edged.meter.doubt import EDGE_FRAMES, FAST_S, Doubt
from edged.meter.house import IDLE_W
from edged.meter.pace import ASSUMED_S, MIN_STEP_S, SLOWEST_S

LONGEST_WAIT_S = 20.0  # twice a stock node's spacing; waiting for a slower one would stall the live estimates
OVERDUE_SPACINGS = 1.25  # after this many usual spacings, a reading has been lost
ASLEEP_S = 900.0  # an inverter that has been idle for this long has not merely tripped
SHAPE_S = 1.5  # in longer frames a cloud's edge is as sudden as a switch
SUDDEN_W = 30.0  # a move this far from its neighbours' is an appliance's
NOISE_W, NOISE_SHARE = 3.0, 0.002  # how well two readings of a steady supply agree
LOG_ODDS = 2.0  # the prior that a gradual move is the supply's: this with a battery, and minus this without
DECISIVE = 10.0  # sudden moves too were the supply's, if the reading then fits this many times better
MAX_OWED_J = 300_000.0  # a minute of 5 kW; more than that is a reversed clamp, not a late reading
REPAY_S = 30.0  # slowly enough not to look like a switch


class Supplied(NamedTuple):
    power_w: float  # NaN while the node is silent
    doubt_w: float


@dataclass(slots=True)
class _SupplyFrame:
    span_s: float
    grid_w: float
    held: Supplied
    unread: float = 1.0  # the share of its span that comes after the latest reading
    read_w: float = 0.0  # what the rest of its span adds to its power
    read_doubt_w: float = 0.0


class LateSupply:
    """One node's supplies. Each frame that is pushed comes out in `ready`, in order."""

    def __init__(self, *, has_battery: bool, on_change: bool) -> None:
        self.ready: list[Supplied] = []
        self._has_battery = has_battery
        self._on_change = on_change
        self._doubt = Doubt(has_battery)
        self._waiting: list[_SupplyFrame] = []  # the first holds the moment of the latest reading
        self._start = Supplied(0.0, 0.0)  # the supply at that moment
        self._heard_s = -math.inf
        self._spacing_s = ASSUMED_S
        self._spacings_s: deque[float] = deque(maxlen=2)
        self._worked_s = -math.inf  # when it last gave any power
        self._owed_j = 0.0  # added to the supply to keep the house from going below 0, and not yet taken back

    def push(self, time_s: float, span_s: float, grid_w: float, held_w: float, heard_s: float) -> None:
        """`grid_w` includes the supplies that are known already. `held_w` was read at `heard_s`; NaN if stale."""
        if math.isnan(held_w):
            self.flush()
            self.ready.append(Supplied(held_w, self._doubt.while_silent(grid_w, span_s)))
            return
        span_s = max(span_s, MIN_STEP_S)
        fresh = heard_s > self._heard_s
        in_step = math.isnan(heard_s) or (heard_s == time_s and self._heard_s >= time_s - 1.5 * span_s)
        asleep = abs(held_w) < IDLE_W and time_s - heard_s > ASLEEP_S
        if in_step or asleep:
            self.flush()
            self._heard_s = time_s if in_step else self._heard_s
            self.ready.append(Supplied(held_w, 0.0))
            return
        if fresh:
            self._hear(held_w, heard_s)
        frame = _SupplyFrame(span_s, grid_w, Supplied(held_w, self._doubt.watts(grid_w, grid_w + held_w, span_s)))
        self._waiting.append(frame)
        if fresh:
            self._take_reading(frame, min(max((time_s - heard_s) / span_s, 0.0), 1.0))
        overdue = time_s - heard_s > OVERDUE_SPACINGS * self._spacing_s
        if overdue or not (self._is_worth_waiting(frame) if fresh else len(self._waiting) > 1):
            self.flush()

    def flush(self) -> None:
        """Stop waiting, and hold the last reading."""
        for frame in self._waiting:
            self._give(frame, *frame.held)
        self._waiting = []

    def _hear(self, reading_w: float, heard_s: float) -> None:
        if self._heard_s > -math.inf:
            self._spacings_s.append(heard_s - self._heard_s)
            self._spacing_s = min(*self._spacings_s, SLOWEST_S)
        self._heard_s = heard_s
        self._worked_s = heard_s if abs(reading_w) >= IDLE_W else self._worked_s
        self._doubt.hear(reading_w, self._spacing_s)

    def _is_worth_waiting(self, frame: _SupplyFrame) -> bool:
        at_work = self._has_battery or self._heard_s - self._worked_s < ASLEEP_S
        slower = max(FAST_S, frame.span_s / OVERDUE_SPACINGS) <= self._spacing_s <= LONGEST_WAIT_S
        return at_work and slower and not self._on_change

    def _take_reading(self, last: _SupplyFrame, unread: float) -> None:
        """Give the frames before `last`, in which the reading came with `unread` of its span to go."""
        frames = self._waiting
        self._waiting = [last]
        if len(frames) == 1:
            self._start = last.held
        else:
            weights_s = np.array([frame.span_s * frame.unread for frame in frames])
            weights_s[-1] = max(last.span_s * (1 - unread), MIN_STEP_S)
            grid_w = np.array([frame.grid_w for frame in frames])
            grid_w = grid_w - grid_w[0] if last.span_s <= SHAPE_S else np.zeros(len(frames))
            power_w, doubt_w = self._shaped(last.held.power_w, grid_w, weights_s / weights_s.sum())
            for frame, watts, doubt in zip(frames[:-1], power_w.tolist(), doubt_w.tolist(), strict=False):
                self._give(frame, watts, doubt)
            self._start = Supplied(power_w.item(-1), doubt_w.item(-1))
        last.unread = unread
        last.read_w = (1 - unread) * self._start.power_w
        last.read_doubt_w = (1 - unread) * self._start.doubt_w

    def _shaped(self, mean_w: float, grid_w: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The supply in each frame, with this mean, and how far off it may be. `grid_w` starts from 0."""
        gradual_w = _gradual_w(grid_w)
        mean_gradual_w = float(gradual_w @ weights)
        # By how much the reading misses if the supply stayed level, and if it made the grid's gradual moves.
        level_miss_w = mean_w - self._start.power_w
        moving_miss_w = level_miss_w + mean_gradual_w
        noise_w = NOISE_W + NOISE_SHARE * abs(mean_w)
        least_miss_w = min(abs(level_miss_w), abs(moving_miss_w))
        mean_grid_w = float(grid_w @ weights)
        if least_miss_w > DECISIVE * (noise_w + abs(level_miss_w + mean_grid_w)):  # as when an inverter trips
            return mean_w - (grid_w - mean_grid_w), np.full(len(grid_w), abs(level_miss_w + mean_grid_w))
        variance = noise_w**2 + least_miss_w**2
        log_odds = (level_miss_w**2 - moving_miss_w**2) / (2 * variance)
        log_odds += LOG_ODDS if self._has_battery else -LOG_ODDS
        moved = (1 + math.tanh(log_odds / 2)) / 2  # the posterior that the gradual moves were the supply's
        miss_w = level_miss_w + moved * mean_gradual_w
        power_w = mean_w - moved * (gradual_w - mean_gradual_w)
        return power_w, abs(miss_w) + 2 * math.sqrt(moved * (1 - moved)) * np.abs(gradual_w)

    def _give(self, frame: _SupplyFrame, power_w: float, doubt_w: float) -> None:
        """A house below 0 proves the supply larger. That energy is taken back afterwards, so the total stays."""
        power_w = frame.read_w + frame.unread * power_w
        doubt_w = frame.read_doubt_w + frame.unread * doubt_w
        house_w = frame.grid_w + power_w
        if house_w < 0:
            lent_w = min(-house_w, (MAX_OWED_J - self._owed_j) / frame.span_s)
        else:
            spare_w = house_w if self._has_battery else min(house_w, max(power_w, 0.0))
            lent_w = -min(spare_w, self._owed_j / max(REPAY_S, frame.span_s))
        self._owed_j += lent_w * frame.span_s
        self.ready.append(Supplied(power_w + lent_w, doubt_w + max(-lent_w, 0.0)))


def _gradual_w(grid_w: Floats) -> Floats:
    """How far the grid has moved since the first frame, with each sudden move replaced by its neighbours' median."""
    moves_w = np.diff(grid_w)
    padded_w = np.pad(moves_w, EDGE_FRAMES // 2, mode="median", stat_length=EDGE_FRAMES)
    usual_w = np.median(sliding_window_view(padded_w, EDGE_FRAMES), axis=1)
    return np.append(0.0, np.where(np.abs(moves_w - usual_w) > SUDDEN_W, usual_w, moves_w).cumsum())
