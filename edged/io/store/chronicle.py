"""Writing a replay into a new store, as the daemon would have left it."""

from pathlib import Path

from edged.base.errors import InputError
from edged.io.store.store import Store
from edged.ledger.habits.watch import Watch
from edged.pipeline import Pipeline, Records

SAVE_EVERY = 20  # blocks


class Chronicle:
    def __init__(self, state_dir: Path, pipeline: Pipeline) -> None:
        self._folder, self._store, self._pipeline = state_dir, Store(state_dir, recordings_days=0), pipeline
        self._watch, self._taken = Watch(), 0

    def take(self, records: Records) -> None:
        self._store.add_history((period for period in records.periods if period.closed), records.events)
        self._store.add_remarks(self._watch.feed(records.settled, records.events, self._pipeline.library))
        self._taken += 1
        if not self._taken % SAVE_EVERY:
            self._save()

    def close(self) -> None:
        self._save()
        self._store.close()

    def _save(self) -> None:
        if not self._store.commit({"pipeline": self._pipeline.snapshot()}, self._pipeline.settled_until_s):
            raise InputError(f"{self._folder}: cannot save: {self._store.trouble}")
