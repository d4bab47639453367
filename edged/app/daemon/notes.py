"""Notes on habits, such as that the oven was left on: kept for the page, and sent over MQTT."""

from contextlib import suppress

from edged.app.daemon.outputs import Outputs
from edged.app.household import Household
from edged.base.errors import InputError
from edged.io.store.history import read_history
from edged.io.store.store import Store
from edged.ledger.habits.notes import NoteTaker
from edged.ledger.habits.watch import LOOK_BACK_S
from edged.ledger.merger import EventMerger, Merger
from edged.nilm.edits.names import shown_name
from edged.pipeline import Pipeline, Records

RECALLED_EVENTS = 20_000  # bounds the time that a start takes


class NoteSender:
    def __init__(self, household: Household, pipeline: Pipeline, store: Store, outputs: Outputs) -> None:
        self._pipeline = pipeline
        self._store = store
        self._outputs = outputs
        self._taker = NoteTaker()
        with suppress(InputError), read_history(household.state_dir) as history:  # the store reports its own faults
            by_appliance = EventMerger(Merger(pipeline.library, household.metered))
            past = by_appliance.feed(history.latest_events(RECALLED_EVENTS))
            until_s = pipeline.settled_until_s
            self._taker = NoteTaker(past, history.notes(until_s - LOOK_BACK_S), until_s)

    def take(self, records: Records) -> None:
        library = self._pipeline.library
        found = self._taker.feed(records.split, library)
        self._store.add_starts_and_notes(found)
        for note in found.notes:
            names = {device.id: device.name for device in library.devices}
            self._outputs.post_note(note, shown_name(note.device, names.get(note.device)))
