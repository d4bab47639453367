"""`edged recompute`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.cli.reading import progress
from edged.app.config import read_config
from edged.app.history import recompute as history
from edged.base.errors import InputError
from edged.io.library import read_library
from edged.io.store.history import has_history


@click.command()
@config_option
def recompute(config_path: Path) -> None:
    """Share out all past readings again, between the appliances that are known today.

    edged may be running, and does this by itself whenever an appliance is added or changed.
    """
    household = read_config(config_path).household
    if household.library_path.exists():
        read_library(household.library_path)  # a typo is to be named, not passed over
    if not has_history(household.state_dir):
        raise InputError(f"{household.state_dir}: there is no history yet; `edged run` or `edged import` begins it")
    with splitting() as advance:
        days = history.recompute(household, everything=True, advance=advance)
    click.echo(
        f"Worked through {days:,} day{'s' * (days != 1)}." if days else "No readings are kept, so nothing has changed."
    )


@contextmanager
def splitting() -> Iterator[history.Advance]:
    """A progress bar of the days."""
    with progress("Sharing out", 1) as bar:

        def advance(done: int, left: int) -> None:
            bar.length = max(done + left, 1)
            bar.update(done - bar.pos)

        yield advance
