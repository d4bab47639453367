"""A large appliance's model from its trains, with what its type is known to draw around them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log, sqrt
from statistics import median

import numpy as np

from edged.nilm.devices.catalogue import Range, Variant, variants
from edged.nilm.discover.groups import Group
from edged.nilm.discover.loads import Entry, Load, fit_load, stays_of
from edged.nilm.discover.pulses import Pulse
from edged.nilm.discover.recogniser import OTHER
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import SAME_SIZE, is_brief
from edged.nilm.learn.programmes import LONGEST_PAUSE_S
from edged.nilm.learn.varying import taper_range

OFF, LOW, BURST = range(3)  # a taper takes the place of the low mode
LEAST_PROBABILITY = 0.4  # a less likely type is no help to the owner
IDLE_W = 5.0
PROGRAMMES = ("dishwasher", "washer", "dryer")

Use = Sequence[Pulse]


def fit_group(survey: Survey, group: Group, pulses: Sequence[Pulse]) -> Load | None:
    """Among the `pulses` may be those of its pump or its motor."""
    size_w = group.size_w
    variant = min(variants(group.type), key=lambda each: _misfit(size_w, each), default=None)
    programme = variant if variant and group.type in PROGRAMMES and variant.low_w[0] else None
    longest_pause_s = max(LONGEST_PAUSE_S, 75 * programme.rest_min[1] if programme else 0)
    uses = _uses(group, longest_pause_s)
    if programme and _is_surely_idle(_raised_w(survey, uses, programme)):
        programme = None
    tapers_s = [pulse.taper_s for use in uses for pulse in use if pulse.taper_s]
    ranges = None
    if programme:
        entries = list(_programme(survey, uses, size_w, programme, pulses))
    elif group.type == "ev_charger" and len(tapers_s) >= len(uses) / 3:
        entries = [entry for use in uses for pulse in use for entry in _tapering(survey, pulse, size_w)]
        ranges = {LOW: taper_range(size_w, median(tapers_s))}
    else:
        entries = [entry for use in uses for pulse in use for entry in _burst(survey, pulse, size_w, Entry(0, OFF))]
    load = fit_load(survey, stays_of(survey, _in_order(entries)), longest_pause_s=longest_pause_s, ranges=ranges)
    suggestion = None if group.type == OTHER or group.probability < LEAST_PROBABILITY else group.type
    return load and replace(load, marked=group.marked).suggested(suggestion, group.probability)


def _misfit(size_w: float, variant: Variant) -> float:
    return abs(log(size_w / np.clip(size_w, *variant.burst_w)))


def _uses(group: Group, longest_pause_s: float) -> list[list[Pulse]]:
    """One appliance cannot run twice at once."""
    uses: list[list[Pulse]] = []
    for pulse in sorted((pulse for train in group.trains for pulse in train.pulses), key=lambda pulse: pulse.start_s):
        if not uses or pulse.start_s > uses[-1][-1].end_s + longest_pause_s:
            uses.append([pulse])
        elif pulse.start_s > uses[-1][-1].end_s + uses[-1][-1].taper_s:
            uses[-1].append(pulse)
    return uses


def _burst(survey: Survey, pulse: Pulse, size_w: float, rest: Entry) -> tuple[Entry, Entry]:
    """A pulse that is too brief to show its size is given the appliance's, and its edges teach nothing."""
    if is_brief(pulse, survey.period_s) and abs(log(pulse.size_w / size_w)) > SAME_SIZE:
        pulse = Pulse(pulse.start_s, pulse.end_s, size_w, None, None)
    on = Entry(pulse.start_s, BURST, rest.watts + pulse.size_w, pulse.rise)
    return on, rest._replace(time_s=pulse.end_s, edge=pulse.fall)


def _tapering(survey: Survey, pulse: Pulse, size_w: float) -> list[Entry]:
    on, off = _burst(survey, pulse, size_w, Entry(0, OFF))
    return (
        [on, Entry(pulse.end_s, LOW, size_w / 2), Entry(pulse.end_s + pulse.taper_s, OFF)]
        if pulse.taper_s
        else [on, off]
    )


def _programme(
    survey: Survey, uses: Sequence[Use], size_w: float, variant: Variant, pulses: Sequence[Pulse]
) -> Iterator[Entry]:
    """Where the mains shows the pump start and stop, that is the use. Elsewhere the type's usual times stand in."""
    around = [_enclosing(use, variant, pulses) for use in uses]
    pumps = [pump for pump in around if pump]
    pump_w = median(pump.size_w for pump in pumps) if pumps else 0.0
    pumps = [pump for pump in pumps if abs(pump.size_w / pump_w - 1) < 0.15]
    if len(pumps) > max(len(uses) / 2, 1):
        low = Entry(0, LOW, pump_w)
        lead_s = median(use[0].start_s - pump.start_s for use, pump in zip(uses, around, strict=True) if pump)
        tail_s = median(pump.end_s - use[-1].end_s for use, pump in zip(uses, around, strict=True) if pump)
    else:
        usual_w = sqrt(variant.low_w[0] * variant.low_w[1])
        low_w = float(np.clip(np.median([usual_w, usual_w, *_raised_w(survey, uses, variant)]), *variant.low_w))
        pumps = []
        low, lead_s, tail_s = (
            Entry(0, LOW, low_w, None, low_w / 2),
            _usual_s(variant.lead_min),
            _usual_s(variant.tail_min),
        )
    for use, pump in zip(uses, around, strict=True):
        if not pump or pump not in pumps:
            pump = Pulse(use[0].start_s - lead_s, use[-1].end_s + tail_s, low.watts, None, None)
        # A lead that the mains does not show would only give the bank more to be unsure of.
        if pump.start_s < use[0].start_s - survey.period_s and (pumps or variant.flutter_w[0]):
            yield low._replace(time_s=pump.start_s, edge=pump.rise)
        for pulse in use:
            yield from _burst(survey, pulse, size_w, low)
        yield Entry(pump.end_s, OFF, 0.0, pump.fall)


def _enclosing(use: Use, variant: Variant, pulses: Sequence[Pulse]) -> Pulse | None:
    """The small pulse that begins a little before the use and ends a little after it."""
    lead_s, tail_s = (90 * minutes[1] for minutes in (variant.lead_min, variant.tail_min))
    fitting = (
        pulse
        for pulse in pulses
        if 0 < use[0].start_s - pulse.start_s < lead_s
        and 0 < pulse.end_s - use[-1].end_s < tail_s
        and variant.low_w[0] / 2 < pulse.size_w < 1.5 * variant.low_w[1]
    )
    return next(fitting, None)


def _in_order(entries: Sequence[Entry]) -> list[Entry]:
    """Without the tails that would run into the next use."""
    ends_s = [*(entry.time_s for entry in entries[1:]), np.inf]
    return [entry for entry, end_s in zip(entries, ends_s, strict=True) if entry.time_s < end_s]


def _raised_w(survey: Survey, uses: Sequence[Use], variant: Variant) -> list[float]:
    """For each use, how far the house stands above its level around the use, between the bursts and after them."""
    raised_w = []
    for use in uses:
        from_s, until_s = use[0].start_s - 60 * variant.lead_min[1], use[-1].end_s + 60 * variant.tail_min[1]
        around_w = np.append(survey.house_w(from_s - 900, from_s), survey.house_w(until_s, until_s + 900))
        ends_s = [*(pulse.start_s for pulse in use[1:]), use[-1].end_s + 60 * variant.tail_min[0]]
        rests_w = np.concatenate([survey.house_w(pulse.end_s, end_s) for pulse, end_s in zip(use, ends_s, strict=True)])
        if len(around_w) and len(rests_w):
            raised_w.append(float(np.median(rests_w) - np.median(around_w)))
    return raised_w


def _is_surely_idle(raised_w: Sequence[float]) -> bool:
    """Whether the mains shows, at use after use, that no pump or drum runs beside the bursts."""
    return len(raised_w) > 1 and bool(np.median(np.abs(raised_w)) < IDLE_W)


def _usual_s(minutes: Range) -> float:
    return 60 * sqrt(minutes[0] * minutes[1])
