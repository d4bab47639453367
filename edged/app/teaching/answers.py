"""What the page and `edged teach` are told of a change or a lesson. Each travels as JSON."""

from typing import Any, Required, TypedDict

from edged.nilm.devices.device import Device
from edged.nilm.devices.library import Library
from edged.nilm.edits.likeness import twins, usual_w
from edged.nilm.edits.names import find, shown_name


class MergeRequest(TypedDict):
    id: str
    into: str


class Twin(TypedDict):
    """An appliance that cannot be told from a new one, and the request that would make one of the two."""

    name: str
    merge: MergeRequest


class Changed(TypedDict, total=False):
    revision: int  # of the library that the change made; an undoing makes none
    # If an appliance was added or learnt:
    id: str
    name: str
    power_w: int
    twins: list[Twin]


class LessonState(Changed, total=False):
    prompt: Required[
        str | None
    ]  # one of the rounds' own, or silent, fitting, confirm, done or failed; None with no lesson
    remark: str
    rounds: int  # that agree so far
    wanted: int
    fewest: int
    step_w: int
    old_w: int  # with `confirm`: what the appliance drew before


class Importable(TypedDict):
    """An appliance of another home."""

    id: str
    name: str
    other: dict[str, Any]  # a library of it alone, which the page sends back unread to import it


def added(library: Library, id: str) -> Changed:
    device = find(library.devices, id)
    return Changed(
        revision=library.revision,
        id=id,
        name=shown_name(id, device.name),
        power_w=round(usual_w(device)),
        twins=[Twin(name=shown_name(twin.id, twin.name), merge=_merge(id, twin)) for twin in twins(library, id)],
    )


def _merge(id: str, twin: Device) -> MergeRequest:
    """If the two are one, an appliance that the owner knew before keeps its id."""
    return MergeRequest(id=twin.id, into=id) if twin.discovered else MergeRequest(id=id, into=twin.id)
