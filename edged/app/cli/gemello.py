"""`edged gemello`: a home's own row, and breakdowns for other homes from a fleet."""

import click

from edged.app.cli.gemello_fleet import evaluate, match, select
from edged.app.cli.gemello_home import export, features


@click.group(commands=[features, export, match, evaluate, select])
def gemello() -> None:
    """Break down homes that have only bills, by matching them with homes whose breakdown is known."""
