"""Panels on a roof in the middle of Britain, whose clock is UTC. The figures are made up."""

import numpy as np

from edged.base.arrays import Floats
from edged.simulation.appliance import DAY_S
from edged.simulation.noise import wander

PEAK_W = 5000.0
LATITUDE, EARTH_TILT = np.radians([52.0, 23.4])
YEAR_S = 365.25 * DAY_S
MIDWINTER_S = -10 * DAY_S  # from New Year
WEATHER_S, CLOUD_S = DAY_S / 2, 300.0  # how long each lasts


def panels_w(time_s: Floats, seed: int) -> Floats:
    declination = -EARTH_TILT * np.cos(2 * np.pi * (time_s - MIDWINTER_S) / YEAR_S)
    hour_angle = 2 * np.pi * (time_s / DAY_S - 0.5)
    height = np.sin(LATITUDE) * np.sin(declination) + np.cos(LATITUDE) * np.cos(declination) * np.cos(hour_angle)
    clearness = 0.7 + 0.2 * wander(time_s, WEATHER_S, seed) + 0.15 * wander(time_s, CLOUD_S, seed + 1)
    made_w: Floats = PEAK_W * np.maximum(height, 0) * np.clip(clearness, 0.1, 1)
    return made_w
