"""Every node of the settings, behind one start and one stop."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Self

from edged.io.sources.broker import Broker
from edged.io.sources.health import Health
from edged.io.sources.mqtt import MqttSource
from edged.io.sources.serial import Clock, Deliver, SerialSource
from edged.meter.settings import Node


class Inputs:
    """`deliver` is called on the sources' threads, with each node's readings in order."""

    def __init__(
        self, nodes: Mapping[str, Node], broker: Broker | None, deliver: Deliver, clock: Clock = time.monotonic
    ) -> None:
        by_port: dict[str | None, dict[str, Node]] = defaultdict(dict)
        for name, node in nodes.items():
            by_port[node.serial][name] = node
        self._sources = [
            SerialSource(group, deliver, clock) if port else MqttSource(group, broker or Broker(), deliver, clock)
            for port, group in by_port.items()
        ]

    def health(self) -> dict[str, Health]:
        return {name: health for source in self._sources for name, health in source.health.items()}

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
