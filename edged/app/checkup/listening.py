"""A short listen to the nodes. It writes nothing to stock firmware."""

import time
from collections.abc import Callable, Iterator, Mapping

from edged.app.checkup.findings import Finding
from edged.app.checkup.nodes import Heard, judge_channels, judge_node
from edged.io.sources.broker import Broker
from edged.io.sources.home_assistant.settings import HomeAssistantSettings
from edged.io.sources.inputs import Inputs
from edged.io.sources.ports import EMONHUB, held_by_emonhub, other_readers
from edged.meter.meter import Arrival
from edged.meter.settings import Channels, Node

LONGEST_S = 25.0  # two reports of a stock node
ENOUGH_S = 2.0  # between a node's first reading and its latest, to tell its rate
REFRESH_S = 0.1


def listen(
    nodes: Mapping[str, Node],
    channels: Channels | None,
    broker: Broker | None,
    seconds: float = LONGEST_S,
    show: Callable[[Heard], None] = lambda heard: None,
    home_assistant: HomeAssistantSettings | None = None,
) -> list[Finding]:
    """Ends early once every node has been heard for long enough, or has failed."""
    findings = [finding for name, node in nodes.items() if node.serial for finding in _sharing(name, node.serial)]
    held = {finding.subject for finding in findings if finding.level == "problem"}
    heard: dict[str, list[Arrival]] = {name: [] for name in nodes if name not in held}

    def keep(arrivals: list[Arrival]) -> None:
        for arrival in (arrival for arrival in arrivals if arrival.values):
            heard[arrival.node].append(arrival)

    def done(name: str) -> bool:
        return bool(
            inputs.health()[name].problem or (heard[name] and heard[name][-1].at_s - heard[name][0].at_s > ENOUGH_S)
        )

    end_s = time.monotonic() + seconds
    with Inputs(
        {name: nodes[name] for name in heard}, broker, keep, channels=channels, home_assistant=home_assistant
    ) as inputs:
        while time.monotonic() < end_s and not all(map(done, heard)):
            time.sleep(REFRESH_S)
            show(heard)

    for name, health in inputs.health().items():
        supplies = not channels or any(channel.node == name for channel in channels.supplies)
        findings += judge_node(health, heard[name], may_be_quiet=nodes[name].on_change or not supplies)
    return [*findings, *(judge_channels(channels, heard) if channels else ())]


def _sharing(name: str, port: str) -> Iterator[Finding]:
    for reader in sorted(set(other_readers(port))):
        if reader == EMONHUB:
            yield Finding("problem", "held", name, held_by_emonhub(port))
        else:
            yield Finding("note", "shared", name, f"{reader} has {port} open too; if it reads, lines will be lost")
