"""`edged discover`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged.app.cli.reading import library_option, reading, reading_options
from edged.app.cli.tables import show_table
from edged.base.errors import InputError
from edged.io.library import change_library, read_library
from edged.io.recordings import Recordings
from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads

if TYPE_CHECKING:
    from edged.app.config import Config


@click.command()
@library_option
@reading_options
def discover(recordings: Recordings, library: Path, config: "Config | None") -> None:
    """Find recurring loads in the mains alone, and add them to the library as unnamed devices."""
    known = read_library(library) if library.exists() else Library()
    refuse_if_slow(recordings)
    with reading(recordings) as blocks:
        findings = find_loads(blocks, known, config.metered if config else ())
    if findings.devices:
        show_loads(findings.devices, known)
    else:
        click.echo("Found no new load. A day of the mains shows the fridges, and a week most of the rest.")
    if not library.exists() or findings.added_to(known) is not known:
        click.echo(f"Wrote {library}, revision {change_library(library, findings.added_to).revision}")


def refuse_if_slow(recordings: Recordings) -> None:
    if recordings.is_slow:
        raise InputError(
            f"{recordings.paths[0]}: rows {recordings.spacing_s:.0f} s apart are too slow to show appliances;"
            " discovery needs one a minute or more"
        )


def show_loads(devices: Iterable[Device], known: Library) -> None:
    rows = (_row(device, is_known=device.id in known.used_ids) for device in devices)
    show_table(["load", "may be", "chance", "runs", "kWh a day", "modes, W"], rows, align="<<>>><")


def _row(device: Device, *, is_known: bool) -> list[str]:
    daily_kwh = sum(mode.power_w * (mode.share or 0) for mode in device.modes.values()) * 24 / 1000
    return [
        device.id,
        device.type or device.suggestion or "-",
        f"{device.probability:.0%}" if device.probability else "-",
        str(device.starts),
        f"{daily_kwh:.2f}",
        device.sizes + "  (known; fitted again)" * is_known,
    ]
