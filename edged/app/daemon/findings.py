"""What `edged check` and `edged status` would say, from inside the daemon that holds the ports. For any thread."""

from collections.abc import Iterator
from dataclasses import replace

from edged.app.checkup.findings import Finding
from edged.app.checkup.nodes import judge_channels, judge_node
from edged.app.checkup.prices import judge_prices
from edged.app.daemon.daemon import Daemon
from edged.base.errors import InputError
from edged.io.sources.health import NodeHealth
from edged.io.store.history import read_history
from edged.ledger import MEASURED
from edged.meter.limits import MAX_POWER_W
from edged.meter.meter import Arrival
from edged.meter.pace import GAP_SPACINGS, rate_hz

STALE_S = 120.0  # an older reading, or damaged line, says nothing of the node now
QUICKEST_ALARM_S = 5.0  # a shorter silence is no fault, however fast the node
MOSTLY = 0.5  # with more than this share unexplained, the owner is advised
FEWEST_KWH = 0.5  # the share of the first minutes says nothing


def findings(daemon: Daemon) -> Iterator[Finding]:
    yield from _nodes(daemon)
    yield from judge_prices(daemon.config.billing)
    if problem := daemon.library_file.problem:
        yield Finding(
            "problem",
            "library",
            "library",
            f"{problem}. The one from before stays in use. Mend the file, or go back with `edged teach --undo`",
        )
    for subject, text in daemon.warnings().items():
        yield Finding("problem", subject, subject, text)
    trouble = daemon.store.trouble
    yield Finding("problem" if trouble else "ok", "store", "storage", trouble or "saving")
    try:
        yield from _saved(daemon)
    except InputError as error:
        yield Finding("problem", "store", "history", str(error))


def _nodes(daemon: Daemon) -> Iterator[Finding]:
    config = daemon.config
    healths = daemon.node_health()
    now_s = daemon.clock.monotonic_s
    heard = {}
    for name, node in config.nodes.items():
        reports_steadily = not node.on_change and any(channel.node == name for channel in config.channels.supplies)
        readings = [arrival for arrival in list(daemon.heard[name]) if arrival.values]
        patience_s = _patience_s(readings) if reports_steadily else STALE_S
        has_stopped = bool(readings) and now_s - readings[-1].at_s > patience_s
        heard[name] = [] if has_stopped else [one for one in readings if one.at_s > now_s - max(STALE_S, patience_s)]
        health = healths.get(name, NodeHealth(name))
        health = replace(health, rejected=sum(at_s > now_s - STALE_S for at_s in list(health.rejections_s)))
        if has_stopped and reports_steadily and not (health.problem or health.rejected > 1):
            text = f"has sent no reading for {now_s - readings[-1].at_s:,.0f} s. Check its power and its link"
            yield Finding("problem", "silent", name, text)
        else:
            yield from judge_node(health, heard[name], may_be_quiet=not reports_steadily)
        if count := daemon.impossible.get(name):
            text = f"readings over {MAX_POWER_W:,.0f} W that were not used: {count:,} since the start"
            yield Finding("note", "impossible", name, text)
    yield from judge_channels(config.channels, heard)


def _patience_s(readings: list[Arrival]) -> float:
    """The silence that is more than a few lost readings."""
    rate = rate_hz([arrival.at_s for arrival in readings])
    return max(GAP_SPACINGS / rate, QUICKEST_ALARM_S) if rate else STALE_S


def _saved(daemon: Daemon) -> Iterator[Finding]:
    with read_history(daemon.config.state_dir) as history:
        share = history.state["health"]["unexplained_share"] if "health" in history.state else None
        backlogs = history.backlogs()
        settled_kwh = sum(kwh for name, kwh in history.rollup.totals_kwh.items() if name not in MEASURED)
    for sink, problem in daemon.outputs.problems().items():
        backlog = backlogs[sink]
        if problem:
            yield Finding("problem", "sink", sink, f"{problem}. {backlog.points:,} points are waiting")
        else:
            yield Finding("ok", "sink", sink, "delivering")
        if backlog.dropped or backlog.refused:
            yield Finding("note", "lost", sink, f"{backlog.dropped:,} points dropped and {backlog.refused:,} refused")
    if share is not None and settled_kwh >= FEWEST_KWH:
        advice = ". Teach an appliance, or give it some days to find more" if share > MOSTLY else ""
        yield Finding(
            "note" if advice else "ok", "share", "appliances", f"{share:.0%} of recent energy is unexplained{advice}"
        )
