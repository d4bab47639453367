"""Every node of the settings, behind one start and one stop."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol, Self

from edged.io.sources.broker import Broker
from edged.io.sources.health import NodeHealth
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.mqtt import MqttSource
from edged.io.sources.serial import Deliver, MonotonicClock, SerialSource
from edged.meter.pace import GAP_SPACINGS, SLOWEST_S
from edged.meter.settings import Channels, Node

SILENT_S = 120.0  # many reports of a stock node, so that a few lost packets raise no alarm


class NodeSource(Protocol):
    health: dict[str, NodeHealth]

    def start(self) -> None: ...
    def stop(self) -> None: ...


class Inputs:
    """`deliver` is called on the sources' threads, with each node's readings in order."""

    def __init__(
        self,
        nodes: Mapping[str, Node],
        broker: Broker | None,
        deliver: Deliver,
        clock: MonotonicClock = time.monotonic,
        channels: Channels | None = None,
        home_assistant: HomeAssistantSettings | None = None,
    ) -> None:
        """With `channels`, a node that measures a supply is expected to keep reporting."""
        self._clock = clock
        self._started_s = clock()
        supplying = {channel.node for channel in channels.supplies} if channels else set()
        self._expected = {name for name in supplying if name in nodes and not nodes[name].on_change}
        by_port: dict[str | None, dict[str, Node]] = defaultdict(dict)
        for name, node in nodes.items():
            if not node.entity:
                by_port[node.serial][name] = node
        self._sources: list[NodeSource] = [
            SerialSource(group, deliver, clock) if port else MqttSource(group, broker or Broker(), deliver, clock)
            for port, group in by_port.items()
        ]
        if home_assistant and (entities := {name: node for name, node in nodes.items() if node.entity}):
            from edged.io.sources.home_assistant.source import EntitySource  # other homes are spared its memory

            self._sources.append(EntitySource(entities, channels, home_assistant, deliver, clock))

    def health(self) -> dict[str, NodeHealth]:
        return {name: self._judged(health) for source in self._sources for name, health in source.health.items()}

    def _judged(self, health: NodeHealth) -> NodeHealth:
        silent_s = self._clock() - (health.heard_s if health.readings else self._started_s)
        patience_s = max(SILENT_S, GAP_SPACINGS * min(health.spacing_s, SLOWEST_S))
        if health.problem or health.node not in self._expected or silent_s <= patience_s:
            return health
        lasted = f"{silent_s / 60:.0f} minutes" if silent_s < 7200 else f"{silent_s / 3600:.0f} hours"
        text = f"has sent no reading for {lasted}, so what it measures is missing. Check its power and its link"
        return replace(health, problem=text, silent=True)

    def start(self) -> None:
        for source in self._sources:
            source.start()

    def stop(self) -> None:
        for source in self._sources:
            source.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
