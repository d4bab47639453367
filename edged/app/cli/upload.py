"""A replay's results on their way to InfluxDB."""

from collections.abc import Iterable, Sequence
from itertools import islice

import click

from edged.app.config import REPLAY_SUFFIX, Config
from edged.io.sinks.errors import UnavailableError
from edged.io.sinks.influx import BATCH_LINES, InfluxWriter
from edged.io.sinks.lines import period_lines, points_of
from edged.ledger import Period
from edged.pipeline import Records


class Upload:
    """Results to InfluxDB, under a home of their own. If the server fails, the files are still written."""

    def __init__(self, config: Config) -> None:
        assert config.influxdb
        self._home, self._writer = config.home.id + REPLAY_SUFFIX, InfluxWriter(config.influxdb)
        self._stored, self._lost, self._fault = 0, 0, ""

    def send(self, records: Records) -> None:
        if not self._fault:
            self._write([line for points in points_of(self._home, records) for line in points.lines])

    def send_periods(self, periods: Iterable[Period]) -> None:
        lines = (line for period in periods for line in period_lines(self._home, period))
        while not self._fault and (batch := list(islice(lines, BATCH_LINES))):
            self._write(batch)

    def _write(self, lines: Sequence[str]) -> None:
        try:
            receipt = self._writer.write(lines) if lines else None
        except UnavailableError as error:
            self._fault = str(error)
            return
        lost = len(receipt.refused) + receipt.expired if receipt else 0
        self._stored, self._lost = self._stored + len(lines) - lost, self._lost + lost

    def conclude(self) -> None:
        if self._lost:
            click.echo(f"InfluxDB turned away {self._lost:,} points: too old for it, or of another type.", err=True)
        if self._fault:
            raise click.ClickException(f"the files are complete, but InfluxDB is not: {self._fault}")
        click.echo(f"Sent {self._stored:,} points to InfluxDB as home {self._home}")
