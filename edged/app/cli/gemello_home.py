"""The Gemello commands about one home: from the daemon's history, from a smart meter's files, or from bills."""

import functools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pydantic import ValidationError

from edged.app.cli.reading import config_option, reading, reading_options
from edged.app.cli.tables import show_table
from edged.base.errors import InputError
from edged.base.files import replacing
from edged.gemello.export import Export
from edged.gemello.homes import STATICS, TOTAL, by_month
from edged.gemello.profile import months_of, profile
from edged.gemello.series import QuarterSeries
from edged.gemello.settings import GemelloSettings
from edged.io.fleets.writing import refuse_to_overwrite, write_rows
from edged.io.recordings import Recordings

if TYPE_CHECKING:
    from edged.app.config import Config

_SETTINGS = (
    click.option("--home", help="The home's name.  [default: its id in the settings, or the first file's name]"),
    click.option("--area-sqft", type=float),
    click.option("--rooms", type=int),
    click.option("--occupants", type=int),
    click.option("--bill", "bills", multiple=True, metavar="2025-11=412", help="A past calendar month, in kWh."),
    click.option("--hvac-months", metavar="5,6,7", help="The months of heating or cooling.  [default: 5 to 10]"),
)


def _home_command(command: Callable[..., None]) -> click.Command:
    """Make a command that gets the home's `row`."""

    @config_option
    @reading_options
    @functools.wraps(command)
    def with_row(
        recordings: Recordings, config: "Config | None", home: str | None, out: Path | None, **given: Any
    ) -> None:
        settings = _settings(config.gemello if config else GemelloSettings(), **given)
        if not (recordings.paths or config or settings.bills):
            raise click.UsageError("give a smart meter's FILES, the daemon's --config, or some --bill")
        refuse_to_overwrite(out, *recordings.paths)
        zone = recordings.options.zone
        if config and not recordings.paths:
            from edged.app.history.features import use_of  # the store is not needed for files

            series, months = use_of(config.household)
        else:
            with reading(recordings) as blocks:
                series = QuarterSeries.of_frames(blocks)
            months = list(months_of(series, zone))
        names = [home, config and config.home.id, *(path.name.split(".")[0] for path in recordings.paths), "home"]
        name = next(name for name in names if isinstance(name, str) and name)
        command(profile(click.format_filename(name), zone, settings, series, months), out)

    for option in reversed(_SETTINGS):
        option(with_row)
    made = click.command()(with_row)
    next(parameter for parameter in made.params if parameter.name == "files").required = False
    return made


@_home_command
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Also write a table that `match` reads.")
def features(row: Export, out: Path | None) -> None:
    """Show one home's features.

    They come from a smart meter's FILES or, with --config alone, from the daemon's history.
    """
    shown = [(name, f"{value:.7g}") for name, value in row.features.items()]
    if row.total:
        months = f"sum of {len(row.total)} month{'s' * (len(row.total) > 1)}"
        shown.append((months, f"{sum(figure.kwh for figure in row.total.values()):.1f}"))
    shown += [(name, f"missing: {reason}") for name, reason in row.missing.items()]
    show_table(["", ""], shown, align="<<")
    if out:
        # In the same order whatever is missing, so that several homes' rows can stand under one header.
        names = dict.fromkeys([*STATICS, *by_month(TOTAL), *sorted(row.features | row.missing)])
        write_rows(out, [["home", *names], [row.home, *(row.features.get(name, "") for name in names)]])


@_home_command
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="[default: standard output]")
def export(row: Export, out: Path | None) -> None:
    """Write the home's row for a fleet, as one line of JSON. It takes the same input as `features`."""
    if not out:
        click.echo(row.model_dump_json())
        return
    with replacing(out) as draft:
        draft.write_text(row.model_dump_json() + "\n", "utf-8")


def _settings(
    base: GemelloSettings, bills: tuple[str, ...], hvac_months: str | None, **statics: Any
) -> GemelloSettings:
    given = {name: value for name, value in statics.items() if value is not None}
    given["bills"] = base.bills | _bills(bills)
    given |= {"hvac_months": hvac_months.split(",")} if hvac_months else {}
    given |= {"area_m2": None} if "area_sqft" in given else {}
    try:
        return GemelloSettings.model_validate(base.model_dump() | given)
    except ValidationError as error:
        fault = error.errors()[0]
        option = str(fault["loc"][0]).replace("_", "-").replace("bills", "bill")
        raise InputError(f"--{option} {fault['input']}: {fault['msg'].removeprefix('Value error, ')}") from error


def _bills(texts: Iterable[str]) -> dict[str, str]:
    bills: dict[str, str] = {}
    for text in texts:
        month, _, kwh = map(str.strip, text.partition("="))
        if not re.fullmatch(r"\d+\.?\d*", kwh):
            raise InputError(f"--bill {text}: write the month and its kWh as a plain number, as in 2025-11=1412.5")
        if month in bills:
            raise InputError(f"--bill {text}: {month} is given twice")
        bills[month] = kwh
    return bills
