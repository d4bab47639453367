"""`edged export`."""

from itertools import chain
from pathlib import Path
from typing import get_args

import click

from edged.app.cli.configured import config_option
from edged.app.config import read_config
from edged.io.sinks.files import band_names, writing_files
from edged.io.store.history import read_history
from edged.ledger import MEASURED, Kind, Rollup


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write in.")
@config_option
def export(out: Path, config_path: Path) -> None:
    """Write every event, quarter-hour, day, month and billing period as CSV. The daemon may be running."""
    config = read_config(config_path)
    with read_history(config.state_dir) as history:
        rollup = Rollup(config.home.timezone, config.billing, history.state().get("pipeline", {}).get("rollup"))
        parts = [name for name in rollup.totals_kwh if name not in MEASURED]
        bands = band_names(config.billing, chain(history.periods("month"), rollup.so_far()))
        with writing_files(out, parts, bands, power=False) as files:
            files.write_events(history.events())
            files.write_periods(chain(*map(history.periods, get_args(Kind)), rollup.so_far()))
    click.echo(f"Wrote {out}")
