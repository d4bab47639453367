"""How each node's link is doing."""

import logging
import math
from collections import deque
from dataclasses import dataclass, field

from firmware_bridge.messages import Damage, Message, Reading

log = logging.getLogger(__name__)


@dataclass(slots=True)
class NodeHealth:
    node: str
    connected: bool = False
    problem: str | None = None  # why it is not connected, or that it has fallen silent
    silent: bool = False
    readings: int = 0
    rejected: int = 0
    rejections_s: deque[float] = field(default_factory=lambda: deque(maxlen=10_000))  # when the latest came
    last_rejection: str | None = None
    retained: int = 0  # old MQTT messages, which are never taken as readings
    last_remark: str | None = None
    heard_s: float = math.nan  # when the latest reading came, on the sources' clock
    spacing_s: float = 0.0  # between the last two

    def count(self, message: Message, at_s: float) -> None:
        if message == Reading({}):  # the node's last will
            self.last_remark = "offline"
        elif isinstance(message, Reading):
            self.spacing_s = at_s - self.heard_s if self.readings else 0.0
            self.heard_s = at_s
            self.readings += 1
        elif isinstance(message, Damage):
            self.rejected += 1
            self.rejections_s.append(at_s)
            self.last_rejection = message.cause
        else:
            self.last_remark = message.text or self.last_remark

    def note_link(self, problem: str | None) -> None:
        """Logs changes only, so that a night unplugged is a few lines."""
        if problem and problem != self.problem:
            log.warning("%s: %s", self.node, problem)
        elif not problem and not self.connected:
            log.info("%s: connected", self.node)
        self.connected = problem is None
        self.problem = problem
