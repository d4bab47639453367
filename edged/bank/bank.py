"""The bank as its callers see it: frames in, live and settled estimates out."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from edged.bank.changes import Detector
from edged.bank.estimates import ALWAYS_ON, UNEXPLAINED, Estimates, Split
from edged.bank.hypotheses import EXCESS, SINCE, Hypotheses
from edged.bank.models import Models
from edged.bank.search import Search
from edged.bank.track import Track
from edged.bank.unknown import Unknown
from edged.devices.library import Library
from edged.meter.frames import Floats, Frames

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
        utc_offset_s: float = 0.0,
        memory: Mapping[str, Any] | None = None,
    ) -> None:
        memory = memory or {}
        self._metered = tuple(metered)
        self._models = models = Models([device for device in library.devices if device.id not in self._metered])
        self.parts = (*models.ids, *self._metered, ALWAYS_ON, UNEXPLAINED)
        gains = np.array([memory.get("gains", {}).get(id, 1.0) for id in models.ids])
        self._search = Search(models, Unknown(library.background, memory.get("floors_w")), gains)
        self._detector = Detector()
        self._settled = Track(models, self.parts, settle_s)
        self._live = Track(models, self.parts, 0) if live else None
        self._tracks = [track for track in (self._settled, self._live) if track]
        self._last_s = -np.inf
        if memory.get("until_s") is not None:
            self._resume(memory["until_s"], memory["runs"])

    @property
    def settled_until_s(self) -> float:
        return self._settled.drawn_until_s

    def feed(self, frames: Frames) -> Split:
        gaps = [int(gap) for gap in frames.after_gap.nonzero()[0]]
        for first, end in zip([0, *gaps], [*gaps, len(frames)], strict=True):
            if first < end:
                self._follow(frames if end - first == len(frames) else frames[first:end])
        return self._draw(self._detector.open_from_s)

    def flush(self) -> Split:
        """Settle everything, as at a clean stop or the end of a file."""
        for track in self._tracks:
            track.decide_all()
        return self._draw(np.inf)

    def memory(self) -> dict[str, Any]:
        """What a new bank needs in order to go on from the frame after `settled_until_s`."""
        models, piece = self._models, self._settled.last_drawn
        return {
            "until_s": self.settled_until_s if np.isfinite(self.settled_until_s) else None,
            "runs": {
                id: [models.names[mode], float(run[SINCE]), float(run[EXCESS])]
                for id, mode, run in zip(models.ids, piece.mode, piece.runs, strict=True)
            },
            "gains": dict(zip(models.ids, self._search.gains.tolist(), strict=True)),
            "floors_w": [round(floor_w) for floor_w in self._search.unknown.floors_w],
        }

    def _resume(self, until_s: float, runs: Mapping[str, Any]) -> None:
        models = self._models
        mode, excess_w = models.off.copy(), np.zeros(len(models.ids))
        since_s = until_s - models.usual_age_s[mode]
        for index, (device, name) in enumerate(zip(models.device, models.names, strict=True)):
            if (run := runs.get(models.ids[device])) and run[0] == name:
                mode[device], since_s[device], excess_w[device] = index, run[1], run[2]
        self._search.resume(Hypotheses.certain(models, mode, since_s, excess_w), until_s)
        self._last_s = until_s
        for track in self._tracks:
            track.resume(mode)
            track.drawn_until_s = until_s

    def _follow(self, frames: Frames) -> None:
        """`frames` has no gap, unless before its first."""
        if frames.after_gap[0]:
            for track in self._tracks:
                track.decide_all()
        silence_s = frames.time_s[0] - frames.span_s[0] - self._last_s
        if silence_s < -BRIDGED_S or (frames.after_gap[0] and silence_s > BRIDGED_S):
            self._detector = Detector()
            self._search.lose_track()
        self._last_s = frames.time_s[-1]
        metered_w = self._metered_w(frames)
        for track in self._tracks:
            track.extend(np.array([frames.time_s, frames.span_s, frames.house_w, *metered_w]))
        for look in self._detector.feed(frames, frames.house_w - sum(metered_w)):
            generation = self._search.advance(look)
            for track in self._tracks:
                track.follow(generation)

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
