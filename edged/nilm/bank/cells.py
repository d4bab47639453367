"""Frames averaged into cells of about half a second, so that one rule for finding edges serves every rate.

A slower frame is a cell by itself.
"""

import math

from edged.nilm.bank.observations import CELL_S, NO_REACTIVE, NON_ACTIVE, SIGNED

KEPT_CELLS = 16  # a power of two, like the next, so that a mask finds each in its ring
KEPT_FRAMES = 512  # those cells' frames, at up to 60 Hz


class Cell:
    """Sums while it is open, and means once it is closed."""

    def __init__(self) -> None:
        self.first = 0  # the number of its first frame
        self.frames = 0
        self.span_s = 0.0
        self.watts = 0.0
        self.doubt_w = 0.0
        self.voltage_v = 0.0
        self.var = 0.0
        self.reactive = NO_REACTIVE


class Cells:
    """The latest cells and their frames, by their numbers since the first."""

    def __init__(self) -> None:
        self._cells = [Cell() for _ in range(KEPT_CELLS)]
        self._times_s = [0.0 for _ in range(KEPT_FRAMES)]
        self._watts = [0.0 for _ in range(KEPT_FRAMES)]
        self._open = self._cells[0]
        self._origin_s = 0.0
        self._slot = 0
        self.frames = 0
        self.count = 0  # that are closed

    def cell(self, number: int) -> Cell:
        return self._cells[number & (KEPT_CELLS - 1)]

    def watts(self, number: int) -> float:
        return self._cells[number & (KEPT_CELLS - 1)].watts

    def frame_s(self, frame: int) -> float:
        return self._times_s[frame & (KEPT_FRAMES - 1)]

    def frame_w(self, frame: int) -> float:
        return self._watts[frame & (KEPT_FRAMES - 1)]

    def start_s(self, number: int) -> float:
        return self.frame_s(self.cell(number).first)

    def end_s(self, number: int) -> float:
        cell = self.cell(number)
        return self.frame_s(cell.first + cell.frames - 1)

    def add_supply(self, voltage_v: float, current_a: float, house_w: float, reactive_var: float) -> None:
        """Of the frame that is added next."""
        cell = self._open
        cell.voltage_v += voltage_v
        apparent_va = voltage_v * current_a
        if not math.isnan(reactive_var):
            cell.reactive = SIGNED
            cell.var += reactive_var
        elif not math.isnan(apparent_va):
            cell.reactive = NON_ACTIVE
            cell.var += math.sqrt(max(apparent_va * apparent_va - house_w * house_w, 0.0))

    def add(self, time_s: float, span_s: float, watts: float, doubt_w: float) -> bool:
        """Whether this frame closed a cell."""
        if not self.frames:
            self._origin_s = time_s - span_s
        self._times_s[self.frames & (KEPT_FRAMES - 1)] = time_s
        self._watts[self.frames & (KEPT_FRAMES - 1)] = watts
        self.frames += 1
        cell = self._open
        cell.frames += 1
        cell.span_s += span_s
        cell.watts += watts
        cell.doubt_w += doubt_w
        slot = int((time_s - self._origin_s) / CELL_S + 1e-4)
        if slot == self._slot and cell.frames * KEPT_CELLS < KEPT_FRAMES:
            return False
        self._slot = slot
        self._close(cell)
        return True

    def _close(self, cell: Cell) -> None:
        share = 1.0 / cell.frames
        cell.span_s *= share
        cell.watts *= share
        cell.doubt_w *= share
        cell.voltage_v *= share
        cell.var *= share
        self.count += 1
        following = self._open = self.cell(self.count)
        following.first = self.frames
        following.frames = 0
        following.span_s = following.watts = following.doubt_w = following.voltage_v = following.var = 0.0
        following.reactive = NO_REACTIVE
