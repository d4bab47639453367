"""`edged learn`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic import TypeAdapter, ValidationError

from edged.app.cli.discover import refuse_if_slow, show_loads
from edged.app.cli.reading import library_option, reading, reading_options
from edged.app.cli.tables import show_table
from edged.base.errors import InputError
from edged.io.library import change_library, read_library
from edged.io.recordings import Recordings
from edged.io.recordings.marked_runs import read_marked_runs
from edged.meter.frames import Frames
from edged.nilm.devices.device import DeviceId
from edged.nilm.devices.library import Library
from edged.nilm.discover.rivals import learn_with_rivals
from edged.nilm.discover.search import find_loads
from edged.nilm.learn.alone import learn_alone
from edged.nilm.learn.lesson import Fit, Lesson

if TYPE_CHECKING:
    from edged.app.config import Config


def _device_id(text: str) -> str:
    try:
        return TypeAdapter[str](DeviceId).validate_python(text)
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error


@click.command()
@click.option(
    "--device", type=_device_id, metavar="ID", help="The one appliance that was switched in these recordings."
)
@click.option(
    "--runs",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV file of device,start,end: runs that you marked in these recordings.",
)
@library_option
@reading_options
def learn(
    recordings: Recordings, library: Path, device: str | None, runs: Path | None, config: "Config | None"
) -> None:
    """Learn appliances from the mains with plug:<id> columns, from runs that you marked, or from one being switched."""
    if device and runs:
        raise click.UsageError("give --device or --runs, not both")
    # A fault in the library is better met before the work than after.
    known = read_library(library) if library.exists() else Library()
    if runs:
        _learn_marked(recordings, library, known, runs, config.metered if config else ())
        return
    lesson = Lesson([learn_alone(device, _each_file(recordings))]) if device else _learn_plugs(recordings)
    if not any(fit.device for fit in lesson.fits):
        causes = "; ".join(f"{fit.id}: {fit.note}" for fit in lesson.fits)
        raise InputError(f"{recordings.paths[0]}: the data supports no model ({causes})")
    written = change_library(library, lesson.added_to)
    show_table(["appliance", "fit", "switches", "in mains", "modes, W"], map(_row, lesson.fits), align="<>>><")
    for fit in lesson.fits:
        if fit.note:
            click.echo(f"Note on {fit.id}: {fit.note}.")
    click.echo(f"Wrote {library}, revision {written.revision}")


def _learn_plugs(recordings: Recordings) -> Lesson:
    if not recordings.plugs:
        raise InputError(
            f"{recordings.paths[0]}: no plug:<id> column to learn from; mark some runs and use --runs,"
            " or if one appliance was switched, use --device"
        )
    for plug in recordings.plugs:
        try:
            _device_id(plug)
        except ValueError as error:
            raise InputError(f"{recordings.paths[0]}, column plug:{plug}: {error}") from error
    with reading(recordings) as blocks:
        return learn_with_rivals(blocks)


def _learn_marked(recordings: Recordings, library: Path, known: Library, runs: Path, metered: tuple[str, ...]) -> None:
    marks = read_marked_runs(runs, recordings.options)
    refuse_if_slow(recordings)
    with reading(recordings) as blocks:
        findings = find_loads(blocks, known, metered, marks)
    learnt = [device for device in findings.devices if device.marks]
    cause = "the recordings show no load that begins and ends within its marks; check their times and --timezone"
    if not learnt:
        raise InputError(f"{runs}: no device could be learnt: for each, {cause}")
    show_loads(learnt, known)
    for id in sorted(marks.keys() - {device.id for device in learnt}):
        click.echo(f"Note on {id}: {cause}.")
    click.echo(f"Wrote {library}, revision {change_library(library, findings.added_to).revision}")


def _each_file(recordings: Recordings) -> Iterator[Iterator[Frames]]:
    for path in recordings.paths:
        with reading(Recordings([path], recordings.options)) as blocks:
            yield blocks


def _row(fit: Fit) -> list[str]:
    explained = "-" if fit.explained is None else f"{fit.explained:.0%}"
    return [
        fit.id,
        explained,
        str(fit.switches),
        str(fit.seen_in_mains),
        fit.device.sizes if fit.device else "no model",
    ]
