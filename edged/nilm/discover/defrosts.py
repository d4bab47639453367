"""A frost-free fridge's heater. It takes over from the compressor; the water drips off; and a long run follows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from edged.nilm.bank.observations import Observation
from edged.nilm.devices.device import OFF, Mode, Switch
from edged.nilm.discover.loads import Entry, Load, stays_of
from edged.nilm.discover.survey import Survey
from edged.nilm.learn.figures import rounded

HEATER_W = (330.0, 750.0)
LENGTHS_S = (420.0, 1900.0)
DRIPS_S = (90.0, 1500.0)
RESTART = (0.75, 1.7)  # the compressor's step afterwards, as a share of its usual one
SAME = (0.05, 0.17, 0.45)  # in logs: the size, the length and the drip of one fridge's defrosts
LEAST_SUPPORT, LEAST_SHARE = 1.6, 0.15  # in defrosts, and as a share of the pulses that could be ones
AFTER_A_REST = 0.35  # what one counts for whose rise equals its fall, as any other load's does
A_DAY = (0.25, 4.0)
RECOVERY = (1.3, 2.0, 3.0, 4.5)  # the run afterwards lasts so many times the usual
TIMER = 12  # a defrost never runs on, which is worth so many examples
SPREAD, MISSED = 0.03, 0.15
ON = "on"
HEATING = 2  # the number of its mode in the stays


class Defrost(NamedTuple):
    rise: Observation
    fall: Observation
    drip_s: float
    takes_over: bool  # from a running compressor

    @property
    def figures(self) -> tuple[float, float, float]:
        return -self.fall.step_w, self.fall.time_s - self.rise.time_s, self.drip_s


def with_defrosts(survey: Survey, fridge: Load, claimed: set[Observation]) -> Load:
    """The same load, unless the house shows such pulses again and again."""
    compressor = fridge.device.modes[ON]
    candidates = list(_candidates(survey, compressor.mains_w or compressor.power_w, claimed))
    figures = np.log(np.reshape([defrost.figures for defrost in candidates], (-1, 3)))
    alike = (np.abs(figures[:, None] - figures) < SAME).all(axis=2)
    weights = np.array([1.0 if defrost.takes_over else AFTER_A_REST for defrost in candidates])
    support = alike @ weights
    if support.max(initial=0) < max(LEAST_SUPPORT, LEAST_SHARE * weights.sum()):
        return fridge
    defrosts = list(compress(candidates, alike[support.argmax()]))
    if not A_DAY[0] < len(defrosts) / survey.days < A_DAY[1]:
        return fridge
    entries = [Entry(stay.start_s, stay.mode, stay.level_w, stay.edge) for stay in fridge.stays]
    for rise, fall, *_ in defrosts:
        # The bank, which knew of no heater, ended the run somewhere near.
        entries = [entry for entry in entries if not rise.time_s <= entry.time_s <= fall.time_s]
        entries += [Entry(rise.time_s, HEATING, -fall.step_w, rise), Entry(fall.time_s, 0, 0.0, fall)]
    return replace(fridge, stays=stays_of(survey, entries)).labelled(modes=_modes(fridge.device.modes, defrosts))


def _candidates(survey: Survey, compressor_w: float, claimed: set[Observation]) -> Iterator[Defrost]:
    """The heater's rise is short of its fall by the compressor, unless that had stopped already."""
    falls_w = -np.array([edge.step_w for edge in survey.edges])
    for fall in survey.edges:
        if not HEATER_W[0] < (size_w := -fall.step_w) < HEATER_W[1] or fall in claimed:
            continue
        if np.count_nonzero(np.abs(falls_w - size_w) < SAME[0] * size_w / 2) > 1.5 * A_DAY[1] * max(survey.days, 1):
            continue  # a load of that size runs far more often, such as a blower
        earlier = survey.edges_between(fall.time_s - LENGTHS_S[1], fall.time_s - LENGTHS_S[0])
        later = survey.edges_between(fall.time_s + DRIPS_S[0], fall.time_s + DRIPS_S[1])
        misfits_w = [min(abs(edge.step_w - size_w), abs(edge.step_w - size_w + compressor_w)) for edge in earlier]
        restart = next((edge for edge in later if RESTART[0] < edge.step_w / compressor_w < RESTART[1]), None)
        if restart and min(misfits_w, default=np.inf) < 0.3 * compressor_w:
            rise = earlier[int(np.argmin(misfits_w))]
            yield Defrost(rise, fall, restart.time_s - fall.time_s, rise.step_w < size_w - compressor_w / 2)


def _typical_s(times_s: Sequence[float]) -> tuple[float, ...]:
    return tuple(rounded(time_s) for time_s in np.quantile(times_s or [600], (0.15, 0.5, 0.85)))


def _modes(modes: dict[str, Mode], defrosts: Sequence[Defrost]) -> dict[str, Mode]:
    off, on = modes[OFF], modes[ON]
    start, stop = off.next[ON], on.next[OFF]
    sizes_w, lengths_s, drips_s = np.array([defrost.figures for defrost in defrosts]).T
    size_w, seen = rounded(float(np.median(sizes_w))), len(defrosts)

    def switch(step_w: float, seen: int, after_s: Sequence[float]) -> Switch:
        times_s = _typical_s(after_s)
        return Switch(seen=seen, after_s=times_s, step_w=step_w, spread_w=rounded(SPREAD * size_w), missed=MISSED)

    # A timer starts it, at any point of a run or a rest.
    from_rest = sum(not defrost.takes_over for defrost in defrosts)
    takeover = switch(size_w - (on.mains_w or on.power_w), seen - from_rest + 1, [0.7 * s for s in stop.after_s])
    heating = switch(size_w, from_rest + 1, [0.3 * time_s for time_s in start.after_s])
    restart = {"seen": seen, "after_s": _typical_s(list(drips_s)), "missed": max(start.missed, 0.4)}
    recovered = {"seen": seen, "after_s": tuple(rounded(x * float(np.median(stop.after_s))) for x in RECOVERY)}
    return {
        OFF: off.model_copy(update={"next": off.next | {"defrost": heating}}),
        ON: on.model_copy(update={"next": on.next | {"defrost": takeover}}),
        "defrost": Mode(power_w=size_w, next={"drip": switch(-size_w, seen + TIMER, list(lengths_s))}),
        "drip": Mode(power_w=0, share=0.005, next={"recovery": start.model_copy(update=restart)}),
        "recovery": on.model_copy(update={"share": 0.03, "next": {OFF: stop.model_copy(update=recovered)}}),
    }
