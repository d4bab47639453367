"""Loads that take any power between limits. Each is a function of time alone. The figures are made up."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from edged.base.arrays import Floats
from edged.simulation.appliance import DAY_S, Draw
from edged.simulation.noise import wander, white

Charging = Literal["tapering", "solar"]
Curve = Callable[[Floats], Floats]

HOUR_S = 3600.0
SAMPLE_S, MOST_SAMPLES = 2.0, 60  # a frame's mean is taken over points this far apart

CONTROL_S = 1200.0  # a heat pump picks its speed this often
SPEED_W = 350.0  # what each speed adds
SPEEDS = 7
DEGREES_PER_SPEED = 3.0
NO_HEATING_C = 16.0
FROST_C = 6.0
DEFROST_EVERY = 4  # turns of the controller
VALVE_S = 60.0  # the compressor rests while the valve turns, before a defrost and after it
DEFROST_S = 240.0

FULL_W = 7200.0
TAPER_S = 900.0  # the time constant of the end of a charge
LEAST_CHARGE_W = 1400.0  # six amps
NOON_W = 3800.0


def mean_draw(power_w: Curve, time_s: Floats, span_s: float) -> Draw:
    """An inverter draws no reactive power, and does not follow the voltage."""
    count = min(math.ceil(span_s / SAMPLE_S), MOST_SAMPLES)
    total_w = np.zeros(len(time_s))
    for sample in range(count):
        total_w += power_w(time_s - span_s * (sample + 0.5) / count)
    return Draw(total_w / count, np.zeros(len(time_s)), np.zeros(len(time_s)))


def heat_pump_w(time_s: Floats, outdoor_c: Curve, seed: int) -> Floats:
    """It steps between speeds as the weather asks, drifts at each, rests now and then, and defrosts in the cold."""
    turn, into_s = np.divmod(time_s, CONTROL_S)
    chosen_s = turn * CONTROL_S
    cold_c = NO_HEATING_C - outdoor_c(chosen_s)
    speed = np.clip(np.rint(cold_c / DEGREES_PER_SPEED + wander(chosen_s, 2 * HOUR_S, seed)), 1, SPEEDS)
    is_on = (cold_c > 0) & (wander(chosen_s, 2 * HOUR_S, seed + 1) > -0.6)
    power_w = speed * SPEED_W * (1 + 0.08 * wander(time_s, 600, seed + 2))

    is_defrost = (cold_c > NO_HEATING_C - FROST_C) & (turn % DEFROST_EVERY == 0) & (into_s < DEFROST_S + 2 * VALVE_S)
    is_reversed = (into_s >= VALVE_S) & (into_s < VALVE_S + DEFROST_S)
    running_w = np.where(is_defrost, is_reversed * SPEEDS * SPEED_W, power_w)
    return np.where(is_on, running_w, 0.0)


def tapering_w(time_s: Floats, seed: int) -> Floats:
    """On most nights: full power for some hours, and then less and less."""
    day, since_noon_s = np.divmod(time_s - DAY_S / 2, DAY_S)
    age_s = since_noon_s - HOUR_S * (10.5 + 0.7 * white(day, seed))
    taper_s = age_s - HOUR_S * 2.5 * np.exp(0.25 * white(day, seed + 1))
    is_on = (white(day, seed + 2) > -0.8) & (age_s > 0) & (taper_s < 2.5 * TAPER_S)
    drawn_w: Floats = is_on * FULL_W * np.exp(-np.maximum(taper_s, 0) / TAPER_S)
    return drawn_w


def sun_following_w(time_s: Floats, seed: int) -> Floats:
    """On most days: what the roof gives under passing clouds, whenever that is enough to charge with."""
    day, since_midnight_s = np.divmod(time_s, DAY_S)
    sun = np.cos(2 * np.pi * (since_midnight_s / DAY_S - 0.5))
    clear = np.clip(0.8 + 0.15 * wander(time_s, 1500, seed) + 0.05 * wander(time_s, 240, seed + 1), 0, 1)
    spare_w = NOON_W * sun * clear
    drawn_w: Floats = spare_w * ((spare_w > LEAST_CHARGE_W) & (white(day, seed + 2) > -0.8))
    return drawn_w
