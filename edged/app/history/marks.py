"""Learning an appliance from a run that the owner marked in the kept signal. It runs in a child process."""

from edged.app.history.kept import measured
from edged.app.history.learning import to_search
from edged.app.household import Household
from edged.base.errors import InputError
from edged.base.units import DAY_S
from edged.io.store import signal
from edged.io.store.history import History, read_history
from edged.meter.frames import Frames
from edged.nilm.devices.library import Library
from edged.nilm.discover.search import find_loads
from edged.nilm.edits import edits
from edged.nilm.edits.names import checked_name, is_called, new_id, shown_name

SEARCHED_S = 14 * DAY_S  # around the mark, for runs like it


def learn_mark(household: Household, name: str, start_s: float, end_s: float) -> tuple[Library, str]:
    """The new library, and the id of the appliance."""
    with read_history(household.state_dir) as history:
        ledger = household.ledger(history)
        source, blocks = _around(history, start_s, end_s)
    library, name = ledger.library, name.strip()
    known = [id for id, shown in ledger.names.items() if name == id or is_called(shown, name)]
    id = known[0] if known else new_id(checked_name(library, name), {*library.used_ids, *ledger.metered})
    metered = list(dict.fromkeys(plug for frames in blocks for plug in frames.plugs_w))
    if id in metered:
        raise InputError(f"{shown_name(id, ledger.names.get(id))} had a meter of its own then, which has all its runs")
    in_use = library.in_use_on(ledger.calendar.date_at(start_s))
    if known and id not in (device.id for device in in_use.devices) and id in library.used_ids:
        raise InputError(f"{ledger.names[id]} was not in the home on that day: give the run another name")
    findings = find_loads(to_search(blocks, household, source), in_use, metered, marks={id: [(start_s, end_s)]})
    if id not in (device.id for device in findings.devices):
        raise InputError(
            "no run could be made out in that time: mark one from just before it starts until it has stopped"
        )

    def with_the_mark(library: Library) -> Library:
        learnt = findings.added_to(library)
        return learnt if known else edits.rename(learnt, id, name)

    return household.change_library(with_the_mark), id


def _around(history: History, start_s: float, end_s: float) -> tuple[int, list[Frames]]:
    """From the source that has the mark: the daemon's own signal, or an import."""
    for source in signal.sources(history.connection, start_s, end_s):
        if any(measured(history.signal(start_s, end_s, source))):
            until_s = max(min(end_s + SEARCHED_S / 2, signal.last_s(history.connection, source) + DAY_S), end_s + 3600)
            return source, list(history.signal(until_s - SEARCHED_S, until_s, source))
    raise InputError("no readings are kept of that time")
