"""Every view that is read from the history, by its path under /api/. The server and the report share them."""

from collections.abc import Iterator
from typing import Any

from edged.app.web.appliances import appliance, appliances, home, unnamed
from edged.app.web.scene import Scene
from edged.app.web.usage import BARS, spans, usage
from edged.base.errors import InputError

REPORT_DAYS = 400  # about 25 kB each; a longer report has its earlier days only in its months


def view(scene: Scene, path: str) -> dict[str, Any]:
    match path.split("/"):
        case ["home"]:
            return home(scene)
        case ["appliances"]:
            return appliances(scene)
        case ["unnamed"]:
            return unnamed(scene)
        case ["appliance", id]:
            return appliance(scene, id)
        case ["usage", scale, label]:
            return usage(scene, scale, label)
    raise InputError("there is no such view")


def paths(scene: Scene) -> Iterator[str]:
    yield from ("home", "appliances", "unnamed", *(f"appliance/{id}" for id in scene.ledger.names))
    for scale in BARS:
        since_s = max(scene.first_s, scene.now_s - REPORT_DAYS * 86_400) if scale == "day" else scene.first_s
        yield from (f"usage/{scale}/{span.label}" for span in spans(scene.ledger, scale, since_s, scene.now_s + 1e-4))
