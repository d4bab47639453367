"""What the edge detector tells the filter."""

from math import nan

import cython

CELL_S = 0.48  # four of them fit in the lookahead
BRIEF_GAP_S = 60.0  # a few lost frames break nothing
SLOWEST_S = 90.0  # slower frames blur switches together, so they are not searched
LASTING = 0.7  # a spike is no step: this share of the threshold must remain
LEVEL_CELLS = 4  # a level is taken over at most this many

NO_REACTIVE = 0
SIGNED = 1  # reactive power was measured
NON_ACTIVE = 2  # what is left of volts times amps


@cython.no_gc
@cython.freelist(1024)
@cython.cclass
class Observation:
    """The house at one moment: just after an edge, or at a check of a level that has lasted."""

    def __init__(self) -> None:
        self.start_s = 0.0  # the first frame that it speaks of
        self.time_s = 0.0  # the first frame that is past the middle of the step
        self.level_s = 0.0  # the first frame of the level after it
        self.end_s = 0.0  # and the last
        self.period_s = 0.0  # between frames
        self.is_slow = False  # the frames are too far apart to show appliances

        self.level_w = 0.0
        self.noise_w = 0.0  # of one cell
        self.threshold_w = 0.0  # smaller steps go unseen
        self.doubt_w = 0.0  # how far a stale solar reading may have put the level off
        self.drift_w = 0.0  # how far the level has moved since the last observation, other than by this edge
        self.flutter_w = nan  # the noise over seconds, where it has just been measured
        self.flutter_s = 0.0  # and over how long

        self.is_edge = False
        self.is_gradual = False  # a ramp rather than a step
        self.before_w = 0.0
        self.step_w = 0.0
        self.error_w = 0.0  # of that step
        self.voltage_v = nan
        self.reactive = NO_REACTIVE
        self.step_var = 0.0
        self.error_var = 0.0
        self.beneath_var = 0.0  # what the other loads draw

        # Of a rise: its frames from the last level one on, as watts above that level.
        self.frames_s: list[float] = []
        self.frames_w: list[float] = []
        self.frame_noise_w = 0.0
