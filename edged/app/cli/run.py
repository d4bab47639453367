"""`edged run`."""

import logging
import os
from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.daemon.serve import Service


@click.command()
@config_option
def run(config_path: Path) -> None:
    """Run the daemon until it is stopped with Ctrl-C or SIGTERM."""
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # the journal adds its own
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    Service(config_path).run()
