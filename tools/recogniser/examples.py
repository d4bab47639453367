"""Examples for the recogniser: the trains of real homes, and of appliances that are laid over those homes.

An appliance is a real plug's trace, a little resized, or is drawn from the catalogue.
"""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edged.base.arrays import Flags, Floats
from edged.io.recordings import read_recordings
from edged.meter.frames import Frames
from edged.meter.resample import downsample
from edged.nilm.devices.catalogue import CATALOGUE, Range, Variant
from edged.nilm.discover.pulses import find_pulses
from edged.nilm.discover.recogniser import OTHER, TYPES
from edged.nilm.discover.survey import Survey
from edged.nilm.discover.trains import Train, describe, find_trains

DAY_S = 86_400
STEP_S = 2.0  # of a use's trace
TRACEBASE = {
    "Coffeemaker": "coffee_maker",
    "Cookingstove": "oven",
    "Dishwasher": "dishwasher",
    "Iron": "iron",
    "LaundryDryer": "dryer",
    "MicrowaveOven": "microwave",
    "Toaster": "toaster",
    "VacuumCleaner": "vacuum_cleaner",
    "Washingmachine": "washer",
    "WaterKettle": "kettle",
}
COMPOSED = {"car": "refit2", "heating": "refit2", "cooling": "refit20"}  # and the houses that they were laid over
DRAWS = 1600  # homes that are made by laying appliances over a real one
DRUM_VA_PER_W = (1.5, 5.0)
MISCALIBRATED = 0.4  # of those, as by a clamp with no voltage sensor
REAL_SHARE = 0.5  # of the appliances that are laid over a home


@dataclass(frozen=True)
class Recording:
    house: str
    frames: Frames

    @property
    def volts(self) -> int:
        return 120 if self.house.startswith(("redd", "austin")) else 230


class Plug(NamedTuple):
    house: str
    type: str
    volts: int
    uses_w: list[Floats]


class Example(NamedTuple):
    traits: Floats
    allowed: Flags  # by type: of a train that no plug claims, it is only known what it is not
    volts: int
    energy_j: float
    houses: frozenset[str]  # that it was made from
    is_real: bool  # nothing was laid over its home


def house_of(home: str) -> str:
    return COMPOSED.get(home, home)


def type_of(plug: str) -> str:
    return re.sub(r"_\d+$", "", plug)


def read_homes(data: Path) -> list[Recording]:
    paths = [path for path in sorted(data.glob("homes/*/*/*.csv.gz")) if path.parent.name != "car"]
    homes = [Recording(house_of(path.parent.name), Frames.join(list(read_recordings([path])))) for path in paths]
    year = Frames.join(list(read_recordings([data / "years/refit20_30s.csv.gz"])))
    fortnight = 14 * DAY_S // 30
    return homes + [
        Recording("refit20", year[first : first + fortnight]) for first in range(0, len(year), 6 * fortnight)
    ]


def read_plugs(data: Path, homes: list[Recording]) -> list[Plug]:
    plugs = []
    for folder, kind in TRACEBASE.items():
        for path in sorted((data / "tracebase" / folder).iterdir()):
            with gzip.open(path, "rt") as file:
                rows = [re.split("[ :;]", line)[1:5] for line in file]
            hours, minutes, seconds, power_w = np.array(rows, np.float64).T
            time_s = np.maximum.accumulate(3600 * hours + 60 * minutes + seconds)
            plugs.append(Plug("tracebase", kind, 230, _uses_w(time_s, power_w)))
    for home in homes:
        for id, power_w in home.frames.plugs_w.items():
            if type_of(id) in TYPES and np.median(home.frames.span_s) < 10:
                plugs.append(
                    Plug(home.house, type_of(id), home.volts, _uses_w(home.frames.time_s, np.nan_to_num(power_w)))
                )
    return [plug for plug in plugs if plug.uses_w]


def gather(data: Path) -> list[Example]:
    homes = read_homes(data)
    return list(examples(homes, read_plugs(data, homes), DRAWS))


def examples(homes: list[Recording], plugs: list[Plug], draws: int) -> Iterator[Example]:
    random = np.random.default_rng(0)
    for home in homes:
        for frames in {len(slower := downsample(home.frames, every_s)): slower for every_s in (1, 30, 60)}.values():
            yield from _labelled(frames, dict.fromkeys(frames.plugs_w, home.house), home, is_real=True)
    # Most homes here are American ones at 60 s, so each rate and voltage is given its share.
    groups = [
        [h for h in homes if (h.volts, np.median(h.frames.span_s) < 10) == (v, fast)]
        for v in (120, 230)
        for fast in (False, True)
    ]
    for _ in range(draws):
        group = groups[random.choice(4, p=(0.17, 0.18, 0.2, 0.45))]
        home = group[random.integers(len(group))]
        yield from _laid_over(home, plugs, random)


def _laid_over(home: Recording, plugs: list[Plug], random: np.random.Generator) -> Iterator[Example]:
    first = random.integers(max(len(home.frames) - (rows := int(6 * DAY_S / home.frames.span_s.mean())), 1))
    frames = home.frames[first : first + rows]
    # The home's own appliances make way, or there would be two of each.
    own_w = sum(np.nan_to_num(watts) for id, watts in frames.plugs_w.items() if type_of(id) in TYPES)
    if random.random() < 0.5 or not np.ndim(own_w):
        house_w = frames.house_w
    else:
        house_w = np.minimum(frames.house_w, np.quantile(frames.house_w, 0.85))
    added, sources = {}, {}
    is_apparent = random.random() < MISCALIBRATED
    for number, variant in enumerate(CATALOGUE):
        if home.volts in variant.volts and random.random() < variant.homes * 0.7:
            real = [plug for plug in plugs if (plug.type, plug.volts) == (variant.type, home.volts)]
            plug = real[random.integers(len(real))] if real and random.random() < REAL_SHARE else None
            id = f"{variant.type}_{number}"
            added[id] = _in_use(frames, variant, plug, random, is_apparent=is_apparent)
            sources[id] = plug.house if plug else home.house
    frames = replace(frames, house_w=house_w + sum(added.values()), plugs_w=added)
    if is_apparent:
        gain = random.uniform(0.9, 1.25)
        frames = replace(frames, house_w=gain * frames.house_w, plugs_w={id: gain * w for id, w in added.items()})
    frames = downsample(frames, random.choice([1, 1, 10, 30, 60]))
    yield from _labelled(frames, sources, home, is_real=False)


def _labelled(frames: Frames, sources: dict[str, str], home: Recording, *, is_real: bool) -> Iterator[Example]:
    survey = Survey(frames)
    trains = find_trains(find_pulses(survey, survey.edges), survey.period_s)
    plugged = {type_of(id) for id, watts in frames.plugs_w.items() if np.nanmax(watts) > 300}
    for train, traits in zip(trains, describe(survey, trains), strict=True):
        shares = {id: _share(survey, train, watts) for id, watts in frames.plugs_w.items()}
        owner = max(shares, key=shares.__getitem__, default="")
        if owner and shares[owner] > 0.6:
            allowed = np.array(TYPES) == (type_of(owner) if type_of(owner) in TYPES else OTHER)
            yield Example(traits, allowed, home.volts, train.energy_j, frozenset({home.house, sources[owner]}), is_real)
        elif is_real and shares[owner] < 0.2:
            yield Example(
                traits, ~np.isin(TYPES, list(plugged)), home.volts, train.energy_j, frozenset({home.house}), is_real
            )


def _share(survey: Survey, train: Train, plug_w: Floats) -> float:
    """How much of the train is this plug's, less for a plug that draws far more than it."""
    spans = [slice(survey.row(pulse.start_s), survey.row(pulse.end_s)) for pulse in train.pulses]
    ratio = np.nan_to_num(np.concatenate([plug_w[span] for span in spans])) / train.size_w
    return float(np.where(ratio > 2, 0.4, np.minimum(ratio, 1)).mean()) if len(ratio) else 0.0


def _uses_w(time_s: Floats, power_w: Floats) -> list[Floats]:
    on = np.flatnonzero(power_w > 25)
    uses = [rows for rows in np.split(on, np.flatnonzero(np.diff(time_s[on]) > 1500) + 1) if len(rows) > 2]
    spans = [np.arange(time_s[rows[0]] - STEP_S, time_s[rows[-1]] + 2 * STEP_S, STEP_S) for rows in uses]
    uses_w = [power_w[np.minimum(time_s.searchsorted(span), len(time_s) - 1)] for span in spans]
    return [use_w for use_w in uses_w if np.count_nonzero(use_w > 400) > 10 and len(use_w) < 8 * 3600 / STEP_S]


def _in_use(
    frames: Frames, variant: Variant, plug: Plug | None, random: np.random.Generator, *, is_apparent: bool = False
) -> Floats:
    """One appliance's power in these frames."""
    start_s = frames.time_s[0]
    power_w = np.zeros(int((frames.time_s[-1] - start_s) / STEP_S) + 2)
    days = len(power_w) * STEP_S / DAY_S
    size, length = random.uniform(0.88, 1.12), random.uniform(0.8, 1.25)
    make = _Make(variant, random)
    # People use appliances when they are about, and so when the house is busy.
    busy = np.minimum(np.abs(np.diff(frames.house_w, prepend=0)), 100) + 1
    free_from = 0
    for row in np.sort(
        random.choice(
            len(frames), max(random.poisson(_drawn(variant.uses_per_day, random) * days), 1), p=busy / busy.sum()
        )
    ):
        if plug:
            use_w = plug.uses_w[random.integers(len(plug.uses_w))]
            use_w = size * use_w[np.arange(0, len(use_w), 1 / length).astype(int).clip(0, len(use_w) - 1)]
        else:
            use_w = make.use_w()
        first = max(int((frames.time_s[row] - start_s + random.normal(0, 1200)) / STEP_S), free_from)
        fitting = len(power_w[first : first + len(use_w)])
        power_w[first : first + fitting] = use_w[:fitting] * random.normal(1, 0.015)
        free_from = first + fitting + int(random.uniform(120, 1800) / STEP_S)
    if is_apparent and variant.type == "washer":
        power_w = _as_apparent(power_w, random.uniform(*DRUM_VA_PER_W))
    if is_apparent and np.median(frames.span_s) < 10:  # such meters sample, and do not average
        return power_w[((frames.time_s - start_s) / STEP_S).astype(int)]
    energy = np.append(0, power_w.cumsum())
    until, since = (
        np.interp((time_s - start_s) / STEP_S, np.arange(len(energy)), energy)
        for time_s in (frames.time_s, frames.time_s - frames.span_s)
    )
    mean_w: Floats = (until - since) * STEP_S / np.maximum(frames.span_s, 1e-3)
    return mean_w


def _as_apparent(power_w: Floats, va_per_w: float) -> Floats:
    """A drum's motor has a poor power factor. Its volt-amperes add to a heater's at an angle."""
    heater_w = np.where(power_w > 1000, np.quantile(power_w[power_w > 1000], 0.2) if power_w.max() > 1000 else 0, 0)
    motor_w = np.maximum(power_w - heater_w, 0)
    return np.hypot(power_w, motor_w * np.sqrt(va_per_w**2 - 1) / (1 + motor_w / 600))


class _Make:
    """One appliance, drawn from a variant."""

    def __init__(self, variant: Variant, random: np.random.Generator) -> None:
        self._variant, self._random = variant, random
        self._burst_w, self._low_w = _drawn(variant.burst_w, random), _drawn(variant.low_w, random)
        self._first, self._later = _drawn(variant.first_min, random), _drawn(variant.later_min, random)
        self._rests = [_drawn(variant.rest_min, random) for _ in range(2 if variant.bursts[1] < 4 else 1)]
        self._lead, self._tail = _drawn(variant.lead_min, random), _drawn(variant.tail_min, random)
        self._bursts, self._flutter_w = _drawn(variant.bursts, random), _drawn(variant.flutter_w, random)
        self._sag, self._ramp_s = _drawn(variant.sag, random), _drawn(variant.ramp_s, random)
        self._taper = max(_drawn(variant.taper_min, random) * random.choice([0, 1, 1]), 0)

    def use_w(self) -> Floats:
        bursts = max(
            round(self._bursts * np.exp(self._random.normal(0, self._variant.scatter) * (self._bursts > 1))), 1
        )
        parts = [self._low(self._lead), self._burst(self._first)]
        for burst in range(bursts - 1):
            parts += [self._low(self._rests[burst % len(self._rests)]), self._burst(self._later)]
        use_w = np.concatenate([*parts, self._low(self._tail)])
        turn = int(self._random.integers(2, 8))  # steps for which a drum keeps its load
        flutter_w = self._flutter_w * self._random.normal(0, 1, len(use_w) // turn + 1).repeat(turn)[: len(use_w)]
        return np.maximum(use_w + flutter_w * (use_w > 0), 0)

    def _steps(self, minutes: float) -> int:
        return round(minutes * 60 / STEP_S * np.exp(self._random.normal(0, self._variant.scatter)))

    def _low(self, minutes: float) -> Floats:
        return np.full(self._steps(minutes), self._low_w)

    def _burst(self, minutes: float) -> Floats:
        age_s = STEP_S * np.arange(1, max(self._steps(minutes), 1) + 1)
        shape = np.minimum(0.3 + 0.7 * age_s / max(self._ramp_s, 1), 1) * (
            1 - self._sag * (1 - np.exp(-3 * age_s / age_s[-1]))
        )
        taper = np.linspace(1, self._random.uniform(0.1, 0.5), self._steps(self._taper)) ** 1.5
        return self._low_w + self._burst_w * np.append(shape, shape[-1] * taper)


def _drawn(between: Range, random: np.random.Generator) -> float:
    low, high = between
    return float(np.exp(random.uniform(np.log(low), np.log(high))) if low > 0 else random.uniform(low, high))
