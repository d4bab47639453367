"""From an account of what ran to watts for every frame, which are never negative and add up to the house."""

from typing import NamedTuple

import numpy as np

from edged.bank.dwell import AGE_EDGES_S, AGES_S
from edged.bank.estimates import Estimates
from edged.bank.hypotheses import EXCESS, MODE, RISE, SINCE, certain
from edged.bank.levels import Levels
from edged.bank.models import TRANSIENT, Models
from edged.meter.frames import Floats, Indices


class Piece(NamedTuple):
    """What every device does from one frame until the next piece begins."""

    begin_s: float
    modes: list[float]
    runs: Floats
    always_on_w: float
    level_w: float = np.nan  # of the house,
    look_s: float = 0.0  # at this time
    blank: bool = False  # nothing is known of the devices, not even their standby


class Drawing:
    def __init__(self, models: Models, levels: Levels, parts: tuple[str, ...]) -> None:
        self._models, self._levels, self._parts = models, levels, parts
        self._standby_w = np.append(models.standby_w, 0)[models.device]
        self.idle = certain(models, models.off, np.zeros(len(models.ids))).runs[0, : len(models.ids)]
        self._pieces = [Piece(-np.inf, self.idle[:, MODE].tolist(), self.idle, 0.0, blank=True)]
        self._frames = np.empty((len(parts) - len(models.ids) + 1, 0))  # time, span, house, then each metered device
        self.until_s = -np.inf
        self.last_frame: Floats | None = None

    @property
    def waiting_s(self) -> Floats:
        times_s: Floats = self._frames[0]
        return times_s

    @property
    def last(self) -> Piece:
        return self._pieces[-1]

    @property
    def last_drawn(self) -> Piece:
        return self._pieces[0]

    def extend(self, frames: Floats) -> None:
        self._frames = np.concatenate([self._frames, frames], axis=1)

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)

    def resume(self, piece: Piece, last_frame: Floats) -> None:
        self._pieces, self.last_frame, self.until_s = [piece], last_frame, float(last_frame[0])

    def steady_w(self, mode: Indices | int, excess_w: Floats | float) -> Floats:
        """At the plug, once the start has died away."""
        models = self._models
        running_w = np.maximum(models.power_w[mode] + excess_w * models.plug_per_mains[mode], 0)
        steady_w: Floats = running_w + self._standby_w[mode]
        return steady_w

    def draw(self, before_s: float) -> Estimates:
        count = int(self.waiting_s.searchsorted(before_s))
        frames, self._frames = self._frames[:, :count], self._frames[:, count:]
        time_s, span_s, house_w = frames[:3]
        watts, devices = np.empty((len(self._parts), count)), len(self._models.ids)
        if count:
            self.last_frame, self.until_s = frames[:, -1].copy(), float(time_s[-1])
            self._draw_devices(watts, time_s, span_s)
            watts[devices:-2] = frames[3:]
            room_w, drawn_w = np.maximum(house_w - frames[3:].sum(axis=0), 0), watts[:devices].sum(axis=0)
            if len(over := (drawn_w > room_w).nonzero()[0]):
                watts[:devices, over] *= room_w[over] / drawn_w[over]
            left_w = np.maximum(room_w - drawn_w, 0)
            np.minimum(watts[-2], left_w, out=watts[-2])
            np.subtract(left_w, watts[-2], out=watts[-1])
        return Estimates(time_s, span_s, house_w, self._parts, watts)

    def _draw_devices(self, watts: Floats, time_s: Floats, span_s: Floats) -> None:
        """As the models have them, and the always-on likewise."""
        models = self._models
        edges = time_s.searchsorted([*(piece.begin_s for piece in self._pieces), np.inf])
        shown = int(edges.searchsorted(len(time_s)))
        pieces, self._pieces, edges = self._pieces[:shown], self._pieces[shown - 1 :], edges[: shown + 1]
        runs, counts = np.array([piece.runs for piece in pieces]), edges[1:] - edges[:-1]
        mode = runs[:, :, MODE].astype(np.intp)
        always_on_w, level_w, look_s, blank = np.array([piece[3:] for piece in pieces]).T
        aged = mode * len(AGES_S) + AGE_EDGES_S.searchsorted(look_s[:, None] - runs[:, :, SINCE])
        drawn_w = models.mains_w[mode] + runs[:, :, EXCESS] + runs[:, :, RISE] * models.by_age[aged, TRANSIENT]
        above_w = np.nan_to_num(level_w - always_on_w - models.standby_w.sum() - drawn_w.sum(axis=1))
        excess_w = runs[:, :, EXCESS] + self._levels.wandered_w(above_w, models.wander_w[mode])
        steady_w = self.steady_w(mode, excess_w).T * (1 - blank)
        for device, levels_w in enumerate(steady_w):
            watts[device] = levels_w.repeat(counts)
        watts[-2] = always_on_w.repeat(counts)

        ends = np.minimum(time_s.searchsorted(runs[:, :, SINCE] + models.starts.lasts_s[mode]), edges[1:, None])
        starting = (runs[:, :, RISE] > 0) & (ends > edges[:-1, None])
        for start in set(mode[starting].tolist()):
            device = models.device[start]
            piece = (starting[:, device] & (mode[:, device] == start)).nonzero()[0]
            counts = ends[piece, device] - edges[piece]
            rows = np.arange(counts.sum()) + (edges[piece] - counts.cumsum() + counts).repeat(counts)
            age_s = np.maximum(time_s[rows] - runs[piece, device, SINCE].repeat(counts), 0)
            rise_w = (runs[piece, device, RISE] * models.plug_per_mains[start]).repeat(counts)
            transient_w = rise_w * models.starts.transient(start, age_s, age_s + span_s[rows])
            watts[device, rows] = np.maximum(watts[device, rows] + transient_w, 0)
