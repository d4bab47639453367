import csv

import pytest
from click.testing import CliRunner

from edged.app.cli.main import main
from rigs.daemons import Rig, at, write_settings

NIGHT = {"name": "night", "start": "00:00", "end": "05:00", "price_per_kwh": 0.1}
BILLING = {"tariffs": [{"price_per_kwh": 0.3, "standing_per_day": 0.48, "bands": [NIGHT]}]}


def billing_period(folder, *command):
    arguments = [*command, "--out", folder / "out", "--config", folder / "config.yaml"]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    (row,) = csv.DictReader((folder / "out/billing_periods.csv").read_text().splitlines())
    return {name: float(cell) for name, cell in row.items() if name != "first_day"}


def assert_an_hour_in_each_band(row):
    bands = [row[f"band_{band}_{what}"] for band in ("night", "standard") for what in ("kwh", "cost")]
    assert bands == pytest.approx([1, 0.1, 1, 0.3], rel=0.01)
    assert row["bill"] == pytest.approx(bands[1] + bands[3] + row["standing"] - row["export_credit"], abs=1e-4)


def test_a_replay_gives_each_line_of_the_bill(tmp_path):
    write_settings(tmp_path, billing=BILLING)
    rows = (f"{at('2026-03-02T04:00') + 10 * count},1000\n" for count in range(1, 721))
    (tmp_path / "day.csv").write_text("time,power_w\n" + "".join(rows))
    assert_an_hour_in_each_band(billing_period(tmp_path, "replay", tmp_path / "day.csv"))


def test_an_export_prices_the_past_by_today_s_settings(tmp_path):
    with Rig(write_settings(tmp_path, billing={"tariffs": [{"price_per_kwh": 0.5}]}), at("2026-03-02T04:00")) as rig:
        rig.feed([1000] * 721, per_step=60)
        rig.stop()
    write_settings(tmp_path, billing=BILLING)
    assert_an_hour_in_each_band(billing_period(tmp_path, "export"))


def test_costs_are_empty_before_the_first_tariff_and_a_negative_price_gives_no_minus_zero(tmp_path):
    write_settings(tmp_path, billing={"tariffs": [{"since": "2026-03-03", "price_per_kwh": -0.1}]})
    rows = (f"{at('2026-03-02T23:00') + 10 * count},1000\n" for count in range(1, 721))
    (tmp_path / "day.csv").write_text("time,power_w\n" + "".join(rows))
    assert billing_period(tmp_path, "replay", tmp_path / "day.csv")["bill"] == pytest.approx(-0.1)
    unpriced, priced = csv.DictReader((tmp_path / "out/days.csv").read_text().splitlines())
    assert [day["house_kwh"] for day in (unpriced, priced)] == ["1.0000000"] * 2
    assert [unpriced["bill"], unpriced["kettle_cost"], unpriced["standing"]] == [""] * 3
    assert [priced["bill"], priced["kettle_cost"], priced["standing"]] == ["-0.10000", "0.00000", "0.00000"]
