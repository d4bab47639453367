"""`edged run`."""

import logging
import os
from pathlib import Path

import click

from edged.app.cli import slow_bank
from edged.app.cli.configured import config_option
from edged.app.config import read_unfinished
from edged.app.daemon.serve import Service


@click.command()
@config_option
def run(config_path: Path) -> None:
    """Monitor the home and serve its page, until Ctrl-C or SIGTERM.

    If the settings name nothing that measures yet, the page helps you to set edged up.
    """
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # the journal adds its own
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    if not slow_bank.is_compiled():
        logging.warning(slow_bank.NOTE)
    if unfinished := read_unfinished(config_path):
        from edged.app.onboarding.serve import set_up  # a home that is set up is spared its memory

        set_up(config_path, unfinished)
    Service(config_path).run()
