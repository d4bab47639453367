"""`edged export`."""

from pathlib import Path

import click

from edged.app.cli.configured import config_option
from edged.app.config import read_config
from edged.app.household import check_prices
from edged.io.sinks.files import writing_files
from edged.ledger import KINDS


@click.command()
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write in.")
@config_option
def export(out: Path, config_path: Path) -> None:
    """Write every event, cycle, quarter-hour, day, month and billing period as CSV. The daemon may be running."""
    config = read_config(config_path)
    check_prices(config.billing, config.home.timezone)
    with (
        config.household.read_ledger() as ledger,
        writing_files(out, ledger.parts, config.billing.band_names, power=False) as files,
    ):
        files.write_events(ledger.events())
        files.write_cycles(ledger.cycles())
        for totals in ledger.totals(KINDS):
            files.write_totals(totals)
    click.echo(f"Wrote {out}")
