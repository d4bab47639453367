"""`edged learn`."""

from pathlib import Path

import click
from pydantic import TypeAdapter, ValidationError

from edged.app.cli.reading import library_option, reading, reading_options
from edged.base.errors import InputError
from edged.io.library import change_library, read_library
from edged.io.recordings import Recordings
from edged.meter.frames import Frames
from edged.nilm.devices.device import OFF, DeviceId
from edged.nilm.learn.alone import learn_alone
from edged.nilm.learn.lesson import Fit, Lesson
from edged.nilm.learn.plugs import learn_from_plugs


def _device_id(text: str) -> str:
    try:
        return TypeAdapter[str](DeviceId).validate_python(text)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error


@click.command()
@click.option(
    "--device", type=_device_id, metavar="ID", help="The one appliance that was switched in these recordings."
)
@library_option
@reading_options
def learn(recordings: Recordings, library: Path, device: str | None, config: object) -> None:
    """Learn appliances from the mains with plug:<id> columns, or from recordings of one appliance being switched."""
    if library.exists():
        read_library(library)  # a fault in it is better met before the work than after
    if not device and not recordings.plugs:
        raise InputError(
            f"{recordings.paths[0]}: no plug:<id> column to learn from; if one appliance was switched, use --device"
        )
    if device:
        lesson = Lesson(
            [learn_alone(device, [_whole(Recordings([path], recordings.options)) for path in recordings.paths])]
        )
    else:
        for plug in recordings.plugs:
            try:
                _device_id(plug)
            except ValueError as error:
                raise InputError(f"{recordings.paths[0]}, column plug:{plug}: {error}") from error
        frames = _whole(recordings)
        click.echo(f"Fitting {len(frames.plugs_w)} appliances to {len(frames):,} frames", err=True)
        lesson = learn_from_plugs(frames)
    if not any(fit.device for fit in lesson.fits):
        causes = "; ".join(f"{fit.id}: {fit.note}" for fit in lesson.fits)
        raise InputError(f"{recordings.paths[0]}: the data supports no model ({causes})")
    written = change_library(library, lesson.added_to)
    click.echo(f"{'appliance':<20}{'fit':>5}{'switches':>10}{'in mains':>10}  modes, W")
    for fit in lesson.fits:
        click.echo(_row(fit))
    click.echo(f"Wrote {library}, revision {written.revision}")


def _whole(recordings: Recordings) -> Frames:
    with reading(recordings) as blocks:
        return Frames.join(list(blocks))


def _row(fit: Fit) -> str:
    modes = (
        [f"{mode.power_w:.0f}" for name, mode in fit.device.modes.items() if name != OFF]
        if fit.device
        else ["no model"]
    )
    explained = "-" if fit.explained is None else f"{fit.explained:.0%}"
    row = f"{fit.id:<20}{explained:>5}{fit.switches:>10}{fit.seen_in_mains:>10}  {', '.join(modes)}"
    return f"{row}\n  Note: {fit.note}." if fit.note else row
