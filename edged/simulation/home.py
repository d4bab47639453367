"""Appliances, other loads and the supply, as one clamp would see them."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import cycle

import numpy as np

from edged.base.arrays import Floats
from edged.meter.frames import Frames
from edged.simulation.appliance import DAY_S, Appliance
from edged.simulation.catalogue import KNOWN, UNKNOWN
from edged.simulation.noise import wander, white
from edged.simulation.solar import YEAR_S, panels_w
from edged.simulation.varying import Charging, Curve, heat_pump_w, mean_draw, sun_following_w, tapering_w

RATE_HZ = 12.5
BLOCK_FRAMES = 16_384
NOMINAL_V = 236.0
SAG_V_PER_W = 0.0009  # a supply of 0.2 ohm
NOISE_W, NOISE_SHARE = 1.5, 0.001  # of a frame at the fastest rate
DRIFT_S = 30 * DAY_S


class Home:
    """The same seed is the same home, whichever stretches of its life are asked for, at whatever rate.

    Beyond ten, the appliances repeat in other sizes. `switches_per_day` hurries their habits, for benchmarks.
    `drift` gives, by id, the share by which an appliance's power moves in each 30 days from `drift_from_s`.
    `heat_pump` and `charger` add loads of varying power, with the ids `heat_pump` and `ev_charger`.
    `solar` puts panels on the roof.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        appliances: int = len(KNOWN),
        unknown_loads: bool = True,
        switches_per_day: float | None = None,
        drift: Mapping[str, float] | None = None,
        drift_from_s: float = 0.0,
        heat_pump: bool = False,
        charger: Charging | None = None,
        solar: bool = False,
    ) -> None:
        kinds = {
            kind.type + (f"_{index // len(KNOWN) + 1}" if index >= len(KNOWN) else ""): kind
            for index, kind in zip(range(appliances), cycle(KNOWN))
        }
        self.types = {id: kind.type for id, kind in kinds.items()}

        def known(pace: float) -> dict[str, Appliance]:
            return {id: Appliance(kinds[id], (seed, 0, index), pace) for index, id in enumerate(kinds)}

        self._known = known(1.0)
        if switches_per_day:
            self._known = known(switches_per_day * 30 / self.switches(0, 30 * DAY_S))
        others = UNKNOWN if unknown_loads else ()
        self._unknown = [Appliance(kind, (seed, 1, index), 1.0) for index, kind in enumerate(others)]
        self._drift, self._drift_from_s = drift or {}, drift_from_s
        random = np.random.default_rng((seed, 2))
        self.always_on_w = random.uniform(45, 110)
        self._seeds = random.integers(2**32, size=6).tolist()

        heat_pump_seed, charger_seed = random.integers(2**32, size=2).tolist()
        self._varying: list[Curve] = []
        if heat_pump:
            self.types["heat_pump"] = "hvac"
            self._varying.append(partial(heat_pump_w, outdoor_c=self._outdoor_c, seed=heat_pump_seed))
        if charger:
            self.types["ev_charger"] = "ev_charger"
            self._varying.append(partial(tapering_w if charger == "tapering" else sun_following_w, seed=charger_seed))
        self.ids = tuple(self.types)
        self._solar: Curve = partial(panels_w, seed=int(random.integers(2**32))) if solar else np.zeros_like

    def switches(self, start_s: float, end_s: float) -> int:
        """How often the known appliances change mode."""
        return sum(appliance.switches(start_s, end_s) for appliance in self._known.values())

    def frames(self, start_s: float, end_s: float, rate_hz: float = RATE_HZ) -> Iterator[Frames]:
        """The frames that end after `start_s` and up to `end_s`, with each known appliance's truth in `plugs_w`."""
        first, end = (math.floor(time_s * rate_hz + 1e-4) + 1 for time_s in (start_s, end_s))
        for start in range(first, end, BLOCK_FRAMES):
            yield self._block(np.arange(start, min(start + BLOCK_FRAMES, end), dtype=np.float64), rate_hz)

    def _block(self, counts: Floats, rate_hz: float) -> Frames:
        time_s, span_s = counts / rate_hz, 1 / rate_hz
        draws = [appliance.draw(time_s, span_s) for appliance in self._known.values()]
        draws += [mean_draw(power_w, time_s, span_s) for power_w in self._varying]
        draws += [appliance.draw(time_s, span_s) for appliance in self._unknown]
        voltage_v = NOMINAL_V - 2.5 * _evening(time_s) + 1.2 * wander(time_s, 240, self._seeds[0])
        voltage_v -= SAG_V_PER_W * sum(draw.power_w for draw in draws)
        excess = (voltage_v / NOMINAL_V) ** 2 - 1
        loads_w = [draw.power_w + draw.resistive_w * excess for draw in draws]
        for id, share in self._drift.items():
            loads_w[self.ids.index(id)] *= 1 + share * np.maximum(time_s - self._drift_from_s, 0) / DRIFT_S

        house_w = self.always_on_w + wander(time_s, 45, self._seeds[1]) + sum(loads_w)
        noise_w = (NOISE_W + NOISE_SHARE * house_w) * math.sqrt(rate_hz / RATE_HZ)
        house_w = np.maximum(house_w + noise_w * white(counts, self._seeds[2]), 0)
        reactive_var = sum(draw.reactive_var for draw in draws) - 0.4 * self.always_on_w
        reactive_var = reactive_var + noise_w * white(counts, self._seeds[3])
        solar_w = self._solar(time_s - span_s / 2)
        return Frames.of(
            time_s,
            house_w,
            span_s,
            plugs_w=dict(zip(self.ids, loads_w, strict=False)),
            grid_w=house_w - solar_w,
            solar_w=solar_w,
            voltage_v=voltage_v + 0.05 * white(counts, self._seeds[4]),
            current_a=np.where(solar_w > 0, np.nan, np.hypot(house_w, reactive_var) / voltage_v),
            reactive_var=reactive_var,
            outdoor_c=self._outdoor_c(time_s),
        )

    def _outdoor_c(self, time_s: Floats) -> Floats:
        summer = -np.cos(2 * np.pi * (time_s / YEAR_S - 0.06))
        outdoor_c: Floats = 11 + 7 * summer + 3 * _evening(time_s) + 3 * wander(time_s, 2 * DAY_S, self._seeds[5])
        return outdoor_c


def _evening(time_s: Floats) -> Floats:
    """1 at six in the evening, and -1 at six in the morning."""
    return np.cos(2 * np.pi * (time_s / DAY_S - 0.75))
