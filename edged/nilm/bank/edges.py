"""The edge detector: nothing is searched while the house stays level, or keeps to a ramp.

An edge runs from the last level cell to the next two that agree. Between edges the level is checked now and then.
"""

import math
from math import inf, nan

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.cells import Cells
from edged.nilm.bank.noise import Noise
from edged.nilm.bank.observations import CELL_S, LASTING, LEVEL_CELLS, SLOWEST_S, Observation
from edged.nilm.bank.tuning import Tuning

LONGEST_WAIT_S = 900.0  # between checks: an old level has little more to say
SMALLEST_W = 10.0  # below the smallest appliance worth naming
_SMALLEST_W = SMALLEST_W  # compiled, this one is a C number, which other modules cannot import
SMALLEST_SHARE = 0.012  # the mains voltage moves a running load by about this much
LONGEST_CELLS = 5  # an edge that has not settled by then is cut short
NEVER_NOISE_W = 400.0  # a larger move of a minute's mean is a switch, however many there are. Faster frames move more.
NO_INRUSH_S = 15.0  # frames this long are means, in which no inrush shows
SLOW_FALL_S = 2.0  # and in frames this long, what follows a fall is not its tail
TURN = 0.2  # an edge is over once the house goes back by this share of it
ONE_FRAME_W = 300.0  # a peak or a dip of a single frame is two edges, if it is this large
PART_OF_STEP = 0.03  # the error of a step to or from a level of one frame, which may hold part of a switch
TYPICAL_SHARE = 0.7  # slow meters repeat a reading, so the calmest moves understate a step's error
DRUM_W = 600.0  # in frames slower than `SLOW_FALL_S`, smaller edges may be a drum's flutter
FLUTTER_BLOCK_S = 2.5  # flutter is measured between means this long, so that it is much the same at any rate
FLUTTER_MOVES = 6  # and from at least so many moves


def least_step_w(level_w: float, doubt_w: float) -> float:
    """The smallest step that shows at this level, however quiet the house is."""
    return max(_SMALLEST_W + SMALLEST_SHARE * level_w, 1.5 * doubt_w)


def minmod(one: float, other: float) -> float:
    """The smaller of two slopes if they agree in sign, and else none."""
    if one * other <= 0:
        return 0.0
    return one if abs(one) < abs(other) else other


class Detector:
    """Feed it one unbroken stretch of frames, cut anywhere."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._cells = Cells()
        self._noise = Noise()
        self._noise_var = Noise()
        self._next = 0  # the first cell not yet examined
        self._noted = 0  # the first cell not yet in the noise
        self._level_from = 0  # the first cell of the present level
        self._level_since_s = inf
        self._slope_w = 0.0  # of that level, per cell
        self._observed_w = nan  # the level at the last observation
        self._check_s = self._observed_s = -inf
        self._flutter = Noise()
        self._flutter_from_s = nan
        self._block_s = self._block_j = 0.0
        self._blocks_w = [nan, nan]
        self._found: list[Observation] = []

    @property
    def open_from_s(self) -> float:
        """No observation that is yet to come starts before this."""
        return self._cells.start_s(max(self._next - 1, 0)) if self._cells.frames else -inf

    def feed(self, frames: Frames, power_w: Floats) -> list[tuple[int, Observation]]:
        """Each observation, with the row of the frame that completed it."""
        time_s = frames.time_s
        span_s = frames.span_s
        doubt_w = frames.doubt_w
        house_w = frames.house_w
        voltage_v = frames.voltage_v
        current_a = frames.current_a
        reactive_var = frames.reactive_var
        cells = self._cells
        found = []
        for row in range(len(power_w)):
            cells.add_supply(voltage_v[row], current_a[row], house_w[row], reactive_var[row])
            if cells.add(time_s[row], span_s[row], power_w[row], doubt_w[row]):
                while self._next < cells.count and self._examine(self._next):
                    pass
                while self._found:
                    found.append((row, self._found.pop(0)))
        return found

    def _examine(self, number: int) -> bool:
        """False if it takes a later cell to say what this one is."""
        cells = self._cells
        cell = cells.cell(number)
        self._note_until(number)
        move_w = self._move_w(number)
        if move_w > least_step_w(cell.watts, cell.doubt_w) and cell.span_s <= SLOWEST_S:
            threshold_w = self._threshold_w(number)
            if move_w > threshold_w:
                return self._follow_edge(number, threshold_w)
        self._follow_level(number)
        self._next = number + 1
        return True

    def _follow_level(self, number: int) -> None:
        cells = self._cells
        cell = cells.cell(number)
        if number - self._level_from >= 3:
            earlier_w = minmod(cells.watts(number - 1) - cells.watts(number - 2), cell.watts - cells.watts(number - 1))
            self._slope_w = minmod(earlier_w, cells.watts(number - 2) - cells.watts(number - 3))
        elif number:
            self._slope_w = minmod(self._slope_w, 2 * (cell.watts - cells.watts(number - 1)))
        moved_w = abs(cell.watts - self._observed_w)
        least_w = least_step_w(cell.watts, cell.doubt_w)
        has_drifted = moved_w > 10 * least_w
        has_moved = moved_w > 3 * least_w
        is_due = cells.end_s(number) >= (self._observed_s + self._tuning.check_s if has_moved else self._check_s)
        if not number and CELL_S < cell.span_s <= SLOWEST_S:  # one slow frame may be part of an edge
            return
        if is_due or (has_drifted and self._slope_w != 0):
            self._check(number)

    def _move_w(self, number: int) -> float:
        """How far a cell stands from the two before it in its level, beyond what their slope explains."""
        move_w = 0.0
        for back in range(1, min(number - self._level_from, 2) + 1):
            move_w = max(move_w, self._beyond_slope_w(number - back, number))
        return move_w

    def _beyond_slope_w(self, first: int, last: int) -> float:
        move_w = self._cells.watts(last) - self._cells.watts(first)
        return abs(move_w - minmod(move_w, (last - first) * self._slope_w))

    def _calm_w(self, number: int) -> float:
        return self._noise.calm() if self._cells.cell(number).span_s > CELL_S else self._noise.typical()

    def _threshold_w(self, number: int) -> float:
        cell = self._cells.cell(number)
        return max(least_step_w(cell.watts, cell.doubt_w), self._tuning.sigmas * self._calm_w(number))

    def _note_until(self, end: int) -> None:
        """Take the cells before this one into the noise and the flutter."""
        cells = self._cells
        while self._noted < end:
            number = self._noted
            cell = cells.cell(number)
            if number >= 2:
                move_w = self._beyond_slope_w(number - 2, number)
                if cell.span_s <= CELL_S or move_w < NEVER_NOISE_W * math.sqrt(60 / cell.span_s):
                    self._noise.add(move_w)
                if cell.reactive:
                    self._noise_var.add(abs(cell.var - cells.cell(number - 2).var))
            elif not number:
                self._noise.fill(self._scatter_w(cell.first, cell.first + cell.frames) / 2)
                self._noise_var.fill(0.0)
            self._block_s += cell.span_s * cell.frames
            self._block_j += cell.span_s * cell.frames * cell.watts
            if self._block_s >= FLUTTER_BLOCK_S:
                self._close_block(cells.end_s(number), 2 * self._slope_w * (cell.frames * cell.span_s == self._block_s))
            self._noted += 1

    def _close_block(self, end_s: float, slope_w: float) -> None:
        block_w = self._block_j / self._block_s
        move_w = block_w - self._blocks_w[0]
        if math.isnan(move_w):
            self._flutter_from_s = end_s
        else:
            self._flutter.add(abs(move_w - minmod(move_w, slope_w)))
        self._blocks_w[0] = self._blocks_w[1]
        self._blocks_w[1] = block_w
        self._block_s = self._block_j = 0.0

    def _scatter_w(self, first: int, end: int) -> float:
        """Of some frames, from one to the next."""
        if end - first <= 4:
            return 0.0
        moves = Noise()
        for frame in range(first + 1, end):
            moves.add(abs(self._cells.frame_w(frame) - self._cells.frame_w(frame - 1)))
        return moves.typical()

    def _check(self, number: int) -> None:
        cells = self._cells
        observation = self._observation(number, number, number)
        observation.start_s = observation.time_s = observation.level_s
        if number - self._level_from >= 2 and not self._slope_w and not observation.is_slow:
            middle_w = cells.watts(number - 1)
            observation.level_w = middle_w + minmod(observation.level_w - middle_w, cells.watts(number - 2) - middle_w)
        observation.before_w = observation.level_w
        self._emit(observation)

    def _follow_edge(self, number: int, threshold_w: float) -> bool:
        last = self._settling(number, threshold_w)
        if last < 0:
            return False
        level_from = last - 1 if last > number and self._agrees(number, last, threshold_w) else last
        self._measure_edge(number, level_from, last, threshold_w)
        self._level_from = level_from
        self._next = last + 1
        return True

    def _agrees(self, number: int, later: int, threshold_w: float) -> bool:
        """Whether a later cell of the edge that began in this one is level with the cell before it."""
        step_w = self._cells.watts(later) - self._cells.watts(number - 1)
        return self._beyond_slope_w(later - 1, later) <= max(threshold_w, self._tuning.agreement * abs(step_w))

    def _turning(self, number: int, later: int, threshold_w: float) -> int:
        """The cell at which the house has just turned back, or -1. A thermostat's slow frames may never be level."""
        span_s = self._cells.cell(later).span_s
        is_fall = self._cells.watts(later - 1) < self._cells.watts(number - 1)
        if span_s <= (SLOW_FALL_S if is_fall else NO_INRUSH_S):
            return -1
        if self._turns(number, later - 1, max(threshold_w, ONE_FRAME_W)):
            return later - 2
        if self._turns(number, later, threshold_w) and not self._agrees(number, later - 1, threshold_w):
            return later - 1
        return -1

    def _turns(self, number: int, later: int, threshold_w: float) -> bool:
        """Whether a later cell of the edge that began in this one goes back the way that it came."""
        step_w = self._cells.watts(later - 1) - self._cells.watts(number - 1)
        back_w = self._cells.watts(later - 1) - self._cells.watts(later)
        return back_w * step_w > 0 and abs(back_w) > max(threshold_w, TURN * abs(step_w))

    def _settling(self, number: int, threshold_w: float) -> int:
        """The last cell of the edge that began in this one, or -1 if it is too soon to say."""
        cells = self._cells
        before_w = cells.watts(number - 1)
        for later in range(number + 2, min(cells.count, number + LONGEST_CELLS)):
            if self._agrees(number, later, threshold_w):
                return later
            turning = self._turning(number, later, threshold_w)
            if turning >= 0:
                return turning
            nearly_w = cells.watts(later - 2) - before_w
            furthest_w = cells.watts(later - 1) - before_w
            then_w = cells.watts(later) - before_w
            goes_on = (then_w - 1.3 * nearly_w) * nearly_w > 0
            if later == number + 2 and self._agrees(number, number + 1, threshold_w) and not goes_on:
                return number + 1  # the next edge has begun already
            # A peak that is reached at once is an inrush. One that was approached is a short run.
            least = 0.4 if furthest_w > 0 else 0.0
            if furthest_w and least < nearly_w / furthest_w < 1 and then_w / furthest_w < 0.7:
                return later - 1
        return number + LONGEST_CELLS - 1 if cells.count >= number + LONGEST_CELLS else -1

    def _measure_edge(self, number: int, level_from: int, last: int, threshold_w: float) -> None:
        cells = self._cells
        is_single = cells.cell(number - 1).frames == 1
        # An edge may begin in the cell before the one where it shows. A single frame shows whether it did.
        first = number
        if number - self._level_from > 1 and (
            not is_single or self._beyond_slope_w(number - 2, number - 1) > threshold_w / 2
        ):
            first -= 1
        before_from = max(first - (2 if is_single else LEVEL_CELLS), self._level_from)

        edge = self._observation(number, level_from, last)
        edge.before_w = self._mean_w(before_from, first - 1)
        last_move_w = cells.watts(last) - cells.watts(last - 1)
        self._slope_w = minmod(self._slope_w, 2 * last_move_w)
        edge.step_w = edge.level_w - edge.before_w - self._slope_w * (level_from + last - before_from - first + 1) / 2
        edge.is_gradual = last - number >= 2 and self._is_ramp(number, last)
        if edge.is_gradual:
            self._slope_w = last_move_w
        if abs(edge.step_w) < LASTING * threshold_w or (edge.doubt_w and not is_single and self._is_cloud(edge, first)):
            return
        share = math.sqrt(1.0 / (first - before_from) + 1.0 / (last + 1 - level_from))
        edge.is_edge = True
        edge.start_s = cells.start_s(first)
        edge.time_s = self._halfway_s(edge, first, last)
        edge.error_w = ((1 - TYPICAL_SHARE) * self._calm_w(number) + TYPICAL_SHARE * self._noise.typical()) * share
        if edge.period_s > NO_INRUSH_S and (level_from == last or self._level_from == first - 1):
            edge.error_w += PART_OF_STEP * abs(edge.step_w)
        edge.error_var = self._noise_var.typical() * share
        self._measure_supply(edge, first - 1, last)
        if edge.step_w > 0:
            self._keep_frames(edge, before_from, first, last)
        # After a large edge, the flutter so far was of other loads than now run.
        if abs(edge.step_w) > max(5 * threshold_w, DRUM_W if edge.period_s > SLOW_FALL_S else 0.0):
            self._note_until(level_from)
            self._flutter.clear()
            self._block_s = self._block_j = 0.0
            self._blocks_w[0] = self._blocks_w[1] = nan
        self._level_since_s = edge.end_s
        self._emit(edge)

    def _is_ramp(self, first: int, last: int) -> bool:
        """Whether it went one way all along, and no two cells made most of it."""
        cells = self._cells
        whole_w = cells.watts(last) - cells.watts(first - 1)
        for number in range(first, last + 1):
            if (cells.watts(number) - cells.watts(number - 1)) * whole_w <= 0:
                return False
            if number > first and (cells.watts(number) - cells.watts(number - 2)) / whole_w > 0.75:
                return False
        return True

    def _is_cloud(self, edge: Observation, first: int) -> bool:
        """A switch makes most of its step within three frames."""
        cells = self._cells
        needed = min(0.6 + edge.doubt_w / abs(edge.step_w), 0.8)
        for frame in range(cells.cell(first).first, cells.frames):
            if (cells.frame_w(frame) - cells.frame_w(frame - 3)) / edge.step_w >= needed:
                return False
        return True

    def _halfway_s(self, edge: Observation, first: int, last: int) -> float:
        cells = self._cells
        for frame in range(cells.cell(first).first, cells.cell(last + 1).first):
            if (cells.frame_w(frame) - edge.before_w) / edge.step_w > 0.5:
                return cells.frame_s(frame)
        return edge.level_s

    def _measure_supply(self, edge: Observation, before: int, after: int) -> None:
        earlier = self._cells.cell(before)
        later = self._cells.cell(after)
        edge.voltage_v = later.voltage_v
        if earlier.reactive == later.reactive:
            edge.reactive = later.reactive
            edge.step_var = later.var - earlier.var
            edge.beneath_var = min(earlier.var, later.var)

    def _keep_frames(self, edge: Observation, before_from: int, first: int, last: int) -> None:
        cells = self._cells
        begin = cells.cell(first).first
        end = cells.cell(last + 1).first
        for frame in range(begin - 1, end):
            edge.frames_s.append(cells.frame_s(frame))
            edge.frames_w.append(cells.frame_w(frame) - edge.before_w)
        if begin - cells.cell(before_from).first > 4:
            edge.frame_noise_w = self._scatter_w(cells.cell(before_from).first, begin)

    def _mean_w(self, first: int, last: int) -> float:
        total_w = 0.0
        for number in range(first, last + 1):
            total_w += self._cells.watts(number)
        return total_w / (last + 1 - first)

    def _observation(self, number: int, level_from: int, last: int) -> Observation:
        """Of what showed in one cell, and left the level of these others."""
        cells = self._cells
        observation = Observation()
        observation.level_s = cells.start_s(level_from)
        observation.end_s = cells.end_s(last)
        observation.period_s = cells.cell(last).span_s
        observation.is_slow = observation.period_s > SLOWEST_S
        observation.level_w = self._mean_w(level_from, last)
        observation.noise_w = self._noise.typical()
        observation.threshold_w = self._threshold_w(number)
        observation.doubt_w = cells.cell(number).doubt_w
        return observation

    def _emit(self, observation: Observation) -> None:
        check_s = self._tuning.check_s
        if not math.isnan(self._observed_w):
            observation.drift_w = observation.level_w - observation.step_w - self._observed_w
        self._observed_w = observation.level_w
        if self._flutter.count >= FLUTTER_MOVES and observation.end_s >= self._flutter_from_s + check_s / 2:
            observation.flutter_w = self._flutter.typical()
            observation.flutter_s = observation.end_s - self._flutter_from_s
            self._flutter.clear()
            self._flutter_from_s = observation.end_s
        if abs(observation.drift_w) > observation.threshold_w:
            self._level_since_s = observation.end_s
        self._level_since_s = min(self._level_since_s, observation.end_s)
        wait_s = min(max((observation.end_s - self._level_since_s) / 2, check_s), LONGEST_WAIT_S)
        self._check_s = observation.end_s + wait_s
        self._observed_s = observation.end_s
        self._found.append(observation)
