"""From the runs that were decided on to watts for every frame, which are never negative and add up to the house."""

from array import array
from math import inf

import cython

from edged.base.arrays import Floats
from edged.nilm.bank.densities import clip
from edged.nilm.bank.estimates import Event
from edged.nilm.bank.observations import CELL_S, Observation
from edged.nilm.bank.runs import Run


@cython.no_gc
@cython.cclass
class Piece:
    """What every device does from one frame until the next piece begins."""

    def __init__(self, begin_s: float, runs: list[Run], observation: Observation, always_on_w: float) -> None:
        self.begin_s = begin_s
        self.runs = runs
        self.observation = observation
        self.always_on_w = always_on_w


def plug_w(run: Run, mains_w: float) -> float:
    """What the device's own plug would show."""
    mode = run.mode
    return mode.device.standby_w + (max(mains_w, 0.0) * mode.plug_w / mode.mains_w if mode.mains_w else 0.0)


class Drawing:
    def __init__(self, piece: Piece, devices: int) -> None:
        """Only the first so many devices are reported. The others are loads of the background."""
        self._devices = devices
        self._earlier = self.piece = piece
        """That of the last frame drawn."""
        self._latest = piece
        self._pieces: list[Piece] = []  # that are yet to begin
        self._confidences = array("d", [1.0] * devices)
        self.events: list[Event] = []

    def add(
        self,
        observation: Observation,
        earliest_s: float,
        always_on_w: float,
        runs: list[Run],
        confidences: "array[float]",
    ) -> None:
        before = self._latest.runs
        begin_s = earliest_s = max(earliest_s, self._latest.begin_s)
        for device in range(self._devices):
            if runs[device].mode is not before[device].mode:
                begin_s = max(begin_s, runs[device].since_s)
        for device in range(self._devices):
            run = runs[device]
            if run.mode is not before[device].mode:
                # It is a switch only if the mode before was right too.
                confidence = clip(self._confidences[device] + confidences[device] - 1, 0.0, 1.0)
                self.events.append(
                    Event(begin_s, run.mode.device.id, run.mode.name, plug_w(run, run.steady_w), confidence)
                )
            self._confidences[device] = confidences[device]
        if observation.period_s > CELL_S:  # a slow frame may hold part of a switch
            begin_s = earliest_s
        self._latest = Piece(begin_s, runs, observation, always_on_w)
        self._pieces.append(self._latest)

    def draw(self, time_s: Floats, span_s: Floats, room_w: Floats, watts: Floats) -> None:
        """Share `room_w` among the rows of `watts`: the devices first, and always-on and unexplained last."""
        begun = first = 0
        while first < len(time_s):
            while begun < len(self._pieces) and self._pieces[begun].begin_s <= time_s[first]:
                self._earlier = self.piece
                self.piece = self._pieces[begun]
                begun += 1
            next_s = self._pieces[begun].begin_s if begun < len(self._pieces) else inf
            end = first + 1
            while end < len(time_s) and time_s[end] < next_s:
                end += 1
            for device in range(self._devices):
                steady_s = self._steady_from_s(device)
                frame = first
                while frame < end and time_s[frame] <= steady_s:
                    watts[device, frame] = self._device_w(device, time_s[frame], span_s[frame], room_w[frame])
                    frame += 1
                steady_w = self._device_w(device, time_s[end - 1], span_s[end - 1], room_w[end - 1])
                for later in range(frame, end):
                    watts[device, later] = steady_w
            for frame in range(first, end):
                self._add_up(watts, frame, room_w[frame])
            first = end
        del self._pieces[:begun]

    def _add_up(self, watts: Floats, frame: int, room_w: float) -> None:
        drawn_w = 0.0
        for device in range(self._devices):
            drawn_w += watts[device, frame]
        if drawn_w > room_w:
            for device in range(self._devices):
                watts[device, frame] *= room_w / drawn_w
        left_w = max(room_w - drawn_w, 0.0)
        always_on_w = min(self.piece.always_on_w, left_w)
        watts[len(watts) - 2, frame] = always_on_w
        watts[len(watts) - 1, frame] = left_w - always_on_w

    def _steady_from_s(self, device: int) -> float:
        """After this, the device draws the same in every frame of the piece."""
        run = self.piece.runs[device]
        if run.mode.is_varying:
            return inf
        steady_s = run.since_s + run.mode.start.lasts_s if run.rise_w else -inf
        return steady_s if run is self._earlier.runs[device] else max(steady_s, self.piece.observation.level_s)

    def _device_w(self, device: int, time_s: float, span_s: float, house_w: float) -> float:
        observation = self.piece.observation
        if observation.is_slow:  # nothing is known of the devices, not even their standby
            return 0.0
        run = self.piece.runs[device]
        if observation.is_edge and time_s < observation.level_s:
            earlier = self._earlier.runs[device]
            share = (house_w - observation.before_w) / observation.step_w
            if run is not earlier and (run.mode.is_varying or (span_s > CELL_S and share < 0.9)):
                from_w = plug_w(earlier, earlier.watts_between(time_s, time_s + span_s))
                return from_w + clip(share, 0.0, 1.0) * (plug_w(run, run.steady_w) - from_w)
        elif run.mode.is_varying:
            return plug_w(run, run.steady_w + (house_w - observation.level_w) * self._drift_share(run))
        return plug_w(run, run.watts_between(time_s, max(time_s, run.since_s) + span_s))

    def _drift_share(self, run: Run) -> float:
        total = 0.0
        for other in self.piece.runs:
            total += other.mode.drift_w**2
        return run.mode.drift_w**2 / total
