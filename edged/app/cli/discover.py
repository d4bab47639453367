"""`edged discover`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edged.app.cli.reading import library_option, reading, reading_options
from edged.base.errors import InputError
from edged.io.library import change_library, read_library
from edged.io.recordings import Recordings
from edged.nilm.devices.device import OFF, Device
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
    if recordings.is_slow:
        raise InputError(
            f"{recordings.paths[0]}: rows {recordings.spacing_s:.0f} s apart are too slow to show appliances;"
            " discovery needs one a minute or more"
        )
    with reading(recordings) as blocks:
        findings = find_loads(blocks, known, config.metered if config else ())
    if findings.devices:
        click.echo(f"{'load':<10}{'may be':<14}{'runs':>5}{'kWh a day':>11}  modes, W")
    else:
        click.echo("Found no new load. One must run at least three times; a week of the mains shows most.")
    for device in findings.devices:
        click.echo(_row(device) + ("  (known; fitted again)" if device.id in known.used_ids else ""))
    if not library.exists() or findings.added_to(known) is not known:
        click.echo(f"Wrote {library}, revision {change_library(library, findings.added_to).revision}")


def _row(device: Device) -> str:
    runs = sum(way.seen for way in device.modes[OFF].next.values())
    daily_kwh = sum(mode.power_w * (mode.share or 0) for mode in device.modes.values()) * 24 / 1000
    modes = ", ".join(f"{mode.power_w:.0f}" for name, mode in device.modes.items() if name != OFF)
    return f"{device.id:<10}{device.suggestion or '-':<14}{runs:>5}{daily_kwh:>11.2f}  {modes}"
