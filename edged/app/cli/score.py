"""`edged score`."""

from math import isfinite
from pathlib import Path

import click

from edged.app.cli.reading import library_option, reading, reading_options
from edged.app.scoring import scored
from edged.base.errors import InputError
from edged.io.library import read_library
from edged.io.recordings import Recordings


@click.command()
@library_option
@reading_options
def score(recordings: Recordings, library: Path, config: object) -> None:
    """Split the mains without looking at the plug:<id> columns, then compare the estimates with them."""
    if not recordings.plugs:
        raise InputError(
            f"{recordings.paths[0]}: no plug:<id> column to compare with; name one with --column plug:ID=NAME"
        )
    known = read_library(library)
    with reading(recordings) as blocks:
        settled, live = scored(blocks, known, recordings.options.zone)
    click.echo(f"{'appliance':<24}{'mean W':>9}{'MAE W':>9}{'F1':>7}{'energy ratio':>14}")
    for plug, tally in settled.tallies.items():
        figures = (
            _cell(tally.mean_w, 9, 1),
            _cell(tally.mae_w, 9, 1),
            _cell(tally.f1, 7, 2),
            _cell(tally.energy_ratio, 14, 2),
        )
        click.echo(f"{plug:<24}{''.join(figures)}" + ("" if plug in known.wholes else "  not in the library"))
    click.echo(
        f"Error {_cell(settled.error, 0, 3)} settled, {_cell(live.error, 0, 3)} live. Reporting nothing scores 1."
    )


def _cell(value: float, width: int, places: int) -> str:
    return (f"{value:.{places}f}" if isfinite(value) else "-").rjust(width)
