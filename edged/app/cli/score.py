"""`edged score`."""

from math import isfinite
from pathlib import Path

import click

from edged.app.cli.reading import library_option, reading, reading_options
from edged.app.cli.tables import show_table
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
    rows = [
        [plug, _cell(tally.mean_w, 1), _cell(tally.mae_w, 1), _cell(tally.f1, 2), _cell(tally.energy_ratio, 2)]
        + ["not in the library"] * (plug not in known.wholes)
        for plug, tally in settled.tallies.items()
    ]
    show_table(["appliance", "mean W", "MAE W", "F1", "energy ratio", ""], rows)
    click.echo(f"Error {_cell(settled.error, 3)} settled, {_cell(live.error, 3)} live. Reporting nothing scores 1.")


def _cell(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if isfinite(value) else "-"
