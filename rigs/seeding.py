"""A state folder with a past, as the daemon would have left it."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from edged.app.household import Household
from edged.app.replay import replay_into
from edged.io.store import database, signal
from edged.io.store.database import DATABASE
from edged.io.store.history import History
from edged.meter.frames import Frames
from edged.pipeline import Pipeline


def seed(household: Household, blocks: Iterable[Frames]) -> Iterator[Frames]:
    """Yields the frames as they are done. No daemon may be running."""
    pipeline = Pipeline(household.library(), zone=household.zone, every_s=None, metered=household.metered, live=False)
    with closing(database.open_for_writing(household.state_dir / DATABASE)) as db, db:
        for records in replay_into(History(db), blocks, pipeline, habits=True):
            if household.keeps_signal:
                signal.keep(db, records.frames)
            yield records.frames
        database.write_state(db, database.as_json({"pipeline": pipeline.snapshot()}))
