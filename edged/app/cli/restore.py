"""`edged restore`."""

from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.config import read_config
from edged.io.store import backup


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@config_option
def restore(file: Path, config_path: Path) -> None:
    """Bring back the backup in FILE. Stop edged first. Files that are in the way are renamed, not lost."""
    state_dir = read_config(config_path).state_dir
    for path in backup.restore(file, state_dir):
        click.echo(f"Kept the earlier file as {path}")
    click.echo(f"Restored {state_dir}")
