"""`python -m edged.app.container start` and `health`."""

import os
import sys
from pathlib import Path

import click

from edged.app.container import addon, health, image
from edged.base.errors import InputError

TOKEN = "SUPERVISOR_TOKEN"  # only an add-on has it


def _settings() -> Path:
    return addon.SETTINGS if TOKEN in os.environ else image.SETTINGS


@click.group()
def main() -> None: ...


@main.command()
def start() -> None:
    """Make the settings if there are none, and become the daemon."""
    try:
        if token := os.environ.get(TOKEN):
            addon.prepare(addon.AddonPaths(), addon.SUPERVISOR, token)
            addon.give_up_root(addon.AddonPaths())
        else:
            image.prepare(image.SETTINGS, os.environ.get("EDGED_PASSWORD"))
    except (InputError, OSError) as error:
        raise click.ClickException(str(error)) from error
    os.execv(sys.executable, [sys.executable, "-m", "edged", "run", "--config", str(_settings())])


@main.command("health")
def check_health() -> None:
    """Fails only for what a restart may mend, so not for a silent node or a broker that is away."""
    if trouble := health.trouble(_settings()):
        raise click.ClickException(trouble)


main()
