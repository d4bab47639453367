"""A replay's results as the page's own views, in one HTML file."""

from pathlib import Path

from edged.app.web.document import document
from edged.app.web.scene import Scene
from edged.app.web.views import paths, view
from edged.base.files import replacing
from edged.ledger import Ledger


def write_report(path: Path, ledger: Ledger, end_s: float) -> None:
    scene = Scene("report", ledger, max(end_s - 1e-3, 86_400 * 366))  # an end at midnight begins no day
    with replacing(path) as draft:
        draft.write_text(document({name: view(scene, name) for name in paths(scene)}), "utf-8")
