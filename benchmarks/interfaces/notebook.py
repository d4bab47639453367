"""The Python interface, in a session that has loaded it."""

import io
import warnings
from functools import cache
from pathlib import Path

import matplotlib as mpl

import edged
from benchmarks.interfaces.commands import with_plugs
from benchmarks.interfaces.table import here, library, row


def python(folder: Path) -> None:
    @cache
    def frame(days):
        return edged.read(with_plugs(folder, days))

    def measure(call, prepare=frame):
        def cost(days):
            given = prepare(days)
            return min(here(lambda: call(given)) for _ in range(2 if days == 1 else 1))  # the first call loads modules

        return cost

    mpl.use("agg")
    warnings.simplefilter("ignore")  # of appliances that were not used in one day
    known, day = library(folder), "A day at 0.5 Hz"
    row("`edged.read`", day, measure(edged.read, lambda days: with_plugs(folder, days)))
    row("`edged.learn`", day, measure(edged.learn))
    row("`edged.discover`", day, measure(edged.discover))
    row("`edged.disaggregate`", day, measure(lambda given: edged.disaggregate(given, known)))
    row("`edged.score`", day, measure(lambda given: edged.score(given, known)))
    row("`edged.plot`", day, measure(_draw, lambda days: edged.disaggregate(frame(days), known)))


def _draw(parts) -> None:
    edged.plot(parts).figure.savefig(io.BytesIO())
