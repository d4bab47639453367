"""The settings that reading and revising a home's history needs. It holds no secret, so a child may be given it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from edged.io.library import change_library, last_good_library
from edged.io.store.database import LIBRARY, RECORDINGS
from edged.io.store.history import History, read_history
from edged.ledger import Billing, Ledger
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
        return Ledger(history, library or self.library(), self.zone, self.billing, self.metered)

    @contextmanager
    def read_ledger(self, library: Library | None = None) -> Iterator[Ledger]:
        with read_history(self.state_dir) as history:
            yield self.ledger(history, library)
