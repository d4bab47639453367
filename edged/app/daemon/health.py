"""How the daemon is doing, for `edged status` and `edged_health`."""

import math
from collections.abc import Mapping
from typing import Any

from edged.app.daemon.outputs import Outputs
from edged.io.sources.health import NodeHealth
from edged.io.store.store import Store
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates

MEMORY_S = 86_400.0  # the unexplained share is mostly that of the last day


class UnexplainedShare:
    """The part of the house's recent energy that is unexplained."""

    def __init__(self, joules: tuple[float, float] = (0.0, 0.0)) -> None:
        self.joules = joules  # unexplained, and in all

    def add(self, settled: Estimates) -> None:
        if len(settled):
            kept = math.exp(-float(settled.span_s.sum()) / MEMORY_S)
            unexplained_j, house_j = settled.of(UNEXPLAINED) @ settled.span_s, settled.house_w @ settled.span_s
            self.joules = kept * self.joules[0] + float(unexplained_j), kept * self.joules[1] + float(house_j)

    @property
    def value(self) -> float | None:
        return round(self.joules[0] / self.joules[1], 3) if self.joules[1] else None


def health(
    rate_hz: float, share: UnexplainedShare, nodes: Mapping[str, NodeHealth], outputs: Outputs, problems: list[str]
) -> dict[str, Any]:
    """Plain JSON values. The backlogs are not among them, since the store has those."""
    problems = problems + [f"{name}: {node.problem}" for name, node in nodes.items() if node.problem]
    return {
        "frame_rate_hz": round(rate_hz, 3),
        "rejected_lines": sum(node.rejected for node in nodes.values()),
        "unexplained_share": share.value,
        "delivered_s": {sink: delivery.delivered_s for sink, delivery in outputs.deliveries.items()},
        "problems": problems + [f"{sink}: {problem}" for sink, problem in outputs.problems().items() if problem],
    }


def health_fields(report: Mapping[str, Any], store: Store, time_s: float) -> dict[str, float | None]:
    backlogs, delivered_s = store.backlogs().values(), report["delivered_s"].get("influxdb")
    return {name: report[name] for name in ("frame_rate_hz", "rejected_lines", "unexplained_share")} | {
        "backlog_points": sum(backlog.points for backlog in backlogs),
        "dropped_points": sum(backlog.dropped for backlog in backlogs),
        "refused_points": sum(backlog.refused for backlog in backlogs),
        "since_delivery_s": delivered_s and round(time_s - delivered_s, 1),
        "problems": len(report["problems"]),
    }
