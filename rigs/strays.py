"""Mains in which no load recurs, so that whatever discovery finds there it has invented."""

import numpy as np

from edged.meter.frames import Frames
from edged.simulation.noise import wander

PERIOD_S = 10.0


def strays(seed, days):
    random, count = np.random.default_rng(seed), round(days * 86_400 / PERIOD_S)
    time_s = 1.7e9 + PERIOD_S * np.arange(count, dtype=float)

    def held(values, frames):
        return np.repeat(values, random.geometric(1 / frames, count))[:count]

    shade = held(random.uniform(0.1, 0.9, count) * (np.arange(count) % 2), 25)
    sun_w = 3000 * np.maximum(np.sin(2 * np.pi * time_s / 86_400), 0) * (1 - np.convolve(shade, [1 / 3] * 3, "same"))
    kinds_w = {
        "white noise": 300 + 30 * random.standard_normal(count),
        "spikes": 300 + 15 * random.standard_t(2, count),
        "wandering": 600 + 200 * wander(time_s, 60, seed) + 200 * wander(time_s, 900, seed + 9),
        "random levels": 200 + held(random.lognormal(5.5, 1, count), 30),
        "random loads": 200
        + sum(held(random.lognormal(5.5, 1, count) * (np.arange(count) % 4 == 0), 80) for _ in "abc"),
        "clouds over unmetered solar": 3500 - sun_w,
    }
    noise_w = random.standard_normal(count)
    return {kind: Frames.of(time_s, np.maximum(watts + noise_w, 0), PERIOD_S) for kind, watts in kinds_w.items()}
