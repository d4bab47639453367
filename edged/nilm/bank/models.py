"""The library as the filter reads it. Watts are on top of standby and, but for `plug_w`, as the mains shows them."""

from math import nan

from edged.nilm.bank.observations import NO_REACTIVE, Observation
from edged.nilm.bank.starts import Start

AGE_BINS = 290  # from a quarter of a second to three months
YOUNGEST_S = 0.25
LOG_AGE_BIN = 0.06


class DeviceModel:
    def __init__(self, id: str, index: int, standby_w: float) -> None:
        self.id = id
        self.index = index
        self.standby_w = standby_w
        self.modes: list[ModeModel] = []  # off is the first
        self.largest_w = 0.0
        self.gain = 1.0  # its size now, over its size in the library


class ModeModel:
    def __init__(self, device: DeviceModel, name: str, start: Start) -> None:
        self.device = device
        self.name = name
        self.start = start
        self.key = 0  # tells it from every other mode
        self.large_key = 0  # the same, if its device is a large one
        self.switches: list[SwitchModel] = []

        self.plug_w = self.mains_w = self.min_w = self.max_w = 0.0
        self.spread_w = 0.0  # between runs
        self.wander_w = 0.0  # within one
        self.flutter_w = 0.0
        self.rated_v = nan
        self.share = 0.0  # of all time

        self.is_varying = False
        self.drift_w = self.jumps_per_s = self.jump_w = self.sudden = 0.0

        self.is_by_hand = False  # a wait that was never timed
        self.usual_age_s = 0.0  # when it is met at a random moment
        self.cumulative_hazard = [0.0 for _ in range(AGE_BINS)]


class SwitchModel:
    def __init__(self, source: ModeModel, target: ModeModel) -> None:
        self.source = source
        self.target = target
        self.hazard = [0.0 for _ in range(AGE_BINS)]  # per second
        self.step_w = self.spread_w = 0.0
        self.missed = 0.0
        self.reactive = NO_REACTIVE
        self.step_var = self.spread_var = 0.0

        # What the latest edge says for it, whichever run is in a position to make it.
        self.weighed: Observation | None = None
        self.input_w = self.onset_s = 0.0
        self.variance = 0.0
        self.alone = 0.0  # the factor that its start, its reactive step and its limits give
