"""Which form a file has. Only that form's code is loaded, since a short replay spends most of its time on imports."""

import re
from contextlib import closing, suppress
from pathlib import Path

from edged.io.recordings.cells import CellReader
from edged.io.recordings.columns import UnclearError, usual_step
from edged.io.recordings.forms import NODE_FRAME, Form
from edged.io.recordings.labels import find_labels, is_database_export, survey
from edged.io.recordings.layout import HEAD_CHARS, Layout, find_layout
from edged.io.recordings.options import Options
from edged.io.recordings.report import Report
from edged.io.recordings.tables import Table
from edged.io.recordings.terms import columns_called
from edged.io.recordings.text import DAMAGE, read_lines, read_text
from edged.io.recordings.timing import SLOW_S

_NEM12_RECORDS = re.compile(r'^"?200(?:\.0)?"?([,;\t|]).*\n(?:.*\n){0,5}?"?300(?:\.0)?"?\1\W*20\D?\d\d', re.MULTILINE)
OPENING_CHARS = 16_384  # a node may print its settings first


def open_form(path: Path, options: Options) -> Form:
    report, opening = Report(path), ""
    with closing(read_text(report)) as pieces, suppress(*DAMAGE):  # which the lines then report
        opening = next(pieces, ("", 0))[0][:OPENING_CHARS]
    if opening.lstrip().startswith("<"):
        from edged.io.recordings.green_button import read_green_button

        return read_green_button(opening, report)
    if records := _NEM12_RECORDS.search(opening):
        from edged.io.recordings.nem12 import read_nem12

        return read_nem12(records[1], report)
    with closing(read_lines(report, HEAD_CHARS)) as runs:
        head = next(runs)
    if NODE_FRAME.search(opening):
        from edged.io.recordings.logs import Log

        return Log(head, options, report)
    layout = find_layout(head, options, report)
    try:
        return _open_table(layout, options, report)
    except UnclearError as error:
        raise report.refusal(max(layout.header_line, 1), str(error)) from error


def _open_table(layout: Layout, options: Options, report: Report) -> Form:
    cells = CellReader(layout, options, report)
    labels = columns_called(options.label, layout.names) if options.label else []
    if not labels and not is_database_export(layout):
        is_slow = usual_step(cells.clock.sample_s) > SLOW_S  # and so short enough to look through
        rows = (row for lines in read_lines(report) for _, row in layout.rows(lines)) if is_slow else layout.sample
        seen = survey(layout, rows)
        if not (labels := find_labels(layout, seen, is_slow=is_slow)):
            return Table(layout, cells, seen.outermost, options, report)
    from edged.io.recordings.series import Series

    return Series(layout, cells, labels, options, report)
