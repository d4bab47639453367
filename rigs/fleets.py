"""A made-up town in a warm climate, and ways to put it before `edged gemello`."""

import csv
from dataclasses import replace

import numpy as np
from click.testing import CliRunner

from edged.app.cli.main import main
from edged.gemello.homes import Homes

SUMMER = np.maximum(-np.cos((np.arange(12) - 0.5) * np.pi / 6) + 0.4, 0.02)


def town(count, seed=0):
    """Cooling goes with the area, washing with the occupants, and the fridge with nothing that a bill shows."""
    random = np.random.default_rng(seed)
    area_sqft, occupants = random.lognormal(7.4, 0.35, count).round(), random.integers(1, 6, count)

    def varied(kwh, by_home, by_month):
        return (kwh * random.lognormal(0, by_home, (count, 1)) * random.lognormal(0, by_month, (count, 12))).round(2)

    appliances = {
        "hvac": varied(0.25 * area_sqft[:, None] * SUMMER, 0.3, 0.1),
        "fridge": varied(45 + 8 * SUMMER, 0.3, 0.04),
        "washer": varied(1.5 * occupants[:, None], 0.3, 0.15),
        "dryer": varied(15 * occupants[:, None], 0.3, 0.15),
        "dishwasher": varied(4 * occupants[:, None], 0.4, 0.15),
        "lights": varied(0.03 * area_sqft[:, None], 0.3, 0.1),
    }
    bills_kwh = (sum(appliances.values()) + varied(300, 0.3, 0.08)).round(2)
    statics = np.column_stack((area_sqft, (area_sqft / 300).round() + 1, occupants))
    return Homes(np.array([f"h{seed}_{n}" for n in range(count)], object), statics, bills_kwh, appliances)


def unmetered(homes):
    return replace(homes, appliances_kwh={})


def table(homes):
    columns = homes.columns()
    rows = np.column_stack(list(columns.values())).tolist()
    lines = [",".join([home, *(f"{cell:g}" for cell in row)]) for home, row in zip(homes.ids, rows, strict=True)]
    return "\n".join([",".join(["home", *columns]), *lines, ""]).replace("nan", "")


def gemello(*arguments, status=0):
    result = CliRunner().invoke(main, ["gemello", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
