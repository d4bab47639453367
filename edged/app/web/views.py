"""Every view that is read from the history, by its path under /api/. The server and the report share them."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from edged.app.web import bill, timeline
from edged.app.web.appliances import appliance, appliances
from edged.app.web.home import home
from edged.app.web.questions import unnamed
from edged.app.web.savings import advice, always_on
from edged.app.web.scene import Scene
from edged.app.web.usage import BARS, spans, usage
from edged.base.errors import InputError

REPORT_DAYS = 400  # about 25 kB each; a longer report has its earlier days only in its months
WHOLE_HOME = {"home": home, "appliances": appliances, "unnamed": unnamed, "savings": advice, "always_on": always_on}


def view(scene: Scene, path: str) -> dict[str, Any]:
    plain: dict[str, Any] = to_jsonable_python(_view(scene, path))
    return plain


def _view(scene: Scene, path: str) -> object:
    match path.split("/"):
        case [name] if name in WHOLE_HOME:
            return WHOLE_HOME[name](scene)
        case ["appliance", id]:
            return appliance(scene, id)
        case ["usage", scale, label]:
            return usage(scene, scale, label)
        case ["timeline", spacing, number]:
            return timeline.tile(scene, spacing, number)
        case ["bill", day]:
            return bill.bill(scene, day)
    raise InputError("there is no such view")


def paths(scene: Scene) -> Iterator[str]:
    yield from (*WHOLE_HOME, *(f"appliance/{id}" for id in scene.ledger.names))
    yield from (*timeline.report_paths(scene), *bill.report_paths(scene))
    for scale in BARS:
        since_s = max(scene.first_s, scene.now_s - REPORT_DAYS * 86_400) if scale == "day" else scene.first_s
        yield from (f"usage/{scale}/{span.label}" for span in spans(scene.ledger, scale, since_s, scene.now_s + 1e-4))
