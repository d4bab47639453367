"""What every command that reads recordings shares: the options, the progress bar and what was understood."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edged.io.recordings import Options, Recordings
from edged.io.recordings.columns import EXPORT, GRID, IMPORT, NAMEABLE, SOLAR, is_nameable
from edged.io.recordings.zones import file_zone_named, home_zone_named
from edged.meter.frames import Frames

if TYPE_CHECKING:
    from edged.app.config import Config


def _column(text: str) -> tuple[str, str]:
    quantity, _, columns = text.partition("=")
    if not columns or not is_nameable(quantity):
        raise ValueError(f"{text!r} is not NAME=COLUMNS, where NAME is {', '.join(NAMEABLE)} or plug:lower_case_id")
    return quantity, columns


decimal_option = click.option("--decimal", type=click.Choice([".", ","]), help="For numbers such as 1,234.")
_PARAMETERS = (
    click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path)),
    click.option(
        "--timezone", type=home_zone_named, metavar="ZONE", help="The home's zone, for local times.  [default: UTC]"
    ),
    click.option(
        "--file-timezone", type=file_zone_named, metavar="ZONE", help="The files' zone, if it is another: UTC, UTC+1."
    ),
    click.option("--grid", metavar="COLUMNS", help="The grid's columns or files: P1, 2, W1+W2 or -P1."),
    click.option("--import", metavar="COLUMNS", help="The import, where a meter counts it apart."),
    click.option("--export", metavar="COLUMNS", help="The export, where a meter counts it apart."),
    click.option("--solar", metavar="COLUMNS", help="The columns or files of solar generation."),
    click.option("--column", type=_column, multiple=True, metavar="NAME=COLUMNS", help="Any other, as in house_w=GC."),
    click.option("--time", metavar="COLUMNS", help="The column of times, or two as in Date+Hour."),
    click.option("--label", metavar="COLUMNS", help="The column that says what each row is."),
    click.option(
        "--unit",
        type=click.Choice(["W", "kW", "Wh", "kWh"], case_sensitive=False),
        metavar="W|kW|Wh|kWh",
        help="The unit of power columns that state none.",
    ),
    click.option("--totals/--no-totals", default=None, help="Whether energy is a running total, or each interval's."),
    click.option(
        "--stamps",
        type=click.Choice(["end", "start", "change"]),
        help="A row's time is the end of its interval, the start, or a change that holds until the next.",
    ),
    click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="For dates such as 01/02/2026."),
    decimal_option,
    click.option("--start", type=datetime.fromisoformat, metavar="TIME", help="When elapsed seconds begin (ISO 8601)."),
)


def _config(path: str) -> object:
    from edged.app.config import read_config  # only when asked for: its models take long to load

    return read_config(Path(path))


config_option = click.option(
    "--config", type=_config, metavar="FILE", help="The home's settings: zone, channels, tariff, library."
)


def library_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--library`, and `--config` to stand in for it, to a command that needs a library."""

    @click.option("--library", type=click.Path(dir_okay=False, path_type=Path), help="[default: that of the settings]")
    @config_option
    @functools.wraps(command)
    def with_library(library: Path | None, config: "Config | None", **given: Any) -> None:
        if not library and not config:
            raise click.UsageError("give --library FILE, or --config FILE for a home's own")
        command(library=library or (config and config.library_path), config=config, **given)

    return with_library


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add FILES and the reader's options to a command, which gets them as `recordings`.

    If the command also has `config_option`, the settings' zone and channels apply.
    """

    @functools.wraps(command)
    def with_recordings(files: tuple[Path, ...], **given: Any) -> None:
        supplies = {GRID: "grid", IMPORT: "import", EXPORT: "export", SOLAR: "solar"}
        named = [*given.pop("column"), *((quantity, given.pop(option)) for quantity, option in supplies.items())]
        zone, dates, start = given.pop("timezone"), given.pop("dates"), given.pop("start")
        config = given.get("config")
        zone = zone or (config and config.home.timezone)
        options = Options(
            columns={quantity: text for quantity, text in named if text},
            channels=config and config.channels,
            time=given.pop("time"),
            label=given.pop("label"),
            unit=given.pop("unit"),
            totals=given.pop("totals"),
            timezone=zone,
            file_timezone=given.pop("file_timezone"),
            stamps=given.pop("stamps"),
            day_first=dates and dates == "day-first",
            decimal=given.pop("decimal"),
            start_s=start and start.replace(tzinfo=start.tzinfo or zone or UTC).timestamp(),
        )
        command(recordings=Recordings(files, options), **given)

    for parameter in reversed(_PARAMETERS):
        parameter(with_recordings)
    return with_recordings


def progress(label: str, length: int) -> Any:
    return click.progressbar(length=length, label=label, file=sys.stderr, hidden=not sys.stderr.isatty())


@contextmanager
def reading(recordings: Recordings) -> Iterator[Iterator[Frames]]:
    """The frames, with a progress bar on a terminal, and afterwards what was understood and what was skipped."""
    size = sum(path.stat().st_size for path in recordings.paths)
    with progress("Reading", size) as bar:
        yield recordings.frames(bar.update)
    for line in recordings.understood():
        click.echo(line, err=True)
    for report in recordings.reports:
        for message in report.messages():
            click.echo(message, err=True)
