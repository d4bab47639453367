"""The `--config` option of the commands that work on a home's state."""

from pathlib import Path

import click

from edged.config import DEFAULT_PATH

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_PATH,
    show_default=True,
    metavar="FILE",
    help="The home's settings.",
)
