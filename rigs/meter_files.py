"""One made-up home's three days, written as meters' files and replayed."""

import csv
import re
import shlex
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from edged.app.cli.main import main

LOCAL, END = "{s:%F %R}", "{e:%F %R}"
ZONE = ZoneInfo("Europe/Berlin")
START_S = int(datetime(2026, 6, 13, tzinfo=ZONE).timestamp())
QUARTERS = np.arange(3 * 96)
HOURS = QUARTERS % 96 / 4
USE = np.round(np.random.default_rng(1).uniform(0.06, 0.12, len(QUARTERS)) + 0.4 * (HOURS // 1 == 18), 3)
SOLAR = np.round(np.clip(0.5 - ((HOURS - 13) / 7) ** 2, 0, None), 3)
IMPORT, EXPORT = np.maximum(USE - SOLAR, 0), np.maximum(SOLAR - USE, 0)
BY_DAY = (HOURS >= 7) & (HOURS < 23)
PLAIN, SUNNY = {"import": USE, "export": 0 * USE}, {"import": IMPORT, "export": EXPORT}
WHOLE = SUNNY | {"house": USE, "solar": SOLAR}


def table(header, row, *columns, every=1, totals=None, keep=lambda hour: True):
    """A row for every so many quarter-hours. With `totals`, the columns count up from that reading."""
    columns = [column.reshape(-1, every).sum(axis=1) for column in columns]
    if totals is not None:
        columns = [totals + np.append(0, np.cumsum(column)) for column in columns]
    lines = [header] if header else []
    for n, values in enumerate(zip(*columns, strict=True)):
        t = START_S + 900 * every * n
        start, end = (datetime.fromtimestamp(s, ZONE) for s in (t, t + 900 * every))
        clocks = {"s": start, "e": end, "u": start.astimezone(UTC), "v": end.astimezone(UTC)}
        clocks["w"] = start.astimezone(timezone(timedelta(hours=1)))  # Berlin's winter time, and London's summer time
        if keep(start.hour):
            lines.append(row.format(*np.round(values, 3), t=t, n=n, h=start.hour + 1, **clocks))
    return "\n".join(lines) + "\n"


def commas(text):
    return re.sub(r"(;\d+)\.", r"\1,", text)


class Replay:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, files, *options):
        files = files if isinstance(files, dict) else {"meter.csv": files}
        for name, text in files.items():
            (self.folder / name).write_text(text)
        paths = [str(self.folder / name) for name in files]
        return CliRunner().invoke(main, ["replay", *paths, "--timezone", ZONE.key, "--out", self.folder, *options])

    def reads(self, files, right, *options):
        result = self(files, *options)
        assert result.exit_code == 0, result.output
        self.gave(right)

    def gave(self, right):
        with (self.folder / "quarter_hours.csv").open() as file:
            rows = {datetime.fromisoformat(row["start"]).timestamp(): row for row in csv.DictReader(file)}
        every = right.get("every", 1)
        if "sum" in right:
            assert sum(float(row["import_kwh"]) for row in rows.values()) == pytest.approx(right["sum"].sum(), 1e-3)
        for name in right.keys() - {"every", "sum"}:
            kwh = np.array([float(rows.get(START_S + 900 * n, {}).get(f"{name}_kwh") or 0) for n in QUARTERS])
            assert_allclose(*(each.reshape(-1, every).sum(axis=1) for each in (kwh, right[name])), atol=0.002)


def first_advice(refusal):
    value = r"(?:(?:'[^']*'|[^\s',;])+)"
    options = re.search(rf"give ((?:--totals|--[a-z]+ {value})(?: --[a-z]+ {value})*)", refusal)[1]
    return shlex.split(options.removesuffix("."))
