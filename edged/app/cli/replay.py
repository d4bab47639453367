"""`edged replay`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged.app.cli.reading import config_option, reading, reading_options
from edged.app.household import check_prices, published_prices
from edged.app.replay import replay_into
from edged.base.errors import InputError
from edged.io.library import read_library
from edged.io.recordings import Recordings
from edged.io.sinks.files import NAMES, writing_files
from edged.io.store import signal
from edged.io.store.history import History, has_history, read_history, temporary_history
from edged.ledger import KINDS, MEASURED, Billing, Ledger, Period
from edged.ledger.tariffs import DYNAMIC
from edged.nilm.bank.bank import SETTLE_S
from edged.nilm.devices.library import Library
from edged.pipeline import Pipeline

if TYPE_CHECKING:
    from edged.app.cli.upload import Upload
    from edged.app.config import Config

DAY_S = 86_400
REPORT = "report.html"
REPORT_TITLE = b"<title>edged</title>"  # tells ours from another program's


def _every(text: str) -> float | None:
    return None if text == "frame" else _seconds(text, least=0.01)


def _seconds(text: str, least: float = 0) -> float:
    try:
        if least <= float(text) <= DAY_S:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number of seconds from {least} to {DAY_S}")


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write in.")
@click.option(
    "--library",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The appliances to look for.  [default: that of the settings, or none]",
)
@config_option
@click.option(
    "--every", type=_every, default="5", metavar="frame|SECONDS", help="The rows of estimates.csv.  [default: 5]"
)
@click.option(
    "--settle", type=_seconds, metavar="SECONDS", help="How long hindsight may take; 0 is live.  [default: 3600]"
)
@click.option("--report", is_flag=True, help=f"Also write {REPORT}: the page's views, in one file.")
@click.option("--no-influxdb", is_flag=True, help="Send nothing to the InfluxDB that the settings name.")
@reading_options
def replay(
    recordings: Recordings,
    out: Path,
    library: Path | None,
    config: "Config | None",
    every: float | None,
    settle: float | None,
    report: bool,
    no_influxdb: bool,
) -> None:
    """Split recordings by appliance, and write estimates, events and totals as CSV."""
    outputs = {(out / name).resolve() for name in NAMES}
    if clash := next((path for path in recordings.paths if path.resolve() in outputs), None):
        raise InputError(f"{clash}: would be overwritten by the results; choose another --out")
    if config and not library and config.library_path.exists():
        library = config.library_path
    pipeline = Pipeline(
        read_library(library) if library else Library(),
        zone=recordings.options.zone,
        every_s=None if recordings.is_slow and (every or 0) < recordings.spacing_s else every,
        settle_s=(config.settle_s if config else SETTLE_S) if settle is None else settle,
        metered=[plug for plug in config.metered if plug in recordings.plugs] if config else (),
        live=False,
    )
    billing = config.billing if config else Billing()
    check_prices(billing, recordings.options.zone)
    upload = _upload(config) if config and config.influxdb and not no_influxdb else None
    with (
        ExitStack() as stack,
        temporary_history() as history,
        writing_files(out, pipeline.parts, billing.band_names) as files,
    ):
        with reading(recordings) as blocks:
            for records in replay_into(history, blocks, pipeline, habits=report):
                means = records.settled_means
                if (
                    pipeline.every_s is None and recordings.is_stamped_at_start
                ):  # rows keep the times that they came with
                    means = replace(means, time_s=means.time_s - records.settled.span_s)
                files.write_means(means)
                if report:
                    signal.keep(history.connection, records.frames)
                files.write_events(records.events)
                if upload:
                    upload.send(replace(records, settled_means=means))
        published = partial(published_prices, _home_history(stack, config) or history, recordings.options.zone)
        ledger = Ledger(history, pipeline.library, recordings.options.zone, billing, pipeline.metered, published)
        files.write_cycles(ledger.cycles())
        months: list[Period] = []
        for totals in ledger.totals(KINDS):
            files.write_totals(totals)
            if upload:
                upload.send_periods(totals.periods())
            if totals.kind == "month":
                months += totals.periods()
        if report:
            from edged.app.web.report import write_report  # its imports would slow the start of every other replay

            write_report(out / REPORT, ledger, pipeline.fed_until_s)
    if not report and (earlier := out / REPORT).is_file() and REPORT_TITLE in earlier.read_bytes():
        earlier.unlink()  # it would pass for this replay's
    if recordings.is_slow:
        click.echo(f"Rows are {recordings.spacing_s:g} s apart: too slow to show appliances, so these are totals only.")
    _summarise(pipeline.parts, months, out)
    if upload:
        upload.conclude()


def _home_history(stack: ExitStack, config: "Config | None") -> History | None:
    """It keeps the prices that came over MQTT, and those that a file no longer holds."""
    if config and DYNAMIC in config.billing.band_names and has_history(config.state_dir):
        return stack.enter_context(read_history(config.state_dir))
    return None


def _upload(config: "Config") -> "Upload":
    from edged.app.cli.upload import Upload  # its imports would slow the start of every other replay

    return Upload(config)


def _summarise(parts: Sequence[str], months: Sequence[Period], out: Path) -> None:
    totals = {name: sum(month.kwh.get(name, 0.0) for month in months) for name in (*MEASURED, *parts)}
    grid = MEASURED[1:] if totals["export"] or totals["solar"] else ()
    for name in (MEASURED[0], *sorted(parts, key=lambda part: -totals[part]), *grid):
        click.echo(f"{name:<24}{totals[name]:12.3f} kWh")
    click.echo(f"Wrote {out}")
