"""How the daemon is doing, for `edged status` and `edged_health`."""

import math
from collections.abc import Mapping

from edged.app.daemon.outputs import Outputs
from edged.io.sources.health import NodeHealth
from edged.io.store.state import HealthReport
from edged.io.store.store import Store
from edged.nilm.bank.estimates import UNEXPLAINED, Estimates

MEMORY_S = 86_400.0  # the unexplained share is mostly that of the last day


class UnexplainedShare:
    """The part of the house's recent energy that is unexplained."""

    def __init__(self, joules: tuple[float, float] = (0.0, 0.0)) -> None:
        self.unexplained_j, self.house_j = joules

    def add(self, settled: Estimates) -> None:
        if len(settled):
            kept = math.exp(-float(settled.span_s.sum()) / MEMORY_S)
            self.unexplained_j = kept * self.unexplained_j + float(settled.of(UNEXPLAINED) @ settled.span_s)
            self.house_j = kept * self.house_j + float(settled.house_w @ settled.span_s)

    @property
    def value(self) -> float | None:
        return round(self.unexplained_j / self.house_j, 3) if self.house_j else None


def health_report(
    rate_hz: float,
    share: UnexplainedShare,
    nodes: Mapping[str, NodeHealth],
    impossible_readings: int,
    outputs: Outputs,
    own_problems: list[str],
) -> HealthReport:
    node_problems = [f"{name}: {node.problem}" for name, node in nodes.items() if node.problem]
    sink_problems = [f"{sink}: {problem}" for sink, problem in outputs.problems().items() if problem]
    return HealthReport(
        frame_rate_hz=round(rate_hz, 3),
        rejected_lines=impossible_readings + sum(node.rejected for node in nodes.values()),
        unexplained_share=share.value,
        delivered_s={sink: delivery.delivered_s for sink, delivery in outputs.deliveries.items()},
        problems=[*own_problems, *node_problems, *sink_problems],
    )


def health_fields(report: HealthReport, store: Store, time_s: float) -> dict[str, float | None]:
    """Of InfluxDB's `edged_health`."""
    backlogs = store.backlogs().values()
    delivered_s = report["delivered_s"].get("influxdb")
    return {
        "frame_rate_hz": report["frame_rate_hz"],
        "rejected_lines": report["rejected_lines"],
        "unexplained_share": report["unexplained_share"],
        "backlog_points": sum(backlog.points for backlog in backlogs),
        "dropped_points": sum(backlog.dropped for backlog in backlogs),
        "refused_points": sum(backlog.refused for backlog in backlogs),
        "since_delivery_s": delivered_s and round(time_s - delivered_s, 1),
        "problems": len(report["problems"]),
    }
