"""The bank as its callers see it: frames in, live and settled estimates out."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.nilm.bank.cells import CELL_S
from edged.nilm.bank.changes import LEVEL_CELLS, Detector
from edged.nilm.bank.drawing import Drawing, Piece
from edged.nilm.bank.drift import Drift
from edged.nilm.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Split
from edged.nilm.bank.hypotheses import MODE, certain
from edged.nilm.bank.levels import Levels
from edged.nilm.bank.models import Models
from edged.nilm.bank.search import Search
from edged.nilm.bank.track import Track
from edged.nilm.bank.unknown import Unknown
from edged.nilm.devices.library import Library

SETTLE_S = 1800.0
BRIDGED_S = 300.0  # across a shorter gap, what was on is most likely still on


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
    ) -> None:
        memory = memory or {}
        self._metered = tuple(metered)
        self._models = models = Models([device for device in library.devices if device.id not in self._metered])
        self.parts = (*models.ids, *self._metered, ALWAYS_ON, UNEXPLAINED)
        self._levels = Levels(models, library.background, memory.get("lows_w", ()))
        sizes_w = self._sizes_w()
        # Drift is from the size that a device had then: one that has been learnt again starts afresh.
        gains = {id: gain for id, (size_w, gain) in memory.get("drift", {}).items() if sizes_w.get(id) == size_w}
        self._drift = Drift(models, gains)
        self._search = Search(models, Unknown(library.background), self._levels, self._drift)
        self._detector = Detector()
        self._settled = Track(models, Drawing(models, self.parts), settle_s)
        self._live = Track(models, Drawing(models, self.parts), 0) if live else None
        self._tracks = [track for track in (self._settled, self._live) if track]
        self._last_s = -np.inf
        if memory.get("frame"):
            self._resume(memory["frame"], memory["runs"])

    @property
    def settled_until_s(self) -> float:
        return self._settled.drawing.until_s

    def feed(self, frames: Frames) -> Split:
        gaps: list[int] = frames.after_gap.nonzero()[0].tolist()
        for first, end in zip([0, *gaps], [*gaps, len(frames)], strict=True):
            if first < end:
                self._follow(frames if end - first == len(frames) else frames[first:end])
        return self._draw(self._detector.open_from_s)

    def flush(self) -> Split:
        """Settle everything, as at a clean stop or the end of a file."""
        self._decide_all()
        return self._draw(np.inf)

    def memory(self) -> dict[str, Any]:
        """What a new bank, even with another library, needs to go on from the frame after `settled_until_s`."""
        models, drawing, sizes_w = self._models, self._settled.drawing, self._sizes_w()
        piece = drawing.pieces[0]
        return {
            "frame": drawing.last_frame,
            "runs": {
                id: [models.names[int(mode)], round(since_s, 2), round(excess_w, 1), round(rise_w, 1)]
                for id, (mode, since_s, excess_w, rise_w) in zip(models.ids, piece.runs.tolist(), strict=True)
                if not piece.blank
            },
            "drift": {id: [sizes_w[id], round(gain, 4)] for id, gain in self._drift.gains.items() if gain != 1},
            "lows_w": list(self._levels.lows_w),
        }

    def _sizes_w(self) -> dict[str, int]:
        sizes_w = np.bincount(self._models.device, self._models.mains_w)
        return {id: round(size_w) for id, size_w in zip(self._models.ids, sizes_w.tolist(), strict=False)}

    def _resume(self, frame: list[float], remembered: Mapping[str, Any]) -> None:
        models, (time_s, span_s, level_w) = self._models, frame
        present = certain(models, models.off, time_s - models.usual_age_s[models.off])
        runs = present.runs[0, : len(models.ids)]
        for mode, (device, name) in enumerate(zip(models.device[:-1], models.names, strict=False)):
            if (run := remembered.get(models.ids[device])) and run[0] == name:
                runs[device] = mode, *run[1:]
        piece = Piece(-np.inf, runs[:, MODE].tolist(), runs, self._levels.always_on_w)
        for track in self._tracks:
            track.drawing.pieces, track.drawing.last_frame = [piece], frame
        self._search.resume(present, time_s)
        # Settling stops just before a doubtful switch, so the next frame may be one: it needs a level to stand on.
        span_s = max(span_s, CELL_S / 8)
        before_s = time_s - span_s * np.arange(LEVEL_CELLS * np.ceil(CELL_S / span_s))[::-1]
        self._detector.feed(Frames.of(before_s, level_w, span_s), np.full(len(before_s), level_w))
        self._last_s = time_s

    def _follow(self, frames: Frames) -> None:
        """`frames` has no gap, unless before its first."""
        if frames.after_gap[0]:
            self._decide_all()
            if frames.time_s[0] - frames.span_s[0] - self._last_s > BRIDGED_S:
                self._detector = Detector()
                self._search.lose_track()
        self._last_s = frames.time_s[-1]
        metered_w = self._metered_w(frames)
        columns = np.array([frames.time_s, frames.span_s, frames.house_w, *metered_w])
        for track in self._tracks:
            track.drawing.extend(columns)
        for generation in self._search.follow(self._detector.feed(frames, frames.house_w - sum(metered_w))):
            for track in self._tracks:
                track.follow(generation)

    def _decide_all(self) -> None:
        for track in self._tracks:
            track.decide_before(np.inf)

    def _metered_w(self, frames: Frames) -> list[Floats]:
        """A plug that is silent counts nothing, and none counts more than the house has left."""
        left_w, metered_w = frames.house_w, []
        for id in self._metered:
            metered_w.append(np.clip(np.nan_to_num(frames.plugs_w.get(id, 0.0)), 0, left_w))
            left_w = left_w - metered_w[-1]
        return metered_w

    def _draw(self, open_from_s: float) -> Split:
        settled, events = self._settled.draw(open_from_s)
        if self._live is None:
            nothing = np.empty(0)
            return Split(Estimates(nothing, nothing, nothing, self.parts, settled.watts[:, :0]), settled, (), events)
        live, live_events = self._live.draw(open_from_s)
        return Split(live, settled, live_events, events)
