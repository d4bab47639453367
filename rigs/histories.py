"""Asking a home for its history in the ways that an owner can."""

import csv

import numpy as np
from click.testing import CliRunner

from edged.app.cli.main import main
from rigs.programs import wait_for

BILLING = {"currency": "GBP", "tariffs": [{"price_per_kwh": 0.3, "standing_per_day": 0.48}]}


def command(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def tables(folder):
    return {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in folder.glob("*.csv")}


def exported(settings):
    command("export", "--out", settings.parent / "exported", "--config", settings)
    return tables(settings.parent / "exported")


def total(rows, column):
    return sum(float(row[column] or 0) for row in rows)


def write_recording(path, time_s, power_w, **plugs_w):
    header = ",".join(["time", "power_w", *(f"plug:{id}" for id in plugs_w)])
    np.savetxt(path, np.column_stack([time_s, power_w, *plugs_w.values()]), "%.1f", ",", header=header, comments="")
    return path


def finish_jobs(rig):
    rig.step()
    rig.step()
    wait_for(lambda: rig.step() or not rig.daemon.schedule.busy, "the job")


def deliver_all(rig):
    """Until InfluxDB has every period as the ledger now has it."""
    while True:
        rig.deliver()
        with rig.history() as history:
            if not history.unsent_days() and not history.backlogs()["influxdb"].points:
                return
