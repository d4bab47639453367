"""The bank as its callers see it: frames in, live and settled estimates out."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.drawing import Piece
from edged.nilm.bank.edges import Detector
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Split
from edged.nilm.bank.filter import Filter
from edged.nilm.bank.layout import lay_out
from edged.nilm.bank.levels import Levels
from edged.nilm.bank.models import DeviceModel
from edged.nilm.bank.observations import BRIEF_GAP_S, CELL_S, LEVEL_CELLS, SLOWEST_S, Observation
from edged.nilm.bank.runs import Run
from edged.nilm.bank.smoother import follow
from edged.nilm.bank.starts import GenericStarts
from edged.nilm.bank.switches import Switches
from edged.nilm.bank.track import Track
from edged.nilm.bank.tuning import Tuning
from edged.nilm.bank.unknown import UnknownLoads
from edged.nilm.devices.library import Library

SETTLE_S = 3600.0
BRIDGED_S = 300.0  # across a shorter gap, what was on is most likely still on
ALWAYS = 0.9  # a mode with this share of the time is part of the house's floor
DEFAULTS = Tuning()


class Bank:
    """The output does not depend on where the blocks are cut.

    Devices that are `metered` have a plug or a clamp of their own, and are taken from it rather than estimated.
    """

    def __init__(
        self,
        library: Library,
        *,
        settle_s: float = SETTLE_S,
        metered: Iterable[str] = (),
        live: bool = True,
        memory: Mapping[str, Any] | None = None,
        tuning: Tuning = DEFAULTS,
        is_one_path: bool = False,
    ) -> None:
        memory = memory or {}
        self._metered = tuple(metered)
        self._tuning = tuning
        generic = GenericStarts(tuning.start_weight)
        reported = [device for device in library.devices if device.id not in self._metered]
        self.parts = (*(device.id for device in reported), *self._metered, ALWAYS_ON, UNEXPLAINED)
        rivals = [load.model_copy(update={"id": f"background {load.id}"}) for load in library.background.loads]
        self._devices = lay_out([*reported, *rivals], generic, tuning)
        for device in self._devices:
            # Ageing is from the size that a device had then: one that has been learnt again starts afresh.
            size_w, gain = memory.get("drift", {}).get(device.id, (None, 1.0))
            device.gain = gain if size_w == _size_w(device) else 1.0

        standby_w = sum(device.standby_w for device in self._devices)
        always = [mode for device in self._devices for mode in device.modes if mode.share > ALWAYS]
        always_w = sum(mode.min_w if mode.is_varying else mode.mains_w for mode in always)
        self._levels = Levels(library.background, standby_w, standby_w + always_w, memory.get("lows_w", ()), tuning)
        unknown = UnknownLoads(library.background, tuning)
        self._filter = Filter(
            self._devices, Switches(self._devices, generic, unknown, tuning), unknown, self._levels, tuning
        )
        self._detector = Detector(tuning)
        self._last_s = -math.inf

        last_frame = memory.get("frame")
        piece = self._resume(last_frame, memory["runs"]) if last_frame else self._blank()
        self._settled = Track(self.parts, len(reported), piece, settle_s, last_frame, is_one_path)
        self._live = Track(self.parts, len(reported), piece, 0, last_frame) if live else None
        self._tracks = [track for track in (self._settled, self._live) if track]

    @property
    def settled_until_s(self) -> float:
        return self._settled.until_s

    @property
    def log_likelihood(self) -> float:
        """How well the library explains the frames so far. Only differences between libraries mean anything."""
        return self._filter.log_likelihood

    def feed(self, frames: Frames) -> Split:
        silent_s = np.diff(frames.time_s, prepend=self._last_s) - frames.span_s if frames.after_gap.any() else 0.0
        gaps: list[int] = (frames.after_gap & (silent_s > BRIEF_GAP_S)).nonzero()[0].tolist()
        for first, end in zip([0, *gaps], [*gaps, len(frames)], strict=True):
            if first < end:
                self._follow(frames if end - first == len(frames) else frames[first:end])
        return self._draw(self._detector.open_from_s)

    def flush(self) -> Split:
        """Settle everything, as at a clean stop or the end of a file."""
        return self._draw(math.inf)

    def memory(self) -> dict[str, Any]:
        """What a new bank, even with another library, needs to go on from the frame after `settled_until_s`."""
        piece = self._settled.drawing.piece
        return {
            "frame": self._settled.last_frame,
            "runs": {
                run.mode.device.id: [
                    run.mode.name,
                    round(run.since_s, 2),
                    round(run.steady_w - run.mode.mains_w, 1),
                    round(run.rise_w, 1),
                ]
                for run in piece.runs
                if not piece.observation.is_slow
            },
            "drift": {d.id: [_size_w(d), round(d.gain, 4)] for d in self._devices if d.gain != 1},
            "lows_w": list(self._levels.lows_w),
        }

    def _blank(self) -> Piece:
        observation = Observation()
        observation.is_slow = True
        return Piece(-math.inf, [Run(device.modes[0], 0.0, 0.0, 0.0) for device in self._devices], observation, 0.0)

    def _resume(self, frame: list[float], remembered: Mapping[str, Any]) -> Piece:
        time_s, span_s, level_w = frame
        runs = []
        for device in self._devices:
            name, since_s, excess_w, rise_w = remembered.get(device.id, (None, 0, 0, 0))
            if mode := next((mode for mode in device.modes if mode.name == name), None):
                runs.append(Run(mode, since_s, mode.mains_w + excess_w, rise_w))
            else:
                runs.append(Run(device.modes[0], time_s - device.modes[0].usual_age_s, 0.0, 0.0))
        self._filter.resume(runs, time_s)
        # Settling stops just before a doubtful switch, so the next frame may be one: it needs a level to stand on.
        span_s = max(span_s, CELL_S / 8)
        before_s = time_s - span_s * np.arange(LEVEL_CELLS * np.ceil(CELL_S / span_s))[::-1]
        self._detector.feed(Frames.of(before_s, level_w, span_s), np.full(len(before_s), level_w))
        self._last_s = time_s
        observation = Observation()
        observation.level_w = level_w
        return Piece(-math.inf, runs, observation, self._levels.always_on_w)

    def _follow(self, frames: Frames) -> None:
        """`frames` has no gap, unless before its first."""
        silent_s = frames.time_s[0] - frames.span_s[0] - self._last_s
        if frames.after_gap[0] and silent_s > BRIEF_GAP_S:
            for track in self._tracks:
                track.smoother.decide_before(math.inf)
            if silent_s > BRIDGED_S:
                self._detector = Detector(self._tuning)
                self._filter.lose_track()
        self._last_s = frames.time_s[-1]
        room_w, metered_w = self._metered_w(frames)
        columns = np.array([frames.time_s, frames.span_s, frames.house_w, room_w, *metered_w])
        if frames.estimated.any():  # such frames show no more than slow ones do
            frames = replace(frames, span_s=np.where(frames.estimated, 2 * SLOWEST_S, frames.span_s))
        found = self._detector.feed(frames, room_w)
        dues_s = [track.extend(columns, [row for row, _ in found]) for track in self._tracks]
        observations = [observation for _, observation in found]
        follow(observations, self._filter, [track.smoother for track in self._tracks], dues_s)

    def _metered_w(self, frames: Frames) -> tuple[Floats, list[Floats]]:
        """What is left of the house, and each plug. A silent one counts nothing, and none more than there is left."""
        left_w, metered_w = frames.house_w, []
        for id in self._metered:
            metered_w.append(np.clip(np.nan_to_num(frames.plugs_w.get(id, 0.0)), 0, left_w))
            left_w = left_w - metered_w[-1]
        return left_w, metered_w

    def _draw(self, open_from_s: float) -> Split:
        settled, events = self._settled.draw(open_from_s)
        if self._live is None:
            nothing = np.empty(0)
            return Split(Estimates(nothing, nothing, nothing, self.parts, settled.watts[:, :0]), settled, (), events)
        live, live_events = self._live.draw(open_from_s)
        return Split(live, settled, live_events, events)


def _size_w(device: DeviceModel) -> int:
    return round(sum(mode.mains_w for mode in device.modes))
