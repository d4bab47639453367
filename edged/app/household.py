"""The settings that reading and revising a home's history needs. It holds no secret, so a child may be given it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from pathlib import Path

from edged.base.arrays import Integers
from edged.base.errors import InputError
from edged.io.library import change_library, last_good_library
from edged.io.prices import read_prices
from edged.io.store.database import LIBRARY, RECORDINGS
from edged.io.store.history import History, read_history
from edged.ledger import Billing, Ledger
from edged.ledger.prices import Prices
from edged.ledger.tariffs import Tariff
from edged.nilm.devices.library import Library


@dataclass(frozen=True, slots=True)
class Household:
    id: str
    zone: tzinfo
    state_dir: Path
    billing: Billing
    metered: tuple[str, ...]
    settle_s: float
    keeps_signal: bool

    @property
    def library_path(self) -> Path:
        return self.state_dir / LIBRARY

    @property
    def recordings_dir(self) -> Path:
        return self.state_dir / RECORDINGS

    def library(self) -> Library:
        """The one that the daemon goes by."""
        return last_good_library(self.library_path)

    def change_library(self, change: Callable[[Library], Library]) -> Library:
        return change_library(self.library_path, change, undoable=True)

    def ledger(self, history: History, library: Library | None = None) -> Ledger:
        published = partial(published_prices, history, self.zone)
        return Ledger(history, library or self.library(), self.zone, self.billing, self.metered, published)

    @contextmanager
    def read_ledger(self, library: Library | None = None) -> Iterator[Ledger]:
        with read_history(self.state_dir) as history:
            yield self.ledger(history, library)


def published_prices(history: History, zone: tzinfo, tariff: Tariff, numbers: Integers) -> Prices:
    """The topic's, the entity's or the file's. For time that the file no longer holds, its earlier prices are kept."""
    first = numbers.item(0)
    last = numbers.item(-1)
    prices = history.prices(tariff.prices_topic or "", first, last).at(numbers)
    if tariff.prices_entity:
        prices = prices.over(history.prices(tariff.prices_entity, first, last))
    if tariff.prices:
        with suppress(InputError):  # the daemon reports it, and commands check the files first
            if len(in_file := read_prices(tariff.prices, zone)):
                prices = prices.over(in_file)
                last = min(last, in_file.numbers.item(0) - 1)
        prices = prices.over(history.prices(str(tariff.prices), first, last))
    return prices


def check_prices(billing: Billing, zone: tzinfo) -> None:
    """Raises an InputError for a file that cannot be read."""
    for tariff in billing.with_alternatives:
        if tariff.prices:
            read_prices(tariff.prices, zone)
