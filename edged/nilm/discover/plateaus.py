"""Varying loads: long plateaus of the house that rise and fall with no edges to account for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edged.base.arrays import Floats
from edged.nilm.bank.observations import Observation
from edged.nilm.devices.types import type_of
from edged.nilm.discover.loads import Entry, Load, fit_load, sampled, stays_of
from edged.nilm.discover.marks import Marks, MarkSpan
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.signals import true_spans
from edged.nilm.learn.stays import Level, Stay
from edged.nilm.learn.traces import drifts
from edged.nilm.learn.varying import LEAST_W, fit_range

OPENING_S = 420.0  # briefer loads are taken off the house
CLOSING_S = 40.0
DIP_S = 900.0  # a shorter rest is part of the run
STRIDE_S = 240.0  # the plateau's moves are measured over this long
LEAST_MOVE_W = 40.0  # smaller moves are any house's
SMOOTH = 0.6  # a varying load moves smoothly by at least this share of its peak
HIGH_W, SMOOTH_IF_HIGH = 900.0, 0.2  # or this share, where lights and screens cannot add up to the plateau
LEAST_SHARE, LEAST_REST = 0.2, 0.31  # of the house's energy, or of what no switched load explains
LEAST_KWH = 3.0
LEAST_CHARGE_W, USUAL_CHARGE_W = 1200.0, 3000.0  # no car takes under 6 A


class Plateau(NamedTuple):
    rows: slice
    energy_j: float
    is_smooth: bool
    is_high: bool
    is_charge: bool


def find_varying(survey: Survey, pulses: Sequence[Pulse], explained_w: Floats, marks: Marks) -> list[Load]:
    """`explained_w` is what other loads account for."""
    power_w = _opened(survey, survey.frames.house_w - explained_w)
    power_w = np.maximum(power_w - np.quantile(power_w, 0.1) - 2 * survey.frames.doubt_w, 0)
    steps_w = np.zeros(len(power_w))
    paired = {edge for pulse in pulses for edge in (pulse.rise, pulse.fall)}
    for edge in survey.edges:
        if not edge.is_gradual:
            steps_w[survey.row(edge.time_s)] += edge.step_w
    stepped_w = _opened(survey, steps_w.cumsum() - explained_w)
    plateaus = [_plateau(survey, slice(*rows), power_w, stepped_w) for rows in true_spans(power_w > LEAST_W).tolist()]
    smooth = [plateau for plateau in plateaus if plateau.is_smooth]
    house_j = float(survey.frames.house_w @ survey.frames.span_s)
    rest_j = float(np.maximum(survey.frames.house_w - explained_w, 0) @ survey.frames.span_s)
    loads = []
    for suggestion, is_charge in (("ev_charger", True), ("hvac", False)):
        own = [plateau for plateau in smooth if plateau.is_charge == is_charge]
        own_j = sum(plateau.energy_j for plateau in own)
        alike = [plateau for plateau in plateaus if plateau.is_charge == is_charge]
        alike_j = sum(plateau.energy_j for plateau in alike)
        marked = next((id for id, spans in marks.items() if _are_marked(survey, own, id, spans, suggestion)), None)
        # The owner knows that there is such a load, though it may move by steps and so never look smooth.
        named = [id for id in marks if type_of(id) == suggestion == "hvac"]
        is_told = any(_are_marked(survey, alike, id, marks[id], suggestion) for id in named)
        is_large = len(own) > 2 and own_j > max(min(LEAST_SHARE * house_j, LEAST_REST * rest_j), LEAST_KWH * 3.6e6)
        is_most = own_j > 0.25 * sum(plateau.energy_j for plateau in smooth) and own_j > 0.5 * alike_j
        # Once the load is known to be there, a high plateau of its kind that happened to hold still is its own too.
        still = [each for each in alike if each.is_high and not each.is_smooth]
        spans = _widened(survey, alike if is_told and not is_most else [*own, *still], power_w)
        is_there = is_told or (is_most and bool(is_large or marked))
        if is_there and (load := fit_plateaus(survey, spans, power_w, paired)):
            marked = marked or next((id for id in marks if type_of(id) == suggestion), None)
            loads.append(replace(load, marked=marked).suggested(suggestion, min(0.6 + own_j / house_j, 0.9)))
    return loads


def _widened(survey: Survey, plateaus: Sequence[Plateau], power_w: Floats) -> list[slice]:
    """A load that dips, or idles for some minutes, is still on."""
    on = np.zeros(len(power_w), bool)
    for plateau in plateaus:
        on[plateau.rows] = True
    for first, end in true_spans(power_w > LEAST_W / 2).tolist():
        on[first:end] = on[first:end].any()
    for first, end in true_spans(~on).tolist():
        on[first:end] = 0 < first < end < len(on) and (end - first) * survey.period_s < DIP_S
    return [slice(*rows) for rows in true_spans(on).tolist()]


def _are_marked(survey: Survey, plateaus: Sequence[Plateau], id: str, spans: Sequence[MarkSpan], type: str) -> bool:
    """Whether the marks lie mostly on these plateaus, and are not of a type that has none."""
    on = np.zeros(len(survey.frames), bool)
    for plateau in plateaus:
        on[plateau.rows] = True
    marked = np.concatenate([on[survey.row(start_s) : survey.row(end_s)] for start_s, end_s in spans])
    return type_of(id) in (None, type) and bool(marked.mean() > 0.6)


def fit_plateaus(
    survey: Survey, spans: Sequence[slice], power_w: Floats, paired: set[Observation | None]
) -> Load | None:
    time_s, entries = np.append(survey.frames.time_s, np.inf), []
    for rows in spans:
        start_s, end_s = time_s[rows.start], time_s[rows.stop]
        entries.append(Entry(start_s, 1, LEAST_W, _largest_near(survey, start_s, 1)))
        entries.append(Entry(end_s, 0, 0.0, _largest_near(survey, end_s, -1)))
    stays = stays_of(survey, entries)
    running = [stay for stay in stays if stay.mode]
    for stay in running:
        stay.levels = sampled(survey, stay, power_w)
    spans_s = np.array([(stay.start_s, stay.end_s) for stay in running]).ravel()
    own = [
        edge
        for edge in survey.edges
        if (edge not in paired or edge.is_gradual) and spans_s.searchsorted(edge.time_s) % 2
    ]
    jumps = [
        Stay(
            1,
            edge.time_s,
            edge.time_s,
            edge.period_s,
            [Level(0, 0)],
            plug_step_w=edge.step_w,
            is_gradual=edge.is_gradual,
        )
        for edge in own
    ]
    moves = np.reshape(drifts(survey.observations), (-1, 4))
    moves[:, 1] = 0  # these levels are the house's, not the load's
    load = fit_load(survey, stays, ranges={1: fit_range(running, jumps, moves)}, starts=False)
    return load and replace(load, jumps=own)


def _largest_near(survey: Survey, time_s: float, sign: int) -> Observation | None:
    near = survey.edges_between(time_s - 3 * survey.period_s, time_s + 3 * survey.period_s)
    return max(
        (edge for edge in near if edge.step_w * sign > 0),
        key=lambda edge: edge.step_w * sign,
        default=None,
    )


def _plateau(survey: Survey, rows: slice, power_w: Floats, stepped_w: Floats) -> Plateau:
    stride = max(round(STRIDE_S / survey.period_s), 1)
    around = slice(max(rows.start - stride, 0), rows.stop + stride, stride)
    moves_w, steps_w = np.abs(np.diff(power_w[around])), np.abs(np.diff(stepped_w[around]))
    smooth_w = moves_w[(steps_w < 0.6 * moves_w) & (moves_w > LEAST_MOVE_W)].sum()
    own_w = power_w[rows]
    low_w, high_w = np.quantile(own_w, (0.25, 0.9))
    is_smooth = smooth_w > (SMOOTH_IF_HIGH if low_w > HIGH_W else SMOOTH) * high_w
    is_charge = low_w > LEAST_CHARGE_W and high_w > USUAL_CHARGE_W and own_w[: 2 * stride].max() > LEAST_CHARGE_W
    return Plateau(
        rows, float(own_w @ survey.frames.span_s[rows]), bool(is_smooth), bool(low_w > HIGH_W), bool(is_charge)
    )


def _opened(survey: Survey, power_w: Floats) -> Floats:
    """A morphological opening, which cuts off whatever stands above its surroundings for only a short time.

    Before it, a closing fills the dips that are left where a pulse was taken off.
    """

    def extremes(values: Floats, length_s: float, extreme: Callable[..., Floats]) -> Floats:
        half = max(round(length_s / survey.period_s / 2), 1)
        return extreme(sliding_window_view(np.pad(values, half, "edge"), 2 * half + 1), axis=1)

    closed_w = extremes(extremes(power_w, CLOSING_S, np.max), CLOSING_S, np.min)
    return extremes(extremes(closed_w, OPENING_S, np.min), OPENING_S, np.max)
