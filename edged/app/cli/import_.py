"""`edged import`."""

from pathlib import Path

import click

from edged.app.cli.configured import within_reach
from edged.app.cli.reading import reading, reading_options
from edged.app.cli.recompute import splitting
from edged.app.config import DEFAULT_PATH, Config, read_config
from edged.app.history import importing
from edged.app.household import Household
from edged.io.library import read_library
from edged.io.recordings import Recordings
from edged.io.store.history import has_history, read_history
from edged.io.store.imports import Imported


@click.command("import")
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    default=DEFAULT_PATH,
    callback=lambda _context, _option, path: read_config(within_reach(path)),
    show_default=True,
    metavar="FILE",
    help="The home's settings.",
)
@click.option("--list", "listing", is_flag=True, help="Show the imports so far, with their numbers.")
@click.option(
    "--undo", type=int, is_flag=False, flag_value=0, metavar="[NUMBER]", help="Take one out again; by default the last."
)
@click.option(
    "--home-assistant", is_flag=True, help="Fetch the past of the sensors in the settings, or of those in --grid."
)
@reading_options
def import_(recordings: Recordings, config: Config, listing: bool, undo: int | None, home_assistant: bool) -> None:
    """Bring in past readings from FILES, and look for appliances in them.

    They fill only the time that the history lacks. edged may be running.
    """
    household = config.household
    if bool(recordings.paths) + home_assistant + listing + (undo is not None) != 1:
        raise click.UsageError("give some FILES, or --home-assistant, or --list, or --undo")
    if listing:
        lines = [f"{one.id:>3}  {one.name}: {importing.described(one, household.zone)}" for one in _listed(household)]
        click.echo("\n".join(lines) or "Nothing has been imported.")
    elif undo is not None:
        undone = importing.undo(household, undo or max((one.id for one in _listed(household)), default=1))
        click.echo(f"Took out {undone.name}: {importing.described(undone, household.zone)}.")
    elif home_assistant:
        from edged.app.recorder import fetched  # only this needs a WebSocket client

        with fetched(config, recordings.options) as parts:
            for part in parts:
                _import(household, part)
    else:
        _import(household, recordings)


next(parameter for parameter in import_.params if parameter.name == "files").required = False


def _import(household: Household, recordings: Recordings) -> None:
    if household.library_path.exists():
        read_library(household.library_path)  # a typo is to be met before anything is begun
    with reading(recordings) as blocks:
        read = importing.take_in(household, blocks, recordings.paths)
    click.echo("\n".join(read.told(household.zone)))
    if read.imported:
        with splitting() as advance:
            found = importing.split(household, read.imported, not recordings.is_slow, advance)
        undoing = f"To take it out again: edged import --undo {read.imported.id}"
        click.echo("\n".join([*importing.conclusion(recordings, read, found), undoing]))


def _listed(household: Household) -> list[Imported]:
    if not has_history(household.state_dir):
        return []
    with read_history(household.state_dir) as history:
        return history.imports()
