"""`edged check`: the first ten minutes."""

import logging
import re
import time
from collections.abc import Mapping
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live
from rich.table import Table

from edged.app.checkup.findings import Finding
from edged.app.checkup.listening import LONGEST_S, listen
from edged.app.checkup.nodes import Heard
from edged.app.checkup.prices import judge_prices
from edged.app.checkup.servers import try_broker, try_database
from edged.app.checkup.survey import NodeSurvey, described
from edged.app.cli.configured import within_reach
from edged.app.config import DEFAULT_PATH, Config, Unfinished, read_config, read_unfinished
from edged.io.sources.ports import find_ports
from edged.io.store.database import is_in_use
from edged.meter.settings import Channels, Node
from firmware_bridge.keys import SOLE

COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}
UNITS = {"w": "W", "va": "VA", "var": "var", "a": "A", "v": "V", "c": "C"}


@click.command()
@click.option(
    "--config",
    "path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"The home's settings.  [default: {DEFAULT_PATH}]",
)
@click.option("--port", metavar="PORT", help="Listen to the emonTx on this port, before there are any settings.")
@click.option(
    "--baud", type=click.IntRange(300, 4_000_000), default=115200, show_default=True, help="The speed of --port."
)
@click.option("--seconds", type=click.FloatRange(0, 600), default=LONGEST_S, help="The longest time to listen.")
def check(path: Path | None, port: str | None, baud: int, seconds: float) -> None:
    """Test the settings, show each clamp's watts, and try the MQTT broker and InfluxDB.

    The exit status is 1 if something is wrong.
    """
    if path and port:
        raise click.UsageError("give --config or --port, not both")
    logging.getLogger("edged.io.sources").setLevel(logging.ERROR)  # the findings say it better
    if port:
        findings = _listen({"node": Node(serial=port, baud=baud)}, None, seconds)
    elif path or DEFAULT_PATH.parent.exists():
        unfinished = read_unfinished(path := within_reach(path or DEFAULT_PATH))
        findings = _check_unfinished(unfinished, seconds) if unfinished else _check(read_config(path), seconds)
    else:
        findings = [Finding("note", "unset", "settings", f"there is no {DEFAULT_PATH}. Try `edged check --port PORT`")]
    if (ports := find_ports()) or any(finding.kind in ("unset", "unreachable") for finding in findings):
        findings.insert(0, Finding("note", "ports", "ports", ", ".join(ports) or "no serial port was found"))
    for finding in findings:
        level = click.style(f"{finding.level:8}", COLOURS[finding.level])
        click.echo(f"{level}{finding.subject}: {finding.text}")
    raise SystemExit(any(finding.level == "problem" for finding in findings))


def _check(config: Config, seconds: float) -> list[Finding]:
    nodes, findings = config.nodes, list(judge_prices(config.billing))
    if is_in_use(config.state_dir) and any(node.serial for node in nodes.values()):
        nodes = {name: node for name, node in nodes.items() if not node.serial}
        findings.append(Finding("note", "running", "edged", "is running and holds the ports: see Health on its page"))
    on_mqtt = {name for name, node in nodes.items() if node.mqtt}
    with NodeSurvey(broker=config.mqtt if on_mqtt else None) as survey:
        findings += _listen(nodes, config, seconds)
    if any(finding.subject in on_mqtt and finding.kind in ("silent", "retained", "quiet") for finding in findings):
        findings.append(Finding("note", "heard", "topics", described(survey.candidates())))
    findings += [try_broker(config.mqtt)] if config.mqtt else []
    return findings + ([try_database(config.influxdb)] if config.influxdb else [])


def _check_unfinished(settings: Unfinished, seconds: float) -> list[Finding]:
    text = f"name no nodes yet. Add them, or start edged and open its page, {settings.web.url}"
    findings = [Finding("problem", "unset", "settings", text), *([try_broker(settings.mqtt)] if settings.mqtt else [])]
    if settings.mqtt or settings.home_assistant:
        with NodeSurvey(broker=settings.mqtt, home_assistant=settings.home_assistant) as survey:
            time.sleep(seconds)
        findings.append(Finding("note", "heard", "sensors", described(survey.candidates())))
    return findings


def _listen(nodes: Mapping[str, Node], config: Config | None, seconds: float) -> list[Finding]:
    channels, broker, home_assistant = (
        (config.channels, config.mqtt, config.home_assistant) if config else (None, None, None)
    )
    with Live(console=Console(markup=False, emoji=False)) as live:
        findings = listen(
            nodes, channels, broker, seconds, lambda heard: live.update(_table(heard, channels)), home_assistant
        )
    click.echo()
    return findings


def _table(heard: Heard, channels: Channels | None) -> Table | str:
    """Every clamp that a node reports, as it came, with what the settings take it for."""
    uses = (
        {"grid": channels.grid, "solar": channels.solar, "battery": channels.battery, **channels.plugs}
        if channels
        else {}
    )
    use_of = {str(channel): use for use, listed in uses.items() for channel in listed}
    thermometer = channels.outdoor.node if channels and channels.outdoor else None
    table = Table("Channel", "Used as", "Now", box=None)
    for name, arrivals in heard.items():
        rows: dict[str, list[str]] = {}
        for key, value in arrivals[-1].values.items() if arrivals else ():
            match = re.fullmatch(r"([psqivt])(\d+)_(\w+)", key)
            if match and match[1] in "vt":
                rows.setdefault(name, []).append(f"{match[1].upper()}{match[2]} {value:g} {UNITS[match[3]]}")
            elif match:
                rows.setdefault(f"{name}.{match[2]}", []).append(f"{value:g} {UNITS[match[3]]}")
            elif key.startswith(SOLE):
                unit = "C" if name == thermometer else "W"
                rows.setdefault(f"{name}.{key.removeprefix(SOLE) or 1}", []).append(f"{value:g} {unit}")
        for channel, cells in sorted(rows.items(), key=lambda row: (len(row[0]), row[0])):
            table.add_row(channel, use_of.get(channel, ""), ", ".join(cells))
    return table if table.rows else "No readings yet"
