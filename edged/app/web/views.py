"""Every view that is read from the history, by its path under /api/. The server and the report share them."""

from collections.abc import Iterator
from typing import Any

from edged.app.web.appliances import appliance, appliances, home, unnamed
from edged.app.web.ledger import Ledger
from edged.app.web.usage import BARS, spans, usage
from edged.base.errors import InputError

REPORT_DAYS = 400  # about 25 kB each; a longer report has its earlier days only in its months


def view(ledger: Ledger, path: str) -> dict[str, Any]:
    match path.split("/"):
        case ["home"]:
            return home(ledger)
        case ["appliances"]:
            return appliances(ledger)
        case ["unnamed"]:
            return unnamed(ledger)
        case ["appliance", id]:
            return appliance(ledger, id)
        case ["usage", scale, label]:
            return usage(ledger, scale, label)
    raise InputError("there is no such view")


def paths(ledger: Ledger) -> Iterator[str]:
    yield from ("home", "appliances", "unnamed", *(f"appliance/{id}" for id in ledger.names))
    for scale in BARS:
        since_s = max(ledger.first_s, ledger.now_s - REPORT_DAYS * 86_400) if scale == "day" else ledger.first_s
        yield from (f"usage/{scale}/{span.label}" for span in spans(ledger, scale, since_s, ledger.now_s + 1e-4))
