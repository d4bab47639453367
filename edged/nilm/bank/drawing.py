"""From an account of what ran to watts for every frame, which are never negative and add up to the house."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Floats, Indices
from edged.nilm.bank.cells import CELL_S
from edged.nilm.bank.estimates import Estimates
from edged.nilm.bank.hypotheses import EXCESS, MODE, RISE, SINCE, certain
from edged.nilm.bank.looks import Change
from edged.nilm.bank.models import Models

WHOLE = 0.9  # a frame that has this share of a step is past the switch


class Piece(NamedTuple):
    """What every device does from one frame until the next piece begins."""

    begin_s: float
    modes: list[float]
    runs: Floats
    always_on_w: float
    blank: bool = False  # nothing is known of the devices, not even their standby
    towards: float = np.nan  # for a frame within a switch: how far it is on the way to the next whole piece


class Drawing:
    def __init__(self, models: Models, parts: tuple[str, ...]) -> None:
        self._models, self._parts = models, parts
        self._standby_w = np.append(models.standby_w, 0)[models.device]
        self.idle = certain(models, models.off, np.zeros(len(models.ids))).runs[0, : len(models.ids)]
        self.pieces = [Piece(-np.inf, self.idle[:, MODE].tolist(), self.idle, 0.0, blank=True)]
        """From the one that was drawn last."""
        self._frames = np.empty((len(parts) - len(models.ids) + 1, 0))  # time, span, house, then each metered device
        self.last_frame: list[float] | None = None
        """Its time, its span and its watts without the metered devices."""

    @property
    def until_s(self) -> float:
        return self.last_frame[0] if self.last_frame else -np.inf

    @property
    def waiting_s(self) -> Floats:
        times_s: Floats = self._frames[0]
        return times_s

    def extend(self, frames: Floats) -> None:
        self._frames = np.concatenate([self._frames, frames], axis=1)

    def add_switch(self, piece: Piece, change: Change, earliest_s: float) -> None:
        """A slow frame may hold part of a switch, and the mains says how much."""
        before, begin_s = self.pieces[-1], piece.begin_s
        if change.period_s > CELL_S:
            for time_s, power_w in zip(change.time_s[change.first :], change.power_w[change.first :], strict=True):
                begin_s = max(time_s, earliest_s, before.begin_s)
                if (share := (power_w - change.before_w) / change.step_w) >= WHOLE:
                    break
                self.pieces.append(before._replace(begin_s=begin_s, towards=max(share, 0)))
        self.pieces.append(piece._replace(begin_s=begin_s))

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
            self._draw_pieces(watts, time_s, span_s)
            watts[devices:-2] = frames[3:]
            room_w, drawn_w = np.maximum(house_w - frames[3:].sum(axis=0), 0), watts[:devices].sum(axis=0)
            if len(over := (drawn_w > room_w).nonzero()[0]):
                watts[:devices, over] *= room_w[over] / drawn_w[over]
            left_w = np.maximum(room_w - drawn_w, 0)
            np.minimum(watts[-2], left_w, out=watts[-2])
            np.subtract(left_w, watts[-2], out=watts[-1])
            self.last_frame = [time_s.item(-1), span_s.item(-1), room_w.item(-1)]
        return Estimates(time_s, span_s, house_w, self._parts, watts)

    def _draw_pieces(self, watts: Floats, time_s: Floats, span_s: Floats) -> None:
        """The devices as their models have them, and the always-on."""
        models, pieces = self._models, self.pieces
        edges = time_s.searchsorted([*(piece.begin_s for piece in pieces), np.inf])
        self.pieces = pieces[int(edges.searchsorted(len(time_s))) - 1 :]
        runs = np.array([piece.runs for piece in pieces])
        mode = runs[:, :, MODE].astype(np.intp)
        for levels_w, (first, end) in zip(self._levels_w(pieces, runs, mode), pairwise(edges.tolist()), strict=True):
            watts[:-1, first:end] = levels_w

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

    def _levels_w(self, pieces: list[Piece], runs: Floats, mode: Indices) -> Floats:
        """By piece, a column: each device without its start, room for the metered ones, and the always-on."""
        always_on_w, blank, towards = np.array([piece[3:] for piece in pieces]).T
        steady_w = self.steady_w(mode, runs[:, :, EXCESS]).T * (1 - blank)
        if len(within := (towards >= 0).nonzero()[0]):
            whole = np.isnan(towards).nonzero()[0]
            steady_w[:, within] += towards[within] * (
                steady_w[:, whole[whole.searchsorted(within)]] - steady_w[:, within]
            )
        levels_w = np.zeros((len(pieces), len(self._parts) - 1, 1))
        levels_w[:, : len(steady_w), 0], levels_w[:, -1, 0] = steady_w.T, always_on_w
        return levels_w
