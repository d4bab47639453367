"""`edged backup`."""

from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.config import read_config
from edged.io.store.backup import back_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
def backup(file: Path, config_path: Path) -> None:
    """Save the appliances, the totals and the history to FILE. edged may be running.

    The settings and their passwords are not in it, so keep a copy of those too.
    """
    household = read_config(config_path).household
    back_up(household.state_dir, file, household.keeps_signal)
    click.echo(f"Wrote {file}")
