"""A replay's results as the page's own views, in one HTML file."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo
from pathlib import Path

from edged.app.web.document import document
from edged.app.web.ledger import read_ledger
from edged.app.web.place import Place
from edged.app.web.views import paths, view
from edged.base.files import replacing
from edged.io.store.chronicle import Chronicle
from edged.ledger import Billing
from edged.pipeline import Pipeline, Records


@contextmanager
def writing_report(
    path: Path, pipeline: Pipeline, zone: tzinfo, billing: Billing | None
) -> Iterator[Callable[[Records], None]]:
    """Give it every record. The history lasts only as long as this does, in a folder of its own."""
    with tempfile.TemporaryDirectory(prefix="edged-report-") as folder, replacing(path) as draft:
        with closing(Chronicle(Path(folder), pipeline)) as chronicle:
            yield chronicle.take
        now_s = max(pipeline.fed_until_s - 1e-3, 86_400 * 366)  # an end at midnight begins no day
        place = Place("report", zone, Path(folder), billing or Billing(), pipeline.metered)
        with read_ledger(place, pipeline.library, now_s) as ledger:
            views = {name: view(ledger, name) for name in paths(ledger)}
        draft.write_text(document(views), "utf-8")
