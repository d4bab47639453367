"""What the meter remembers of each node between readings."""

import math
from collections.abc import Sequence

from edged.meter.counters import TimedReading
from edged.meter.house import IDLE_W, key_of
from edged.meter.pace import GAP_SPACINGS, SHORTEST_GAP_S, Pace
from edged.meter.settings import Channel
from firmware_bridge.keys import SOLE
from firmware_bridge.messages import Values

MAX_HOLD_S = 86_400.0  # a source that reports changes, and has had none for a day, is taken for dead
WORKING_HOLD_S = 1800.0  # and much sooner if it last said that the sun shone or a battery worked


class Stream:
    """Some columns of one node: their latest values, and whether those still hold."""

    def __init__(self, node: str, keys: Sequence[str], supplies: Sequence[Channel], on_change: bool | None) -> None:
        self.node = node
        self.keys = keys
        self.supplies = supplies
        self.name = node  # differs for a node's second stream
        self.pace = Pace()
        self.shortest_gap_s = SHORTEST_GAP_S
        self.recent: tuple[TimedReading, ...] = ()  # enough for one bad count to be outvoted
        self.missing = [math.nan] * len(keys)
        self.row = self.missing  # the latest value of each key
        self.longest_hold_s = MAX_HOLD_S
        # Unless the settings say otherwise, a supply reports means. Of any other node, its readings show which it does.
        self._on_change = False if supplies and on_change is None else on_change

    @property
    def holds(self) -> bool:
        """Whether a value lasts until the next, instead of being the mean since the one before."""
        if self._on_change is None:
            return bool(self.recent) and SOLE in self.recent[-1].values
        return self._on_change

    def hear(self, at_s: float, values: Values) -> None:
        time_s = self.pace.stamp(values.get("seq", math.nan), at_s)
        self.recent = (*self.recent[-2:], TimedReading(time_s, values))
        self.row = [values.get(key, math.nan) for key in self.keys]

    def hear_beside_grid(self, at_s: float, values: Values) -> None:
        """For any node but the one that sets the frame rate."""
        self.hear(at_s, values)
        self.longest_hold_s = WORKING_HOLD_S if abs(self.power_w(self.supplies, values)) >= IDLE_W else MAX_HOLD_S

    def power_w(self, channels: Sequence[Channel], values: Values) -> float:
        """Of those channels that are this node's, in one of its readings."""
        keys = ((key_of("power", c.number, values), c.scale) for c in channels if c.node == self.node)
        return sum(values[key] * scale for key, scale in keys if key)

    @property
    def patience_s(self) -> float:
        """The longest silence that is not a gap."""
        if not self.recent:
            return -math.inf
        return self.longest_hold_s if self.holds else max(GAP_SPACINGS * self.pace.usual_s, self.shortest_gap_s)

    def stale(self, now_s: float) -> bool:
        return now_s - self.pace.time_s > self.patience_s
