"""The view of the home, which every screen reads first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from edged.app.web.scene import Scene
from edged.ledger import Ledger
from edged.ledger.habits.remarks import Note
from edged.nilm.devices.device import Device
from edged.nilm.devices.types import TYPES
from edged.nilm.edits.likeness import usual_w
from edged.nilm.edits.names import shown_name

DAY_S = 86_400.0
SHOWN_NOTES = 5


@dataclass(frozen=True, slots=True)
class Named:
    id: str
    name: str


@dataclass(frozen=True, slots=True)
class ShownNote:
    id: str
    time_s: float
    text: str


@dataclass(frozen=True, slots=True)
class ShownAppliance:
    id: str
    name: str
    order: int  # in the library, where a merged device keeps its position; colours go by it
    metered: bool
    retired: str | None
    # One that has its own meter may have no model, and so none of these:
    unnamed: bool = False
    suggestion: str | None = None
    probability: float | None = None
    power_w: int | None = None
    standby_w: float = 0.0


@dataclass(frozen=True, slots=True)
class HomeView:
    id: str
    zone: str
    currency: str
    priced: bool
    time_s: float
    first_s: float
    last_s: float
    has_password: bool
    today: str
    appliances: list[ShownAppliance]
    forgotten: list[Named]
    usual_names: list[str]
    notes: list[ShownNote]


def home(scene: Scene) -> HomeView:
    ledger, library = scene.ledger, scene.ledger.library
    return HomeView(
        id=scene.home_id,
        zone=str(ledger.calendar.zone),
        currency=ledger.billing.currency,
        priced=bool(ledger.billing.tariffs),
        time_s=scene.now_s,
        first_s=scene.first_s,
        last_s=ledger.extent.last_s,
        has_password=scene.has_password,
        today=ledger.calendar.day(scene.now_s).label,
        appliances=_appliances(ledger),
        forgotten=[named(device) for device in library.forgotten if device.id not in library.merged],
        usual_names=list(TYPES.values()),
        notes=shown_notes(ledger, ledger.notes(scene.now_s - DAY_S)),
    )


def is_unnamed(device: Device) -> bool:
    return device.discovered and not device.name


def named(device: Device) -> Named:
    return Named(device.id, shown_name(device.id, device.name))


def shown_notes(ledger: Ledger, notes: Sequence[Note]) -> list[ShownNote]:
    """The latest, newest first."""
    latest = [(ledger.counted_as(note.device), note) for note in reversed(notes[-SHOWN_NOTES:])]
    return [ShownNote(id, note.time_s, note.text(ledger.names[id])) for id, note in latest]


def _appliances(ledger: Ledger) -> list[ShownAppliance]:
    library, shown = ledger.library, []
    modelled = {device.id: device for device in library.appliances if len(device.modes) > 1}
    order = list(dict.fromkeys([*library.wholes, *ledger.metered]))
    for id, name in ledger.names.items():
        retired = library.retired[id].isoformat() if id in library.retired else None
        appliance = ShownAppliance(id, name, order.index(id), id in ledger.metered, retired)
        shown.append(_with_model(appliance, modelled[id]) if id in modelled else appliance)
    return shown


def _with_model(appliance: ShownAppliance, device: Device) -> ShownAppliance:
    return replace(
        appliance,
        unnamed=is_unnamed(device),
        suggestion=device.suggestion and shown_name(device.suggestion),
        probability=device.probability,
        power_w=round(usual_w(device)),
        standby_w=round(device.standby_w, 1),
    )
