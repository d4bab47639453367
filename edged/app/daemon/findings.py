"""What `edged check` and `edged status` would say, from inside the daemon that holds the ports. For any thread."""

from collections.abc import Iterator
from dataclasses import replace

from edged.app.checkup.findings import Finding
from edged.app.checkup.nodes import judge_channels, judge_node
from edged.app.daemon.daemon import Daemon
from edged.base.errors import InputError
from edged.io.sources.health import Health
from edged.io.store.history import read_history
from edged.meter.limits import MAX_POWER_W

STALE_S = 120.0  # an older reading says nothing of the node now
DAMAGED_SHARE = 0.002  # over months, a few lines are bound to be damaged
MOSTLY = 0.5


def findings(daemon: Daemon) -> Iterator[Finding]:
    yield from _nodes(daemon)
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
    yield Finding(
        "problem" if trouble else "ok", "store", "storage", f"cannot save: {trouble}" if trouble else "saving"
    )
    try:
        yield from _saved(daemon)
    except InputError as error:
        yield Finding("problem", "store", "history", str(error))


def _nodes(daemon: Daemon) -> Iterator[Finding]:
    config, healths = daemon.config, daemon.node_health()
    since_s = daemon.clock.time_s - daemon.clock.offset_s - STALE_S
    heard = {
        name: [arrival for arrival in list(arrivals) if arrival.values and arrival.at_s > since_s]
        for name, arrivals in daemon.heard.items()
    }
    for name, node in config.nodes.items():
        health = healths.get(name, Health(name))
        if health.rejected < DAMAGED_SHARE * health.readings:
            health = replace(health, rejected=0)
        supplies = any(channel.node == name for channel in config.channels.supplies)
        yield from judge_node(health, heard[name], may_be_quiet=node.on_change or not supplies)
        if count := daemon.impossible.get(name):
            text = f"readings over {MAX_POWER_W:,.0f} W that were not used: {count:,} since the start"
            yield Finding("note", "impossible", name, text)
    yield from judge_channels(config.channels, heard)


def _saved(daemon: Daemon) -> Iterator[Finding]:
    with read_history(daemon.config.state_dir) as history:
        share, backlogs = history.state.get("health", {}).get("unexplained_share"), history.backlogs()
    for sink, problem in daemon.outputs.problems().items():
        backlog = backlogs[sink]
        if problem:
            yield Finding("problem", "sink", sink, f"{problem}. {backlog.points:,} points are waiting")
        else:
            yield Finding("ok", "sink", sink, "delivering")
        if backlog.dropped or backlog.refused:
            yield Finding("note", "lost", sink, f"{backlog.dropped:,} points dropped and {backlog.refused:,} refused")
    if share is not None:
        advice = ". Teach an appliance, or give it some days to find more" * (share > MOSTLY)
        yield Finding(
            "note" if advice else "ok", "share", "appliances", f"{share:.0%} of recent energy is unexplained{advice}"
        )
