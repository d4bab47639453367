"""The `edged` command. A subcommand's module loads only when it runs, so that none pays for another's imports."""

import errno
import gc
import importlib
import keyword
import os
from functools import cache
from types import ModuleType

import click

from edged.app.cli import slow_bank
from edged.base.errors import InputError

COMMANDS = {
    "demo": "Try edged on a simulated home.",
    "run": "Monitor the home, and serve its page.",
    "check": "Test the settings, the clamps and the servers.",
    "status": "Show whether edged is running, and is well.",
    "teach": "List the appliances, or teach, name, merge or forget one.",
    "import": "Bring in past readings from CSV files.",
    "export": "Write the history as CSV files.",
    "backup": "Save the appliances and the history to one file.",
    "restore": "Bring back a backup.",
    "recompute": "Work out the appliances' past use again.",
    "node": "Show an emonTx's firmware and settings, or speed it up.",
    "firmware": "Build or flash the 12 Hz firmware.",
    "discover": "Find the appliances in recordings of a whole house.",
    "learn": "Learn appliances from recordings with plug meters.",
    "replay": "Split recordings by appliance.",
    "score": "Check the estimates against plug meters.",
    "gemello": "Estimate use by appliance for homes that have only bills.",
}
USING_THE_BANK = {"demo", "learn", "discover", "replay", "score", "import", "recompute"}  # and `run`, which has a log


class BadInput(click.ClickException):
    exit_code = 2


@cache
def _load(command: str) -> ModuleType:
    """What is imported lasts until the exit, so the garbage collector is kept from searching it, then and later."""
    gc.disable()
    try:
        if command in USING_THE_BANK:  # deep among other imports, CPython 3.11 takes half as long again over it
            importlib.import_module("numpy")
        return importlib.import_module(f"edged.app.cli.{command}")
    finally:
        gc.freeze()
        gc.enable()


class Commands(click.Group):
    """Each command is the function of its own name in the module of its own name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name + "_" * keyword.iskeyword(cmd_name)
        return getattr(_load(name), name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        # Our matrices are small: a pool of BLAS threads would only spin.
        for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
            os.environ.setdefault(pool, "1")
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except OSError as error:
            if error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise BadInput(f"cannot write: {error.strerror}. What was there before is unchanged") from error
            if error.filename is None:
                raise
            raise BadInput(f"{error.filename}: {error.strerror}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edged")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Per-appliance energy monitoring from one emonTx clamp."""
    if ctx.invoked_subcommand in USING_THE_BANK and not slow_bank.is_compiled():
        click.echo(f"{slow_bank.NOTE}.", err=True)
