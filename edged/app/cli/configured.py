"""The `--config` option of the commands that work on a home's state."""

import os
from pathlib import Path

import click

from edged.app.config import DEFAULT_PATH
from edged.base.errors import InputError


def within_reach(path: Path) -> Path:
    """The service's settings are not everyone's to read, and without the service there are none."""
    if path == DEFAULT_PATH and not os.access(path, os.R_OK):
        raise InputError(f"{path} cannot be read: use sudo if the service is installed, and otherwise --config FILE")
    return path


config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_PATH,
    callback=lambda _context, _option, path: within_reach(path),
    show_default=True,
    metavar="FILE",
    help="The home's settings.",
)
