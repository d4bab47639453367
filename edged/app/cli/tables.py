"""Tables on the terminal."""

from collections.abc import Iterable, Sequence

import click
from rich.console import Console
from rich.table import Column, Table

UNBOUNDED = 10_000  # a table is never folded, so that a script can read a row from a line


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, align: str = "") -> None:
    """`align` has `<` or `>` for each column. By default names are on the left and the figures after them on the right.

    A header of empty names is not shown.
    """
    align = align or "<".ljust(len(header), ">")
    columns = [
        Column(name, justify="left" if side == "<" else "right") for name, side in zip(header, align, strict=True)
    ]
    table = Table(*columns, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        table.add_row(*row)
    console = Console(width=UNBOUNDED, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        click.echo(line.rstrip())
