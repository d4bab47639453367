"""The nodes that are entities.

Home Assistant tells only of changes, and the house's frames come with the grid's readings. So a supply's value is
repeated for as long as Home Assistant stands by it.
"""

import math
from collections.abc import Collection, Mapping

from edged.io.sources.health import NodeHealth
from edged.io.sources.home_assistant.follower import Follower
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.home_assistant.states import FROZEN_S, EntityState
from edged.io.sources.serial import Deliver, MonotonicClock
from edged.meter.house import IDLE_W
from edged.meter.meter import Arrival
from edged.meter.settings import Channels, Node
from firmware_bridge.keys import SOLE
from firmware_bridge.messages import Reading

REPEAT_S = 6.0  # out of step with sensors that report every 5 or 10 s


class EntitySource:
    def __init__(
        self,
        nodes: Mapping[str, Node],
        channels: Channels | None,
        settings: HomeAssistantSettings,
        deliver: Deliver,
        clock: MonotonicClock,
    ) -> None:
        self.health = {name: NodeHealth(name) for name in nodes}
        self._entities = {name: str(node.entity) for name, node in nodes.items()}
        self._supplies = {channel.node for channel in channels.supplies} if channels else set()
        self._powers = {channel.node for channel in channels.clamps()} if channels else set()
        self._thermometer = channels.outdoor.node if channels and channels.outdoor else None
        self._deliver = deliver
        self._clock = clock
        self._values: dict[str, float] = {}
        self._changed_s = dict.fromkeys(nodes, -math.inf)
        self._follower = Follower(settings, set(self._entities.values()), self._notice)

    def start(self) -> None:
        self._follower.start()

    def stop(self) -> None:
        self._follower.stop()

    def _notice(self, changed: Collection[str]) -> None:
        for name, entity in self._entities.items():
            if self._follower.states is None:
                self._lose(name, str(self._follower.problem))
            elif entity in changed:
                self._hear(name, self._follower.states.get(entity))
            elif name in self._supplies and name in self._values:
                self._repeat(name)

    def _hear(self, name: str, state: EntityState | None) -> None:
        entity = self._entities[name]
        if state is None:
            self._lose(name, f"Home Assistant has no entity {entity}")
        elif state.number is None:
            self._lose(name, f"{entity} is {state.text[:20]} in Home Assistant", is_harmless=name not in self._supplies)
        elif (value := self._value_of(name, state)) is None:
            wanted = "a temperature" if name == self._thermometer else "a power, in W or kW"
            self._lose(name, f"{entity} is in {state.unit[:20] or 'no unit'}: choose an entity that is {wanted}")
        else:
            self._values[name] = value
            self._changed_s[name] = self._clock()
            self.health[name].note_link(None)
            self._pass_on(name)

    def _value_of(self, name: str, state: EntityState) -> float | None:
        if name in self._powers or (name != self._thermometer and state.power_w is not None):
            return state.power_w
        return state.temperature_c

    def _repeat(self, name: str) -> None:
        now_s = self._clock()
        if now_s - self._changed_s[name] > FROZEN_S and abs(self._values[name]) >= IDLE_W:
            self._lose(name, f"{self._entities[name]} has not changed for half an hour, so it is taken to be stuck")
        elif now_s - self.health[name].heard_s >= REPEAT_S:
            self._pass_on(name)

    def _pass_on(self, name: str) -> None:
        at_s = self._clock()
        values = {SOLE: self._values[name]}
        self.health[name].count(Reading(values), at_s)
        self._deliver([Arrival(name, at_s, values)])

    def _lose(self, name: str, why: str, is_harmless: bool = False) -> None:
        """A plug that is switched off at the wall is no problem."""
        self.health[name].note_link(None if is_harmless else why)
        self.health[name].last_remark = why if is_harmless else None
        if self._values.pop(name, None) is not None:
            self._deliver([Arrival(name, self._clock(), {})])
