"""`edged node`: what a node runs, and its fastest stock mode."""

from contextlib import closing

import click

from edged.base.errors import InputError
from edged.io.sources.console import Console
from edged.io.sources.ports import PortError, claim
from edged.meter.pace import rate_hz
from firmware_bridge.commands import Firmware


@click.command()
@click.argument("port")
@click.option("--baud", type=click.IntRange(300, 4_000_000), default=115200, show_default=True)
@click.option("--fast", is_flag=True, help="Switch stock firmware to its fastest mode with currents, and save that.")
def node(port: str, baud: int, fast: bool) -> None:
    """Ask the node on PORT for its firmware and settings. Without --fast, nothing is changed."""
    try:
        with closing(claim(port, baud)) as opened:
            console = Console(opened)
            firmware = console.identify()
            _show(console, firmware)
            if fast:
                _speed_up(console, firmware)
    except PortError as error:
        raise InputError(str(error)) from error


def _show(console: Console, firmware: Firmware | None) -> None:
    if not (console.remarks or console.readings):
        heard = "only unreadable lines came" if console.damaged else "no answer"
        raise InputError(f"{console.port.path}: {heard}. Older nodes need --baud 38400 or --baud 9600")
    click.echo(f"Firmware: {firmware.name}\nFastest:  {firmware.fastest}" if firmware else "Firmware: not recognised")
    for remark in console.remarks:
        click.echo(f"  {remark}")


def _speed_up(console: Console, firmware: Firmware | None) -> None:
    if not firmware:
        raise InputError(
            "nothing was changed: edged does not know this firmware, and a wrong command could erase its totals"
        )
    if not firmware.fast_commands:
        raise InputError(f"nothing was changed: {firmware.name} has no faster mode to switch to")
    if firmware.silences_radio:
        click.confirm("This mode turns the node's radio off. Go on?", abort=True)
    save = not (firmware.saves_sensors and console.has_thermometers) or click.confirm(
        "Saving also fixes which temperature sensors the node reads: one that is added or replaced later is not found "
        "until all its settings are reset. Unsaved, the fast mode lasts until the node restarts. Save?"
    )
    click.echo(f"Sending {', '.join(firmware.fast_commands)}, {'and' if save else 'without'} saving")
    console.speed_up(firmware, save=save)
    if len(console.readings) < 2:
        raise click.ClickException("the node has stopped reporting: run `edged node` again to see its settings")
    currents = "with" if "i1_a" in console.readings[-1][1] else "without"
    click.echo(f"Now {rate_hz([at_s for at_s, _ in console.readings]):.2g} readings a second, {currents} currents")
